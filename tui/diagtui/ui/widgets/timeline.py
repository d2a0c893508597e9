"""Draws the run's strip with where its trouble began, and in replay the cursor. A click goes to its time."""

from itertools import groupby

from textual import events
from textual.message import Message

from diagtui.ui.frame import GoalFrame
from diagtui.ui.keymap import Keymap
from diagtui.ui.lines import (
    DOT,
    StyledLine,
    TextSpan,
    first_that_fits,
    gap,
    joined,
    muted,
    spread,
    styled,
    width_of,
)
from diagtui.ui.run_strip import SIGNS, RunStrip, silence_in
from diagtui.ui.widgets.canvas import Canvas
from diagtui_core.activity import Outlook
from diagtui_core.instants import SECOND, moment_of
from diagtui_core.snapshot import Tone
from diagtui_core.timeline.replay import Replay
from diagtui_core.wording.language import _, pgettext
from diagtui_core.wording.text import elapsed

_CURSOR = TextSpan("┃", Tone.ACCENT, True, "selection")
_LEAST_WIDTH = 8
_SHORT_RUN = 600 * SECOND


class Timeline(Canvas):
    class Sought(Message):
        def __init__(self, micros: int) -> None:
            super().__init__()
            self.micros = micros

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._keymap = keymap
        self._dragging = False
        self._drawn_for: object = None
        self._strip: RunStrip | None = None
        self._margin = self._silence = 0

    def show_run(self, live: GoalFrame, replay: Replay | None) -> None:
        """Shows the run. `live` is the present frame, so that a replay shows what lies ahead too."""
        self.show(lambda width, height: self._lines_for(live, replay, width, height))

    def _lines_for(self, live: GoalFrame, replay: Replay | None, width: int, height: int) -> list[StyledLine]:
        span = live.selection.span() if live.snapshot else None
        if span is None:
            self._strip = None
            return [[muted(_("Nothing to replay yet."))]]
        self._silence = silence = silence_in(live)
        left, right = _ends(live, span, width)
        self._margin, room = width_of([left]), max(width - width_of([left, right]), _LEAST_WIDTH)
        tail = min(room * silence // (span[1] - span[0] + silence + 1), room // 4)
        if self._strip is None or self._drawn_for != (live.content, room, tail):
            self._drawn_for, self._strip = (live.content, room, tail), RunStrip(live, span, room, tail)
        strip = self._strip
        below = [self._notes(live, strip, width), *([_playing(replay, width)] if replay else [])]
        # With a line to spare the signs stand above the bars, and else in their place.
        apart = height > len(below) + 1
        under = [gap()] * room if apart else strip.bars
        signs = [
            SIGNS[mark][0] if mark in SIGNS else cell for mark, cell in zip(strip.marks, under, strict=True)
        ]
        bars = list(strip.bars) if apart else signs
        # A long silence is not drawn to scale, so it says how long it is.
        silence_label = f" {elapsed(silence, short=True)} "
        if tail == room // 4 >= len(silence_label):
            start = room - (tail + len(silence_label)) // 2
            for column, letter in enumerate(silence_label, start):
                bars[column] = strip.bars[-1]._replace(text=letter)
        if replay:
            bars[strip.column_of(replay.time, silence)] = _CURSOR
        lines = [[gap(self._margin), *_merged(signs)]] if apart else []
        end = muted(" " + pgettext("the end of a timeline", "now")) if tail else right
        lines.append([left, *_merged(bars), end])
        return lines + below[max(len(below) - height + len(lines), 0) :]

    def _notes(self, live: GoalFrame, strip: RunStrip, width: int) -> StyledLine:
        """Where the trouble began, and beside that what the signs mean."""
        legend = [[sign, muted(f" {_(word)}")] for mark, (sign, word) in SIGNS.items() if mark in strip.marks]
        legends = [joined(legend[:count], gap(2)) for count in range(len(legend), -1, -1)]
        trouble = live.trouble
        if trouble is None or (began := live.time_of(trouble)) is None:
            return [gap(self._margin), *first_that_fits(width - self._margin, *legends)]
        tone = Tone.MUTED if trouble.resolved else trouble.severity.tone
        snapshot = live.snapshot
        waits = snapshot and snapshot.outlook is Outlook.NEEDS_YOU and trouble is snapshot.cause
        words = _("first problem") if trouble.resolved else _("wait began") if waits else _("trouble began")
        label = [styled(words, tone)]
        if self._keymap.has_key("trouble"):
            label += [muted(" ("), styled(self._keymap.label("trouble"), Tone.ACCENT, bold=True), muted(")")]
        column, pointer = self._margin + strip.column_of(began, 0), TextSpan("▲", tone)
        start, line = column, [pointer, gap(), *label]
        if start + width_of(line) > width:
            start, line = max(column + 1 - width_of(line), 0), [*label, gap(), pointer]
        after = width - start - width_of(line)
        if after >= start:
            return spread([gap(start), *line], first_that_fits(after - 3, *legends), width)
        before = first_that_fits(start - 3, *legends)
        return [*before, gap(start - width_of(before)), *line]

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._dragging = True
        self.capture_mouse()
        self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self._dragging and self._strip:
            column = event.get_content_offset_capture(self).x - self._margin
            self.post_message(self.Sought(self._strip.time_at(column, self._silence)))

    def on_mouse_up(self) -> None:
        self._dragging = False
        self.release_mouse()

    on_hide = on_mouse_up


def _ends(live: GoalFrame, span: tuple[int, int], width: int) -> tuple[TextSpan, TextSpan]:
    history, zone = live.evidence.history, live.view.zone
    if not history.timed:
        return muted(_("event 1") + " "), muted(f" {len(history):,}")
    start, end, today = (moment_of(time, zone) for time in (*span, live.view.as_of.micros))
    clock = "%H:%M:%S" if span[1] - span[0] < _SHORT_RUN and width >= 60 else "%H:%M"
    return (
        muted(start.strftime(f"{clock} " if start.date() == today.date() else f"%m-%d {clock} ")),
        muted(end.strftime(f" {clock}" if end.date() == start.date() else f" %m-%d {clock}")),
    )


def _merged(columns: StyledLine) -> StyledLine:
    return [
        TextSpan("".join(span.text for span in spans), *style)
        for style, spans in groupby(columns, lambda span: span[1:])
    ]


def _playing(replay: Replay, width: int) -> StyledLine:
    state = [
        styled(_("playing") if replay.playing else _("paused"), Tone.ACCENT, bold=True),
        styled(f" {replay.speed:g}x"),
    ]
    place = [DOT, muted(_("event {count:,}/{total:,}").format(count=replay.count, total=len(replay.history)))]
    silences = [DOT, muted(_("skips silences") if replay.skip_silence else _("keeps silences"))]
    line = first_that_fits(width, state + place + silences * replay.history.timed, state + place, state)
    return [gap((width - width_of(line)) // 2), *line]
