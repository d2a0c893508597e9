"""Turns a theme's meanings into terminal styles."""

import os
from functools import cache

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme as TextualTheme

from diagtui.glyphs import in_ascii
from diagtui.ui.lines import Ink, InkLine
from diagtui_core.snapshot import Tone
from diagtui_core.wording.text import visible
from diagtui_themes import Theme

_style = cache(Style)


def segments(line: InkLine, theme: TextualTheme, *, colorless: bool) -> list[Segment]:
    """`theme` is one that `textual_theme` made."""
    return [
        Segment(visible(run.text), _colorless(run) if colorless else _colored(run, theme.variables))
        for run in line
        if run.text
    ]


def _colored(run: Ink, colors: dict[str, str]) -> Style:
    color = colors["ink-text" if run.tone is Tone.PLAIN else f"ink-{run.tone.value}"]
    if run.ground == "tone":
        return _style(color=colors["ink-background"], bgcolor=color, bold=True)
    return _style(color=color, bgcolor=colors[f"ink-{run.ground or 'background'}"], bold=run.bold)


def _colorless(run: Ink) -> Style:
    """Red turned to grey is nearly invisible, so weight carries what colour did."""
    alarming = run.tone in (Tone.WARNING, Tone.ERROR)
    return _style(bold=run.bold or alarming, reverse=run.ground in ("tone", "selection"))


def textual_name(name: str) -> str:
    """Textual makes a CSS class of a theme's name, and a user's file may have any name."""
    return f"diagtui-{os.fsencode(name).hex()}"


def textual_theme(theme: Theme) -> TextualTheme:
    """For what Textual draws itself: borders, toasts and inputs. It also carries our own colours."""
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
            **{f"ink-{meaning}": color for meaning, color in colors.items()},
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
