"""One source's row in the goal table, and the order of such rows."""

from msgspec import Struct

from diagtui_core.formats.loopx.locate import GoalSource
from diagtui_core.instants import SECOND
from diagtui_core.reading import Reading
from diagtui_core.snapshot import INTEGRITY_RANKS, Snapshot, View

_HOUR = 3600 * SECOND
_SPARKLINE_EVENTS = 2_000
SPARKLINE_WIDTH = 12


class Standing(Struct, frozen=True):
    name: str
    source: str
    # None while loading, and when the source cannot be read.
    snapshot: Snapshot | None = None
    # Why the row has no events: loading, missing, unreadable, no_evidence, empty, stats_only or junk.
    condition: str | None = None
    explanation: str = ""
    activity: tuple[int, ...] = ()

    @property
    def last_seen(self) -> int | None:
        return self.snapshot.last_seen if self.snapshot else None

    @property
    def severity(self) -> int:
        """0 for nothing wrong, 1 for a warning, 2 for an error."""
        if self.snapshot is None:
            return int(self.condition != "loading")
        worst = self.snapshot.worst_open
        return max(worst.severity.rank if worst else 0, bool(INTEGRITY_RANKS[self.snapshot.integrity.word]))

    def attention(self, as_of: int) -> tuple[bool, int, int, int, str]:
        """Sorts trouble first; within it, what may still be running comes before what is long over."""
        snapshot = self.snapshot
        staleness = 3
        if snapshot and snapshot.last_seen is not None:
            age = as_of - snapshot.last_seen
            working = snapshot.now is not None and snapshot.now.state.word != "idle"
            if working or (age < _HOUR and not snapshot.ended):
                staleness = 0
            else:
                staleness = 1 if age < (_HOUR if snapshot.ended else 24 * _HOUR) else 2
        elif snapshot and not self.condition:
            staleness = 2 if snapshot.ended else 1
        return (not self.severity, staleness, -self.severity, -(self.last_seen or 0), self.name)


def name_of(reading: Reading, snapshot: Snapshot | None = None) -> str:
    """A LoopX goal goes by its id; anything else by the name that its user gave it."""
    source = reading.source
    if isinstance(source, GoalSource):
        return source.goal
    if snapshot and snapshot.name and snapshot.format == "loopx":
        return snapshot.name
    if source.path:
        return source.path.name
    # Addresses differ in their paths, which a narrow column would cut off.
    return source.name.partition("://")[2].partition("/")[2] or source.name


def standing_of(reading: Reading, view: View) -> Standing:
    source, trouble = reading.source.name, reading.trouble
    if not reading.loaded and not reading.failure:
        return Standing(name_of(reading), source, condition="loading")
    if trouble and trouble.prevents_reading:
        condition = "missing" if trouble.code == "source_missing" else "unreadable"
        return Standing(name_of(reading), source, None, condition, trouble.message)
    snapshot, history = reading.evidence.snapshot(view), reading.evidence.history
    name = name_of(reading, snapshot)
    if history:
        start = history.times[max(len(history) - _SPARKLINE_EVENTS, 0)]
        activity = history.activity(start, history.times[-1], SPARKLINE_WIDTH, len(history))
        return Standing(name, source, snapshot, activity=tuple(activity) if history.timed else ())
    if trouble or reading.source.connected:
        return Standing(name, source, snapshot, "no_evidence", trouble.message if trouble else "nothing yet")
    if snapshot.identity:
        return Standing(name, source, snapshot, "stats_only", "stats lines, but no event")
    if any(finding.line for finding in snapshot.findings):
        return Standing(name, source, snapshot, "junk", "no line is a valid record")
    return Standing(name, source, snapshot, "empty", "the file has no record")
