"""Short notices, shown one at a time."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Tone

_MOST_WAITING = 20


class Toast(NamedTuple):
    text: str
    tone: Tone = Tone.ACCENT
    most_lines: int = 4

    @property
    def lifetime(self) -> int:
        return (6 if self.tone in (Tone.WARNING, Tone.ERROR) else 3) * SECOND


class Toasts:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.waiting: deque[Toast] = deque(maxlen=_MOST_WAITING)
        self._changed = changed
        self._shown: tuple[int, Toast] | None = None

    def answer(self, text: str, tone: Tone = Tone.ACCENT) -> None:
        """Shows the response to a key at once, ahead of the queue."""
        self.waiting.appendleft(Toast(text, tone))
        self._shown = None
        self._changed()

    def current(self, now: int) -> Toast | None:
        if self._shown is None or not 0 <= now - self._shown[0] < self._shown[1].lifetime:
            self._shown = (now, self.waiting.popleft()) if self.waiting else None
        return self._shown and self._shown[1]
