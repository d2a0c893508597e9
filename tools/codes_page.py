"""docs/codes.md, from the code map."""

from pathlib import Path

from diagtui.cli.codes import code_sections
from diagtui.cli.output import markdown_lines

PAGE = Path(__file__).parent.parent / "docs/codes.md"
_OPENING = """\
# Codes

Every reason, signal, state and finding that diagtui can show. `diagtui codes CODE` prints one entry,
and `i` shows it on screen. `N` in a code stands for a number.

`make screenshots` generates this page from the `codes.toml` files in `core/diagtui_core/`.
"""


def text() -> str:
    tables = ("\n".join(markdown_lines(section)) + "\n" for section in code_sections(full=True))
    return "\n".join((_OPENING, *tables))


if __name__ == "__main__":
    PAGE.write_text(text(), "utf-8")
