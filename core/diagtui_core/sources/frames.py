"""A zstd file: one frame, or a chain of them that may still be growing."""

from pathlib import Path

from diagtui_core.sources import CHUNK_BYTES, Source
from diagtui_core.sources.file import FileSource, damaged
from diagtui_core.sources.held import HeldBytes
from diagtui_core.sources.zstandard import zstd

# A decompressor copies whatever follows its frame, so small frames are fed in small pieces.
_PIECE_BYTES = 8 * 1024
# Frames may hold next to nothing, and a read must still be short.
_PIECES_PER_READ = 2_000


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
        self._held = HeldBytes()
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
        if self.reads_back:
            self._held.append(data)
        else:
            self._held.count(data)
        return data

    def is_still(self) -> bool:
        return self._file.is_still()

    def read_line_at(self, offset: int) -> bytes:
        return self._held.line_at(offset)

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
        if frame.eof:
            self._frame = None
            self._taken -= len(frame.unused_data)
        return text
