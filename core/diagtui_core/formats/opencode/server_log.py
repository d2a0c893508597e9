"""Follows `log/opencode.log` for what the database lacks: failed attempts, approvals and a closing."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from diagtui_core import limits
from diagtui_core.agent.parsing import micros_at
from diagtui_core.errors import InputError
from diagtui_core.sources.file import open_regular

RETRIED, ASKING, CLOSING = "retried", "asking", "closing"
# All sessions share the log, so only its end is read.
_READ_BYTES = 16 * limits.MIB
_LINE = re.compile(
    rb"^timestamp=(\S{20,35}) level=\w+ run=(\w+) "
    rb'message=(asking|process|stream|"stream error"|"disposing instance") '
    rb"(?:directory=|id=\w+ permission=([\w-]{1,100})"
    rb'|[^"\n]{0,400}?session\.id=([\w-]+)(?![\w-]| small=true))',
    re.MULTILINE,
)
# These name no session, so they are offered to the latest ones of their process.
_OF_A_PROCESS = {b"asking": ASKING, b'"disposing instance"': CLOSING}
_SIDE_BY_SIDE = 16


class LogNote(NamedTuple):
    # In milliseconds.
    time: int
    kind: str
    permission: str = ""


class ServerLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._notes: dict[str, list[LogNote]] = defaultdict(list)
        self._inode = self._position = self._size = 0
        self._sessions_of_run: dict[bytes, dict[str, None]] = defaultdict(dict)
        # Of each session's current request.
        self._failures: dict[str, int] = {}

    def notes_of(self, session: str) -> list[LogNote]:
        """The list only grows."""
        with suppress(OSError, InputError):
            status = self._path.stat()
            if status.st_ino != self._inode or status.st_size < self._position:
                self._inode, self._position, self._size = status.st_ino, 0, 0
            if status.st_size != self._size:
                self._read_to(status.st_size)
        return self._notes.get(session, [])

    def _read_to(self, size: int) -> None:
        start = max(self._position, size - _READ_BYTES)
        with open_regular(self._path) as file:
            file.seek(start)
            data = file.read(size - start)
        end = data.rfind(b"\n") + 1
        self._position, self._size = start + end, size
        for time, run, message, permission, session in _LINE.findall(data, 0, end):
            with suppress(ValueError, OverflowError):
                if kind := _OF_A_PROCESS.get(message):
                    for served in self._sessions_of_run[run]:
                        self._note(served, time, kind, permission.decode())
                else:
                    self._note_request(session.decode(), run, message, time)

    def _note_request(self, session: str, run: bytes, message: bytes, time: bytes) -> None:
        latest = self._sessions_of_run[run]
        latest[session] = latest.pop(session, None)
        if len(latest) > _SIDE_BY_SIDE:
            del latest[next(iter(latest))]
        failures, failed = self._failures.get(session, 0), message == b'"stream error"'
        self._failures[session] = 0 if message == b"process" else failures + failed
        # An error that is never tried again is logged alike, so the first counts when an attempt follows.
        if (failed and failures) or (message == b"stream" and failures == 1):
            self._note(session, time, RETRIED)

    def _note(self, session: str, time: bytes, kind: str, permission: str = "") -> None:
        note, notes = LogNote(micros_at(time.decode()) // 1000, kind, permission), self._notes[session]
        # A log that was replaced is read again from its start.
        if not notes or (note.time >= notes[-1].time and note != notes[-1]):
            notes.append(note)
