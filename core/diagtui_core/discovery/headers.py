"""What a log's opening lines say of its session: the folder that it works in, and its parent."""

import os
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from diagtui_core import limits
from diagtui_core.agent.parsing import DAMAGE
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.errors import InputError
from diagtui_core.sources.file_lines import first_lines

_OPENING_LINES = 20
# An unfinished first line that is longer than this is no header in the making.
_LONGEST_HEADER = limits.MIB // 8


class LogHeader(NamedTuple):
    folder: PurePath | None = None
    parent: str | None = None


def read_header(index: SessionIndex, log: Path) -> LogHeader | None:
    """None while the first line is still being written."""
    assert index.format.parser is not None
    parser, has_begun = index.format.parser(), not os.access(log, os.R_OK)
    try:
        for number, line in enumerate(first_lines(log, _OPENING_LINES), 1):
            has_begun |= line.endswith((b"\n", b"\r")) or len(line) > _LONGEST_HEADER
            with suppress(*DAMAGE):
                parser.read(line, number)
                if folder := parser.info.folder:
                    return LogHeader(PurePath(folder), parser.info.parent)
    except InputError:
        has_begun = True
    return LogHeader(None, parser.info.parent) if has_begun else None
