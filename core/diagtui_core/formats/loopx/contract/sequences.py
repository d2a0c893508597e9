"""Counts lost and duplicate sequence numbers of one writer, in whatever order they come."""

from typing import NamedTuple

from diagtui_core import limits

_PAGE = 1024


class SequenceGap(NamedTuple):
    first: int
    last: int
    # The line whose number opened it.
    line: int


class Sequences:
    """The numbers seen, as a bitmap in pages, so that neither a long run nor a huge jump costs much."""

    def __init__(self) -> None:
        self._pages: dict[int, int] = {}
        self._gaps: list[SequenceGap] = []
        self._lowest, self._highest = 0, -1
        self.distinct = 0
        self.duplicates = 0
        self.first_duplicate_line: int | None = None

    @property
    def highest(self) -> int:
        return self._highest

    @property
    def lost(self) -> int:
        return self._highest - self._lowest + 1 - self.distinct

    @property
    def first_gap_line(self) -> int | None:
        """Where the earliest gap that no late event has filled was opened."""
        while self._gaps and self._is_filled(self._gaps[0]):
            del self._gaps[0]
        return self._gaps[0].line if self._gaps else None

    def add(self, numbers: list[int], lines: list[int]) -> bool:
        """Says whether the numbers were one new, consecutive run."""
        first, last = numbers[0], numbers[-1]
        if first > self._highest and last - first < len(numbers) and numbers == list(range(first, last + 1)):
            self._add_range(first, last, lines[0])
            return True
        for number, line in zip(numbers, lines, strict=True):
            page, bit = divmod(number, _PAGE)
            if self._pages.get(page, 0) >> bit & 1:
                self.duplicates += 1
                self.first_duplicate_line = self.first_duplicate_line or line
            else:
                self._add_range(number, number, line)
        return False

    def _add_range(self, first: int, last: int, line: int) -> None:
        if not self.distinct:
            self._lowest, self._highest = first, last
        elif first > self._highest:
            self._note_gap(self._highest + 1, first - 1, line)
            self._highest = last
        elif last < self._lowest:
            self._note_gap(last + 1, self._lowest - 1, line)
            self._lowest = first
        self.distinct += last - first + 1
        for page in range(first // _PAGE, last // _PAGE + 1):
            self._pages[page] = self._pages.get(page, 0) | _mask(page, first, last)

    def _note_gap(self, first: int, last: int, line: int) -> None:
        if first <= last and (len(self._gaps) < limits.RETAINED_PROBLEMS or self.first_gap_line is None):
            self._gaps.append(SequenceGap(first, last, line))

    def _is_filled(self, gap: SequenceGap) -> bool:
        pages = range(gap.first // _PAGE, gap.last // _PAGE + 1)
        return not any(_mask(page, gap.first, gap.last) & ~self._pages.get(page, 0) for page in pages)


def _mask(page: int, first: int, last: int) -> int:
    start, stop = max(first - page * _PAGE, 0), min(last - page * _PAGE + 1, _PAGE)
    return (1 << stop) - (1 << start)
