"""Keeps the bytes of a source that cannot be read twice: in memory, compressed and bounded."""

from diagtui_core import limits
from diagtui_core.errors import LimitExceeded
from diagtui_core.sources import CHUNK_BYTES
from diagtui_core.sources.zstandard import zstd
from diagtui_core.wording.language import _
from diagtui_core.wording.phrases import counted
from diagtui_core.wording.text import size


class HeldBytes:
    def __init__(self) -> None:
        self.size = self._lines = self._unended = 0
        self._packed: list[bytes] = []
        self._recent = bytearray()
        self._packed_bytes = 0

    def count(self, data: bytes) -> None:
        """Refuses a source that expands without end, as a few bytes of an archive can."""
        endings = max(data.count(b"\n"), data.count(b"\r") if b"\r" in data else 0)
        self._lines += endings
        self._unended = 0 if endings else self._unended + len(data)
        if self._unended > limits.STREAMED_LINE_BYTES:
            raise _limit_error(
                _("{size} without a line ending").format(size=size(limits.STREAMED_LINE_BYTES))
            )
        if self.size + len(data) > limits.STREAMED_BYTES:
            raise _limit_error(size(limits.STREAMED_BYTES))
        if self._lines > limits.STREAMED_LINES:
            raise _limit_error(counted("{count} line", "{count} lines", limits.STREAMED_LINES).words())
        self.size += len(data)

    def append(self, data: bytes) -> None:
        if self._packed_bytes > limits.HELD_BYTES:
            raise _limit_error(_("{size} of memory").format(size=size(limits.HELD_BYTES)))
        self.count(data)
        self._recent += data
        while len(self._recent) >= CHUNK_BYTES:
            self._packed.append(zstd.compress(self._recent[:CHUNK_BYTES], level=1))
            self._packed_bytes += len(self._packed[-1])
            del self._recent[:CHUNK_BYTES]

    def chunk_at(self, offset: int) -> bytes:
        """The bytes from `offset` to the end of the chunk that holds it."""
        index, start = divmod(offset, CHUNK_BYTES)
        if index < len(self._packed):
            return zstd.decompress(self._packed[index])[start:]
        return bytes(self._recent[start:]) if offset < self.size else b""

    def line_at(self, offset: int) -> bytes:
        line = b""
        while len(line) < limits.LINE_BYTES and (chunk := self.chunk_at(offset + len(line))):
            piece, ending, _rest = chunk.replace(b"\r", b"\n").partition(b"\n")
            line += piece
            if ending:
                break
        return line


def _limit_error(limit: str) -> LimitExceeded:
    return LimitExceeded(
        _("past the limit of {limit} for a pipe, URL or compressed file; use a plain file").format(
            limit=limit
        )
    )
