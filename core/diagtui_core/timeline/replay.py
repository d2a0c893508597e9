"""The as-of clock as a cursor through a history."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta, tzinfo

from diagtui_core.errors import InputError
from diagtui_core.instants import SECOND, dated_time, micros_of, moment_of, parse_duration
from diagtui_core.timeline.history import History, Label, Mark
from diagtui_core.wording.language import _

SPEEDS = (0.5, 1, 2, 5, 10, 30, 100, 300, 1000)
# In the viewer's own seconds: a wait longer than the first is cut to the second.
_LONG_SILENCE, _SILENCE_KEPT = 3 * SECOND, SECOND


class Replay:
    """The replay cursor. It holds a time and not a position, so that a late event cannot move it."""

    def __init__(self, history: History[Label], *, from_start: bool = False) -> None:
        self.history = history
        self.time = 0
        self._from_start = from_start
        self._span: tuple[int, int] | None = None
        self._placed = False
        self.playing = False
        self.speed: float = 1
        self.skip_silence = True
        # Stepping can stop between events of the same instant: this many of them are yet to come.
        self._withheld = 0

    @property
    def start(self) -> int:
        return (self._span or self.history.span() or (0, 0))[0]

    @property
    def end(self) -> int:
        return (self._span or self.history.span() or (0, 0))[1]

    @property
    def at_end(self) -> bool:
        return self.count == len(self.history) and self.time >= self.end

    @property
    def count(self) -> int:
        """How many events have happened at the cursor."""
        return max(self.history.count_until(self.time) - self._withheld, 0)

    def follow(self, history: History[Label], span: tuple[int, int] | None = None, *, ready: bool) -> None:
        """Takes up a history that may have been read anew. The cursor is placed once there is one.

        `span` is given where other files, which are cut at the cursor's time, reach further.
        """
        self.history, self._span = history, span
        if ready and history and not self._placed:
            self._placed = True
            if self._from_start:
                self.seek_event(0)
            else:
                self.seek(self.end)

    def seek(self, micros: int) -> None:
        self.time, self._withheld = micros, 0

    def seek_event(self, position: int) -> None:
        if self.history:
            position = min(max(position, 0), len(self.history) - 1)
            self.time = self.history.times[position]
            self._withheld = self.history.count_until(self.time) - position - 1

    def step(self, direction: int) -> None:
        if direction > 0 and self.count == len(self.history):
            return self.seek(self.end)
        in_a_silence = self.count and self.time > self.history.times[self.count - 1]
        return self.seek_event(self.count - 1 + (0 if direction < 0 and in_a_silence else direction))

    def jump(self, marks: Iterable[Mark], direction: int, also: Iterable[int] = ()) -> bool:
        target = next_marked(self.history, marks, self.count - 1, direction, also)
        if target is not None:
            self.seek_event(target)
        return target is not None

    def change_speed(self, direction: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + direction, 0), len(SPEEDS) - 1)]

    def play(self, wall_micros: int) -> None:
        """Moves on by that much of the viewer's time, and stops at the end."""
        self.seek(min(self.time + int(wall_micros * self.speed), max(self.end, self.time)))
        coming = self.history.times[self.count] if self.count < len(self.history) else self.end
        if self.at_end:
            self.playing = False
        elif self.skip_silence and coming - self.time > _LONG_SILENCE * self.speed:
            self.seek(coming - int(_SILENCE_KEPT * self.speed))

    def seek_typed(self, text: str, zone: tzinfo | None) -> None:
        text = text.strip()
        if not self.history.timed:
            if not re.fullmatch(r"[+-]?\d{1,12}", text):
                raise InputError(_("This source has no times. Type a position such as 120, +10 or -10."))
            self.seek_event(int(text) - 1 + (self.count if text[0] in "+-" else 0))
        elif text.startswith(("+", "-")) and (distance := parse_duration(text[1:])) is not None:
            self.seek(self.time + (distance if text[0] == "+" else -distance))
        else:
            try:
                self.seek(self._absolute(text, zone))
            except (ValueError, OverflowError):
                raise InputError(_("Type a time such as 14:32, 2026-09-01T14:32:05Z, +5m or -30s.")) from None

    def _absolute(self, text: str, zone: tzinfo | None) -> int:
        if re.fullmatch(r"\d\d?:\d\d(:\d\d(\.\d+)?)?", text):
            return self._time_of_day(time.fromisoformat(text if text[2] == ":" else f"0{text}"), zone)
        if len(text) <= len("2026-09-01"):
            raise ValueError
        return _micros_in(datetime.fromisoformat(text), zone)

    def _time_of_day(self, wanted: time, zone: tzinfo | None) -> int:
        """On the cursor's day if the record covers it then, else on the day before or after."""
        today: date = moment_of(self.time, zone).date()
        # A typed minute covers the record's first event, which came some seconds into it.
        earliest = self.start - self.start % (60 * SECOND)
        for days in (0, 1, -1):
            # When clocks are set back an hour comes twice: the time that lies ahead of the cursor is meant.
            both = {
                _micros_in(datetime.combine(today + timedelta(days), wanted.replace(fold=n)), zone)
                for n in (0, 1)
            }
            if covered := sorted(max(m, self.start) for m in both if earliest <= m < self.end + SECOND):
                return next((micros for micros in covered if micros > self.time), covered[0])
        template = _("The source runs from {start} to {end}. For a time outside it, give the date too.")
        start, end = dated_time(self.start, zone), dated_time(self.end, zone, seen_from=self.start)
        raise InputError(template.format(start=start, end=end))


def _micros_in(moment: datetime, zone: tzinfo | None) -> int:
    return micros_of(moment if moment.tzinfo else moment.replace(tzinfo=zone).astimezone(zone))


def next_marked(
    history: History[Label], marks: Iterable[Mark], position: int, direction: int, also: Iterable[int] = ()
) -> int | None:
    """The nearest position beyond this one that bears one of the marks, or is among `also`."""
    every = history.marks()
    if direction > 0:
        found = [*(every.find(mark, position + 1) for mark in marks), *also]
        return min((candidate for candidate in found if candidate > position), default=None)
    found = [*(every.rfind(mark, 0, max(position, 0)) for mark in marks), *also]
    return max((candidate for candidate in found if 0 <= candidate < position), default=None)
