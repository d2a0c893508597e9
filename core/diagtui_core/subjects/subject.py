"""A subject is one row of the dashboard: a goal, a session or a file.

It has one main file. If that is a session's log, the subagents' logs go with it. If it is a ledger, the logs
of its sessions do. Only `step` reads; asking for a snapshot changes nothing but a cache.
"""

from collections import deque
from collections.abc import Callable, Container, Iterator, Sequence

from msgspec.structs import replace

from diagtui_core.agent.evidence import AgentEvidence
from diagtui_core.discovery.access import LogAccess
from diagtui_core.instants import Instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Snapshot, View
from diagtui_core.subjects.ledger_snapshot import LedgerSnapshotBuilder
from diagtui_core.subjects.members import SessionMember, log_in
from diagtui_core.subjects.opening import FileOpener, is_plain_file
from diagtui_core.subjects.related import RelatedSessionFinder, RelatedSessions
from diagtui_core.subjects.session import Session
from diagtui_core.subjects.snapshot_builder import LogSnapshotBuilder, SnapshotBuilder
from diagtui_core.wording.redaction import plain_name


class Subject:
    def __init__(
        self, main: Reading, opener: FileOpener | None = None, *, bound: Sequence[Session] = ()
    ) -> None:
        """With an `opener` it finds a ledger's sessions. Without one, they are those given as `bound`."""
        # The file that was named or found: a ledger, a session's log, or another format's file.
        self.main = main
        self.related = RelatedSessions(bound=bound)
        # A session of the main file whose log is to be read even if it is not among the latest.
        self.extra_session: str | None = None
        # Grows whenever there may be something new to show.
        self.revision = 0
        # No verdict stands before every file has been read to its end once.
        self.loaded = False
        self.busy = True
        # The host and the id, for a session that was found among its host's logs.
        self.found_as: tuple[str, str] | None = None
        # For a file that was found: it is left out until this holds of it, and is shown from then on.
        self.shown_if: Callable[[Subject], bool] | None = None
        self._logs, self._follow = (opener.logs, opener.follow) if opener else (LogAccess({}), False)
        self._opener = opener
        self._finder = RelatedSessionFinder(opener) if opener else None
        # The session whose log the main file is. Such a subject has no ledger, and joins nothing.
        self._log_session: Session | None = None
        self._found_with_consent: bool | None = None
        self._keep_history = True
        self._queue: deque[Reading] = deque()
        self._state: object = None
        # The latest snapshot of the whole, and the latest of a narrowed view: key, as-of time and snapshot.
        self._cached: dict[bool, tuple[object, int, Snapshot]] = {}

    @property
    def sessions(self) -> list[Session]:
        return [self._log_session] if self._log_session else [*self.related.bound, *self.related.named]

    @property
    def readings(self) -> list[Reading]:
        return list(dict.fromkeys([self.main, *(r for session in self.sessions for r in session.readings)]))

    @property
    def knows_its_sessions(self) -> bool:
        """Whether its sessions have been found under the present consent. They may still be loading."""
        return self._found_with_consent is self._logs.agents

    @property
    def last_written(self) -> int:
        """When any of its files was last written; 0 if unknown."""
        return max(reading.source.modified or 0 for reading in self.readings)

    @property
    def holds_work(self) -> bool:
        """False for an empty file, and for a session that was opened and never used."""
        if self._log_session:
            return self._log_session.holds_work
        return bool(self.main.source.position or self.main.trouble)

    @property
    def name(self) -> str:
        """A goal goes by its id and a session by its own; anything else by the name that its user gave it."""
        source = self.main.source
        known = (
            source.goal
            or source.title
            or (self._log_session and self._log_session.name)
            or (self.found_as and plain_name(self.found_as[1]))
            or (self.main.loaded and self.main.evidence.goal)
        )
        # Addresses differ in their paths, which a narrow column would cut off.
        return known or (
            source.path.name
            if source.path
            else source.name.partition("://")[2].partition("/")[2] or source.name
        )

    @property
    def is_log(self) -> bool:
        """Whether the main file is itself a session's log."""
        return self._log_session is not None

    @property
    def stands_alone(self) -> bool:
        """Whether it may be read in any process: it has no say in which other subjects there are."""
        return self._opener is not None and is_plain_file(self.main.source)

    def reopened(self, inherited_replies: Container[str] = ()) -> "Subject":
        """The same subject, to be read once and afresh. A pipe or a URL can only be itself."""
        main, source = self.main, self.main.source
        if self._opener is None or source.path is None:
            return self
        options = replace(self._opener.options, inherited_replies=inherited_replies)
        opener = replace(self._opener, options=options, follow=False)
        goal = main.evidence.options.goal_id
        twin = Subject(
            opener.ledger(source.goal) if source.goal else opener.file(source.path, main.given_format, goal),
            opener,
        )
        twin.found_as, twin.shown_if = self.found_as, self.shown_if
        return twin

    def member(self, name: str | None) -> SessionMember | None:
        """The session or subagent of this id or plain name."""
        return next((m for m in self._members() if name and name in (m.id, plain_name(m.id))), None)

    def log_of(self, name: str | None) -> Reading | None:
        """The current log of a session or subagent, if it could be read."""
        member = self.member(name)
        return member.readings[-1] if member and member.log else None

    def gate_question(self, gate: str) -> str:
        """Read when asked, and not yet masked: `Texts` alone calls this."""
        return self._finder.question(gate) if self._finder else ""

    def leading_file(self, session: str | None) -> Reading:
        """The file whose events stand for the whole subject, when this session needs attention most."""
        if not isinstance(self.main.evidence, AgentEvidence):
            return self.main
        first = next((member.id for member in self._members() if member.log), None)
        return self.log_of(session or first) or self.main

    def step(self, now: int) -> bool:
        """Does some milliseconds of work, and says whether more is waiting. Never blocks for long."""
        queue = self._queue
        if not queue:
            queue.extend(self.readings)
        while queue and not queue[0].step(now):
            queue.popleft()
        if not queue:
            self._find_sessions(now)
            queue.extend(reading for reading in self.readings if not (reading.loaded or reading.failure))
        self.busy = bool(queue)
        self.loaded = (self.loaded or not queue) and (self.main.loaded or self.main.failure is not None)
        self._note_changes()
        return self.busy

    def is_still(self) -> bool:
        """Whether no file has changed and no process is at work. Far cheaper than a step."""
        if self.busy or not self.knows_its_sessions or not (self.main.failure or self.main.source.is_still()):
            return False
        for session in self.sessions:
            others = (r for r in session.readings if r is not self.main and not r.failure)
            if session.is_at_work or not all(reading.source.is_still() for reading in others):
                return False
        return self._finder is None or self._finder.is_still()

    def read_all(self) -> None:
        """Reads to the end, for a command that answers once."""
        self.main.read_all()
        while self.step(0):
            pass

    def keep_history(self, keep: bool) -> None:
        """Sets whether past events are kept. A subject that is not on screen needs only its snapshot."""
        self._keep_history = keep
        for reading in self.readings:
            if keep:
                reading.restore_history()
            reading.keep_history = keep
        if not all(reading.loaded or reading.failure for reading in self.readings):
            self.loaded, self.busy = False, True
        self._note_changes()

    def close(self) -> None:
        for reading in self.readings:
            reading.source.close()

    def view_of(self, reading: Reading, view: View) -> View:
        """The same moment for one of its files, with a cursor that counts that file's events."""
        counted = view.cursor_source or self.main.source.name
        if view.cut_time is not None and reading.source.name != counted:
            view = replace(view, cursor=reading.evidence.count_until(Instant(view.cut_time)))
        return view

    def at(self, view: View) -> SnapshotBuilder:
        """The subject at one moment: its agents, their usage, and the sessions to pick from."""
        if self._log_session and self._log_session.root.log:
            return LogSnapshotBuilder([self._log_session], self.main, view, self.view_of)
        return LedgerSnapshotBuilder(self.related, self.main, view, self.view_of)

    def snapshot(self, view: View) -> Snapshot:
        """How the subject stands. The answer is cached until something is written or a deadline passes."""
        if view.cursor is not None:
            return self.at(view).snapshot()
        only = self.main.evidence.session_in(view)
        is_whole, as_of = only == self.main.evidence.options.session_id, view.as_of.micros
        key = (self.revision, only, view.until, view.fresh_from, view.growing, view.trouble, view.live)
        if is_whole in self._cached:
            cached_key, since, snapshot = self._cached[is_whole]
            if cached_key == key and since <= as_of < (snapshot.stale_at or as_of + 1):
                return snapshot
        snapshot = self.at(view).snapshot()
        self._cached[is_whole] = (key, as_of, snapshot)
        return snapshot

    def _members(self) -> Iterator[SessionMember]:
        return (member for session in self.sessions for member in session.members.values())

    def _find_sessions(self, now: int) -> None:
        main, self._found_with_consent = self.main, self._logs.agents
        if log := log_in(main):
            if self._log_session is None or log.parser.info.id not in (None, self._log_session.id):
                self._log_session = Session.named(main, self._logs, follow=self._follow)
        elif (main.loaded or main.failure) and not (self._log_session and self._log_session.root.log):
            # An archived log is gone from the path that was named, but its session goes on elsewhere.
            self._log_session = None
        if self._finder:
            self.related = (
                RelatedSessions() if self._log_session else self._finder.find(main, self.extra_session, now)
            )
        for session in self.sessions:
            session.update(now)
        for reading in self.readings:
            reading.keep_history, reading.watched = self._keep_history, main.watched

    def _note_changes(self) -> None:
        revisions = [(r, r.revision) for r in self.readings], [(s, s.revision) for s in self.sessions]
        if (state := (revisions, self.related, self.loaded)) != self._state:
            self._state = state
            self.revision += 1
