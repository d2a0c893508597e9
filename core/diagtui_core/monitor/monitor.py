"""Keeps every subject's standing current, and tells what has changed. An idle subject is left alone."""

from typing import NamedTuple, Protocol

from diagtui_core import limits
from diagtui_core.instants import Instant
from diagtui_core.reading import GRACE
from diagtui_core.snapshot import View
from diagtui_core.sources.folders import written_at
from diagtui_core.monitor.scheduler import Board
from diagtui_core.monitor.changes import Change, Story
from diagtui_core.subjects.summary import Standing, standing_of
from diagtui_core.subjects.subject import Subject

_NEVER = 2**63


class Clock(Protocol):
    def now(self) -> int: ...

    def as_of(self) -> Instant: ...

    def view_of(self, subject: Subject) -> View: ...


class _Judged(NamedTuple):
    revision: int
    # On the wall clock: when this revision was first seen, and when a period of grace runs out.
    since: int
    until: int
    # On the as-of clock.
    stale_at: int


class Monitor:
    def __init__(self, board: Board, clock: Clock) -> None:
        self.standings: dict[Subject, Standing] = {}
        # Of the subjects that have been started. A story lags while its file may be rotating.
        self.stories: dict[Subject, Story] = {}
        self._board, self._clock = board, clock
        self._began = self._updated_at = clock.now()
        self._subjects: list[Subject] = []
        self._judged: dict[Subject, _Judged] = {}
        # A file that leaves a folder may come back, and its story then goes on. By its source and name.
        self._left: dict[tuple[str, str], Story] = {}
        self._missed_since: dict[tuple[str, str], int] = {}

    def update(self) -> list[Change]:
        now, as_of = self._clock.now(), self._clock.as_of().micros
        stepped_back, self._updated_at = now < self._updated_at, now
        if self._subjects is not self._board.subjects:
            self._subjects = self._board.subjects
            for gone in self._judged.keys() - set(self._subjects):
                self._part_with(gone, now)
        changes = []
        for subject in self._subjects:
            judged = self._judged.get(subject)
            if judged is None or (
                (
                    judged.revision != subject.revision
                    or now >= judged.until
                    or as_of >= judged.stale_at
                    or stepped_back
                )
                and not (subject.loaded and subject.busy)
            ):
                changes += self._judge(subject, judged, now)
        return changes + self._missing(now)

    def _judge(self, subject: Subject, before: _Judged | None, now: int) -> list[Change]:
        standing = self.standings[subject] = standing_of(subject, self._clock.view_of(subject))
        since = min(before.since, now) if before and before.revision == subject.revision else now
        story, is_new = self.stories.get(subject), subject in self._board.newcomers
        loading = standing.condition == "loading"
        if not (story or loading) and (story := self._story_left_by(standing)):
            self.stories[subject] = story
        # A file that has just been made, emptied or moved away gets a moment to come right.
        unsettled = story.is_ahead_of(standing) if story else is_new and not standing.events
        waits = unsettled and now < since + GRACE
        self._judged[subject] = _Judged(
            subject.revision,
            since,
            min(subject.record.view_changes_at(now) or _NEVER, since + GRACE if waits else _NEVER),
            (standing.snapshot and standing.snapshot.stale_at) or _NEVER,
        )
        if loading or waits:
            return []
        if story:
            if joined := standing.states.keys() - story.standing.states.keys():
                for other in (*self._left.values(), *self.stories.values()):
                    if other.name in joined:
                        story.take_over(other)
            return story.go_on(standing)
        # A rotated copy brings the problems of its original.
        is_new = is_new and all(other.name != standing.name for other in self.stories.values())
        self.stories[subject] = Story(standing, self._began)
        return self.stories[subject].start(is_new=is_new)

    def _part_with(self, subject: Subject, now: int) -> None:
        del self._judged[subject], self.standings[subject]
        if story := self.stories.pop(subject, None):
            key = (story.standing.source, story.name)
            self._left[key] = story
            # Otherwise it has only grown old, or become part of a goal.
            if story.standing.events and (path := subject.record.source.path) and not written_at(path):
                self._missed_since[key] = now
            if len(self._left) > limits.FILES:
                self._recall(next(iter(self._left)))

    def _story_left_by(self, standing: Standing) -> Story | None:
        """An empty file does not say whose it is, and goes by its place."""
        for source, name in self._left:
            if name == standing.name or (source == standing.source and not standing.events):
                return self._recall((source, name))
        return None

    def _recall(self, key: tuple[str, str]) -> Story:
        self._missed_since.pop(key, None)
        return self._left.pop(key)

    def _missing(self, now: int) -> list[Change]:
        changes = []
        for source, name in [key for key, since in self._missed_since.items() if abs(now - since) >= GRACE]:
            del self._missed_since[source, name]
            changes += self._left[source, name].go_on(Standing(name, source, condition="missing"))
        return changes
