"""One goal as it is shown at one moment, and the choice of that moment: live, paused or replayed."""

from msgspec.structs import replace

from diagtui.clock import Clock
from diagtui.ui.selection import Selection
from diagtui_core.activity import Outlook
from diagtui_core.instants import Instant, dated_time
from diagtui_core.snapshot import Finding, Severity, Snapshot, View, in_reading_order
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.texts import Texts
from diagtui_core.tables import Table
from diagtui_core.timeline.replay import Replay
from diagtui_core.wording.language import N_, _


class GoalFrame:
    def __init__(self, selection: Selection, view: View, mode: str, *, revealed: bool = False) -> None:
        subject, view = selection.subject, selection.narrow(view)
        self.selection, self.subject, self.view, self.mode = selection, subject, view, mode
        # Whether the user has asked to see the logs' text.
        self.revealed = revealed
        # Its turn has ended since the user last looked.
        self.done = False
        self.progress = next((reading.progress for reading in subject.readings if not reading.loaded), None)
        # No verdict is given before the end of the source, nor for one that could not be read.
        self.loading = not subject.loaded
        whole = None if self.loading or self._is_unread else subject.snapshot(view)
        self.snapshot = self._as_shown(whole) if whole else None
        if whole and not self.replaying:
            selection.follow(whole)
        self.evidence, self.read_line = selection.evidence, selection.shown_file.source.read_line_at
        self.count = self.evidence.count_in(view) if self.snapshot else 0
        self._content = (subject.revision, selection.picked, self.snapshot, self.count, view.cursor)
        self._tables: dict[str, Table] = {}
        self._texts = Texts(subject, view)

    @property
    def content(self) -> object:
        """Equal for two frames that differ only in their as-of time."""
        return self._content, self.revealed, self.done

    @property
    def texts(self) -> Texts | None:
        return self._texts if self.revealed else None

    @property
    def replaying(self) -> bool:
        return self.view.cursor is not None

    @property
    def why_no_verdict(self) -> str:
        return _("Still reading.") if self.loading else _("Nothing could be read.")

    def table(self, page: str) -> Table:
        if self.snapshot is None:
            return Table.of((), (), empty=self.why_no_verdict)
        if page not in self._tables:
            self._tables[page] = self.selection.table(page, self.view)
        return self._tables[page]

    def format_time(self, micros: int) -> str:
        return dated_time(micros, self.view.zone, seen_from=self.view.as_of.micros)

    def position_of(self, finding: Finding) -> int | None:
        """The event that a finding rests on; failing that, the first one at its time."""
        line = self.selection.line_of(finding) if self.selection.evidence is self.evidence else None
        if line is None or (finding.time is None and finding.page != "events"):
            return None
        history = self.evidence.history
        position = history.position_at(line, finding.time)
        return history.first_notable(position) if position < len(history) else None

    def time_of(self, finding: Finding) -> int | None:
        """When a finding began. In a source without times this is the history's stand-in time."""
        if finding.time and self.evidence.history.timed:
            return finding.time
        position = self.position_of(finding)
        return None if position is None else self.evidence.history.time_at(position)

    @property
    def trouble(self) -> Finding | None:
        """The finding that replay jumps to: the present trouble, or else the first."""
        if (snapshot := self.snapshot) is None:
            return None
        cause, first = snapshot.cause, snapshot.first_problem
        # A loop that ended in a stall went wrong where the loop began.
        if cause and first and first.session == cause.session and not first.resolved:
            cause = first if first.severity is cause.severity is Severity.ERROR else cause
        found = (cause, snapshot.worst_open, first)
        return next((finding for finding in found if finding and self.time_of(finding) is not None), None)

    @property
    def _is_unread(self) -> bool:
        """Whether nothing could be read. A goal without a ledger still gets a verdict."""
        subject, trouble = self.subject, self.subject.main.trouble
        if (
            trouble is None
            or not trouble.prevents_reading
            or subject.main.evidence.history
            or subject.sessions
        ):
            return False
        return not (trouble.code == "source_missing" and subject.main.evidence.goal)

    def _as_shown(self, snapshot: Snapshot) -> Snapshot:
        trouble = self.view.trouble
        if trouble and trouble.prevents_reading and trouble.code != "source_missing":
            # The verdict is on the part that could be read, which must not pass for the whole.
            findings = in_reading_order(trouble.added_to(snapshot.findings), snapshot.session, snapshot.cause)
            snapshot = replace(snapshot, findings=findings)
        elif snapshot.lacks_record:
            # The screen says "no ledger" in place of the contract's findings about the missing file.
            kept = tuple(finding for finding in snapshot.findings if finding.code not in snapshot.reasons)
            snapshot = replace(snapshot, findings=kept)
        return self.selection.own_share(snapshot, self.view)


class Viewer:
    def __init__(self, subject: Subject, clock: Clock, *, revealed: bool = False) -> None:
        self.subject, self.selection = subject, Selection(subject)
        self.clock, self._revealed = clock, revealed
        self.done = False
        self.replay: Replay | None = None
        self.held: GoalFrame | None = None
        self._played_at = 0
        self._replayed: tuple[object, GoalFrame] | None = None

    def live(self) -> GoalFrame:
        view = self.clock.view_of(self.subject)
        frame = GoalFrame(self.selection, view, self.clock.mode, revealed=self._revealed)
        frame.done = self.done and frame.snapshot is not None and frame.snapshot.outlook is Outlook.IDLE
        return frame

    def set_revealed(self, revealed: bool) -> None:
        self._revealed, self._replayed = revealed, None
        if self.held:
            self.held.revealed = revealed

    def frame(self) -> GoalFrame:
        if self.replay is None:
            return self.held or self.live()
        replay, subject, selection, now = self.replay, self.subject, self.selection, self.clock.now()
        replay.follow(selection.evidence.history, selection.span(), ready=subject.loaded)
        if replay.playing and subject.loaded:
            replay.play(now - self._played_at)
        self._played_at = now
        view = subject.main.view(Instant(replay.time), now, cursor=replay.count, zone=self.clock.zone)
        place = (subject.revision, selection.picked, selection.shown_file, replace(view, wall=None))
        if self._replayed is None or self._replayed[0] != place:
            self._replayed = (place, GoalFrame(selection, view, N_("REPLAY"), revealed=self._revealed))
        return self._replayed[1]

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
            self.held.mode = N_("PAUSED")
            for page in self.selection.pages:
                self.held.table(page)

    def pick(self, session: str | None) -> None:
        self.selection.pick(session)
        self.held = None

    def toggle_replay(self, *, from_start: bool = False) -> None:
        self.held = self._replayed = None
        self.replay = None if self.replay else Replay(self.selection.evidence.history, from_start=from_start)

    def replaying(self) -> Replay:
        """Begins a replay unless one is under way, with its cursor placed."""
        if self.replay is None:
            self.toggle_replay()
            self.frame()
        assert self.replay is not None
        return self.replay

    def replay_from(self, finding: Finding) -> None:
        live = self.live()
        replay, position = self.replaying(), live.position_of(finding)
        # A wait begins just after the call that it rests on, with an event of the same time.
        if position is None or finding.subagent or finding.code.startswith("waiting_for_"):
            replay.seek(live.time_of(finding) or replay.start)
        else:
            replay.seek_event(position)

    @property
    def unseen(self) -> int:
        """Events read since the view was paused."""
        return max(len(self.selection.evidence.history) - self.held.count, 0) if self.held else 0
