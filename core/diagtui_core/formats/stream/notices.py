"""Server notices: the frames and codes that a replay server adds to the SDK's."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from diagtui_core.formats.stream.frames import TRUNCATED, Chunk
from diagtui_core.snapshot import Tone, Trouble
from diagtui_core.wording.codes import read_codes
from diagtui_core.wording.language import _
from diagtui_core.wording.text import noted

MANUAL_RECOVERY = "manual_recovery"
_WATCH_TIMEOUT = "RUNTIME_WORK_READ_TIMEOUT"
_NOTICES = {"interruption": "interrupted", "run_recovering": "recovering", TRUNCATED: TRUNCATED}
_SEARCHED_BYTES = 16 * 1024
_WORD = re.compile(rb"\w+")


class ServerNotice(NamedTuple):
    # "interrupted", "recovering" or `TRUNCATED`.
    state: str
    code: str

    @property
    def trouble(self) -> Trouble:
        if self.state == TRUNCATED:
            message = _("The server's ledger of this run is truncated; the run itself may have gone on")
        elif self.code == MANUAL_RECOVERY:
            message = _("The run had already written something, so it waits for a person to recover it")
        elif self.state == "recovering":
            message = _("The run has not failed, and is to be picked up elsewhere")
        else:
            message = _("The server ended the stream early, and the run may be going on")
        message = noted(message, self.code)
        return Trouble(self.state, message, Tone.ERROR if self.code == MANUAL_RECOVERY else Tone.WARNING)


def notice_in(frame: Chunk, payload: bytes) -> ServerNotice | None:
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


def code_in(text: bytes) -> str:
    """A code from the code map, wherever it stands, since the server's shapes are not published."""
    words = [word.decode() for word in _WORD.findall(text[:_SEARCHED_BYTES])]
    if any(word.endswith("_AFTER_WRITE") for word in words):
        return MANUAL_RECOVERY
    return next((word for word in words if word in _server_codes()), "")


@cache
def _server_codes() -> frozenset[str]:
    entries = read_codes(Path(__file__).with_name("codes.toml"), "stream")
    return frozenset(entry.code for entry in entries if entry.kind == "server")
