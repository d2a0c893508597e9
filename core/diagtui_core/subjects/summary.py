"""One subject's row in the goal table, and the order of such rows."""

from enum import IntEnum, auto
from functools import cached_property

from msgspec import Struct

from diagtui_core.activity import Activity, LastCheck, Liveness, Outlook, State
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Finding, GoalState, Integrity, Severity, Snapshot, View, worst_open
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.language import _
from diagtui_core.wording.phrases import verbatim

_HOUR = 3600 * SECOND
_DAY = 24 * _HOUR
_SPARKLINE_EVENTS = 2_000
SPARKLINE_WIDTH = 12


class _Priority(IntEnum):
    WAITS = auto()
    IN_TROUBLE = auto()
    DONE = auto()
    WORKS = auto()
    IDLE = auto()
    # Or nothing says that it is not.
    OVER = auto()


class SubjectSummary(Struct, frozen=True, dict=True):
    name: str
    source: str
    # None while loading, and when the source cannot be read.
    snapshot: Snapshot | None = None
    # Why the row has no events: loading, missing, unreadable, no_evidence, empty, stats_only or junk.
    condition: str | None = None
    explanation: str = ""
    sparkline: tuple[int, ...] = ()
    # In all of its files.
    events: int = 0

    @property
    def findings(self) -> tuple[Finding, ...]:
        if self.condition == "unreadable":
            return (Finding("source_unreadable", Severity.ERROR, verbatim(self.explanation)),)
        return self.snapshot.findings if self.snapshot else ()

    @property
    def worst_open(self) -> Finding | None:
        return worst_open(self.findings)

    @property
    def integrity(self) -> Integrity | None:
        return (
            None
            if self.snapshot is None or self.snapshot.has_only_goal_state
            else self.snapshot.worst_integrity
        )

    @property
    def states(self) -> dict[str | None, str]:
        """Each session's state, where logs were read. Otherwise the main file's, under None."""
        snapshot = self.snapshot
        if self.condition or snapshot is None:
            return {None: self.condition or "missing"}
        if snapshot.sessions_read:
            return {read.id: read.activity.state.value for read in snapshot.sessions_read}
        if snapshot.lacks_record:
            return {None: "missing"}
        return {None: snapshot.activity.state.value if snapshot.activity else snapshot.stage.word}

    @property
    def goal_state(self) -> GoalState | None:
        return self.snapshot.goal_state if self.snapshot else None

    @property
    def outlook(self) -> Outlook:
        return self.snapshot.outlook if self.snapshot else Outlook.CANNOT_TELL

    @property
    def activity(self) -> Activity | None:
        """The activity of the session most in need of attention, if its own log was read."""
        read = self.snapshot.sessions_read if self.snapshot else ()
        return read[0].activity if read else None

    @cached_property
    def last_seen(self) -> int | None:
        if self.snapshot is None:
            return None
        seen = (self.snapshot.last_seen, *(read.activity.last_event for read in self.snapshot.sessions_read))
        return max((time for time in seen if time is not None), default=None)

    @cached_property
    def severity(self) -> int:
        """0 for nothing wrong, 1 for a warning, 2 for an error."""
        if self.snapshot is None:
            return int(self.condition != "loading")
        worst = self.snapshot.worst_open
        return max(worst.severity.rank if worst else 0, bool(self.integrity and self.integrity.rank))

    @property
    def closed(self) -> bool:
        """Whether every session of it was ended on purpose."""
        read = self.snapshot.sessions_read if self.snapshot else ()
        return bool(read) and all(session.activity.closed for session in read)

    def is_live(self, as_of: int) -> bool:
        """Whether anything may still come of it. Where no process can be seen, its age decides."""
        snapshot, activity = self.snapshot, self.activity
        # A gate waits however long ago anything ran.
        if snapshot and snapshot.goal_state and snapshot.cause and snapshot.cause.code == "goal_blocked":
            return True
        if snapshot is None or self.last_seen is None or snapshot.ended or self.closed:
            return False
        if snapshot.cause and snapshot.cause.code == "writer_gone":
            return False
        if activity and activity.writer is Liveness.ALIVE:
            return True
        in_turn = activity is not None and activity.state is not State.IDLE
        return as_of - self.last_seen < (_DAY if in_turn else _HOUR)

    def attention(self, as_of: int, *, done: bool = False) -> tuple[int | str, ...]:
        """A sort key. `done` is for a turn that has ended, and that nobody has looked at yet."""
        priority, age = self._priority(as_of, done), as_of - (self.last_seen or 0)
        if priority is _Priority.OVER:
            staleness = (age >= _HOUR) + (age >= _DAY)
            return priority, self.closed, not self.severity, staleness, -self.severity, age, self.name
        if priority in (_Priority.DONE, _Priority.IDLE):
            check = self.activity and self.activity.last_check
            return priority, -self.severity, check is not LastCheck.FAILED, check is not LastCheck.STALE, age
        # Nothing here moves while an agent writes, so rows stay where the eye left them.
        cause = self.snapshot and self.snapshot.cause
        return priority, -self.outlook.urgency, -self.severity, -((cause and cause.time) or 0), self.name

    def _priority(self, as_of: int, done: bool) -> _Priority:
        if done:
            return _Priority.DONE
        if self.snapshot and self.snapshot.gate_behind_cause:
            return _Priority.WAITS
        if not self.is_live(as_of):
            return _Priority.OVER
        if self.outlook is Outlook.NEEDS_YOU:
            return _Priority.WAITS
        if self.outlook is Outlook.IDLE:
            return _Priority.IDLE
        if self.severity:
            return _Priority.IN_TROUBLE
        return _Priority.WORKS if self.outlook is Outlook.WORKING else _Priority.OVER


def summary_of(subject: Subject, view: View) -> SubjectSummary:
    main, name = subject.main, subject.name
    source, trouble = main.source.name, main.trouble
    if not subject.loaded:
        return SubjectSummary(name, source, condition="loading")
    has_more = subject.related.not_found or (main.is_missing and subject.related.goal_state)
    if trouble and trouble.prevents_reading and not (subject.sessions or has_more):
        condition = "missing" if main.is_missing else "unreadable"
        return SubjectSummary(name, source, None, condition, trouble.message)
    snapshot = subject.snapshot(view)
    history = subject.leading_file(snapshot.session).evidence.history
    # A session log with no readable line shows no more than any other such file.
    has_logs = subject.sessions and (snapshot.authority or "no_observations" not in snapshot.reasons)
    if (history and not subject.sessions) or has_logs or has_more:
        sparkline = history.sparkline(_SPARKLINE_EVENTS, SPARKLINE_WIDTH)
        events = sum(reading.evidence.history.total for reading in subject.readings)
        return SubjectSummary(name, source, snapshot, sparkline=sparkline, events=events)
    if trouble or main.source.connected:
        return SubjectSummary(
            name, source, snapshot, "no_evidence", trouble.message if trouble else _("nothing yet")
        )
    if snapshot.identity and not subject.sessions:
        return SubjectSummary(name, source, snapshot, "stats_only", _("stats lines, but no event"))
    if any(finding.line for finding in snapshot.findings):
        return SubjectSummary(name, source, snapshot, "junk", _("no line can be understood"))
    return SubjectSummary(name, source, snapshot, "empty", _("the file is empty"))
