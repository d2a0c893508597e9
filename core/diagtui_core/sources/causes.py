"""Explains why a line is not one JSON object, without quoting any of it."""

import codecs
import json
import re

from diagtui_core import limits
from diagtui_core.sources.lines import OVERLONG
from diagtui_core.wording.language import N_
from diagtui_core.wording.phrases import Phrase, phrase
from diagtui_core.wording.text import size

_PACKINGS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz"}
_ESCAPES = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)
_PRETTY_PRINTED = re.compile(r'[\[\]{}],?|"[^"]*"\s*:\s.*[^}]', re.DOTALL)
# Decoding a longer line, only to say what is wrong with it, could take many times its size.
_DECODED_BYTES = 4 * limits.MIB

# The causes that a format may know more about.
NO_OBJECT = phrase("not a JSON object")
SPREAD_OUT = phrase("part of pretty-printed JSON, where each record must stand on one line")
_NOT_JSON, _NOT_JSON_FROM = N_("not JSON"), N_("not JSON from column {column}")


def packing_of(head: bytes) -> str | None:
    return next((packing for magic, packing in _PACKINGS.items() if head.startswith(magic)), None)


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar" and b"\0" in head[:257]


def why_unreadable(line: bytes, longest: int = limits.LINE_BYTES) -> str:
    return cause_of(line, longest).words()


def cause_of(line: bytes, longest: int = limits.LINE_BYTES) -> Phrase:
    if line == OVERLONG:
        return phrase("longer than the limit of {limit}", limit=size(longest))
    if is_tar(line) or line.startswith(b"PK\x03\x04"):
        return phrase("part of a tar or zip archive, which must be unpacked first")
    if packing := packing_of(line):
        return phrase("{packing} data, which is unpacked only from a file", packing=packing)
    if line.startswith(codecs.BOM_UTF8):
        return phrase("starts with a byte-order mark")
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or re.match(rb"\0*[^\0]\0+[^\0]\0", line):
        return phrase("UTF-16 or UTF-32 text, where only UTF-8 is read")
    if b"\0" in line:
        return phrase("holds NUL bytes")
    if len(line) > _DECODED_BYTES:
        return phrase("half a line") if line.startswith(b"{") and b"}" not in line[-8:] else NO_OBJECT
    try:
        text = line.decode().strip()
    except UnicodeDecodeError as error:
        return (
            phrase("half a line")
            if error.reason == "unexpected end of data"
            else phrase("bytes that are not UTF-8")
        )
    if _PRETTY_PRINTED.fullmatch(text):
        return SPREAD_OUT
    try:
        json.loads(text)
    except RecursionError:
        return phrase("nested too deeply")
    except json.JSONDecodeError as error:
        return _syntax_cause(text, error)
    except ValueError:
        return phrase("holds an integer too long to read")
    return NO_OBJECT


def is_foreign(cause: Phrase) -> bool:
    """The line is whole, and of the right encoding, but holds no JSON object."""
    return cause.template in (NO_OBJECT.template, _NOT_JSON, _NOT_JSON_FROM)


def _syntax_cause(text: str, error: json.JSONDecodeError) -> Phrase:
    if not text.startswith("{"):
        return Phrase(_NOT_JSON, {})
    if error.msg == "Extra data":
        return (
            phrase("two records on one line")
            if text[error.pos] == "{"
            else phrase("extra text after the record")
        )
    if error.msg.startswith("Unterminated") or error.pos >= len(text) or not text.endswith("}"):
        return phrase("half a line")
    if '{"' in text[max(error.pos - 2, 1) : error.pos + 2]:
        return phrase("half a line, with the next record written after it")
    return Phrase(_NOT_JSON_FROM, {"column": str(error.colno)})


def without_lone_surrogates(payload: bytes) -> bytes:
    """JavaScript writes one whenever it cuts a string in the middle of an emoji, and msgspec refuses them."""
    if b"\\ud" not in payload and b"\\uD" not in payload:
        return payload
    # In place, since `sub` would hold a piece for each escape of a line that may have millions.
    mended = bytearray(payload)
    for escape in _ESCAPES.finditer(payload):
        if not escape[1]:
            mended[escape.start() : escape.end()] = rb"\ufffd"
    return bytes(mended)
