"""Replay's timeline: activity in the colour of the stage, marks for problems, and the cursor."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from textual import events
from textual.message import Message

from diagtui.glyphs import sparkline
from diagtui.ui.frame import GoalFrame
from diagtui.ui.lines import Ink, InkLine, first_that_fits, fitted, gap, ink, muted, width_of
from diagtui.ui.widgets.canvas import Canvas
from diagtui_core.instants import dated_time
from diagtui_core.snapshot import Tone
from diagtui_core.timeline.history import History, Label, Mark
from diagtui_core.timeline.replay import Replay

_PHASE_SEARCHED = 16
_ERROR, _WARNING, _UNMARKED = Ink("×", Tone.ERROR, True), Ink("!", Tone.WARNING, True), Ink(" ")


class Timeline(Canvas):
    class Sought(Message):
        def __init__(self, share: float) -> None:
            super().__init__()
            self.share = share

    _dragging = False
    _drawn_for: object = None
    _strips: tuple[InkLine, InkLine] = ([], [])

    def show_replay(self, replay: Replay, frame: GoalFrame, problems: Sequence[int]) -> None:
        self.show(lambda width, _: self._lines_for(replay, frame, problems, width))

    def _lines_for(
        self, replay: Replay, frame: GoalFrame, problems: Sequence[int], width: int
    ) -> list[InkLine]:
        history = replay.history
        if frame.snapshot is None or not history:
            return [[], [muted("Nothing to replay yet.")], []]
        key = (id(history), len(history), history.reorderings, replay.end, width, tuple(problems))
        if key != self._drawn_for:
            self._drawn_for, self._strips = key, _strips(history, replay.end, problems, width)
        marks, bars = map(list, self._strips)
        column = min(
            max((replay.time - replay.start) * width // (replay.end - replay.start + 1), 0), width - 1
        )
        marks[column] = Ink("▼", Tone.ACCENT, True)
        bars[column] = bars[column]._replace(ground="selection")
        return [_merged(marks), _merged(bars), _legend(replay, frame, width)]

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._dragging = True
        self.capture_mouse()
        self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self._dragging:
            column = event.get_content_offset_capture(self).x
            self.post_message(self.Sought(min(max(column / max(self.size.width - 1, 1), 0), 1)))

    def on_mouse_up(self) -> None:
        self._dragging = False
        self.release_mouse()

    on_hide = on_mouse_up


def _strips(
    history: History[Label], end: int, problems: Sequence[int], width: int
) -> tuple[InkLine, InkLine]:
    """One run a column, for the marks and for the bars."""
    slices = list(pairwise(history.edges(history.time_at(0), end, width)))
    heights = sparkline([stop - start for start, stop in slices])[0].replace(" ", "─")
    every = history.marks()
    marks, bars = [], []
    for (start, stop), height in zip(slices, heights, strict=True):
        if every.find(Mark.ERROR, start, stop) >= 0:
            marks.append(_ERROR)
        else:
            noted = every.find(Mark.WARNING, start, stop) >= 0 or any(start <= p < stop for p in problems)
            marks.append(_WARNING if noted else _UNMARKED)
        latest = map(history.label_at, range(stop - 1, max(stop - _PHASE_SEARCHED, 0) - 1, -1))
        bars.append(Ink(height, next((label.phase for label in latest if not label.routine), Tone.MUTED)))
    return marks, bars


def _merged(columns: InkLine) -> InkLine:
    return [
        Ink("".join(run.text for run in runs), *style)
        for style, runs in groupby(columns, lambda run: run[1:])
    ]


def _legend(replay: Replay, frame: GoalFrame, width: int) -> InkLine:
    total, zone = len(replay.history), frame.view.zone
    if replay.history.timed:
        left = muted(dated_time(replay.start, zone, seen_from=replay.end if width < 76 else None))
        right = muted(dated_time(replay.end, zone, seen_from=replay.start))
    else:
        left, right = muted("1"), muted(f"{total:,}")
    state = [
        ink("playing" if replay.playing else "paused", Tone.ACCENT, bold=True),
        ink(f" {replay.speed:g}x"),
    ]
    place = muted(f" · event {replay.count:,}/{total:,}")
    silence = muted(" · skips silences" if replay.skip_silence else " · keeps silences")
    room = width - width_of([left, right]) - 2
    middle = first_that_fits(
        room, [*state, place, *([silence] if replay.history.timed else [])], [*state, place], state
    )
    return [left, *fitted([gap((room - width_of(middle)) // 2 + 1), *middle], room + 2), right]
