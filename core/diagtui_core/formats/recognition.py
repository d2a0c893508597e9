"""Recognises a source's format by its first lines, however they were cut into chunks."""

from diagtui_core import formats, limits
from diagtui_core.sources.lines import LineFramer


class Recogniser:
    def __init__(self) -> None:
        self._framer = LineFramer(cr_ends_line=True, longest=limits.LOG_LINE_BYTES)
        self._lines_left = limits.RECOGNITION_LINES
        # Something was there, and no format knew it.
        self.saw_unknown_lines = False

    def feed(self, data: bytes) -> str | None:
        for block in self._framer.feed(data) if self._lines_left > 0 else ():
            for line in filter(bytes.strip, block.lines):
                self._lines_left -= 1
                if found := _format_of(line):
                    return found
                self.saw_unknown_lines = True
                if self._lines_left <= 0:
                    return None
        return None

    def reach_end(self) -> str | None:
        """A file may be one line without an ending."""
        tail = self._framer.partial if self._lines_left > 0 else b""
        # What opens like a record may yet become one.
        self.saw_unknown_lines |= bool(tail.strip()) and (
            tail.rstrip().endswith(b"}") or not tail.startswith(b"{")
        )
        return _format_of(tail)


def _format_of(line: bytes) -> str | None:
    if b":" not in line and b'"' not in line:
        return None
    return next((known.name for known in formats.every() if known.recognises(line)), None)
