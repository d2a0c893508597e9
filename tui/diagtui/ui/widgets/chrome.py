"""The lines around every screen: the title with the as-of clock, the tabs, the banner and the key bar."""

from collections.abc import Sequence
from datetime import tzinfo

from textual import events

from diagtui.ui.keymap import Keymap
from diagtui.ui.lines import (
    DOT,
    StyledLine,
    TextSpan,
    at_most,
    first_that_fits,
    fitted,
    gap,
    joined,
    muted,
    spread,
    styled,
    width_of,
    with_background,
    wrapped,
)
from diagtui.ui.toasts import Toast
from diagtui.ui.widgets.canvas import ActionAsked, Canvas
from diagtui_core.instants import clock_time, dated_time, zone_label
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.wording.language import N_, _

_MODE_TONES = {N_("LIVE"): Tone.OK, N_("FIXED"): Tone.INFO, "PAUSED": Tone.WARNING, "REPLAY": Tone.ACCENT}


def title_line(
    names: Sequence[str | Cell], mode: str, as_of: int | str, zone: tzinfo | None, width: int
) -> StyledLine:
    """The title: names, the mode and the as-of time, which is text for a source without times."""
    badge = styled(f" {_(mode)} ", _MODE_TONES.get(mode, Tone.INFO), background="tone")
    if isinstance(as_of, str):
        right = [badge, styled(f" {as_of} ")]
    else:
        # A clock that is not the wall's may stand on any day.
        dated = mode != "LIVE" and width >= 100
        time = styled((dated_time if dated else clock_time)(as_of, zone), bold=True)
        right = [
            badge,
            muted(" " + _("as of") + " " if width >= 60 else " "),
            time,
            muted(f" {zone_label(as_of, zone)} "),
        ]
    brand = [styled(" diagtui ", Tone.ACCENT, bold=True), gap()]
    parts = [
        [
            styled(*name, bold=True)
            if isinstance(name, Cell)
            else muted(name)
            if index
            else styled(name, bold=True)
        ]
        for index, name in enumerate(names)
    ]
    variants = [joined(parts[:count], DOT) for count in range(len(parts), 0, -1)]
    # The brand gives way before the session and the run identity do.
    choices = [[*brand, *variants[0]], *([gap(), *line] for line in variants)]
    left = first_that_fits(width - width_of(right) - 1, *choices)
    return with_background("surface", spread(left, right, width))


class Banner(Canvas):
    """Messages under the title, in at most a quarter of the screen. Hidden when there are none."""

    def show_messages(self, messages: Sequence[Cell]) -> None:
        room = max(self.app.size.height // 4, 1)

        def paint(width: int, _height: int) -> list[StyledLine]:
            inner, each = max(width - 2, 4), max(room - len(messages) + 1, 1)
            return [
                [TextSpan("▌", message.tone), *line]
                for message in messages
                for line in at_most(wrapped([styled(*message)], inner), each, inner)
            ][:room]

        self.display = bool(messages)
        self.show(paint, (messages, room))


class Clickable(Canvas):
    """One line of labelled targets."""

    def __init__(self, keymap: Keymap) -> None:
        super().__init__()
        self._keymap = keymap
        self._targets: Sequence[tuple[int, str]] = ()

    def lay_out(self, parts: Sequence[tuple[str, StyledLine]]) -> StyledLine:
        line: StyledLine = []
        targets = []
        for action, part in parts:
            line += part
            targets.append((width_of(line), action))
        self._targets = targets
        return line

    def on_click(self, event: events.Click) -> None:
        if action := next((action for end, action in self._targets if event.x < end), None):
            self.post_message(ActionAsked(self, action))


class Tabs(Clickable):
    def show_tabs(
        self, titles: Sequence[str], current: int, summaries: list[StyledLine], extra: Sequence[str]
    ) -> None:
        """Shows the tabs and a summary, which tab names give way to. `extra` fills what is left."""

        def paint(width: int, _height: int) -> list[StyledLine]:
            for named in (range(len(titles)), (current,)):
                tabs = [
                    self._tab(n, title if n in named else "", n == current) for n, title in enumerate(titles)
                ]
                line = self.lay_out(tabs)
                if width_of(line) + width_of(summaries[-1]) + 3 <= width:
                    break
            summary = first_that_fits(width - width_of(line) - 3, *summaries)
            room = width - width_of(line) - width_of(summary) - 3
            asides = ([muted(" · ".join(extra[:count]))] for count in range(len(extra), -1, -1))
            return [spread(line, [*first_that_fits(room, *asides), gap(1 + bool(summary)), *summary], width)]

        self.show(paint, (titles, current, summaries, extra))

    def _tab(self, index: int, title: str, current: bool) -> tuple[str, StyledLine]:
        action = f"tab_{index + 1}"
        if action not in self._keymap.keys:
            return "next_tab", with_background("selection" if current else "", [muted(f" {title} ")])
        key, name = self._keymap.label(action), f" {title} " if title else " "
        if current:
            line = [styled(f" {key}", Tone.ACCENT, bold=True), styled(name, bold=True)]
            return action, with_background("selection", line)
        return action, [styled(f" {key}", Tone.ACCENT), muted(name)]


class KeyBar(Clickable):
    def show_keys(self, hints: Sequence[tuple[str, str]], toast: Toast | None) -> None:
        """Takes actions with what they would do next, the most useful first. Help and quit always fit.

        A toast takes the place of the others, so that it covers nothing.
        """

        def paint(width: int, _height: int) -> list[StyledLine]:
            always = [self._hint("help", _("Help")), self._hint("quit", _("Quit"))]
            room = width - sum(width_of(line) for _action, line in always)
            above: list[StyledLine] = []
            shown = []
            if toast:
                *above, last = _toast_lines(toast, room)
                shown, room = [("", last)], 0
            for action, line in (self._hint(*hint) for hint in hints):
                if width_of(line) <= room and self._keymap.has_key(action):
                    shown.append((action, line))
                    room -= width_of(line)
            lines = [*above, self.lay_out([*shown, ("", [gap(room)]), *always])]
            return [with_background("surface", fitted(line, width)) for line in lines]

        self.show(paint, (hints, toast))

    def _hint(self, actions: str, label: str) -> tuple[str, StyledLine]:
        keys = " ".join(map(self._keymap.label, actions.split()))
        return actions.split()[-1], [styled(f" {keys}", Tone.ACCENT, bold=True), styled(f" {label} ")]


def _toast_lines(toast: Toast, width: int) -> list[StyledLine]:
    inner = max(width - 2, 4)
    lines = at_most(wrapped([styled(toast.text)], inner), toast.most_lines, inner)
    filled = ([gap(), *fitted(line, inner), gap()] for line in lines)
    return [[span._replace(tone=toast.tone, background="tone") for span in line] for line in filled]
