"""Every event of a source, as compact columns in the order of its format."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from enum import IntEnum
from itertools import pairwise, takewhile
from typing import Generic, TypeVar

from msgspec import Struct

from diagtui_core import limits
from diagtui_core.errors import check_room
from diagtui_core.snapshot import Tone
from diagtui_core.wording.language import N_, _

NO_NUMBER = -1
TOO_MANY_WRITERS = N_("more than {limit:,} distinct sessions and observers")


class Mark(IntEnum):
    NONE = 0
    TURN = 1
    WARNING = 2
    ERROR = 3
    # A wait for a person begins.
    WAIT = 4
    COMPACTION = 5
    RESTART = 6


class Label(Struct, frozen=True):
    """What many events have in common, stored once."""

    kind: str
    name: str = ""
    note: str = ""
    tone: Tone = Tone.PLAIN
    # The colour of the timeline while this is the last event.
    phase: Tone = Tone.ACTIVE
    mark: Mark = Mark.NONE
    # Left out of the event list until asked for.
    routine: bool = False
    # Shown in place of a kind that would mislead.
    reads_as: str = ""
    # A tool call that a script made.
    inner: bool = False


class Event(Struct, frozen=True):
    label: Label
    time: int | None
    line: int
    session: str = ""
    turn: int = NO_NUMBER
    step: int = NO_NUMBER


LabelT_co = TypeVar("LabelT_co", bound=Label, covariant=True)


class History(Generic[LabelT_co]):
    """Events as columns. `times` never decreases; a format without times fills it with stand-ins."""

    def __init__(self, *, timed: bool = True) -> None:
        self.timed = timed
        self.times = array("q")
        self.lines = array("I")
        self.offsets = array("q")
        self.labels = array("I")
        self.owners = array("H")
        self.turns = array("q")
        self.steps = array("q")
        self.label_table: list[LabelT_co] = []
        # The session of each value in `owners`.
        self.sessions: list[str] = []
        # Each is called with the first position that a late event has moved.
        self.on_reorder: list[Callable[[int], None]] = []
        self.reorderings = 0
        self._reordered_from: list[int] = []
        self._label_ids: dict[Label, int] = {}
        self._marks = bytearray()

    def __len__(self) -> int:
        return len(self.times)

    @property
    def total(self) -> int:
        """How many events were read. A ledger may have evicted some of them."""
        return len(self)

    def label_id(self, label: LabelT_co) -> int:  # type: ignore[misc]
        known = self._label_ids.get(label)
        if known is None:
            message = _("more than {limit:,} distinct kinds and names of event")
            check_room(len(self.label_table), limits.DISTINCT_LABELS, message)
            known = self._label_ids[label] = len(self.label_table)
            self.label_table.append(label)
        return known

    def add_owner(self, session: str) -> int:
        check_room(len(self.sessions), limits.WRITERS, _(TOO_MANY_WRITERS))
        self.sessions.append(session)
        return len(self.sessions) - 1

    def append(
        self, time: int, line: int, offset: int, label: int, owner: int, turn: int = -1, step: int = -1
    ) -> None:
        self.times.append(time)
        self.lines.append(line)
        self.offsets.append(offset)
        self.labels.append(label)
        self.owners.append(owner)
        self.turns.append(turn)
        self.steps.append(step)

    def label_at(self, position: int) -> LabelT_co:
        return self.label_table[self.labels[position]]

    @property
    def has_several_sessions(self) -> bool:
        return len(set(filter(None, self.sessions[:100]))) > 1

    def first_labels(self, most: int) -> list[LabelT_co]:
        """The distinct ones, in order of appearance."""
        return self.label_table[:most]

    def event(self, position: int) -> Event:
        return Event(
            self.label_at(position),
            self.times[position] if self.timed else None,
            self.lines[position],
            self.sessions[self.owners[position]],
            self.turns[position],
            self.steps[position],
        )

    def line_at(self, position: int) -> int:
        return self.lines[position]

    def offset_at(self, position: int) -> int:
        """Where the event's line begins in its source, in a format that reads lines back."""
        return self.offsets[position] if self.offsets else 0

    def time_at(self, position: int) -> int:
        return self.times[position]

    def span(self) -> tuple[int, int] | None:
        """The first time and the last."""
        return (self.times[0], self.times[-1]) if self.times and self.times[-1] else None

    def count_until(self, micros: int) -> int:
        return bisect_right(self.times, micros)

    def position_of_line(self, line: int) -> int | None:
        try:
            return self.lines.index(line)
        except ValueError:
            return None

    def position_at(self, line: int, time: int | None) -> int:
        """The first event of that line; failing that, the first one after it."""
        return bisect_left(self.lines, line)

    def first_notable(self, position: int) -> int:
        """A line can hold several events. From this one on, the first of them that is not routine."""
        later = range(position, len(self))
        same_line = takewhile(lambda other: self.lines[other] == self.lines[position], later)
        return next((other for other in same_line if not self.label_at(other).routine), position)

    def marks(self) -> bytearray:
        """One `Mark` per event, so that the next of a kind is a byte search away."""
        table = self.label_table
        self._marks.extend([table[label].mark for label in self.labels[len(self._marks) :]])
        return self._marks

    def sparkline(self, most: int, width: int) -> tuple[int, ...]:
        """How the latest events are spread in time."""
        if not (self.times and self.timed):
            return ()
        start = self.times[max(len(self) - most, 0)]
        length = self.times[-1] - start + 1
        edges = (bisect_left(self.times, start + length * n // width) for n in range(width + 1))
        return tuple(after - before for before, after in pairwise(edges))

    def reordered(self, position: int) -> None:
        """Announces that a late event moved everything from `position` on."""
        self.reorderings += 1
        self._reordered_from.append(position)
        del self._marks[position:]
        for rewind in self.on_reorder:
            rewind(position)

    def unchanged_since(self, reorderings: int) -> int:
        """How many leading events still stand where they stood after that many reorderings."""
        return min(self._reordered_from[reorderings:], default=len(self))
