"""Finds a session's log by its exact id."""

import re
from pathlib import Path

from diagtui_core.errors import InputError, StartOver
from diagtui_core.formats.dsh.frames import FrameReader
from diagtui_core.formats.dsh.metadata import check_version

_LOG_NAME = re.compile(r"session(?:\.v([0-9]{1,6}))?\.jsonl(?:\.zstd)?")
_KEPT = re.compile(r"[A-Za-z0-9._-]")


def folder_name(session: str) -> str:
    """The harness escapes every other UTF-16 unit, and the two ids that would name a parent."""
    raw = session.encode("utf-16-be", "surrogatepass")
    units = [int.from_bytes(raw[index : index + 2]) for index in range(0, len(raw), 2)]
    keep = session not in (".", "..")
    return "".join(chr(unit) if keep and _KEPT.match(chr(unit)) else f"~{unit:04X}" for unit in units)


class StoredLog:
    """A `LogFeed` from the harness's home. It lists folders and opens the log, and never `session.lock`."""

    def __init__(self, home: Path, session: str) -> None:
        self._sessions = home / "sessions"
        self._session = session
        self._folder: Path | None = None
        self._reader: FrameReader | None = None

    def read(self) -> bytes:
        try:
            return self._read()
        except StartOver:
            self._reader = None
            raise
        except (FileNotFoundError, NotADirectoryError):
            was_reading, self._folder, self._reader = self._reader, None, None
            if was_reading:
                raise StartOver from None
            raise InputError(f"no log of session {self._session} under {self._sessions}") from None
        except OSError as error:
            raise InputError(f"cannot read the log: {error.strerror}") from None

    def folders(self) -> list[Path]:
        return [self._folder or self._sessions]

    def _read(self) -> bytes:
        self._folder = self._folder or self._find_folder()
        # Resuming an old log writes a new generation beside it.
        names = ((_LOG_NAME.fullmatch(path.name), path) for path in self._folder.iterdir())
        generations = [(int(name[1] or 0), path) for name, path in names if name]
        if not generations:
            raise FileNotFoundError
        version, path = max(generations)
        if self._reader and self._reader.path != path:
            raise StartOver
        check_version(version)
        self._reader = self._reader or FrameReader(path)
        return self._reader.read()

    def _find_folder(self) -> Path:
        name = folder_name(self._session)
        found = [project / name for project in self._sessions.iterdir() if (project / name).is_dir()]
        if len(found) > 1:
            raise InputError("the session is in more than one project, and diagtui does not guess")
        if not found:
            raise FileNotFoundError
        return found[0]
