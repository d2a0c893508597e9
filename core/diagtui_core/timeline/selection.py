"""Which events the event list shows: a filter, and an index that is built a slice at a time."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

from diagtui_core.timeline.history import History, Label

SLICE = 8_000
# Each event's text may have to be read from the file.
_SLICE_WITH_TEXT = 150
_TURN_TERM = re.compile(r"turn:(\d{1,18})")


class Filter(NamedTuple):
    """Every word must occur and no excluded one may. Words are plain text, never patterns."""

    words: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    turn: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Filter":
        terms = text.casefold().split()
        turns = [int(term[1]) for term in map(_TURN_TERM.fullmatch, terms) if term]
        return cls(
            tuple(term for term in terms if term[0] not in "-!" and not _TURN_TERM.fullmatch(term)),
            tuple(term[1:] for term in terms if term[0] in "-!" and len(term) > 1),
            turns[-1] if turns else None,
        )

    def matches(self, text: str) -> bool:
        text = text.casefold()
        return all(word in text for word in self.words) and not any(word in text for word in self.excluded)


class Query(NamedTuple):
    filter: Filter = Filter()
    with_routine: bool = False
    session: str | None = None

    def admits(self, label: Label, session: str, *, search_session: bool, text: str = "") -> bool:
        # Searching for a word brings back the routine rows that have it.
        if label.routine and not (self.with_routine or self.filter.words):
            return False
        text += (
            f" {label.kind} {label.reads_as} {label.name} {label.note} {session if search_session else ''}"
        )
        return self.session in (None, session or self.session) and self.filter.matches(text)


class EventIndex:
    """The positions that a query admits, kept in step with a growing history."""

    def __init__(
        self, history: History[Label], query: Query, text_at: Callable[[int], str] | None = None
    ) -> None:
        """With `text_at`, the filter's words are also looked for in the text of the event at a position."""
        self.history = history
        self.query = query
        self.text_at = text_at
        self.positions = array("I")
        self.scanned = 0
        self._reorderings = history.reorderings
        self._admitted: dict[tuple[int, int], bool] = {}

    def work(self, most: int = SLICE) -> bool:
        """Scans one slice, and says whether more is left."""
        history, admitted = self.history, self._admitted
        self.scanned = min(self.scanned, history.unchanged_since(self._reorderings))
        self._reorderings = history.reorderings
        del self.positions[self.count_before(self.scanned) :]
        start, stop = (
            self.scanned,
            min(self.scanned + (_SLICE_WITH_TEXT if self.text_at else most), len(history)),
        )
        if self.text_at:
            self.positions.extend(filter(self.admits, range(start, stop)))
            self.scanned = stop
            return stop < len(history)
        keys = list(zip(history.labels[start:stop], history.owners[start:stop], strict=True))
        several = history.has_several_sessions
        for label, owner in set(keys) - admitted.keys():
            admitted[label, owner] = self.query.admits(
                history.label_table[label], history.sessions[owner], search_session=several
            )
        found = compress(range(start, stop), map(admitted.__getitem__, keys))
        turn = self.query.filter.turn
        self.positions.extend(found if turn is None else (p for p in found if history.turns[p] == turn))
        self.scanned = stop
        return stop < len(history)

    def admits(self, position: int) -> bool:
        event = self.history.event(position)
        if self.query.filter.turn not in (None, event.turn):
            return False
        text = self.text_at(position) if self.text_at else ""
        return self.query.admits(event.label, event.session, search_session=False, text=text)

    def count_before(self, position: int) -> int:
        return bisect_left(self.positions, position)
