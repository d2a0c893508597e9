"""Whether the source holds the whole response."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from diagtui_core.formats.stream.ending import BRIEFLY, CUT_OFF, PAUSES
from diagtui_core.formats.stream.frames import TRUNCATED
from diagtui_core.formats.stream.run import OPEN, Run
from diagtui_core.formats.stream.sse import Fault
from diagtui_core.snapshot import COMPLETE, IN_PROGRESS, INCOMPLETE, Integrity, Trouble
from diagtui_core.wording.text import plural


class Unreadable(NamedTuple):
    lines: int
    # The first few; none if `lines` is 0.
    faults: Sequence[Fault]


class Verdict(NamedTuple):
    # By code, each with its line where it has one.
    reasons: dict[str, int | None]
    unreadable: Unreadable
    receipt: dict[str, Any]

    @property
    def badge(self) -> Integrity:
        status = INCOMPLETE if self.reasons else COMPLETE if self.receipt["done"] else IN_PROGRESS
        first_reason = next((BRIEFLY.get(code, code) for code in self.reasons), None)
        return status.noting(first_reason or plural(self.receipt["frames"], "frame"))


def judge(
    run: Run, ending: str, frames: int, unreadable: Unreadable, trouble: Trouble | None, *, growing: bool
) -> Verdict:
    reasons: dict[str, int | None] = {trouble.code: None} if trouble else {}
    if TRUNCATED in run.tallies:
        reasons[TRUNCATED] = run.tallies[TRUNCATED].line
    if ending in PAUSES and not run.closed:
        reasons[ending] = run.pause.line if run.pause else None
    elif ending == CUT_OFF and not reasons:
        reasons[CUT_OFF] = None
    elif ending != OPEN and not (run.done or growing or reasons):
        reasons["done_missing"] = None
    if unreadable.lines:
        reasons["frame_unreadable"] = unreadable.faults[0].line
    receipt = {
        "status": "incomplete" if reasons else "complete" if run.done else "in_progress",
        "reason_codes": list(reasons),
        "ending": ending,
        "finish_reason": run.finish_reason or None,
        "done": run.done,
        "frames": frames,
        "unknown_frames": run.total("frame_unknown"),
        "unreadable_lines": unreadable.lines,
        "open_tool_calls": len(run.tools.open),
    }
    return Verdict(reasons, unreadable, receipt)
