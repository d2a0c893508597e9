"""The base of every widget here: it paints lines, and repaints only those that changed."""

from collections.abc import Callable
from itertools import zip_longest

from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from diagtui.ui.lines import StyledLine, fitted
from diagtui.ui.palette import segments
from diagtui_core.snapshot import Tone
from diagtui_core.wording.text import visible

# From a width and a height to lines.
Painter = Callable[[int, int], list[StyledLine]]
_BORDER_CLASSES = {Tone.OK: "-ok", Tone.WARNING: "-warning", Tone.ERROR: "-error"}


class ActionAsked(Message):
    """A click that stands for an action. It lapses if another screen has come to the front meanwhile."""

    def __init__(self, origin: Widget, action: str) -> None:
        super().__init__()
        self.screen = origin.screen
        self.action = action


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None, classes: str = "") -> None:
        super().__init__(id=id, classes=classes)
        self._painter: Painter = lambda _width, _height: []
        self._inputs: object = None
        self._lines: list[StyledLine] = []
        self._painted_at = Size(0, 0)
        self._captions = ("", "", Tone.PLAIN)

    def paint(self, width: int, height: int) -> list[StyledLine]:
        return self._painter(width, height)

    def show(self, painter: Painter, inputs: object = None) -> None:
        """Sets the painter. With `inputs`, repainting is skipped for as long as they stay equal."""
        self._painter = painter
        if inputs is None or inputs != self._inputs:
            self._inputs = inputs
            self.update()

    def update(self) -> None:
        width, height = self._painted_at = self.size
        before, self._lines = self._lines, self.paint(width, height) if width else []
        resized = height != len(self._lines) and self.styles.is_auto_height
        if resized or (not width and self.display):
            self.refresh(layout=True)
        changed = [y for y, (old, new) in enumerate(zip_longest(before, self._lines)) if old != new]
        if changed:
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def caption(self, title: str, subtitle: str = "", alarm: Tone = Tone.PLAIN) -> None:
        """Sets the border's titles, and its colour when the tone is a verdict."""
        if self._captions != (title, subtitle, alarm):
            self._captions = (title, subtitle, alarm)
            self.border_title = Content(visible(title)) if title else None
            self.border_subtitle = Content(visible(subtitle)) if subtitle else None
            for tone, name in _BORDER_CLASSES.items():
                self.set_class(alarm is tone, name)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.paint(width, viewport.height)) if width > 0 else 0

    def on_resize(self) -> None:
        if self._painted_at != self.size:
            self.update()

    def render_lines(self, crop: Region) -> list[Strip]:
        """Repaints first if the size has changed: Textual draws before it sends the resize event."""
        if self._painted_at != self.size:
            self.update()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        line = fitted(self._lines[y] if y < len(self._lines) else [], width)
        return Strip(segments(line, self.app.current_theme, colorless=self.app.no_color), width)
