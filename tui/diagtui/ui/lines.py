"""Lines of styled text, and their layout in terminal cells: clipping, padding and wrapping."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from diagtui_core.snapshot import Tone
from diagtui_core.wording.chinese import is_chinese, words_of
from diagtui_core.wording.text import visible

_WORD_PART = re.compile(r"[^_/-]*[_/-]|[^_/-]+")


class TextSpan(NamedTuple):
    text: str
    tone: Tone = Tone.PLAIN
    bold: bool = False
    # A theme colour: "selection" or "surface"; or "tone" for a filled badge.
    background: str = ""


StyledLine = list[TextSpan]
DOT = TextSpan(" · ", Tone.MUTED)


def styled(text: str, tone: Tone = Tone.PLAIN, *, bold: bool = False, background: str = "") -> TextSpan:
    """A span of untrusted text. Control characters are escaped here, before widths are measured."""
    return TextSpan(visible(text), tone, bold, background)


def muted(text: str) -> TextSpan:
    return styled(text, Tone.MUTED)


def gap(width: int = 1) -> TextSpan:
    return TextSpan(" " * width)


def width_of(line: Iterable[TextSpan]) -> int:
    return sum(cell_len(span.text) for span in line)


def joined(parts: Iterable[Sequence[TextSpan]], separator: TextSpan) -> StyledLine:
    return [span for index, part in enumerate(parts) for span in ([separator, *part] if index else part)]


def clipped(line: Sequence[TextSpan], width: int) -> StyledLine:
    if width_of(line) <= width:
        return list(line)
    kept: StyledLine = []
    for span in line if width > 0 else ():
        room = width - 1 - width_of(kept)
        if cell_len(span.text) > room:
            cut = set_cell_size(span.text, room)
            # Half a wide character has become a space.
            return [*kept, span._replace(text=(cut if span.text.startswith(cut) else cut[:-1]) + "…")]
        kept.append(span)
    return kept


def fitted(line: Sequence[TextSpan], width: int, *, right: bool = False) -> StyledLine:
    kept = clipped(line, width)
    padding = gap(width - width_of(kept))
    return [padding, *kept] if right else [*kept, padding]


def spread(left: Sequence[TextSpan], right: Sequence[TextSpan], width: int) -> StyledLine:
    """One line with `left` and `right` at its edges. If room is short, `left` is clipped."""
    return [*fitted(left, max(width - width_of(right) - 1, 0)), gap(), *right]


def first_that_fits(width: int, *choices: StyledLine) -> StyledLine:
    return next((line for line in choices if width_of(line) <= width), choices[-1])


def with_background(background: str, line: Sequence[TextSpan]) -> StyledLine:
    return [span if span.background else span._replace(background=background) for span in line]


def wrapped(line: Sequence[TextSpan], width: int, indent: int = 0) -> list[StyledLine]:
    """Wraps at spaces and by Chinese line-breaking rules, which Textual's wrapping lacks."""
    indent = min(indent, width // 2)
    if width_of(line) <= width - indent:
        return [list(line)]
    lines: list[StyledLine] = [[]]
    used = 0
    for span in line:
        for word in words_of(span.text):
            for piece in _pieces(word, max(width - indent, 2)):
                size = cell_len(piece)
                if used + size > width:
                    if piece.isspace():
                        used = width
                        continue
                    lines.append([gap(indent)])
                    used = indent
                last = lines[-1][-1] if lines[-1] else None
                if last and last[1:] == span[1:]:
                    lines[-1][-1] = last._replace(text=last.text + piece)
                else:
                    lines[-1].append(span._replace(text=piece))
                used += size
    return lines


def _pieces(word: str, width: int) -> list[str]:
    """Splits a word that is longer than a line, at `_`, `/` or `-` where it can."""
    if cell_len(word) <= width:
        return [word]
    return [piece for part in _WORD_PART.findall(word) for piece in chop_cells(part, width)]


def flowed(parts: Iterable[StyledLine], width: int) -> list[StyledLine]:
    """Sets parts side by side, and starts a new line rather than break one."""
    lines: list[StyledLine] = []
    for part in filter(width_of, parts):
        if lines and width_of([*lines[-1], DOT, *part]) <= width:
            lines[-1] += [DOT, *part]
        else:
            lines += wrapped(part, width, 2)
    return lines


def at_most(lines: list[StyledLine], count: int, width: int) -> list[StyledLine]:
    """The first `count` lines, ending in an ellipsis if there were more."""
    if len(lines) <= count or count < 1:
        return lines[: max(count, 0)]
    last, rest = lines[count - 1], [span for span in lines[count] if not span.text.isspace()]
    end = last[-1].text[-1:] if last else ""
    spaced = last if end == " " or is_chinese(end) else [*last, gap()]
    return [*lines[: count - 1], clipped([*spaced, *rest, gap(width)], width)]


def cut_at_start(text: str, width: int) -> str:
    """Clips the beginning of a text, such as a path, whose end says more."""
    if cell_len(text) <= width:
        return text
    return "…" + chop_cells(text[::-1], max(width - 1, 2))[0][::-1]
