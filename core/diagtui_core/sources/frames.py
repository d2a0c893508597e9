"""A zstd file: one frame, or a chain of them that may still be growing."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from weakref import WeakKeyDictionary

from diagtui_core import limits
from diagtui_core.errors import InputError, StartOver
from diagtui_core.sources import CHUNK_BYTES, Source
from diagtui_core.sources.file import FileSource, damaged
from diagtui_core.sources.held import HeldBytes
from diagtui_core.sources.zstandard import zstd

# A decompressor copies whatever follows its frame, so small frames are fed in small pieces.
_PIECE_BYTES = 8 * 1024
# Frames may hold next to nothing, and a read must still be short.
_PIECES_PER_READ = 2_000
_START_EVERY_BYTES = 16 * 1024
_KEPT_BYTES = limits.MIB
# The reader that last went far into a frame. Each holds megabytes and an open file, so only one is kept.
_far_reader: "WeakKeyDictionary[FrameChain, _FrameReader]" = WeakKeyDictionary()


class FrameChain(Source):
    """A zstd file. If a writer that resumes overwrites a torn frame, reading starts over."""

    def __init__(self, path: Path, *, follow: bool) -> None:
        super().__init__(str(path))
        self.path = path
        self._file = FileSource(path, follow=follow)
        self.rewind()

    def rewind(self) -> None:
        super().rewind()
        self._file.rewind()
        self._packed, self._taken = b"", 0
        self._frame: zstd.ZstdDecompressor | None = None
        self._bounds = HeldBytes()
        self._unpacked = 0
        # Where some of the frames begin: in the unpacked bytes, and in the file.
        self._starts = [(0, 0)]
        _far_reader.pop(self, None)
        self._broken = self._more = False
        self.unfinished = None

    @property
    def has_backlog(self) -> bool:
        return self._more

    @property
    def progress(self) -> float | None:
        return self._file.progress

    def read(self) -> bytes:
        pieces, size, self._more = [], 0, False
        while not self._more and (piece := self._unpack(CHUNK_BYTES - size)) is not None:
            pieces.append(piece)
            size += len(piece)
            self._more = size >= CHUNK_BYTES or len(pieces) >= _PIECES_PER_READ
        self.modified = self._file.modified
        flaw = damaged(self._file.path, "zstd") if self._broken or self._frame else None
        self.trouble = self._file.trouble or (flaw if self._broken else None)
        self.unfinished = None if self._more else flaw
        data = b"".join(pieces)
        self.position += size
        self._bounds.count(data)
        return data

    def is_still(self) -> bool:
        return self._file.is_still()

    def read_line_at(self, offset: int) -> bytes:
        origin, in_file = self._starts[bisect_right(self._starts, offset, key=itemgetter(0)) - 1]
        reader = _far_reader.get(self)
        if not (reader and reader.leads_to(offset, origin)):
            reader = _FrameReader(self._file, origin, in_file)
            if offset - origin > _KEPT_BYTES:
                _far_reader.clear()
                _far_reader[self] = reader
        return reader.line_at(offset)

    def folders(self) -> list[Path]:
        return self._file.folders()

    def _unpack(self, most: int) -> bytes | None:
        """None when the file has no more for now."""
        if self._broken:
            # Read on only to notice the file being replaced.
            self._file.read()
            return None
        piece = b""
        if self._frame is None or self._frame.needs_input:
            if self._taken == len(self._packed):
                self._packed, self._taken = self._file.read(), 0
            if not (piece := self._packed[self._taken : self._taken + _PIECE_BYTES]):
                return None
            self._taken += len(piece)
        frame = self._frame = self._frame or zstd.ZstdDecompressor()
        try:
            text = frame.decompress(piece, most)
        except zstd.ZstdError:
            self._broken = True
            return None
        self._unpacked += len(text)
        if frame.eof:
            self._frame = None
            self._taken -= len(frame.unused_data)
            if self._unpacked - self._starts[-1][0] >= _START_EVERY_BYTES:
                self._starts.append((self._unpacked, self._file.position - len(self._packed) + self._taken))
        return text


class _FrameReader:
    """Reads lines back. A frame can be entered only at its start, so it goes on from where it stopped."""

    def __init__(self, file: FileSource, origin: int, in_file: int) -> None:
        self._pieces, self._has_ended = _unpacked(file, in_file), False
        # The latest of the unpacked bytes, and where they begin.
        self._data, self._start = bytearray(), origin

    def leads_to(self, offset: int, origin: int) -> bool:
        """Whether going on is no slower than entering afresh at `origin`."""
        can_go_on = not self._has_ended and origin <= self._start + len(self._data)
        return offset >= self._start and (can_go_on or self._holds_line(offset))

    def line_at(self, offset: int) -> bytes:
        while not (self._has_ended or self._holds_line(offset)):
            piece = next(self._pieces, b"")
            self._data += piece
            self._has_ended = not piece or self._start + len(self._data) - offset > limits.LINE_BYTES
            passed = min(max(offset - _KEPT_BYTES - self._start, 0), len(self._data))
            del self._data[:passed]
            self._start += passed
        end = self._data.find(b"\n", offset - self._start)
        return bytes(self._data[offset - self._start : end if end >= 0 else None]).partition(b"\r")[0]

    def _holds_line(self, offset: int) -> bool:
        return self._data.find(b"\n", offset - self._start) >= 0


def _unpacked(file: FileSource, offset: int) -> Iterator[bytes]:
    """From a frame's start on. It ends early at damage, and gives nothing of a file that has changed."""
    with (
        suppress(OSError, InputError, StartOver, EOFError, zstd.ZstdError),
        file.opened_at(offset) as packed,
        zstd.open(packed) as unpacked,
    ):
        while piece := unpacked.read1(CHUNK_BYTES // 4):
            yield piece
