"""Follows one file by name through appends, rewrites, replacement and deletion."""

import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from diagtui_core import limits
from diagtui_core.errors import InputError, StartOver
from diagtui_core.snapshot import Tone, Trouble
from diagtui_core.sources import CHUNK_BYTES, Source
from diagtui_core.sources.folders import link_target
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import strerror

_GUARD_BYTES = 2048
_REWRITTEN = N_("The file was rewritten, and was read again")
FileVersion = tuple[int, ...]


def open_regular(path: Path) -> BinaryIO:
    """Opens for reading, and refuses what could block or never end."""
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        raise InputError(_("{path} is a folder, not a file").format(path=path))
    if not stat.S_ISREG(mode):
        raise InputError(
            _("{path} is a FIFO, socket or device, not a file; pipe it to `diagtui -` instead").format(
                path=path
            )
        )
    return path.open("rb")


def bytes_of(path: Path, most: int, start: int = 0) -> bytes:
    """Some of a file's bytes. One that cannot be read has none."""
    with suppress(OSError, InputError), open_regular(path) as file:
        file.seek(start)
        return file.read(most)
    return b""


def version_of(path: Path) -> FileVersion:
    """A value that changes when the file does. Empty if there is no such file."""
    with suppress(OSError):
        return _version(path.stat())
    return ()


def trouble_with(path: Path, error: OSError | InputError) -> Trouble:
    if isinstance(error, InputError):
        return Trouble("source_unreadable", str(error))
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return Trouble("source_missing", _("{path} does not exist").format(path=path), Tone.WARNING)
    return Trouble(
        "source_unreadable", _("cannot read {path}: {cause}").format(path=path, cause=strerror(error))
    )


def damaged(path: Path, packing: str) -> Trouble:
    return Trouble(
        "source_unreadable",
        _("{path} is a damaged or unfinished {packing} file").format(path=path, packing=packing),
    )


class FileSource(Source):
    """A plain file. It is opened for each read, so the name always means the file that now has it."""

    path: Path

    def __init__(self, path: Path, *, follow: bool = True) -> None:
        super().__init__(str(path))
        self.path = path
        self._follow = follow
        # What to say when a file that we lost is back.
        self._return_notice = ""
        self.rewind()

    def rewind(self) -> None:
        super().rewind()
        self._identity: tuple[int, int] | None = None
        self._read_to_end_at: FileVersion | None = None
        self._head = self._edge = b""
        self._checksum = 0

    def read(self) -> bytes:
        try:
            if self._read_to_end_at and _version(self.path.stat()) == self._read_to_end_at:
                return b""
            with open_regular(self.path) as file:
                data = self._read_from(file)
        except (OSError, InputError) as error:
            self.trouble = trouble_with(self.path, error)
            self.size = self.modified = self._read_to_end_at = None
            if self.position:
                gone = self.trouble.code == "source_missing"
                self._return_notice = (
                    _("The file was recreated, and was read again")
                    if gone
                    else _("The file was unreadable, and was read again")
                )
                raise StartOver(
                    _("The file was deleted") if gone else _("The file became unreadable")
                ) from None
            return b""
        self.trouble = None
        if notice := self._return_notice:
            self._return_notice = ""
            raise StartOver(notice)
        return data

    def is_still(self) -> bool:
        version = version_of(self.path)
        return version == self._read_to_end_at if version else self.trouble is not None

    def read_line_at(self, offset: int) -> bytes:
        try:
            with self.opened_at(offset) as file:
                return file.readline(limits.LINE_BYTES).partition(b"\r")[0]
        except (OSError, InputError, StartOver):
            return b""

    @contextmanager
    def opened_at(self, offset: int) -> Iterator[BinaryIO]:
        """For reading back. Raises `StartOver` if the file has changed, and other bytes may now lie there."""
        with open_regular(self.path) as file:
            status = os.fstat(file.fileno())
            if _version(status) != self._read_to_end_at and self._change(file, status):
                raise StartOver
            file.seek(offset)
            yield file

    def folders(self) -> list[Path]:
        return [self.path.absolute().parent, *([target.parent] if (target := link_target(self.path)) else [])]

    def _read_from(self, file: BinaryIO) -> bytes:
        status = os.fstat(file.fileno())
        if self.position and (change := self._change(file, status)):
            raise StartOver(_(change))
        self._identity = (status.st_dev, status.st_ino)
        self.size, self.modified = status.st_size, status.st_mtime_ns // 1000
        file.seek(self.position)
        data = file.read(min(CHUNK_BYTES, status.st_size - self.position))
        self.position += len(data)
        self._read_to_end_at = _version(status) if self.position == status.st_size else None
        self._head += data[: _GUARD_BYTES - len(self._head)]
        self._edge = (self._edge + data[-_GUARD_BYTES:])[-_GUARD_BYTES:]
        if self._follow:
            self._checksum = zlib.crc32(data, self._checksum)
        return data

    def _change(self, file: BinaryIO, status: os.stat_result) -> str | None:
        if (status.st_dev, status.st_ino) != self._identity:
            return N_("The file was replaced, and was read again")
        if status.st_size < self.position:
            return N_("The file was truncated, and was read again")
        # A file that grew is checked at both ends of what was read, which costs the same at any size.
        if file.read(len(self._head)) != self._head:
            return _REWRITTEN
        file.seek(self.position - len(self._edge))
        if file.read(len(self._edge)) != self._edge:
            return _REWRITTEN
        # One that changed without growing was rewritten or merely touched; only its bytes can tell.
        if self._follow and status.st_size == self.position and self._checksum_of(file) != self._checksum:
            return _REWRITTEN
        return None

    def _checksum_of(self, file: BinaryIO) -> int:
        checksum = 0
        file.seek(0)
        for start in range(0, self.position, CHUNK_BYTES):
            checksum = zlib.crc32(file.read(min(CHUNK_BYTES, self.position - start)), checksum)
        return checksum


def _version(status: os.stat_result) -> FileVersion:
    return (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
