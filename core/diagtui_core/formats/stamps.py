"""Stamps: an event's number, time and type, by which a ledger's copies are matched to a log."""

from array import array
from enum import Enum, auto
from typing import NamedTuple


class CopyEffect(Enum):
    """What a log's event means for whoever copies it."""

    PLAIN = auto()
    # The copies that wait in a buffer are written now.
    FLUSH = auto()
    # No observer sees it: it is a repair, or history that a fork inherited.
    UNSEEN = auto()
    # A new process took the session up. No observer sees this either.
    RESTART = auto()


class Stamp(NamedTuple):
    seq: int
    time: int
    # The host's word for it, fit to show.
    type: str
    line: int
    nature: CopyEffect = CopyEffect.PLAIN


class Copies:
    """Those of one session, in columns, since there may be millions."""

    def __init__(self) -> None:
        self.seqs, self._times, self._lines = array("q"), array("q"), array("I")
        self._types: list[str] = []
        self._names: dict[str, str] = {}
        # The most events that wait for a flush, where the record says.
        self.buffer: int | None = None
        # The times at which a process closed the session, and so wrote whatever waited.
        self.closings: list[int] = []

    def __getitem__(self, index: int) -> Stamp:
        return Stamp(self.seqs[index], self._times[index], self._types[index], self._lines[index])

    def add(self, stamp: Stamp) -> None:
        self.seqs.append(stamp.seq)
        self._times.append(stamp.time)
        self._lines.append(stamp.line)
        self._types.append(self._names.setdefault(stamp.type, stamp.type))
