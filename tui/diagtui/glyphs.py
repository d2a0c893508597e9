"""The symbols that diagtui draws with, and their ASCII stand-ins."""

from collections.abc import Sequence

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
    """With what diagtui draws in ASCII, at the same width. Names and words stay in their own script."""
    return text.replace(" · ", " | ").translate(_STAND_INS)
