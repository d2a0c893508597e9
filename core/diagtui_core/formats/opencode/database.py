"""What all the sessions of one database share: their list, and one look at which of them have changed.

Other tables hold credentials, and `session.share_url` is private. Every query names its columns.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from diagtui_core.formats.opencode.server_log import ServerLog
from diagtui_core.sources import Source
from diagtui_core.sources.sqlite import DatabaseBusy, Query, database_version, read_database

SESSION_ID = re.compile(r"ses_[\w-]{1,100}")
_PLACEHOLDER_TITLE = re.compile(r"(?:New|Child) session - \d{4}-\S+")
_SESSIONS = "SELECT CAST(id AS BLOB), CAST(parent_id AS BLOB), CAST(time_updated AS INTEGER) FROM session"
# Rows are updated in place, but only those of the latest messages. Prompts may queue behind the open one.
_LATEST = "SELECT id, time_updated FROM message WHERE session_id = ?1 ORDER BY time_created DESC LIMIT 8"
_ROW_MARK = f"""WITH latest AS ({_LATEST}) SELECT count(id), total(time_updated),
    (SELECT count(id) + total(time_updated) FROM part WHERE message_id IN (SELECT id FROM latest)),
    (SELECT count(id) FROM session WHERE id = ?1) FROM latest"""
_EVENT_MARK = "SELECT CAST(id AS BLOB) FROM event WHERE aggregate_id = ? ORDER BY seq DESC LIMIT 1"


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.server_log = ServerLog(path.parent / "log/opencode.log")
        # As of the last listing: when each session, or a subagent of it, was last active; and its subagents.
        self.written: dict[str, int] = {}
        self.children: dict[str, list[str]] = {}
        self._logs: dict[str, Path] = {}
        self._listed: object = None
        self._followed: WeakKeyDictionary[Source, str] = WeakKeyDictionary()
        self._marks: dict[str, object] = {}
        self._marked: object = None

    def logs(self, log_of: Callable[[Path, str], Path]) -> list[Path]:
        """Of the sessions that are no subagent. Raises `InputError`."""
        if (version := database_version(self.path)) != self._listed:
            try:
                tops = self._note_sessions(read_database(self.path, lambda query: query(_SESSIONS, ())))
            except DatabaseBusy:
                if self._listed is None:
                    raise
            else:
                self._logs = {id: self._logs.get(id) or log_of(self.path, id) for id in tops}
                self._listed = version
        return list(self._logs.values())

    def mark_for(self, source: Source, session: str) -> object:
        """A value that changes with a session's rows. One read serves all who ask. Raises `InputError`."""
        self._followed[source] = session
        if (version := database_version(self.path)) != self._marked:
            self._marks, self._marked = {}, version
        if session not in self._marks:
            wanted = set(self._followed.values()) - self._marks.keys()
            self._marks |= read_database(self.path, lambda query: _marks_of(query, wanted))
        return self._marks[session]

    def title_of(self, session: str) -> str:
        sql = "SELECT CAST(substr(title, 1, 4000) AS BLOB) FROM session WHERE id = ?"
        title = "".join(text(row[0]) for row in read_database(self.path, lambda query: query(sql, [session])))
        return "" if _PLACEHOLDER_TITLE.fullmatch(title) else title

    def _note_sessions(self, rows: list[tuple[Any, ...]]) -> list[str]:
        """Gives those that have no parent here."""
        sessions = {text(id): (text(parent), 1000 * (time or 0)) for id, parent, time in rows}
        self.written = {id: time for id, (_, time) in sessions.items() if SESSION_ID.fullmatch(id)}
        self.children = defaultdict(list)
        tops: list[str] = []
        for id in self.written:
            parent, time = sessions[id]
            (self.children[parent] if parent in self.written else tops).append(id)
            while parent in self.written and self.written[parent] < time:
                self.written[parent], parent = time, sessions[parent][0]
        return tops


def database_at(path: Path) -> Database:
    return _database_at(str(path.absolute()))


@cache
def _database_at(path: str) -> Database:
    return Database(Path(path))


def text(value: bytes | None) -> str:
    """Columns are read as bytes, so that one that is not UTF-8 spoils only itself."""
    return (value or b"").decode(errors="replace")


def has_events(query: Query) -> bool:
    """The first versions with a database had no such table."""
    return bool(query("SELECT name FROM sqlite_master WHERE type = 'table' AND name = 'event'", ()))


def _marks_of(query: Query, sessions: set[str]) -> dict[str, object]:
    marks = (_ROW_MARK, _EVENT_MARK) if has_events(query) else (_ROW_MARK,)
    return {session: [query(sql, [session]) for sql in marks] for session in sessions}
