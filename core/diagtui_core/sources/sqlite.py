"""Rows from an SQLite database that another program may be writing.

Nothing is written, locked, created or copied. No mode of the standard `sqlite3` can promise that of a
database in WAL mode, so SQLite is given files that we opened for reading, and never learns their paths.
Without a lock a checkpoint can move pages under a read. Such a read is dropped and made again.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from diagtui_core.errors import InputError
from diagtui_core.sources.file import bytes_of, open_regular, version_of
from diagtui_core.wording.language import _
from diagtui_core.wording.text import strerror

MAGIC = b"SQLite format 3\0"
_ATTEMPTS = 10
# Offset and length. The WAL's header changes when it restarts. Its index, the `-shm` file, counts commits
# and the frames that a checkpoint has begun to copy, and so tells apart what a coarse file time cannot.
_DATABASE_HEADER, _WAL_HEADER, _JOURNAL_MAGIC = (0, 100), (0, 32), (0, 8)
_COMMITS, _CHECKPOINTED = (0, 48), (128, 4)

ResultT = TypeVar("ResultT")
# Takes SQL and the values for its `?`, and gives every row.
Query = Callable[[str, Sequence[Any]], list[tuple[Any, ...]]]


class DatabaseBusy(InputError):
    """No consistent state could be read just now. A later try may succeed."""


def is_database(path: Path) -> bool:
    return bytes_of(path, len(MAGIC)) == MAGIC


def database_version(path: Path) -> object:
    """A value that changes with every commit. Take it before reading. It costs a few system calls."""
    real = os.path.realpath(path)
    journal = _bytes_at(f"{real}-journal", _JOURNAL_MAGIC)
    commits = _bytes_at(f"{real}-shm", _COMMITS)
    return version_of(Path(real)), version_of(Path(f"{real}-wal")), commits, journal


def read_database(path: Path, read: Callable[[Query], ResultT]) -> ResultT:
    """What `read` makes of one committed state. It may be called again, so it must change nothing.

    Raises `InputError`, whose message names no path, if the database cannot be read or lacks a table or
    column. Each call reads the WAL once, and of the database only the pages that the queries need.
    """
    real = os.path.realpath(path)
    for _attempt in range(_ATTEMPTS):
        before = _checkpoint_mark(real)
        try:
            result = _read_once(real, read)
        except Exception:
            # Pages of two states can look like any kind of damage.
            if _checkpoint_mark(real) == before:
                raise
        else:
            if _checkpoint_mark(real) == before:
                return result
    raise DatabaseBusy(_("the database changed during every try to read it"))


def _read_once(real: str, read: Callable[[Query], ResultT]) -> ResultT:
    from diagtui_core.sources.sqlite_vfs import apsw, connect

    # Only a writer may roll a journal back, and until then the database is half written.
    if any(_bytes_at(f"{real}-journal", _JOURNAL_MAGIC)):
        raise DatabaseBusy(_("a write to the database is unfinished"))
    try:
        with ExitStack() as stack:
            database, wal = stack.enter_context(open_regular(Path(real))).fileno(), None
            if os.pread(database, len(MAGIC), 0) != MAGIC:
                raise InputError(_("the file is not an SQLite database"))
            with suppress(FileNotFoundError):
                wal = stack.enter_context(open_regular(Path(f"{real}-wal"))).fileno()
            connection = stack.enter_context(closing(connect(database, wal)))
            return read(lambda sql, values: list(connection.execute(sql, values)))
    except OSError as error:
        raise InputError(_("the database cannot be read: {cause}").format(cause=strerror(error))) from None
    except apsw.SQLError:
        raise InputError(_("the database lacks the expected tables or columns")) from None
    except (apsw.Error, UnicodeDecodeError):
        raise InputError(_("the database is damaged")) from None


def _checkpoint_mark(real: str) -> object:
    """A value that changes whenever a page already written may have been replaced. Commits alone leave it."""
    return (
        version_of(Path(real)),
        _bytes_at(real, _DATABASE_HEADER),
        _bytes_at(f"{real}-wal", _WAL_HEADER),
        _bytes_at(f"{real}-shm", _CHECKPOINTED),
        _bytes_at(f"{real}-journal", _JOURNAL_MAGIC),
    )


def _bytes_at(path: str, span: tuple[int, int]) -> bytes:
    return bytes_of(Path(path), span[1], span[0])
