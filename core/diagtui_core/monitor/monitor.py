"""Keeps every subject's summary current, and reports what has changed. An idle subject is left alone."""

from typing import NamedTuple, Protocol

from diagtui_core import limits
from diagtui_core.instants import Instant
from diagtui_core.monitor.changes import Change, ChangeKind, ChangeTracker
from diagtui_core.monitor.scheduler import ReadScheduler
from diagtui_core.reading import GRACE
from diagtui_core.snapshot import View
from diagtui_core.sources.folders import written_at
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import SubjectSummary, summary_of

_NEVER = 2**63


class MonitorClock(Protocol):
    def now(self) -> int: ...

    def as_of(self) -> Instant: ...

    def view_of(self, subject: Subject) -> View: ...


class _SummaryAge(NamedTuple):
    revision: int
    # On the wall clock: when this revision was first seen, and when a period of grace runs out.
    since: int
    until: int
    # On the as-of clock.
    stale_at: int


class Monitor:
    def __init__(self, scheduler: ReadScheduler, clock: MonitorClock) -> None:
        self.summaries: dict[Subject, SubjectSummary] = {}
        # Of the subjects that have been started. A tracker lags while its file may be rotating.
        self.trackers: dict[Subject, ChangeTracker] = {}
        self._scheduler, self._clock = scheduler, clock
        self._began = self._updated_at = clock.now()
        self._ages: dict[Subject, _SummaryAge] = {}
        # A file that leaves a folder may come back, and its tracker then goes on. By its source and name.
        self._left: dict[tuple[str, str], ChangeTracker] = {}
        # Of those, the ones whose leaving is yet to be announced: since when, and whether the file is gone.
        self._missed: dict[tuple[str, str], tuple[int, bool]] = {}

    def update(self) -> list[Change]:
        now, as_of = self._clock.now(), self._clock.as_of().micros
        stepped_back, self._updated_at = now < self._updated_at, now
        for gone in self._ages.keys() - self._scheduler.subjects:
            self._drop(gone, now)
        changes = []
        for subject in self._scheduler.subjects:
            age = self._ages.get(subject)
            holds = age and age.revision == subject.revision and now < age.until and as_of < age.stale_at
            is_catching_up = subject.loaded and subject.busy
            if age is None or ((stepped_back or not holds) and not is_catching_up):
                changes += self._summarise(subject, age, now)
        return changes + self._missing(now)

    def _summarise(self, subject: Subject, before: _SummaryAge | None, now: int) -> list[Change]:
        summary = self.summaries[subject] = summary_of(subject, self._clock.view_of(subject))
        since = min(before.since, now) if before and before.revision == subject.revision else now
        tracker, is_new = self.trackers.get(subject), subject in self._scheduler.newcomers
        loading = summary.condition == "loading"
        if not (tracker or loading) and (tracker := self._tracker_left_by(summary)):
            self.trackers[subject] = tracker
        # A file that has just been made, emptied or moved away gets a moment to come right.
        unsettled = tracker.is_ahead_of(summary) if tracker else is_new and not summary.events
        waits = unsettled and now < since + GRACE
        self._ages[subject] = _SummaryAge(
            subject.revision,
            since,
            min(subject.main.view_changes_at(now) or _NEVER, since + GRACE if waits else _NEVER),
            (summary.snapshot and summary.snapshot.stale_at) or _NEVER,
        )
        if loading or waits:
            return []
        if tracker:
            if new_sessions := summary.states.keys() - tracker.summary.states.keys():
                for other in (*self._left.values(), *self.trackers.values()):
                    if other.name in new_sessions:
                        tracker.take_over(other)
            return tracker.advance(summary)
        # A rotated copy brings the problems of its original.
        is_new = is_new and all(other.name != summary.name for other in self.trackers.values())
        self.trackers[subject] = ChangeTracker(summary, self._began)
        return self.trackers[subject].start(is_new=is_new)

    def _drop(self, subject: Subject, now: int) -> None:
        del self._ages[subject], self.summaries[subject]
        if tracker := self.trackers.pop(subject, None):
            key = (tracker.summary.source, tracker.name)
            self._left[key] = tracker
            path = subject.main.source.path
            self._missed[key] = (now, bool(tracker.summary.events and path and not written_at(path)))
            if len(self._left) > limits.FILES:
                self._recall(next(iter(self._left)))

    def _tracker_left_by(self, summary: SubjectSummary) -> ChangeTracker | None:
        """The tracker of a file that has come back. An empty file has no name, so its path is matched."""
        for source, name in self._left:
            if name == summary.name or (source == summary.source and not summary.events):
                return self._recall((source, name))
        return None

    def _recall(self, key: tuple[str, str]) -> ChangeTracker:
        self._missed.pop(key, None)
        return self._left.pop(key)

    def _missing(self, now: int) -> list[Change]:
        changes = []
        for source, name in [key for key, (since, _) in self._missed.items() if abs(now - since) >= GRACE]:
            tracker, (_, is_gone) = self._left[source, name], self._missed.pop((source, name))
            if is_gone:
                changes += tracker.advance(SubjectSummary(name, source, condition="missing"))
            else:
                is_in_goal = any(name in summary.states for summary in self.summaries.values())
                why = "joined_goal" if is_in_goal else "not_followed"
                changes.append(Change(ChangeKind.LEFT, name, tracker.summary, state=why))
        return changes
