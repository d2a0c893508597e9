"""Turns a theme's meanings into terminal styles."""

import os
from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme as TextualTheme

from diagtui.glyphs import in_ascii
from diagtui.ui.lines import StyledLine, TextSpan
from diagtui_core.snapshot import Tone
from diagtui_core.wording.text import visible
from diagtui_themes import Theme

_style = cache(Style)


def segments(line: StyledLine, theme: TextualTheme, *, colorless: bool) -> list[Segment]:
    """`theme` is one that `textual_theme` made."""
    return [
        Segment(visible(span.text), _colorless(span) if colorless else _colored(span, theme.variables))
        for span in line
        if span.text
    ]


def _colored(span: TextSpan, colors: dict[str, str]) -> Style:
    color = colors["color-text" if span.tone is Tone.PLAIN else f"color-{span.tone.value}"]
    if span.background == "tone":
        return _style(color=colors["color-background"], bgcolor=color, bold=True)
    return _style(color=color, bgcolor=colors[f"color-{span.background or 'background'}"], bold=span.bold)


def _colorless(span: TextSpan) -> Style:
    """The style under NO_COLOR: bold for warnings and errors, reverse for backgrounds."""
    alarming = span.tone in (Tone.WARNING, Tone.ERROR)
    return _style(bold=span.bold or alarming, reverse=span.background in ("tone", "selection"))


def textual_name(name: str) -> str:
    """A theme's name in hex: Textual makes a CSS class of it, and a user's file may have any name."""
    return f"diagtui-{os.fsencode(name).hex()}"


def textual_theme(theme: Theme) -> TextualTheme:
    """A theme for what Textual draws itself, with our own colours among its variables."""
    colors = theme.colors
    return TextualTheme(
        textual_name(theme.name),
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
            **{f"color-{meaning}": color for meaning, color in colors.items()},
            "border-blurred": colors["border"],
            "foreground-muted": colors["muted"],
            "block-cursor-background": colors["selection"],
            "block-cursor-foreground": colors["text"],
        },
    )


class AsciiFilter(LineFilter):
    """Replaces symbols with ASCII in finished lines, so it covers Textual's own widgets too."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(in_ascii(text), style, control) for text, style, control in segments]
