"""A stream's integrity, which is whether the source holds the whole response, and its page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from diagtui_core.formats.stream.ending import CUT_OFF, PAUSES, brief_reason
from diagtui_core.formats.stream.frames import TRUNCATED
from diagtui_core.formats.stream.response import OPEN, Response
from diagtui_core.formats.stream.sse import BadLine, Damage
from diagtui_core.snapshot import COMPLETE, IN_PROGRESS, INCOMPLETE, Integrity, Tone, Trouble
from diagtui_core.tables import FACT_COLUMNS, Table, fact, heading
from diagtui_core.wording.language import _
from diagtui_core.wording.phrases import counted

_LOSSES = ("run_start_missing", "stream_gap", TRUNCATED)


class StreamIntegrity(NamedTuple):
    # By code, each with its line where it has one.
    reasons: dict[str, int | None]
    bad_lines: Sequence[BadLine]
    receipt: dict[str, Any]

    @property
    def badge(self) -> Integrity:
        if self.reasons:
            return INCOMPLETE.noting(brief_reason(next(iter(self.reasons))))
        frames = counted("{count} event", "{count} events", self.receipt["frames"])
        return (COMPLETE if self.receipt["done"] else IN_PROGRESS).noting(frames.words())


def integrity_of(
    response: Response, ending: str, frames: int, damage: Damage, trouble: Trouble | None, *, growing: bool
) -> StreamIntegrity:
    reasons: dict[str, int | None] = {trouble.code: None} if trouble else {}
    explained = trouble or response.total(TRUNCATED)
    reasons |= {code: loss.began.line for code in _LOSSES if (loss := response.episodes.open.get(code))}
    if ending in PAUSES and not response.closed:
        reasons[ending] = response.pause.line if response.pause else None
    elif ending == CUT_OFF and not explained:
        reasons[CUT_OFF] = None
    elif ending != OPEN and not (response.done or growing or explained):
        reasons["done_missing"] = None
    if damage.lines:
        reasons["frame_unreadable"] = damage.first[0].line
    receipt = {
        "status": "incomplete" if reasons else "complete" if response.done else "in_progress",
        "reason_codes": list(reasons),
        "ending": ending,
        "finish_reason": response.finish_reason or None,
        "done": response.done,
        "frames": frames,
        "unknown_frames": response.total("frame_unknown"),
        "unreadable_lines": damage.lines,
        "open_tool_calls": len(response.open_calls),
    }
    return StreamIntegrity(reasons, damage.first, receipt)


def integrity_table(integrity: StreamIntegrity, trouble: Trouble | None) -> Table:
    receipt, status = integrity.receipt, integrity.badge
    rows = [heading(_("Verdict")), fact(_("status"), status.word, status.tone, code=status.word)]
    for code, line in integrity.reasons.items():
        why = trouble.message if trouble and trouble.code == code else brief_reason(code)
        rows.append(fact(code, why, Tone.ERROR, line=line, code=code))
    rows += [
        heading(_("Stream")),
        fact(_("ending"), receipt["ending"], code=receipt["ending"]),
        fact(_("finish reason"), receipt["finish_reason"] or _("none")),
        fact(_("closed with [DONE]"), _("yes") if receipt["done"] else _("no")),
        fact(_("events"), receipt["frames"]),
        fact(_("events of unknown type"), receipt["unknown_frames"]),
        fact(_("tool calls without a result"), receipt["open_tool_calls"]),
    ]
    if count := receipt["unreadable_lines"]:
        title = counted("{count} unreadable line", "{count} unreadable lines", count)
        if count > (listed := len(integrity.bad_lines)):
            title = counted(
                "{title}, {count} place listed", "{title}, {count} places listed", listed, title=title
            )
        rows.append(heading(title.words()))
    rows += [
        fact(_("line {line:,}").format(line=line), cause, Tone.ERROR, line=line, code="frame_unreadable")
        for line, cause in integrity.bad_lines
    ]
    return Table.of(FACT_COLUMNS, rows, _("for the whole stream"))
