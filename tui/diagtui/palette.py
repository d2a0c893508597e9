"""Turns a theme's meanings into terminal styles."""

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme as TextualTheme

from diagtui.glyphs import in_ascii
from diagtui.widgets.lines import Run
from diagtui_core.snapshot import Tone
from diagtui_core.wording.text import visible
from diagtui_themes import Theme


class Palette:
    def __init__(self, theme: Theme, *, colorless: bool) -> None:
        self._colors = theme.colors
        self._colorless = colorless
        self._styles: dict[tuple[Tone, bool, str], Style] = {}

    def segment(self, run: Run) -> Segment:
        key = (run.tone, run.bold, run.ground)
        if key not in self._styles:
            self._styles[key] = self._style(*key)
        return Segment(visible(run.text), self._styles[key])

    def _style(self, tone: Tone, bold: bool, ground: str) -> Style:
        colors = self._colors
        if self._colorless:
            # Red turned to grey is nearly invisible, so weight carries what colour did.
            alarming = tone in (Tone.WARNING, Tone.ERROR)
            return Style(bold=bold or alarming, reverse=ground in ("tone", "selection"))
        color = colors["text" if tone is Tone.PLAIN else tone.value]
        if ground == "tone":
            return Style(color=colors["background"], bgcolor=color, bold=True)
        return Style(color=color, bgcolor=colors[ground or "background"], bold=bold)


def textual_theme(theme: Theme) -> TextualTheme:
    """For what Textual draws itself: borders, toasts, inputs and the command palette."""
    colors = theme.colors
    return TextualTheme(
        f"diagtui-{theme.name}",
        primary=colors["accent"],
        secondary=colors["active"],
        accent=colors["accent"],
        warning=colors["warning"],
        error=colors["error"],
        success=colors["ok"],
        foreground=colors["text"],
        background=colors["background"],
        surface=colors["surface"],
        panel=colors["surface"],
        dark=theme.dark,
        variables={
            "border-blurred": colors["border"],
            "foreground-muted": colors["muted"],
            "block-cursor-background": colors["selection"],
            "block-cursor-foreground": colors["text"],
        },
    )


class AsciiFilter(LineFilter):
    """Works on finished lines, so it covers Textual's own widgets too."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(in_ascii(text), style, control) for text, style, control in segments]
