"""Notices the same thing being done step after step."""

from collections.abc import Hashable
from typing import NamedTuple


class Streak(NamedTuple):
    steps: int
    line: int
    time: int


class Streaks:
    """Part of a fold's state. Doing a thing twice within one step, as a parallel batch does, counts once."""

    __slots__ = ("_current", "_previous")

    def __init__(self) -> None:
        self._previous: dict[Hashable, Streak] = {}
        self._current: dict[Hashable, Streak] = {}

    def copy(self) -> "Streaks":
        twin = Streaks()
        twin._previous, twin._current = self._previous, self._current.copy()
        return twin

    def next_step(self, *, consecutive: bool = True) -> None:
        self._previous = self._current if consecutive else {}
        self._current = {}

    def add(self, key: Hashable, line: int, time: int) -> Streak | None:
        """The streak that this step extends or begins; None if the step had this key already."""
        if key in self._current or len(self._current) >= _KEYS_PER_STEP:
            return None
        before = self._previous.get(key)
        streak = Streak(before.steps + 1, before.line, before.time) if before else Streak(1, line, time)
        self._current[key] = streak
        return streak


_KEYS_PER_STEP = 1_000
