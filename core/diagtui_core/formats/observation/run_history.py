"""A run's events, in the order of the file, with the links between them."""

import zlib
from array import array
from functools import lru_cache

from diagtui_core import limits
from diagtui_core.formats.observation.javascript import parse
from diagtui_core.formats.observation.redaction import shown_fields
from diagtui_core.formats.observation.shapes import RecordShape
from diagtui_core.instants import SECOND, parse_instant
from diagtui_core.timeline.history import History

NOWHERE = -1
_WILD_JUMP = 60 * SECOND
_PAGE = 256


class KeptLines:
    """Each event's line, whose values are too various for a label, compressed a page at a time."""

    def __init__(self) -> None:
        self._pages: list[bytes] = []
        self._filling: list[bytes] = []

    def append(self, line: bytes) -> None:
        self._filling.append(line.rstrip() if len(line) <= limits.KEPT_LINE_BYTES else b"")
        if len(self._filling) == _PAGE:
            self._pages.append(zlib.compress(b"\n".join(self._filling), 1))
            self._filling = []

    def at(self, position: int) -> bytes:
        number, index = divmod(position, _PAGE)
        if number == len(self._pages):
            return self._filling[index]
        return zlib.decompress(self._pages[number]).split(b"\n")[index]


class RunHistory(History[RecordShape]):
    """A link is the position of another event, or `NOWHERE`."""

    def __init__(self, *, allowlisted: bool) -> None:
        super().__init__()
        # A stage registry has admitted every record's fields.
        self.allowlisted = allowlisted
        # A begin's timeout or an end's duration, in microseconds.
        self.amounts = array("q")
        # The begin that an end closes or a second begin replaces; for a failure, the end before it.
        self.earlier = array("i")
        # On a begin: the record that closed or replaced it.
        self.later = array("i")
        self.kept = KeptLines()
        self._dated = False

    def fields_at(self, position: int) -> dict[str, str]:
        """What may be shown of a record's `data`. Nothing is kept of a refused or a very long line."""
        record = parse(self.kept.at(position))
        return shown_fields(record["data"], allowlisted=self.allowlisted) if isinstance(record, dict) else {}

    def place_in_time(self, ts: str) -> int:
        """The time of the next event: its own, unless that is impossible or would run backwards."""
        times, second = self.times, _second_of(ts[:19])
        if second is None:
            return times[-1] if times else 0
        time = second + int(ts[20:23]) * 1000
        if not self._dated:
            self._dated = True
            self._retime(0, time)
        elif time < times[-1]:
            # One date far in the future would otherwise hold the clock still for the rest of the run.
            if times[-1] - time > _WILD_JUMP and (len(times) == 1 or times[-2] <= time):
                self._retime(len(times) - 1, time)
            return times[-1]
        return time

    def _retime(self, start: int, time: int) -> None:
        if start < len(self):
            self.times[start:] = array("q", [time]) * (len(self) - start)
            self.reordered(start)


@lru_cache(maxsize=64)
def _second_of(text: str) -> int | None:
    instant = parse_instant(text + "Z")
    return instant.micros if instant else None
