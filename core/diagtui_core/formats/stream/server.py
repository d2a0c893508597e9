"""What a replay server says besides the SDK's frames: its own frames, and its codes."""

import re
from functools import cache
from typing import NamedTuple

from diagtui_core.formats.stream import CODES
from diagtui_core.formats.stream.frames import TRUNCATED, Frame
from diagtui_core.wording.codes import read_codes

MANUAL_RECOVERY = "manual_recovery"
TRUNCATION_MESSAGE = "The server's ledger of this run is truncated; the run itself may have gone on"
_WATCH_TIMEOUT = "RUNTIME_WORK_READ_TIMEOUT"
_NOTICES = {"interruption": "interrupted", "run_recovering": "recovering", TRUNCATED: TRUNCATED}
_SEARCHED_BYTES = 16 * 1024
_WORD = re.compile(rb"\w+")


class ServerNotice(NamedTuple):
    # "interrupted", "recovering" or `TRUNCATED`.
    state: str
    code: str


def notice_in(frame: Frame, payload: bytes) -> ServerNotice | None:
    """Whether this frame is about the watching of the run, and not about the run."""
    state = _NOTICES.get(frame.type.removeprefix("data-"))
    if state is None and frame.type != "error":
        return None
    code = code_in(payload)
    if code == TRUNCATED:
        return ServerNotice(TRUNCATED, "")
    if state is None and code == _WATCH_TIMEOUT:
        state = "interrupted"
    return ServerNotice(state, code) if state else None


def pause_message(state: str, code: str) -> str:
    if code == MANUAL_RECOVERY:
        return f"The run had already written something, so it waits for a person to recover it ({code})"
    because = f" ({code})" if code else ""
    if state == "recovering":
        return f"The run is to be picked up elsewhere{because}; it has not failed"
    return f"The server ended the stream early{because}; the run may be going on"


def code_in(text: bytes) -> str:
    """A code from the code map, wherever it stands, since the server's shapes are not published."""
    words = [word.decode() for word in _WORD.findall(text[:_SEARCHED_BYTES])]
    if any(word.endswith("_AFTER_WRITE") for word in words):
        return MANUAL_RECOVERY
    return next((word for word in words if word in _server_codes()), "")


@cache
def _server_codes() -> frozenset[str]:
    return frozenset(entry.code for entry in read_codes(CODES, "stream") if entry.kind == "server")
