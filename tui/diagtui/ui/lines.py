"""Lays out lines of toned text in terminal cells."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells, set_cell_size

from diagtui_core.snapshot import Tone
from diagtui_core.wording.chinese import is_chinese, words_of
from diagtui_core.wording.text import visible

_WORD_PART = re.compile(r"[^_/-]*[_/-]|[^_/-]+")


class Ink(NamedTuple):
    text: str
    tone: Tone = Tone.PLAIN
    bold: bool = False
    # A theme colour to stand on: "selection", "surface", or "tone" for a filled badge.
    ground: str = ""


InkLine = list[Ink]
DOT = Ink(" · ", Tone.MUTED)


def ink(text: str, tone: Tone = Tone.PLAIN, *, bold: bool = False, ground: str = "") -> Ink:
    """Control characters are spelled out first, so that widths are measured on what will be shown."""
    return Ink(visible(text), tone, bold, ground)


def muted(text: str) -> Ink:
    return ink(text, Tone.MUTED)


def gap(width: int = 1) -> Ink:
    return Ink(" " * width)


def width_of(line: Iterable[Ink]) -> int:
    return sum(cell_len(run.text) for run in line)


def joined(parts: Iterable[Sequence[Ink]], separator: Ink) -> InkLine:
    return [run for index, part in enumerate(parts) for run in ([separator, *part] if index else part)]


def clipped(line: Sequence[Ink], width: int) -> InkLine:
    if width_of(line) <= width:
        return list(line)
    kept: InkLine = []
    for run in line if width > 0 else ():
        room = width - 1 - width_of(kept)
        if cell_len(run.text) > room:
            cut = set_cell_size(run.text, room)
            # Half a wide character has become a space.
            return [*kept, run._replace(text=(cut if run.text.startswith(cut) else cut[:-1]) + "…")]
        kept.append(run)
    return kept


def fitted(line: Sequence[Ink], width: int, *, right: bool = False) -> InkLine:
    kept = clipped(line, width)
    padding = gap(width - width_of(kept))
    return [padding, *kept] if right else [*kept, padding]


def spread(left: Sequence[Ink], right: Sequence[Ink], width: int) -> InkLine:
    """The right part is kept whole, and the left gives way."""
    return [*fitted(left, max(width - width_of(right) - 1, 0)), gap(), *right]


def first_that_fits(width: int, *choices: InkLine) -> InkLine:
    return next((line for line in choices if width_of(line) <= width), choices[-1])


def on(ground: str, line: Sequence[Ink]) -> InkLine:
    return [run if run.ground else run._replace(ground=ground) for run in line]


def wrapped(line: Sequence[Ink], width: int, indent: int = 0) -> list[InkLine]:
    """Breaks at spaces, and between Chinese characters. Lines after the first are indented."""
    indent = min(indent, width // 2)
    if width_of(line) <= width - indent:
        return [list(line)]
    lines: list[InkLine] = [[]]
    used = 0
    for run in line:
        for word in words_of(run.text):
            for piece in _pieces(word, max(width - indent, 2)):
                size = cell_len(piece)
                if used + size > width:
                    if piece.isspace():
                        used = width
                        continue
                    lines.append([gap(indent)])
                    used = indent
                last = lines[-1][-1] if lines[-1] else None
                if last and last[1:] == run[1:]:
                    lines[-1][-1] = last._replace(text=last.text + piece)
                else:
                    lines[-1].append(run._replace(text=piece))
                used += size
    return lines


def _pieces(word: str, width: int) -> list[str]:
    """A code or a path that is too long for any line breaks at its own joints."""
    if cell_len(word) <= width:
        return [word]
    return [piece for part in _WORD_PART.findall(word) for piece in chop_cells(part, width)]


def flowed(parts: Iterable[InkLine], width: int) -> list[InkLine]:
    """Sets parts side by side, and starts a new line rather than break one."""
    lines: list[InkLine] = []
    for part in filter(width_of, parts):
        if lines and width_of([*lines[-1], DOT, *part]) <= width:
            lines[-1] += [DOT, *part]
        else:
            lines += wrapped(part, width, 2)
    return lines


def at_most(lines: list[InkLine], count: int, width: int) -> list[InkLine]:
    """An ellipsis says that there was more."""
    if len(lines) <= count or count < 1:
        return lines[: max(count, 0)]
    last, rest = lines[count - 1], [run for run in lines[count] if not run.text.isspace()]
    end = last[-1].text[-1:] if last else ""
    spaced = last if end == " " or is_chinese(end) else [*last, gap()]
    return [*lines[: count - 1], clipped([*spaced, *rest, gap(width)], width)]


def cut_at_start(text: str, width: int) -> str:
    """The end of a path says more than its beginning."""
    if cell_len(text) <= width:
        return text
    return "…" + chop_cells(text[::-1], max(width - 1, 2))[0][::-1]
