"""One session's rows in the order of writing: its events, or else what its tables still show."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from diagtui_core import limits
from diagtui_core.errors import StartOver
from diagtui_core.formats.opencode import records
from diagtui_core.formats.opencode.database import text
from diagtui_core.sources.sqlite import Query

_EVENTS_AT_ONCE, _BYTES_AT_ONCE, _MESSAGES_AT_ONCE = 1_000, 2 * limits.MIB, 50
# One that is too long reads as damaged.
_DATA = f"CASE WHEN octet_length(data) < {limits.LOG_LINE_BYTES - 1_000} THEN CAST(data AS BLOB) END"
# Other events are told by their type alone. A session's own hold the address at which it is shared.
_EVENTS = f"""SELECT seq, CAST(id AS BLOB), CAST(type AS BLOB),
    CASE WHEN type IN ('{records.MESSAGE}', '{records.PART}') THEN {_DATA} ELSE CAST('{{}}' AS BLOB) END
    FROM event WHERE aggregate_id = ? AND seq BETWEEN ? AND ? ORDER BY seq"""
_SIZES = """SELECT seq, ifnull(octet_length(data), 0) FROM event
    WHERE aggregate_id = ? AND seq > ? AND typeof(seq) = 'integer' ORDER BY seq LIMIT ?"""
_ROW = f"CAST(id AS BLOB), CAST(time_created AS INTEGER), CAST(time_updated AS INTEGER), {_DATA}"
_MESSAGES = f"""SELECT {_ROW} FROM message WHERE session_id = ? AND (time_created, id) >= (?, ?)
    AND typeof(time_created) = 'integer' ORDER BY time_created, id LIMIT ?"""
_COUNT = """SELECT count(id) FROM message WHERE session_id = ? AND (time_created, id) <= (?, ?)
    AND typeof(time_created) = 'integer'"""


class RowLine(NamedTuple):
    line: bytes
    # What it can be read back by: an event's number, or a row's table and id.
    place: int | tuple[str, str] | None = None


class EventCursor(NamedTuple):
    """How far a session's events have been read."""

    session: str
    seq: int = -1
    id: bytes | None = None

    def advance(self, query: Query) -> tuple["EventCursor", list[RowLine], bool]:
        """The next cursor, the lines up to it, and whether there may be more."""
        last = "SELECT CAST(id AS BLOB) FROM event WHERE aggregate_id = ? AND seq = ?"
        if self.seq >= 0 and (self.id,) not in query(last, (self.session, self.seq)):
            raise StartOver
        sizes = query(_SIZES, (self.session, self.seq, _EVENTS_AT_ONCE))
        if not sizes:
            return self, [], False
        fitting = sum(total < _BYTES_AT_ONCE for total in accumulate(size for _, size in sizes))
        rows = query(_EVENTS, (self.session, self.seq + 1, sizes[min(fitting, len(sizes) - 1)][0]))
        rows = [row for row in rows if isinstance(row[0], int) and row[0] > self.seq]
        lines = [
            RowLine(records.line_of(text(kind), data), seq)
            for seq, _, kind, data in rows
            if text(kind) not in records.BOOKKEEPING
        ]
        more = bool(rows) and (fitting < len(sizes) or len(sizes) == _EVENTS_AT_ONCE)
        return EventCursor(self.session, *rows[-1][:2]) if rows else self, lines, more


class TableCursor(NamedTuple):
    """How far a session's tables have been read. The last reply, and what follows it, may yet change."""

    session: str
    # Of the last reply and of the last message: the time and the id.
    start: tuple[int, str] = (-1, "")
    end: tuple[int, str] = (-1, "")
    messages: int = 0
    # For each message from the last reply on: those of its lines that were given.
    given: dict[str, set[object]] = {}

    def advance(self, query: Query) -> tuple["TableCursor", list[RowLine], bool]:
        if self.given and query(_COUNT, (self.session, *self.end)) != [(self.messages,)]:
            raise StartOver
        most = len(self.given) + _MESSAGES_AT_ONCE
        rows = query(_MESSAGES, (self.session, *self.start, most))
        start, end, lines = self.start, self.end, []
        given: dict[str, set[object]] = {}
        for row in rows:
            id = text(row[0])
            end = max(end, (row[1], id))
            if records.is_reply(row[3]):
                start, given = (row[1], id), {}
            stages = dict(_stages_of(row, query(f"SELECT {_ROW} FROM part WHERE message_id = ?", [id])))
            before = self.given.get(id, set())
            lines += [line for stage, line in stages.items() if stage not in before]
            given[id] = set(stages)
        ((count,),) = query(_COUNT, (self.session, *end))
        more = len(rows) == most and end > self.end
        return TableCursor(self.session, start, end, count, given), lines, more


def read_back(query: Query, session: str, place: int | tuple[str, str]) -> bytes:
    if isinstance(place, int):
        return b"".join(
            records.line_of(text(row[2]), row[3]) for row in query(_EVENTS, (session, place, place))
        )
    table, id = place
    rows = query(f"SELECT {_ROW} FROM {table} WHERE id = ? AND session_id = ?", (id, session))
    return b"".join(records.line_of_row(table, id, "", 0, row[3]) for row in rows)


def _stages_of(message: tuple[Any, ...], parts: list[tuple[Any, ...]]) -> Iterator[tuple[object, RowLine]]:
    """A row shows only its last state. Its times tell when it began, so it gives a line for that too."""

    def stage(table: str, row: tuple[Any, ...], time: int, name: object) -> tuple[object, RowLine]:
        line = records.line_of_row(table, text(row[0]), text(message[0]), time, row[3], name == "began")
        return (row[0], name), RowLine(line, (table, text(row[0])))

    yield stage("message", message, message[1], "began")
    stages = [
        (time, index, name, part)
        for index, part in enumerate(sorted(parts, key=lambda part: part[0] or b""))
        for time, name in records.stages_of_part(part[3], part[1] or 0, part[2] or 0)
    ]
    for time, _, name, part in sorted(stages, key=lambda each: each[:2]):
        yield stage("part", part, time, name)
    if time := records.completed_at(message[3]):
        yield stage("message", message, time, "ended")
