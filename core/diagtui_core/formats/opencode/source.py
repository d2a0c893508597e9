"""One session of a database as a log that only grows. Text is read back from its rows, and is not held."""

from array import array
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path

from msgspec.json import encode

from diagtui_core.errors import InputError, StartOver
from diagtui_core.formats.opencode import records
from diagtui_core.formats.opencode.database import database_at, has_events, text
from diagtui_core.formats.opencode.rows import EventCursor, RowLine, TableCursor, read_back
from diagtui_core.formats.opencode.server_log import LogNote
from diagtui_core.snapshot import Tone, Trouble
from diagtui_core.sources import Source
from diagtui_core.sources.sqlite import DatabaseBusy, Query, read_database
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import plain_name
from diagtui_core.wording.text import labelled

# `opencode run` forbids questions in the sessions that it makes.
_SESSION = """SELECT CAST(parent_id AS BLOB), CAST(directory AS BLOB), CAST(version AS BLOB),
    CAST(time_created AS INTEGER), parent_id IS NULL AND permission LIKE '%"question"%"deny"%'
    FROM session WHERE id = ?"""
_CREATED = "SELECT seq FROM event WHERE aggregate_id = ? AND type = 'session.created.1' LIMIT 1"
RowCursor = EventCursor | TableCursor


class SessionSource(Source):
    path: Path

    def __init__(self, log: Path) -> None:
        super().__init__(str(log))
        self.path, self._session, self._database = log, log.name, database_at(log.parent)
        self.rewind()

    def rewind(self) -> None:
        super().rewind()
        self._cursor: RowCursor | None = None
        # The session's mark when its rows were last read to their end.
        self._mark: object = None
        self._more = False
        self._notes_given = 0
        self._offsets = array("q")
        self._places: list[int | tuple[str, str] | None] = []

    @property
    def has_backlog(self) -> bool:
        return self._more

    def read(self) -> bytes:
        # Before the rows, so that no note comes ahead of a row that was written before it.
        notes = self._database.server_log.notes_of(self._session)[self._notes_given :]
        try:
            lines = self._new_rows()
        except InputError as error:
            if self._more or not (isinstance(error, DatabaseBusy) and self._mark):
                self.trouble = Trouble("source_unreadable", labelled(str(self._database.path), error))
                self._mark, self._more = None, False
            return b""
        if self._cursor is None:
            message = _("{path} has no session {session}")
            message = message.format(path=self._database.path, session=plain_name(self._session))
            self.trouble = Trouble("source_missing", message, Tone.WARNING)
            return b""
        self.trouble = None
        return self._give(self._with_notes(lines, notes) if notes else lines)

    def is_still(self) -> bool:
        with suppress(InputError):
            notes = self._database.server_log.notes_of(self._session)
            return (
                len(notes) == self._notes_given and self._database.mark_for(self, self._session) == self._mark
            )
        return False

    def read_line_at(self, offset: int) -> bytes:
        with suppress(InputError, IndexError):
            if (place := self._places[bisect_left(self._offsets, offset)]) is not None:
                return read_database(self._database.path, lambda q: read_back(q, self._session, place))
        return b""

    def folders(self) -> list[Path]:
        return [self._database.path.parent]

    def _new_rows(self) -> list[RowLine]:
        mark = self._database.mark_for(self, self._session)
        if mark == self._mark and not self._more:
            return []
        try:
            self._cursor, lines, self._more = read_database(self._database.path, self._advance)
        except StartOver:
            if mark != self._mark:
                raise
            # Nothing has changed, so an index disagrees with its table, and starting over would never end.
            raise InputError(_("the database is damaged")) from None
        self._mark = mark
        return lines

    def _advance(self, query: Query) -> tuple[RowCursor | None, list[RowLine], bool]:
        session, found = self._session, query(_SESSION, [self._session])
        if self._cursor and not found:
            raise StartOver(_("The session was deleted"))
        if self._cursor or not found:
            return self._cursor.advance(query) if self._cursor else (None, [], False)
        *names, created, headless = found[0]
        parent, folder, version = map(text, names)
        header = records.SessionHeader(session, parent, folder, version, created or 0, bool(headless))
        # Events may have been removed, or begun only in the middle of the session.
        is_whole = has_events(query) and query(_CREATED, [session])
        cursor = EventCursor(session) if is_whole else TableCursor(session)
        return cursor, [RowLine(records.line_of(records.HEADER, encode(header)))], True

    def _with_notes(self, lines: list[RowLine], notes: list[LogNote]) -> list[RowLine]:
        merged, waiting = [], notes[::-1]

        def give_note() -> None:
            note = waiting.pop()
            merged.append(RowLine(records.line_of(note.kind, encode(note._asdict()))))
            self._notes_given += 1

        for line in lines:
            time = records.time_of(line.line) if waiting else 0
            while waiting and waiting[-1].time < time:
                give_note()
            merged.append(line)
        while waiting and not self._more:
            give_note()
        return merged

    def _give(self, lines: list[RowLine]) -> bytes:
        for line, place in lines:
            self._offsets.append(self.position)
            self._places.append(place)
            self.position += len(line)
        # A prompt is written again later, under its old time.
        for line in [line for line, place in lines if place is not None][-3:]:
            self.modified = max(self.modified or 0, 1000 * records.time_of(line)) or None
        return b"".join(line for line, _place in lines)
