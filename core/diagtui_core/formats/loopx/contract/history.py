"""A ledger's history, kept in the contract's order: instant, session, sequence, then place in the file."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

from diagtui_core.errors import StartOver
from diagtui_core.formats.loopx.contract.shapes import EventShape
from diagtui_core.formats.loopx.contract.times import UNUSUAL, format_time
from diagtui_core.instants import Instant
from diagtui_core.timeline.history import History

LARGEST_NUMBER = 2**63 - 1


class LedgerHistory(History[EventShape]):
    def __init__(self) -> None:
        super().__init__()
        self.sequences = array("q")
        self.styles = array("H")
        # The hash of each event's tool call id, or 0.
        self.calls = array("q")
        self.columns = [column for column in vars(self).values() if isinstance(column, array)]
        # By line, for the rare times that their style cannot rebuild.
        self.unusual_times: dict[int, tuple[str, int]] = {}
        # Events before this position are in order.
        self.settled = 0
        self.evicted = 0
        self._earliest_late: int | None = None
        # Where a clock stepped back: for a position in time order, the event there in writing order.
        self._written: dict[int, int] = {}

    @property
    def total(self) -> int:
        return self.evicted + len(self)

    @property
    def came_in_order(self) -> bool:
        return not self.reorderings and self._earliest_late is None

    def extend(self, **columns: list[int]) -> None:
        """Appends to the named columns. The contract sets no upper bound on a turn or a step."""
        for name, numbers in columns.items():
            try:
                getattr(self, name).fromlist(numbers)
            except OverflowError:
                getattr(self, name).fromlist([min(number, LARGEST_NUMBER) for number in numbers])

    def as_written(self, start: int, stop: int) -> Iterable[tuple[int, ...]]:
        """Position, time, line, label, owner, turn and step, with each session's events in its own order."""
        columns = (self.times, self.lines, self.labels, self.owners, self.turns, self.steps)
        if not self._written:
            return zip(range(start, stop), *(column[start:stop] for column in columns), strict=True)
        positions = [self._written.get(position, position) for position in range(start, stop)]
        return zip(positions, *(map(column.__getitem__, positions) for column in columns), strict=True)

    def position_at(self, line: int, time: int | None) -> int:
        if time is None:
            return self.position_of_line(line) or 0
        first = bisect_left(self.times, time)
        return next((p for p in range(first, self.count_until(time)) if self.lines[p] == line), first)

    def instant_at(self, position: int) -> Instant:
        return Instant(self.times[position], self._fine_at(position))

    def time_text_at(self, position: int) -> str:
        if self.styles[position] == UNUSUAL:
            return self.unusual_times[self.lines[position]][0]
        return format_time(self.times[position], self.styles[position])

    def appended(self, times: list[int], *, one_run: bool) -> None:
        """Accounts for new events. `one_run` says that one writer numbered them consecutively."""
        if self._earliest_late is None and self._continues_order(times, one_run):
            self.settled = len(self)
            return
        earliest = min(times)
        self._earliest_late = earliest if self._earliest_late is None else min(earliest, self._earliest_late)
        # Sorting waits until new events are a fair share of those it touches: any file stays n log n.
        if len(self) - self._first_affected(self._earliest_late) <= 4 * (len(self) - self.settled):
            self.settle()

    def settle(self) -> None:
        if self._earliest_late is None:
            return
        start = self._first_affected(self._earliest_late)
        if start == 0 and self.evicted:
            raise StartOver
        # Stable sorts, the least significant key first, need far less memory than one sort by tuples.
        order = list(range(start, len(self)))
        order.sort(key=self.sequences.__getitem__)
        if len(self.sessions) > 1:
            sessions, owners = self.sessions, self.owners
            order.sort(key=lambda position: sessions[owners[position]])
        if self.unusual_times:
            order.sort(key=self._fine_at)
        order.sort(key=self.times.__getitem__)
        for column in self.columns:
            if column:
                column[start:] = array(column.typecode, map(column.__getitem__, order))
        self.settled, self._earliest_late = len(self), None
        # Only findings need the order of writing, and those need `calls`.
        self.reordered(self._order_as_written(start) if self.calls else start)

    def evict(self, count: int) -> bool:
        """Drops the oldest events, unless one of them changed places with an event that stays."""
        if any((slot < count) != (event < count) for slot, event in self._written.items()):
            return False
        for line in self.lines[:count] if self.unusual_times else ():
            self.unusual_times.pop(line, None)
        for column in (*self.columns, self._marks):
            del column[:count]
        self.evicted += count
        self.settled -= count
        self._written = {
            slot - count: event - count for slot, event in self._written.items() if slot >= count
        }
        return True

    def _order_as_written(self, start: int) -> int:
        """Orders each session's events by writer and sequence. Returns the first position affected."""
        if self._written and max(self._written) >= start:
            start, self._written = min(start, *self._written), {}
        places: dict[str, list[int]] = defaultdict(list)
        for position, owner in enumerate(self.owners[start:], start):
            places[self.sessions[owner]].append(position)
        for slots in places.values():
            events = sorted(sorted(slots, key=self.sequences.__getitem__), key=self.owners.__getitem__)
            if events != slots:
                self._written.update(pair for pair in zip(slots, events, strict=True) if pair[0] != pair[1])
        return start

    def _first_affected(self, earliest: int) -> int:
        return bisect_left(self.times, earliest, hi=self.settled)

    def _continues_order(self, times: list[int], one_run: bool) -> bool:
        if times != sorted(times):
            return False
        stop = self.settled + 1 if one_run and not self.unusual_times else len(self)
        keys = map(self._order_key, range(max(self.settled - 1, 0), stop))
        return all(before <= after for before, after in pairwise(keys))

    def _order_key(self, position: int) -> tuple[int, int, str, int]:
        session = self.sessions[self.owners[position]]
        return (self.times[position], self._fine_at(position), session, self.sequences[position])

    def _fine_at(self, position: int) -> int:
        return self.unusual_times[self.lines[position]][1] if self.styles[position] == UNUSUAL else 0
