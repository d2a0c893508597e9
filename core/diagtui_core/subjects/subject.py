"""What the user watches: one record, and whatever session logs belong beside it."""

from collections import deque
from collections.abc import Iterator
from datetime import UTC, tzinfo
from pathlib import Path

from msgspec.structs import replace

from diagtui_core.activity import State
from diagtui_core.agent.evidence import AgentEvidence
from diagtui_core.agent.family import Agent
from diagtui_core.agent.pages.usage import usage_table
from diagtui_core.agent.usage import Usage, usage_of
from diagtui_core.discovery.access import LogAccess
from diagtui_core.evidence import Evidence, SessionChoice
from diagtui_core.instants import Instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Finding, Snapshot, View
from diagtui_core.subjects.joining import Join, Joined
from diagtui_core.subjects.session import Member, Session, log_in
from diagtui_core.subjects.snapshot_builder import SnapshotBuilder
from diagtui_core.tables import Table
from diagtui_core.timeline.history import History, Label
from diagtui_core.wording.redaction import plain_name

# Stands for the record itself among the things that can be picked.
RECORD = "(record)"


class Subject:
    def __init__(
        self,
        record: Reading,
        logs: LogAccess | None = None,
        join: Join | None = None,
        *,
        follow: bool = False,
    ) -> None:
        # What was named or found. It may be a session log itself.
        self.record = record
        self.joined = Joined()
        # A session, a subagent or `RECORD`. None shows the session most in need of attention.
        self.picked = record.evidence.picked
        # Grows whenever there may be something new to show.
        self.revision = 0
        # No verdict stands before every file has been read to its end once.
        self.loaded = False
        self.busy = True
        # The host and the id, for a session that was found among its host's logs.
        self.found_as: tuple[str, str] | None = None
        self._logs, self._join, self._follow = logs or LogAccess({}), join, follow
        self._own: Session | None = None
        self._looked_with_consent: bool | None = None
        self._leading: str | None = None
        self._keep_history = True
        self._queue: deque[Reading] = deque()
        self._state: object = None
        self._usage_page: tuple[Snapshot, Table] | None = None
        self._last: tuple[object, int, Snapshot] | None = None

    @property
    def sessions(self) -> list[Session]:
        return [self._own] if self._own else [*self.joined.bound, *self.joined.named]

    @property
    def readings(self) -> list[Reading]:
        return list(dict.fromkeys([self.record, *(r for session in self.sessions for r in session.readings)]))

    @property
    def has_looked(self) -> bool:
        """It knows which sessions are its own, though it may still be reading them."""
        return self._looked_with_consent is self._logs.agents

    @property
    def written(self) -> int:
        """When the latest of its files was; 0 if that cannot be told."""
        return max(reading.source.modified or 0 for reading in self.readings)

    @property
    def name(self) -> str:
        """A goal goes by its id and a session by its own; anything else by the name that its user gave it."""
        source = self.record.source
        known = (
            source.goal
            or source.title
            or (self._own and self._own.name)
            or (self.found_as and plain_name(self.found_as[1]))
            or (self.record.loaded and self.record.evidence.goal)
        )
        # Addresses differ in their paths, which a narrow column would cut off.
        return known or (
            source.path.name
            if source.path
            else source.name.partition("://")[2].partition("/")[2] or source.name
        )

    @property
    def front(self) -> Reading:
        """The file whose events are listed and replayed. The others are cut at the same time."""
        wanted = self.picked or self._leading
        if wanted == RECORD or not (self.picked or isinstance(self.record.evidence, AgentEvidence)):
            return self.record
        member = next((member for member in self._members() if member.id == wanted), None)
        if member is None and not wanted:
            member = next(self._members(), None)
        return member.readings[-1] if member else self.record

    @property
    def evidence(self) -> Evidence:
        return self.front.evidence

    @property
    def pages(self) -> tuple[str, ...]:
        has_agents = isinstance(self.record.evidence, AgentEvidence) or self.sessions
        return (*self.evidence.pages, "usage") if has_agents else self.evidence.pages

    @property
    def trail(self) -> list[str]:
        """The way to what is picked: a session, then each subagent down to it."""
        session = self._picked_session
        member = session.members[self.picked] if session and self.picked else None
        names = []
        while member:
            names.append(member.id)
            member = member.parent
        return names[::-1] or ([self.picked] if self.picked else [])

    @property
    def histories(self) -> list[History[Label]]:
        """Of every file that tells of what is picked."""
        readings = [self.front] if self.picked else self.readings
        if session := self._picked_session:
            family: set[Member | None] = set()
            for member in session.members.values():
                if member.id == self.picked or member.parent in family:
                    family.add(member)
                    readings += member.readings
        found = (reading.evidence.history for reading in dict.fromkeys(readings))
        return [history for history in found if history.timed == self.evidence.history.timed]

    @property
    def progress(self) -> float | None:
        return next((reading.progress for reading in self.readings if not reading.loaded), None)

    def step(self, now: int) -> bool:
        """Does some milliseconds of work, and says whether more is waiting. Never blocks for long."""
        queue = self._queue
        if not queue:
            queue.extend(self.readings)
        while queue and not queue[0].step(now):
            queue.popleft()
        if not queue:
            self._look(now)
            queue.extend(reading for reading in self.readings if not (reading.loaded or reading.failure))
        self.busy = bool(queue)
        self.loaded = (self.loaded or not queue) and (self.record.loaded or self.record.failure is not None)
        self._note_changes()
        return self.busy

    def is_still(self) -> bool:
        """No file of it has changed, and no process of it is at work. Far cheaper than a step."""
        if self.busy or not self.has_looked or not (self.record.failure or self.record.source.is_still()):
            return False
        for session in self.sessions:
            others = (r for r in session.readings if r is not self.record and not r.failure)
            if session.is_at_work or not all(reading.source.is_still() for reading in others):
                return False
        return True

    def read_all(self) -> None:
        """Reads to the end, for a command that answers once."""
        self.record.read_all()
        while self.step(0):
            pass

    def keep_history(self, keep: bool) -> None:
        """A subject in the background needs only its snapshot."""
        self._keep_history = keep
        for reading in self.readings:
            if keep:
                reading.restore_history()
            reading.keep_history = keep
        if not all(reading.loaded or reading.failure for reading in self.readings):
            self.loaded, self.busy = False, True
        self._note_changes()

    def pick(self, name: str | None) -> None:
        self.picked = name
        session = self._picked_session
        narrowed = None if name == RECORD else session.id if session else name
        self.record.pick(None if self._own else narrowed)
        self._note_changes()

    def reveal(self, finding: Finding) -> None:
        """Brings the file that a finding rests on to the front, with its own Integrity page."""
        in_log = finding.other_file is not None or self._own is not None
        member = self._member_called(finding.subagent or finding.session) if in_log else None
        shown = self.reading_of(finding.page)
        if (member.readings[-1] if member else self.record) is not shown:
            self.pick(member.id if member else RECORD)

    def line_of(self, finding: Finding) -> int | None:
        """In the file at the front. None if the finding rests on another."""
        front = self.front
        if finding.other_file is None and self._own is None:
            return finding.line if front is self.record else None
        for name, line in ((finding.session, finding.line), (finding.subagent, finding.subagent_line)):
            member = self._member_called(name)
            if (member.readings[-1] if member else None if name else self._own and self.record) is front:
                return line
        return None

    def folders(self) -> list[Path]:
        """Every folder in which a change may matter."""
        return [folder for reading in self.readings for folder in reading.source.folders()]

    def close(self) -> None:
        for reading in self.readings:
            reading.source.close()

    def view(
        self,
        as_of: Instant,
        now: int,
        *,
        cursor: int | None = None,
        zone: tzinfo | None = UTC,
        live: bool = False,
    ) -> View:
        return self.record.view(as_of, now, cursor=cursor, zone=zone, live=live)

    def view_of(self, reading: Reading, view: View) -> View:
        """The same moment, for one of its files. A view's own cursor counts the front's events."""
        if view.cut_time is not None and reading is not self.front:
            view = replace(view, cursor=reading.evidence.count_until(Instant(view.cut_time)))
        return view

    def snapshot(self, view: View) -> Snapshot:
        """The last one stands for as long as nothing was written and no deadline has passed."""
        key = (self.revision, view.cursor, view.until, view.fresh_from, view.growing, view.trouble, view.live)
        if self._last and view.cursor is None and self._last[0] == key:
            _, since, snapshot = self._last
            if since <= view.as_of.micros < (snapshot.stale_at or view.as_of.micros + 1):
                return snapshot
        snapshot = self._portrait(view).snapshot()
        if view.cursor is None:
            self._last, self._leading = (key, view.as_of.micros, snapshot), snapshot.session
        return snapshot

    def whole(self, view: View) -> Snapshot:
        """Whatever is picked on screen, since a look at one session must not silence the others."""
        evidence, picked = self.record.evidence, self.picked
        if picked == evidence.options.session_id:
            return self.snapshot(view)
        narrowed, self.picked = evidence.picked, evidence.options.session_id
        evidence.picked = self.picked
        try:
            return self._portrait(view).snapshot()
        finally:
            self.picked, evidence.picked = picked, narrowed

    def reading_of(self, page: str) -> Reading:
        """Integrity is the record's own, unless a log was picked or there is no record."""
        is_missing = self.record.trouble is not None and self.record.trouble.code == "source_missing"
        return self.record if page == "integrity" and not (self.picked or is_missing) else self.front

    def table(self, page: str, view: View) -> Table:
        if page == "usage":
            return self._usage_table(view)
        reading = self.reading_of(page)
        return reading.evidence.table(page, self.view_of(reading, view))

    def narrowed(self, snapshot: Snapshot, view: View) -> Snapshot:
        """Where a subagent is picked, its own share of its session's snapshot."""
        return self._portrait(view).of_subagent(snapshot, self.trail[-1]) if self.trail[1:] else snapshot

    def agents(self, view: View) -> list[Agent]:
        """Each session, past ones too, from the best evidence of it."""
        return self._portrait(view).agents

    def usage(self, view: View) -> Usage:
        portrait = self._portrait(view)
        return usage_of(portrait.agents, portrait.moment)

    def choices(self, view: View) -> list[SessionChoice]:
        """Every session, each with its subagents under it."""
        return self._portrait(view).choices()

    def span(self) -> tuple[int, int] | None:
        """From the first event of what is picked to the last."""
        spans = [span for history in self.histories if (span := history.span())]
        return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None

    @property
    def _picked_session(self) -> Session | None:
        return next((session for session in self.sessions if self.picked in session.members), None)

    def _usage_table(self, view: View) -> Table:
        """It stands for as long as its snapshot does, unless some open turn's clock runs."""
        snapshot = self.snapshot(view)
        ticks = any(read.activity.state is not State.IDLE for read in snapshot.sessions_read)
        if ticks or self._usage_page is None or self._usage_page[0] is not snapshot:
            self._usage_page = (snapshot, usage_table(self.usage(view), snapshot, view))
        return self._usage_page[1]

    def _members(self) -> Iterator[Member]:
        return (member for session in self.sessions for member in session.members.values() if member.log)

    def _member_called(self, name: str | None) -> Member | None:
        return next((member for member in self._members() if plain_name(member.id) == name), None)

    def _portrait(self, view: View) -> SnapshotBuilder:
        picked = self._picked_session
        only = picked.id if picked else None if self.picked == RECORD else self.picked
        return SnapshotBuilder(
            self.record, self._own, self.joined, only, view, lambda r: self.view_of(r, view)
        )

    def _look(self, now: int) -> None:
        record, self._looked_with_consent = self.record, self._logs.agents
        if log := log_in(record):
            if self._own is None or log.parser.session not in (None, self._own.id):
                self._own = Session.named(record, self._logs.shelves, follow=self._follow)
                path = record.source.path
                self._own.original = path is not None and self._logs.is_at_home(record.format, path)
        elif record.loaded or record.failure:
            # An archived log is gone from the path that was named, and its session goes on elsewhere.
            self._own = self._own if self._own and self._own.root.log else None
        self.joined = self._join(record, now) if self._join and not self._own else Joined()
        for session in self.sessions:
            session.look(now)
        for reading in self.readings:
            reading.keep_history, reading.watched = self._keep_history, record.watched

    def _note_changes(self) -> None:
        revisions = [(r, r.revision) for r in self.readings], [(s, s.revision) for s in self.sessions]
        if (state := (revisions, self.joined, self.picked, self.loaded)) != self._state:
            self._state = state
            self.revision += 1
