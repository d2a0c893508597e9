"""The symbols that diagtui draws with, and their ASCII stand-ins."""

import unicodedata
from collections.abc import Sequence

from diagtui_core.wording.chinese import is_chinese
from diagtui_core.wording.language import spoken

BARS = " ▁▂▃▄▅▆▇█"
_STAND_INS = str.maketrans(
    BARS + "─━│┃╭╮╰╯┌┐└┘▌▐▎▊▏▕▔▀·…×●○▲▼✓↑↓←→◆■↳›░’↺•□",
    " ..::==##" + "--|#++++++++>|||||--.~x*o^v+^v<>@#>>.'~*-",
)


def sparkline(counts: Sequence[int], rows: int = 1) -> list[str]:
    """Bars for the counts, top row first. Any count above 0 gets a bar, so a blank means silence."""
    peak = max(counts, default=0) or 1
    heights = [-(-count * 8 * rows // peak) for count in counts]
    return [
        "".join(BARS[min(max(height - 8 * row, 0), 8)] for height in heights) for row in reversed(range(rows))
    ]


def in_ascii(text: str) -> str:
    """The text in ASCII at the same width. A character with no stand-in becomes question marks.

    Whoever reads Chinese has a terminal that shows it, so then only the drawing is ASCII.
    """
    if text.isascii():
        return text
    plainer = text.replace(" · ", " | ").translate(_STAND_INS)
    keeps_chinese = spoken() == "zh"
    return "".join(
        c if c.isascii() or (keeps_chinese and is_chinese(c)) else "?" * _cells(c) for c in plainer
    )


def _cells(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
