"""The only place that reads the time of day."""

import time
from datetime import tzinfo
from typing import TYPE_CHECKING

from diagtui_core.instants import Instant
from diagtui_core.snapshot import View

if TYPE_CHECKING:
    from diagtui_core.subjects.subject import Subject


class Clock:
    def __init__(self, fixed: Instant | None = None, zone: tzinfo | None = None) -> None:
        self.fixed = fixed
        # None is the machine's own zone.
        self.zone = zone

    def now(self) -> int:
        """Wall time in microseconds. Periods of grace run on this, whatever the as-of time."""
        return time.time_ns() // 1000

    def as_of(self) -> Instant:
        return self.fixed or Instant(self.now())

    def view_of(self, subject: "Subject") -> View:
        """The view for live watching: the as-of time, the wall time and the zone."""
        return subject.main.view(self.as_of(), self.now(), zone=self.zone, live=self.fixed is None)

    @property
    def mode(self) -> str:
        return "FIXED" if self.fixed else "LIVE"

    @property
    def tick_seconds(self) -> float:
        """How long until the displayed second changes."""
        return 1.001 - self.now() % 1_000_000 / 1e6
