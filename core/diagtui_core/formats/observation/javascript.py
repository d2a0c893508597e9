"""JSON values as JavaScript sees them, because the contract is a JavaScript verifier's behaviour."""

import json
import math
import re
import sys
from collections.abc import Hashable
from hashlib import sha256
from typing import Any, TypeGuard

import msgspec

from diagtui_core.wording.redaction import screened

Record = dict[str, Any]

# JavaScript's `undefined`, which is not `null`.
ABSENT: Any = object()
UNREADABLE: Any = object()

_LARGEST_INTEGER = 2**53 - 1
_LONGEST_HELD = 128
_SHORT_LINE = 100
# Beyond what msgspec reads: lone surrogates, bad bytes within a string, and numbers of any size.
_JAVASCRIPT_MAY_TAKE = re.compile(rb"\\u[dD]|[\x80-\xff]|[0-9][eE]|[0-9]{19}")
_decode = msgspec.json.Decoder().decode


def parse(line: bytes) -> Any:
    """The line's value, or UNREADABLE."""
    try:
        return _decode(line)
    except (ValueError, RecursionError):
        # The search spares a flood of short bad lines a second parse. On a long line it costs more than one.
        if len(line) < _SHORT_LINE and not _JAVASCRIPT_MAY_TAKE.search(line):
            return UNREADABLE
    try:
        return _lenient.decode(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return UNREADABLE


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_lenient = json.JSONDecoder(parse_int=float, parse_constant=_refuse_constant)


def is_number(value: object) -> TypeGuard[float]:
    return (type(value) is float or type(value) is int) and abs(value) <= sys.float_info.max


def is_integer(value: object) -> TypeGuard[float]:
    whole = type(value) is int or (type(value) is float and value.is_integer())
    return whole and abs(value) <= _LARGEST_INTEGER  # type: ignore[arg-type]


def identity(value: object) -> Hashable:
    """A small stand-in that equals another exactly when `===` holds between their values."""
    if type(value) is str:
        short = len(value) <= _LONGEST_HELD
        return value if short else sha256(value.encode(errors="surrogatepass")).digest()
    if type(value) is bool:
        return (value,)
    return object() if isinstance(value, list | dict) else value


def as_key(value: object) -> str:
    """The value as a key of the summary. Whatever looks like a credential is withheld even there."""
    if isinstance(value, str):
        return screened(value)
    if value is ABSENT:
        return "undefined"
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int | float):
        return str(scalar(value)) if is_number(value) else "-Infinity" if value < 0 else "Infinity"
    return "[object Object]" if isinstance(value, dict) else "[object Array]"


def scalar(value: object) -> str | float | None:
    """The value as the summary repeats it, where `9.0` is `9`. Lists and objects are not repeated."""
    if isinstance(value, str):
        return screened(value)
    if is_integer(value):
        return math.trunc(value)
    return value if isinstance(value, bool) or is_number(value) else None
