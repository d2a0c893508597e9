"""What a log's opening lines say of its session: the folder that it works in, and its parent."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from diagtui_core import limits
from diagtui_core.errors import DAMAGE, InputError
from diagtui_core.formats.format import Format
from diagtui_core.sources.file import bytes_of
from diagtui_core.sources.file_lines import first_lines

if TYPE_CHECKING:  # `status` needs nothing of the agent model.
    from diagtui_core.agent.session_info import SessionInfo

_OPENING_LINES = 20
# An unfinished first line that is longer than this is no header in the making.
_LONGEST_HEADER = limits.MIB // 8


def read_header(format: Format, log: Path) -> "SessionInfo | None":
    """Reads until the folder is known. None while the first line is still being written."""
    assert format.parser is not None
    parser, has_begun = format.parser(), not os.access(log, os.R_OK)
    if format.host and format.host.folder:
        parser.info.folder = format.host.folder(log)
    try:
        for number, line in enumerate(first_lines(log, _OPENING_LINES), 1):
            has_begun |= line.endswith((b"\n", b"\r")) or len(line) > _LONGEST_HEADER
            with suppress(*DAMAGE):
                parser.read(line, number)
                if parser.info.folder:
                    return parser.info
    except InputError:
        has_begun = True
    return parser.info if has_begun else None


def read_parent(format: Format, log: Path) -> str | None:
    """The id of a session's parent; "" if it has none, and None while its header is still being written."""
    key, start = format.host.parent_key if format.host else b"", bytes_of(log, _LONGEST_HEADER)
    # This is asked of thousands, and few have a parent. Looking for the key is far quicker than parsing.
    if key and start.startswith(b"{") and b"\n" in start and key not in start:
        return ""
    header = read_header(format, log)
    return None if header is None else header.parent or ""
