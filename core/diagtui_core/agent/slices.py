"""Tokens over time, in a few slices that widen as the run grows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from diagtui_core.instants import SECOND

_MOST = 20
# In seconds. Each divides the next, so that slices merge exactly; past a day they double.
_WIDTHS = (1, 2, 10, 30, 60, 120, 600, 1_800, 3_600, 7_200, 21_600, 43_200, 86_400)


class TimeSlice(NamedTuple):
    # 0 for tokens that the log gives no time for.
    start: int
    end: int
    tokens: int


class TokensOverTime:
    """Only slices with tokens are held, so a long pause or a stray time costs no detail."""

    __slots__ = ("_tokens", "width")

    def __init__(self, width: int = SECOND) -> None:
        self.width = width
        self._tokens: dict[int, int] = {}

    @classmethod
    def merged(cls, several: Iterable["TokensOverTime"]) -> "TokensOverTime":
        filled = [slices for slices in several if slices._tokens]
        whole = cls(max((slices.width for slices in filled), default=SECOND))
        for slices in filled:
            for start, tokens in slices._tokens.items():
                whole.add(start, tokens)
        return whole

    def copy(self) -> "TokensOverTime":
        twin = TokensOverTime(self.width)
        twin._tokens = self._tokens.copy()
        return twin

    def add(self, time: int, tokens: int) -> None:
        start = time - time % self.width
        self._tokens[start] = self._tokens.get(start, 0) + tokens
        if len(self._tokens) > _MOST:
            narrow, self._tokens = self._tokens, {}
            self.width = next((w * SECOND for w in _WIDTHS if w * SECOND > self.width), 2 * self.width)
            for start, tokens in narrow.items():
                self.add(start, tokens)

    def __iter__(self) -> Iterator[TimeSlice]:
        """In order of time. A pause of any length is one slice without tokens."""
        end = 0
        for start, tokens in sorted(self._tokens.items()):
            if 0 < end < start:
                yield TimeSlice(end, start, 0)
            end = start and start + self.width
            yield TimeSlice(start, end, tokens)
