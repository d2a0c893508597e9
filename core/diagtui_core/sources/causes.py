"""Says why a line is not one JSON object, without repeating anything in it."""

import codecs
import json
import re

from diagtui_core import limits
from diagtui_core.sources.lines import OVERLONG
from diagtui_core.wording.text import size

_PACKINGS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz"}
_ESCAPES = re.compile(rb"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)
_PRETTY_PRINTED = re.compile(r'[\[\]{}],?|"[^"]*"\s*:\s.*[^}]', re.DOTALL)


def packing_of(head: bytes) -> str | None:
    return next((packing for magic, packing in _PACKINGS.items() if head.startswith(magic)), None)


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar" and b"\0" in head[:257]


def why_unreadable(line: bytes, longest: int = limits.LINE_BYTES) -> str:
    if line == OVERLONG:
        return f"longer than the limit of {size(longest)}"
    if is_tar(line) or line.startswith(b"PK\x03\x04"):
        return "part of a tar or zip archive, which must be unpacked first"
    if packing := packing_of(line):
        return f"{packing} data, which is unpacked only from a file"
    if line.startswith(codecs.BOM_UTF8):
        return "starts with a byte-order mark"
    if line.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or re.match(rb"\0*[^\0]\0+[^\0]\0", line):
        return "UTF-16 or UTF-32 text, where only UTF-8 is read"
    if b"\0" in line:
        return "holds NUL bytes"
    try:
        text = line.decode().strip()
    except UnicodeDecodeError as error:
        return "half a line" if error.reason == "unexpected end of data" else "bytes that are not UTF-8"
    if _PRETTY_PRINTED.fullmatch(text):
        return "part of pretty-printed JSON, where each record must stand on one line"
    try:
        json.loads(text)
    except RecursionError:
        return "nested too deeply"
    except json.JSONDecodeError as error:
        return _syntax_cause(text, error)
    except ValueError:
        return "holds an integer too long to read"
    return "not a JSON object"


def _syntax_cause(text: str, error: json.JSONDecodeError) -> str:
    if not text.startswith("{"):
        return "not JSON"
    if error.msg == "Extra data":
        return "two records on one line" if text[error.pos] == "{" else "extra text after the record"
    if error.msg.startswith("Unterminated") or error.pos >= len(text) or not text.endswith("}"):
        return "half a line"
    if '{"' in text[max(error.pos - 2, 1) : error.pos + 2]:
        return "half a line, with the next record written after it"
    return f"not JSON from column {error.colno}"


def without_lone_surrogates(payload: bytes) -> bytes:
    """JavaScript writes one whenever it cuts a string in the middle of an emoji, and msgspec refuses them."""
    if b"\\ud" not in payload and b"\\uD" not in payload:
        return payload
    return _ESCAPES.sub(lambda escape: escape[1] or rb"\ufffd", payload)
