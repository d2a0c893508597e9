"""Cuts a growing byte stream into numbered lines."""

import io
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from diagtui_core import limits
from diagtui_core.errors import StartOver

# Stands in for a line past the size limit. No parser accepts it, and no real line ends twice.
OVERLONG = b"\xff\n\n"


class LineBlock(NamedTuple):
    """Consecutive lines, with their endings."""

    lines: list[bytes]
    first: int
    offset: int

    def offsets(self) -> list[int]:
        return list(accumulate(map(len, self.lines[:-1]), initial=self.offset))


class LineFramer:
    """Splits bytes into lines. The lines are the same however the bytes were cut into chunks."""

    def __init__(self, *, cr_ends_line: bool, longest: int | None = None) -> None:
        self._longest = longest or limits.LINE_BYTES
        self._cr_ends_line = cr_ends_line
        self._tail = bytearray()
        self._tail_size = 0
        self._taken = 0
        self._after_cr = False
        self.next_line = 1
        self.tail_offset = 0

    @property
    def unterminated(self) -> bool:
        """Whether any bytes follow the last line ending."""
        return self._tail_size > 0

    @property
    def partial(self) -> bytes:
        """The unfinished last line, unless `take_tail` has given it out."""
        if self._tail_size > self._longest:
            return OVERLONG
        return b"" if self._taken else bytes(self._tail)

    def feed(self, data: bytes) -> Iterator[LineBlock]:
        for start in range(0, len(data), self._longest):
            yield from self._cut(data[start : start + self._longest])

    def take_tail(self, is_whole: Callable[[bytes], bool]) -> LineBlock | None:
        """Gives out a last line that lacks only its ending. If it goes on after all, we start over."""
        tail = self.partial
        if not tail or tail is OVERLONG or not is_whole(tail):
            return None
        self._taken = len(tail)
        return LineBlock([tail], self.next_line, self.tail_offset)

    def _cut(self, data: bytes) -> Iterator[LineBlock]:
        if self._after_cr and data.startswith(b"\n"):
            data = data[1:]
            self.tail_offset += 1
        by_cr = self._cr_ends_line and b"\r" in data
        self._after_cr = by_cr and data.endswith(b"\r")
        # Looking for LF alone is several times as fast.
        lines = data.splitlines(keepends=True) if by_cr else io.BytesIO(data).readlines()
        rest = b"" if not lines or self._after_cr or data.endswith(b"\n") else lines.pop()
        whole_bytes = len(data) - len(rest)
        if lines and self._tail_size:
            whole_bytes -= len(lines[0])
            yield from self._finish_tail(lines.pop(0))
        if lines:
            block = LineBlock(lines, self.next_line, self.tail_offset)
            self.next_line += len(lines)
            self.tail_offset += whole_bytes
            yield block
        self._grow_tail(rest)

    def _grow_tail(self, piece: bytes) -> None:
        self._tail_size += len(piece)
        overlong = self._tail_size > self._longest
        if self._taken and (overlong or piece.strip(b" \t\r\n")):
            raise StartOver
        if overlong:
            self._tail.clear()
        else:
            self._tail += piece

    def _finish_tail(self, piece: bytes) -> Iterator[LineBlock]:
        self._grow_tail(piece)
        block = LineBlock([self.partial], self.next_line, self.tail_offset)
        already_given = self._taken
        self.next_line += 1
        self.tail_offset += self._tail_size
        self._tail.clear()
        self._tail_size = self._taken = 0
        if not already_given:
            yield block
