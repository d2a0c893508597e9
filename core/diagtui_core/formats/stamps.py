"""Stamps: an event's number, time and type, by which a ledger's copies are matched to a log."""

from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct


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


class Copies(Struct):
    """Those of one session."""

    stamps: list[Stamp] = []
    # The most events that wait for a flush, where the record says.
    buffer: int | None = None
    # The times at which a process closed the session, and so wrote whatever waited.
    closings: list[int] = []
