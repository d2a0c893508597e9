"""Reads a log by complete frames, or by complete lines when it is not compressed."""

import os
from pathlib import Path

from diagtui_core import limits
from diagtui_core.errors import InputError, StartOver
from diagtui_core.sources import CHUNK_BYTES
from diagtui_core.sources.file import open_regular, signature_of
from diagtui_core.sources.zstandard import zstd
from diagtui_core.wording.text import size

_GUARD_BYTES = 64
_TOO_LARGE = f"a batch in the log is larger than {size(limits.LOG_BATCH_BYTES)}"


class FrameReader:
    """Partial bytes are never kept: on resume the harness cuts a torn frame off and writes over it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offset = 0
        self._edge = b""
        self._inode: int | None = None
        self._exhausted_at: tuple[int, ...] | None = None

    def read(self) -> bytes:
        """Whole lines, or nothing for now."""
        if signature_of(self.path.stat()) == self._exhausted_at:
            return b""
        with open_regular(self.path) as file:
            status = os.fstat(file.fileno())
            file.seek(self._offset - len(self._edge))
            if self._inode not in (None, status.st_ino) or file.read(len(self._edge)) != self._edge:
                raise StartOver
            self._inode = status.st_ino
            data, text, used = b"", b"", 0
            while not used and (more := file.read(max(len(data), CHUNK_BYTES // 4))):
                if len(data) > limits.LOG_BATCH_BYTES:
                    raise InputError(_TOO_LARGE)
                data += more
                text, used = _whole_frames(data) if self.path.suffix == ".zstd" else _whole_lines(data)
        if not used:
            self._exhausted_at = signature_of(status)
            return b""
        self._offset += used
        self._edge = (self._edge + data[:used])[-_GUARD_BYTES:]
        return text or b"\n"


def _whole_lines(data: bytes) -> tuple[bytes, int]:
    used = data.rfind(b"\n") + 1
    return data[:used], used


def _whole_frames(data: bytes) -> tuple[bytes, int]:
    text, rest = bytearray(), data
    while rest and len(text) < CHUNK_BYTES:
        decompressor = zstd.ZstdDecompressor()
        try:
            batch = decompressor.decompress(rest, limits.LOG_BATCH_BYTES)
        except zstd.ZstdError:
            raise InputError("the log is damaged: a frame does not decompress") from None
        if not decompressor.eof:
            if not decompressor.needs_input:
                raise InputError(_TOO_LARGE)
            break
        text += batch + b"\n"
        rest = decompressor.unused_data
    return bytes(text), len(data) - len(rest)
