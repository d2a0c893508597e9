"""One goal as it is shown at one moment, and the choice of that moment: live, paused or replayed."""

from msgspec.structs import replace

from diagtui.clock import Clock
from diagtui_core.instants import Instant
from diagtui_core.snapshot import Finding, Snapshot, View, in_reading_order
from diagtui_core.tables import Table
from diagtui_core.timeline.replay import Replay
from diagtui_core.watch.subject import Subject


class GoalFrame:
    def __init__(self, subject: Subject, view: View, mode: str) -> None:
        self.evidence = subject.evidence
        self.view = view
        self.mode = mode
        self.progress = subject.progress
        self.subject, self.read_line = subject, subject.front.source.read_line_at
        trouble = subject.record.trouble
        unread = trouble is not None and trouble.prevents_reading and not self.evidence.history
        # No verdict is given before the end of the source, nor for one that could not be read.
        self.loading = not subject.loaded
        waiting = trouble is not None and trouble.code == "source_missing"
        self.snapshot: Snapshot | None = None
        if not self.loading and (waiting or not unread):
            self.snapshot = subject.snapshot(view)
            # The front follows the session most in need of attention.
            self.evidence, self.read_line = subject.evidence, subject.front.source.read_line_at
            if trouble and trouble.prevents_reading and not waiting:
                # The verdict is on the part that could be read, which must not pass for the whole.
                findings = in_reading_order(trouble.added_to(self.snapshot.findings), self.snapshot.session)
                self.snapshot = replace(self.snapshot, findings=findings)
        self.count = self.evidence.count_in(view) if self.snapshot else 0
        # Equal for two frames that differ only in their as-of time.
        self.content = (subject.revision, self.snapshot, self.count, view.cursor)
        self._tables: dict[str, Table] = {}

    def table(self, page: str) -> Table:
        if self.snapshot is None:
            return Table.of((), (), empty="Still reading." if self.loading else "Nothing could be read.")
        if page not in self._tables:
            self._tables[page] = self.subject.table(page, self.view)
        return self._tables[page]

    def position_of(self, finding: Finding) -> int | None:
        """The event that a finding rests on; failing that, the first one at its time."""
        line = (
            finding.subagent_line
            if self.subject.picked == finding.subagent and finding.subagent
            else finding.line
        )
        if line is None or (finding.time is None and finding.page != "events"):
            return None
        return self.evidence.history.position_at(line, finding.time)


class Viewer:
    def __init__(self, subject: Subject, clock: Clock) -> None:
        self.subject = subject
        self.clock = clock
        self.replay: Replay | None = None
        self.held: GoalFrame | None = None
        self._played_at = 0

    def live(self) -> GoalFrame:
        clock = self.clock
        return GoalFrame(self.subject, clock.view_of(self.subject), clock.mode)

    def frame(self) -> GoalFrame:
        if self.replay is None:
            return self.held or self.live()
        replay, now = self.replay, self.clock.now()
        evidence = self.subject.evidence
        replay.follow(evidence.history, self.subject.span(), ready=self.subject.loaded)
        if replay.playing and self.subject.loaded:
            replay.play(now - self._played_at)
        self._played_at = now
        view = self.subject.view(Instant(replay.time), now, cursor=replay.count, zone=self.clock.zone)
        return GoalFrame(self.subject, view, "REPLAY")

    def toggle_pause(self) -> None:
        if replay := self.replay:
            if not replay.playing and replay.at_end:
                replay.seek_event(0)
            replay.playing = not replay.playing
            self._played_at = self.clock.now()
        elif self.held or not self.subject.loaded:
            self.held = None
        else:
            self.held = self.live()
            self.held.mode = "PAUSED"
            for page in self.held.evidence.pages:
                self.held.table(page)

    def pick(self, session: str | None) -> None:
        self.subject.pick(session)
        self.held = None

    def toggle_replay(self, *, from_start: bool = False) -> None:
        self.held = None
        self.replay = None if self.replay else Replay(self.subject.evidence.history, from_start=from_start)

    @property
    def unseen(self) -> int:
        """Events read since the view was paused."""
        return max(len(self.subject.evidence.history) - self.held.count, 0) if self.held else 0
