"""The whole run as one line of cells: work, waits, failures, compactions, restarts, and the silence since."""

from collections.abc import Iterator
from math import isqrt

from diagtui.formatting import outlook_cell
from diagtui.glyphs import sparkline
from diagtui.ui.frame import GoalFrame
from diagtui.ui.lines import StyledLine, TextSpan
from diagtui_core.activity import Outlook
from diagtui_core.snapshot import Severity, Snapshot, Tone
from diagtui_core.timeline.history import Mark
from diagtui_core.timeline.profile import profile
from diagtui_core.wording.language import N_

SIGNS = {
    Mark.WARNING: (TextSpan("×", Tone.WARNING), N_("failure")),
    Mark.ERROR: (TextSpan("!", Tone.ERROR, True), N_("error")),
    Mark.WAIT: (TextSpan("◆", Tone.WARNING, True), N_("asked you")),
    Mark.COMPACTION: (TextSpan("▼", Tone.INFO, True), N_("compaction")),
    Mark.RESTART: (TextSpan("↑", Tone.INFO, True), N_("restart")),
}
_FINDINGS_DRAWN = 100
_UNSETTLED = (Outlook.STUCK, Outlook.NEEDS_YOU, Outlook.STOPPED, Outlook.WORKING)


def silence_in(frame: GoalFrame) -> int:
    """The time since the last event, or 0 if the run has ended or is idle with nothing wrong."""
    snapshot, span = frame.snapshot, frame.selection.span()
    if not (snapshot and span and frame.evidence.history.timed) or snapshot.ended:
        return 0
    matters = snapshot.outlook in _UNSETTLED or snapshot.cause
    return max(frame.view.as_of.micros - span[1], 0) if matters else 0


class RunStrip:
    def __init__(self, frame: GoalFrame, span: tuple[int, int], width: int, tail: int) -> None:
        """The last `tail` cells stand for the silence since the last event, however long that is."""
        assert frame.snapshot is not None
        self.start, self.end = span
        self.width, self._track = width, width - tail
        slices = profile(frame.selection.histories, self.start, self.end, self._track)
        self.marks = [piece.mark for piece in slices] + [Mark.NONE] * tail
        tones = [piece.phase for piece in slices]
        for column, resolved in self._errors(frame.snapshot, frame):
            if not resolved:
                tones[column:] = [Tone.ERROR] * (self._track - column)
            elif self.marks[column] in (Mark.NONE, Mark.WARNING):
                self.marks[column] = Mark.ERROR
        # By the square root, so that one burst does not flatten all the rest.
        bars = sparkline([isqrt(100 * piece.events) for piece in slices])[0]
        if not frame.evidence.history.timed:
            bars = "━" * self._track
        self.bars: StyledLine = [
            TextSpan(bar.strip() or ("·" if tone is Tone.MUTED else "─"), tone)
            for bar, tone in zip(bars, tones, strict=True)
        ]
        self.bars += [TextSpan("─", outlook_cell(frame.snapshot.outlook).tone)] * tail

    def column_of(self, time: int, silence: int) -> int:
        tail = self.width - self._track
        if time > self.end and tail and silence:
            return self._track + min((time - self.end) * tail // silence, tail - 1)
        return min(max((time - self.start) * self._track // (self.end - self.start + 1), 0), self._track - 1)

    def time_at(self, column: int, silence: int) -> int:
        """The time at the end of a column, so that seeking there includes the column's events."""
        column = min(column, self.width - 1) + 1
        if column > self._track:
            return self.end + silence * (column - self._track) // (self.width - self._track)
        return max(self.start - 1 - (self.start - self.end - 1) * column // self._track, self.start)

    def _errors(self, snapshot: Snapshot, frame: GoalFrame) -> Iterator[tuple[int, bool]]:
        """The column in which each error began, and whether it is resolved."""
        for finding in snapshot.findings[:_FINDINGS_DRAWN]:
            began = frame.time_of(finding) if finding.severity is Severity.ERROR else None
            if began is not None and finding.page == "events":
                yield self.column_of(began, 0), finding.resolved
