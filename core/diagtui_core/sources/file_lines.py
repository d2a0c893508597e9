"""Reads a file's lines in one pass, packed or not, for a reader that does not follow it."""

import codecs
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from diagtui_core import limits
from diagtui_core.errors import InputError, StartOver
from diagtui_core.sources.lines import LineBlock, LineFramer
from diagtui_core.sources.opening import path_source
from diagtui_core.wording.language import _


def blocks_in(path: Path) -> Iterator[LineBlock]:
    """A last line may lack its ending. A file that cannot be opened has no lines.

    Raises `InputError` past a limit, and if the file is moved or rewritten meanwhile.
    """
    framer = LineFramer(cr_ends_line=True, longest=limits.LOG_LINE_BYTES)
    with closing(path_source(path, follow=False)) as source:
        try:
            while (data := source.read()) or source.wait():
                yield from framer.feed(data)
        except StartOver:
            raise InputError(_("{path} changed while it was read").format(path=path)) from None
    if tail := framer.take_tail(bool):
        yield tail


def first_lines(path: Path, most: int) -> Iterator[bytes]:
    """A log's opening lines. It reads no further than the caller asks."""
    lines = (line for block in blocks_in(path) for line in block.lines)
    return (line.removeprefix(codecs.BOM_UTF8) for line in islice(lines, most))
