"""Trouble as it comes and goes: where each spell began and ended, and what was spent inside."""

from collections.abc import Iterable
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from diagtui_core.activity import CallPlace, UsageTotals

# Of each code. Older ones fold into one, so that memory stays bounded.
_RESOLVED_KEPT = 6
_SPANS_KEPT = 32


class Point(Struct, frozen=True, array_like=True, gc=False):
    """A place in an agent's state, with the totals up to there."""

    line: int
    time: int
    # Orders the points of one agent, which lines and times need not do.
    serial: int
    spent: UsageTotals
    turn: int | None = None


class Episode(Struct, frozen=True, gc=False):
    # A finding's code. After a colon may follow a kind whose episodes are kept apart from the others'.
    code: str
    began: Point
    latest: Point
    count: int = 1
    # The tool, or the kind of error.
    subject: str = ""
    # Which of its rule's messages describes it, and a number that the sentence needs.
    case: str = ""
    amount: int | None = None
    # False while a rule is only counting towards its threshold.
    confirmed: bool = True
    # Whatever is spent during it is wasted.
    wasteful: bool = False
    ended: Point | None = None
    # How many further episodes were folded into this one.
    folded: int = 0
    # The call that shows it best.
    call: CallPlace | None = None
    # What it wasted, where that is only a part of what was spent during it.
    spent: UsageTotals | None = None


class WastedSpan(Struct, frozen=True, gc=False):
    start: Point
    end: Point
    # Where several were made one: the sound work between them.
    spared: UsageTotals


class Episodes:
    """Part of an agent's state. Its values are immutable, so a copy is cheap."""

    __slots__ = ("_spans", "open", "resolved")

    def __init__(self) -> None:
        self.open: dict[str, Episode] = {}
        self.resolved: dict[str, tuple[Episode, ...]] = {}
        # The wasteful episodes that are over, merged where they overlap.
        self._spans: tuple[WastedSpan, ...] = ()

    def copy(self) -> "Episodes":
        twin = Episodes()
        twin.open, twin.resolved, twin._spans = self.open.copy(), self.resolved.copy(), self._spans
        return twin

    def count(self, code: str, point: Point, subject: str = "", amount: int | None = None) -> Episode:
        """One more occurrence, which opens an episode or adds to the open one."""
        before = self.open.get(code)
        began, count = (before.began, before.count + 1) if before else (point, 1)
        episode = self.open[code] = Episode(code, began, point, count, subject, amount=amount)
        return episode

    def resolve(self, code: str, point: Point | None = None, kept: int = _RESOLVED_KEPT) -> None:
        """Without a point, it ended where it last occurred."""
        episode = self.open.pop(code, None)
        if episode is None or not episode.confirmed:
            return
        ended = point or episode.latest
        past = (*self.resolved.get(code, ()), replace(episode, ended=ended))
        if len(past) > kept:
            # The very first stays apart where it can: that is where things first went wrong.
            first = int(kept > 1)
            past = (*past[:first], _merged(past[first], past[first + 1]), *past[first + 2 :])
        self.resolved[code] = past
        if episode.wasteful:
            self.waste(episode.began, ended)

    def waste(self, start: Point, end: Point) -> None:
        """What was spent between these points went into trouble."""
        self._spans = _with_span(self._spans, start, end)
        if len(self._spans) > _SPANS_KEPT:
            self._spans = _fewer(self._spans, self.open.values())

    def reopen(self, code: str) -> None:
        """The trouble that seemed over last has come back."""
        if code not in self.open and (past := self.resolved.get(code)):
            self.open[code], self.resolved[code] = replace(past[-1], ended=None), past[:-1]

    def retract(self, code: str) -> None:
        """The one that was resolved last never happened."""
        *past, last = self.resolved[code]
        self.resolved[code] = tuple(past)
        self._spans = tuple(s for s in self._spans if (s.start, s.end) != (last.began, last.ended))

    def wasted_spans(self, more: Iterable[tuple[Point, Point]] = ()) -> tuple[WastedSpan, ...]:
        spans = self._spans
        for start, end in more:
            spans = _with_span(spans, start, end)
        return spans


def _merged(older: Episode, newer: Episode) -> Episode:
    folded = older.folded + newer.folded + 1
    return replace(newer, began=older.began, count=older.count + newer.count, folded=folded)


def _with_span(spans: tuple[WastedSpan, ...], start: Point, end: Point) -> tuple[WastedSpan, ...]:
    """The new one takes in those that it overlaps."""
    before = [s for s in spans if s.end.serial <= start.serial]
    after = [s for s in spans[len(before) :] if s.start.serial >= end.serial]
    met = spans[len(before) : len(spans) - len(after)]
    jutting = [s for s in met if s.start.serial < start.serial or s.end.serial > end.serial]
    joined = WastedSpan(
        min([start, *(s.start for s in jutting)], key=lambda point: point.serial),
        max([end, *(s.end for s in jutting)], key=lambda point: point.serial),
        sum((s.spared for s in jutting), UsageTotals()),
    )
    return (*before, joined, *after)


def _fewer(spans: tuple[WastedSpan, ...], still_open: Iterable[Episode]) -> tuple[WastedSpan, ...]:
    """Makes one of the oldest two that no open episode will come to cover in part."""
    starts = [episode.began.serial for episode in still_open if episode.wasteful]
    for index, (first, second) in enumerate(pairwise(spans)):
        if not any(first.start.serial < start < second.end.serial for start in starts):
            spared = first.spared + second.spared + second.start.spent - first.end.spent
            return (*spans[:index], WastedSpan(first.start, second.end, spared), *spans[index + 2 :])
    return spans
