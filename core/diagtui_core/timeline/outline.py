"""The event list in brief: a call and its result share a row, and so does whatever repeats."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from typing import NamedTuple

from diagtui_core.timeline.history import History, Label
from diagtui_core.timeline.selection import SLICE, EventIndex, Query

LONGEST_ROUND = 12
_REPEATS = re.compile(rf"(.{{1,{LONGEST_ROUND}}}?)\1\1", re.DOTALL)
# A row that began this many events ago has seen all that decides what it is.
_UNDECIDED = 3 * LONGEST_ROUND


class OutlineRow(NamedTuple):
    """The events of one row: the positions of its first round, and of its very last event."""

    round: Sequence[int]
    last: int
    rounds: int = 1


def is_one_call(first: Label, second: Label) -> bool:
    same_tool = first.name == second.name and first.inner == second.inner
    return same_tool and first.kind == "tool_called" and second.kind == "tool_completed"


def _is_pair(labels: list[Label], at: int) -> bool:
    """Among calls that run side by side, the next result may be another's."""
    if at + 1 == len(labels) or not is_one_call(labels[at], labels[at + 1]):
        return False
    follows_a_call = at > 0 and labels[at - 1].kind == "tool_called"
    return not (follows_a_call or (at + 2 < len(labels) and is_one_call(labels[at], labels[at + 2])))


class Rows(NamedTuple):
    """An outline's rows up to some event. Each ends before an index into `positions`."""

    positions: Sequence[int]
    ends: Sequence[int]
    # How many events a round has. Empty where each event has a row of its own.
    lengths: Sequence[int] = ()

    def at(self, row: int) -> OutlineRow | None:
        """None if a late event has since taken the row away."""
        if row >= len(self.ends) or (end := self.ends[row]) > len(self.positions):
            return None
        start, length = self.ends[row - 1] if row else 0, self.lengths[row] if self.lengths else 1
        return OutlineRow(
            self.positions[start : start + length], self.positions[end - 1], (end - start) // length
        )

    def row_of(self, position: int) -> int:
        """The one that holds that event, or else the next."""
        return bisect_right(self.ends, bisect_left(self.positions, position))


class Outline(EventIndex):
    def __init__(
        self,
        history: History[Label],
        query: Query,
        text_at: Callable[[int], str] | None = None,
        *,
        brief: bool,
        start: int = 0,
    ) -> None:
        super().__init__(history, query, text_at)
        self.brief, self.scanned = brief, start
        self._ends, self._lengths = array("I"), array("B")

    def work(self, most: int = SLICE) -> bool:
        known = self.count_before(min(self.scanned, self.history.unchanged_since(self._reorderings)))
        more = super().work(most)
        if self.brief:
            self._extend(self._ends, self._lengths, known, len(self.positions))
        return more

    def rows(self, count: int) -> Rows:
        """As they stood when the history had that many events."""
        shown = self.count_before(count)
        if not self.brief:
            return Rows(self.positions, range(1, shown + 1))
        if shown == len(self.positions):
            return Rows(self.positions, self._ends, self._lengths)
        ends, lengths = self._ends[:], self._lengths[:]
        self._extend(ends, lengths, shown, shown)
        return Rows(self.positions, ends, lengths)

    def _extend(self, ends: "array[int]", lengths: "array[int]", known: int, stop: int) -> None:
        """Makes rows of the first `stop` positions, of which `known` are as they were."""
        kept = bisect_left(ends, known - _UNDECIDED) + 1 if known > _UNDECIDED else 0
        del ends[kept:], lengths[kept:]
        origin, length, repeats = 0, 0, False
        if kept:
            # The last row is taken up again at its last whole round, since it may go on.
            start, length = ends[-2] if kept > 1 else 0, lengths.pop()
            rounds = (min(ends.pop(), known) - start) // length
            origin, repeats = start + (rounds - 1) * length, rounds > 1
        labels, text = self._as_letters(self.positions[origin:stop])
        at = 0
        while at < len(text):
            if not length:
                found = _REPEATS.match(text, at)
                length, repeats = len(found[1]) if found else 1 + _is_pair(labels, at), found is not None
            first_round, at = text[at : at + length], at + length
            while repeats and text.startswith(first_round, at):
                at += length
            ends.append(origin + at)
            lengths.append(length)
            length = 0

    def _as_letters(self, positions: Sequence[int]) -> tuple[list[Label], str]:
        """A letter for each event, equal for equal ones, so that repeats are found at the speed of text."""
        history = self.history
        keys = [(history.labels[position], history.owners[position]) for position in positions]
        letters = {key: chr(number) for number, key in enumerate(set(keys))}
        labels = [history.label_table[label] for label, _owner in keys]
        return labels, "".join(map(letters.__getitem__, keys))
