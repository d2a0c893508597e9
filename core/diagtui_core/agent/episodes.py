"""Trouble as it comes and goes: where each spell began and ended, and what was spent inside."""

from msgspec import Struct
from msgspec.structs import replace

from diagtui_core.activity import Spent

# Of each code. Older ones fold into one, so that memory stays bounded.
_RESOLVED_KEPT = 6
_STRETCHES_KEPT = 32


class Point(Struct, frozen=True, gc=False):
    """A place in a track, with the totals up to there."""

    line: int
    time: int
    # Orders the points of one track, which lines and times need not do.
    serial: int
    spent: Spent
    turn: int | None = None


class Episode(Struct, frozen=True, gc=False):
    code: str
    began: Point
    latest: Point
    count: int = 1
    # The tool, or the kind of error.
    subject: str = ""
    # Which of its rule's sentences tells it, and a number that the sentence needs.
    case: str = ""
    amount: int | None = None
    # False while a rule is only counting towards its threshold.
    confirmed: bool = True
    # Whatever is spent during it is wasted.
    wasteful: bool = False
    ended: Point | None = None
    # How many further episodes were folded into this one.
    folded: int = 0


class Episodes:
    """Part of a track. Its values are immutable, so a copy is cheap."""

    __slots__ = ("_stretches", "open", "resolved")

    def __init__(self) -> None:
        self.open: dict[str, Episode] = {}
        self.resolved: dict[str, tuple[Episode, ...]] = {}
        # The wasteful episodes that are over, merged where they overlap.
        self._stretches: tuple[tuple[Point, Point], ...] = ()

    def copy(self) -> "Episodes":
        twin = Episodes()
        twin.open, twin.resolved, twin._stretches = self.open.copy(), self.resolved.copy(), self._stretches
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
            self._stretches = _with_stretch(self._stretches, episode.began, ended)

    def reopen(self, code: str) -> None:
        """The trouble that seemed over last has come back."""
        if code not in self.open and (past := self.resolved.get(code)):
            self.open[code], self.resolved[code] = replace(past[-1], ended=None), past[:-1]

    def wasted(self, ongoing: tuple[Point, Point] | None = None) -> Spent:
        stretches = _with_stretch(self._stretches, *ongoing) if ongoing else self._stretches
        return sum((end.spent - start.spent for start, end in stretches), Spent())


def _merged(older: Episode, newer: Episode) -> Episode:
    folded = older.folded + newer.folded + 1
    return replace(newer, began=older.began, count=older.count + newer.count, folded=folded)


def _with_stretch(
    stretches: tuple[tuple[Point, Point], ...], start: Point, end: Point
) -> tuple[tuple[Point, Point], ...]:
    while stretches and stretches[-1][1].serial > start.serial:
        earlier_start, earlier_end = stretches[-1]
        start = earlier_start if earlier_start.serial < start.serial else start
        end = earlier_end if earlier_end.serial > end.serial else end
        stretches = stretches[:-1]
    if len(stretches) >= _STRETCHES_KEPT:
        # Only their sum still matters.
        (first_start, first_end), (second_start, second_end) = stretches[:2]
        summed = replace(first_end, spent=first_end.spent + second_end.spent - second_start.spent)
        stretches = ((first_start, summed), *stretches[2:])
    return (*stretches, (start, end))
