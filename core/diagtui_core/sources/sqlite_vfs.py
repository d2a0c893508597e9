"""An SQLite connection whose whole file system is two descriptors, open for reading. It loads APSW."""

import os
from typing import Any, NoReturn

import apsw as apsw

_VFS_NAME = "diagtui-read-only"


def _refuse(*_arguments: object) -> NoReturn:
    raise apsw.ReadOnlyError


def _ignore(*_arguments: object) -> bool:
    return False


class _ReadOnlyFile:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def xRead(self, amount: int, offset: int) -> bytes:
        return os.pread(self._descriptor, amount, offset)

    def xFileSize(self) -> int:
        return os.fstat(self._descriptor).st_size

    xWrite = xTruncate = _refuse
    xLock = xUnlock = xCheckReservedLock = xSync = xFileControl = xClose = _ignore
    xSectorSize = xDeviceCharacteristics = _ignore


class _ReadOnlyFiles(apsw.VFS):
    def xOpen(self, name: Any, flags: list[int]) -> Any:
        if not flags[0] & (apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_WAL):
            _refuse()
        flags[1] = apsw.SQLITE_OPEN_READONLY
        if flags[0] & apsw.SQLITE_OPEN_WAL:
            return _ReadOnlyFile(int(name.removesuffix("-wal")))
        return _ReadOnlyFile(name.uri_int("descriptor", -1))

    def xAccess(self, pathname: str, flags: int) -> bool:
        return pathname.endswith("-wal")

    def xFullPathname(self, name: str) -> str:
        return name

    def xDelete(self, filename: str, syncdir: bool) -> None:
        _refuse()


# It is registered for as long as this name holds it.
_VFS = _ReadOnlyFiles(_VFS_NAME, base="")


def connect(database: int, wal: int | None) -> apsw.Connection:
    # SQLite asks for the WAL by the database's name alone, so that name is the WAL's descriptor.
    uri = f"file:{wal}?descriptor={database}&immutable={int(wal is None)}"
    connection = apsw.Connection(uri, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI, _VFS_NAME)
    connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    # A view is the file's own SQL, and could run for ever.
    connection.config(apsw.SQLITE_DBCONFIG_ENABLE_VIEW, 0)
    # "Exclusive" locks nothing here. It keeps the WAL's index in memory, where `-shm` would be written.
    connection.execute("PRAGMA locking_mode=exclusive; PRAGMA temp_store=memory").fetchall()
    return connection
