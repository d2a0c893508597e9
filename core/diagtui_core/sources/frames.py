"""A zstd file: one frame, or a chain of them that may still be growing."""

from bisect import bisect_right
from contextlib import suppress
from operator import itemgetter
from pathlib import Path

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
_WINDOW_BYTES = limits.MIB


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
        # The unpacked bytes around a line that lay far inside a frame, and where they begin.
        self._window = (0, b"")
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
        start, data = self._window
        if offset < start or data.find(b"\n", offset - start) < 0:
            start, data = self._unpack_around(offset)
        return data[offset - start :].partition(b"\n")[0].partition(b"\r")[0]

    def folders(self) -> list[Path]:
        return self._file.folders()

    def _unpack_around(self, offset: int) -> tuple[int, bytes]:
        """A frame can be entered only at its start, so the neighbours of a line far inside one are kept."""
        origin, in_file = self._starts[bisect_right(self._starts, offset, key=itemgetter(0)) - 1]
        margin = _WINDOW_BYTES if offset - origin > _WINDOW_BYTES else 0
        start, data = offset - margin, bytearray()
        with (
            suppress(OSError, InputError, StartOver, EOFError, zstd.ZstdError),
            self._file.opened_at(in_file) as file,
            zstd.open(file) as unpacked,
        ):
            unpacked.seek(start - origin)
            while len(data) < limits.LINE_BYTES and (piece := unpacked.read1(CHUNK_BYTES // 4)):
                data += piece
                if len(data) - len(piece) >= 2 * margin and b"\n" in piece:
                    break
        if margin:
            self._window = (start, bytes(data))
        return start, bytes(data)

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
