"""Counts lost and duplicate sequence numbers of one writer, in whatever order they come."""

from bisect import bisect_right, insort
from operator import attrgetter
from typing import NamedTuple


class SequenceGap(NamedTuple):
    first: int
    last: int
    # The line whose number opened it.
    line: int


class Sequences:
    """The numbers seen: a range, less its gaps."""

    def __init__(self) -> None:
        self._gaps: list[SequenceGap] = []
        self._lowest, self.highest = 0, -1
        self.lost = self.duplicates = 0
        self.first_duplicate_line: int | None = None

    @property
    def first_gap_line(self) -> int | None:
        """Where the earliest gap that no late event has filled was opened."""
        return min(map(attrgetter("line"), self._gaps), default=None)

    def add(self, numbers: list[int], lines: list[int]) -> bool:
        """Says whether the numbers were one new, consecutive run."""
        first, last = numbers[0], numbers[-1]
        if self.highest < 0:
            self._lowest, self.highest = first, first - 1
        if first > self.highest and last - first < len(numbers) and numbers == list(range(first, last + 1)):
            self._open_gap(self.highest + 1, first - 1, lines[0])
            self.highest = last
            return True
        for number, line in zip(numbers, lines, strict=True):
            if number > self.highest:
                self._open_gap(self.highest + 1, number - 1, line)
                self.highest = number
            elif number < self._lowest:
                self._open_gap(number + 1, self._lowest - 1, line)
                self._lowest = number
            else:
                self._add_within(number, line)
        return False

    def _open_gap(self, first: int, last: int, line: int) -> None:
        if first <= last:
            insort(self._gaps, SequenceGap(first, last, line))
            self.lost += last - first + 1

    def _add_within(self, number: int, line: int) -> None:
        index = bisect_right(self._gaps, number, key=attrgetter("first")) - 1
        if index < 0 or (gap := self._gaps[index]).last < number:
            self.duplicates += 1
            self.first_duplicate_line = self.first_duplicate_line or line
        else:
            parts = (gap._replace(last=number - 1), gap._replace(first=number + 1))
            self._gaps[index : index + 1] = [part for part in parts if part.first <= part.last]
            self.lost -= 1
