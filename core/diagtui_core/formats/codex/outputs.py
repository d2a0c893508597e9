"""The wrapping that Codex puts round a call's output. The text here is still encoded as JSON."""

import re

from msgspec import Raw

from diagtui_core.agent.parsing import decoder
from diagtui_core.formats.codex import records

_SEARCHED = 300
_HEADER = re.compile(
    rb"(?:(?:Chunk ID|Wall time|Process|Exit code|Script|Original token|Total output)[^\\]*\\n)+"
    rb"Output:(?:\\n)?"
)
_EXIT_CODE = re.compile(rb'(?:exited with code|Exit code:|\\"exit_code\\": ?) ?(-?[0-9]{1,10})')
# What a script prints of a command's result, before the output itself.
PRINTED_HEADER = re.compile(
    rb'\\"(?:chunk_id|wall_time_seconds|exit_code|session_id)\\":[^{}]{0,200}?\\"output\\": ?'
)
# A whole output, where the tool could not do its work.
TOOL_ERROR = re.compile(
    rb"(?:\w+ (?:verification )?failed|failed to parse|unsupported (?:custom tool )?call)\b"
)
PATCH_ERROR = b"apply_patch verification failed"

_decode_parts, _decode_text = decoder(list[records.OutputPart]), decoder(str)


def parts_of(output: Raw) -> list[bytes]:
    """Each less its quotes."""
    if (whole := bytes(output)).startswith(b"["):
        return [bytes(part.text or part.image_url)[1:-1] for part in _decode_parts(whole)]
    return [whole[1:-1]]


def header_and_body(parts: list[bytes]) -> tuple[bytes, bytes]:
    text = b"".join(parts)
    cut = match.end() if (match := _HEADER.match(text, 0, _SEARCHED)) else 0
    return text[:cut], text[cut:]


def exit_code_in(text: bytes) -> int | None:
    found = _EXIT_CODE.search(text)
    return int(found[1]) if found else None


def decoded(part: bytes) -> str:
    return _decode_text(b'"%b"' % part)
