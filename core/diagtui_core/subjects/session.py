"""One session's own logs: its file or files, and those of its subagents as they appear."""

import os
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from diagtui_core import formats, limits
from diagtui_core.activity import Liveness
from diagtui_core.agent.acts import ANY_CHILD
from diagtui_core.agent.family import Agent, ProcessStatus, held_up
from diagtui_core.agent.session_log import SessionLog
from diagtui_core.discovery.access import LogAccess
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.errors import InputError
from diagtui_core.evidence import Options
from diagtui_core.formats.format import Format, Host
from diagtui_core.instants import SECOND, Instant
from diagtui_core.reading import Notice, Reading
from diagtui_core.snapshot import Finding, Severity, View
from diagtui_core.sources.file import trouble_with
from diagtui_core.sources.folders import Tree, written_at
from diagtui_core.sources.opening import path_source
from diagtui_core.wording.language import _
from diagtui_core.wording.phrases import counted
from diagtui_core.wording.redaction import plain_name

# How often to ask after the writer and unannounced subagents, when nothing has been written.
_WHILE_WORKING, _AT_REST = SECOND, 10 * SECOND
# Pi's subagents lie three folders deeper for each level.
_SIDE_DEPTH = 12
ViewOf = Callable[[Reading], View]


class SessionMember:
    """The log files of one agent: the session's own, or a subagent."""

    def __init__(self, id: str, parent: "SessionMember | None") -> None:
        self.id, self.parent = id, parent
        self.depth: int = parent.depth + 1 if parent else 0
        # The current file comes last.
        self.readings: list[Reading] = []
        self.finished = False
        # The line that the session's own log had reached when it began.
        self.began_on: int | None = None

    @property
    def log(self) -> SessionLog | None:
        return log_in(self.readings[-1]) if self.readings else None


class _RepliesAbove:
    """The ids of the replies that the agents above a subagent, or other sessions, have counted."""

    def __init__(self, member: SessionMember, elsewhere: Container[str]) -> None:
        self._member, self._elsewhere = member, elsewhere

    def __contains__(self, reply: object) -> bool:
        member = self._member
        while member.parent:
            member = member.parent
            logs = (reading.evidence for reading in member.readings)
            if any(isinstance(log, SessionLog) and reply in log.parser.replies for log in logs):
                return True
        return reply in self._elsewhere


def log_in(reading: Reading) -> SessionLog | None:
    """The reading's session log. None for another format, and until it has been read to its end."""
    evidence = reading.evidence
    return evidence if reading.loaded and not reading.failure and isinstance(evidence, SessionLog) else None


def _is_absent(reading: Reading) -> bool:
    return reading.trouble is not None and reading.trouble.code == "source_missing"


def _bare_name(log: Path) -> str:
    return log.name.partition(".")[0]


class Session:
    """The logs of one session and of its subagents, and what is known of its process."""

    def __init__(
        self, format: Format, id: str, options: Options, index: SessionIndex | None, *, follow: bool
    ) -> None:
        self.format, self.id = format, id
        self.root = SessionMember(id, None)
        # In order of appearance, so each comes after its parent.
        self.members = {id: self.root}
        self.revision = 0
        # Why its files could not be chosen, such as a limit or an id in two projects.
        self.problem = ""
        # It lies in its host's home, or its writer has been seen.
        self.original = False
        # When its process was last seen at work.
        self.at_work_at = 0
        self._options = replace(options, goal_id=None, session_id=None)
        self._index, self._follow = index, follow
        self._named: Reading | None = None
        self._named_path: Path | None = None
        # Profiles may share one folder of logs, while each keeps its own process files.
        self._paths_at_home: list[Path] = []
        # Where its subagents' logs lie, for a host that gives them a folder.
        self._side_folders = Tree([], _SIDE_DEPTH)
        self._process = ProcessStatus()
        self._size_when_asked = 0
        self._asked_at: int | None = None
        self._asked_after = -1

    @classmethod
    def named(cls, reading: Reading, logs: LogAccess, *, follow: bool) -> "Session":
        """The session of a named log. Its other files are looked for only if it has its host's name."""
        log, path, format = log_in(reading), reading.source.path, formats.named(reading.format)
        assert log is not None
        id, host, index = log.parser.info.id or "", format.host, None
        at_home = logs.paths_at_home(format.name, path) if path else []
        spellings = [*at_home, Path(os.path.realpath(path)), path.absolute()] if path else []
        for spelling in spellings:
            by_path = host and host.session_of(spelling)
            if host and by_path and (id in ("", by_path) or (host.goes_by and host.goes_by(spelling, id))):
                id, index, path = id or by_path, logs.index(format.name, host.near(spelling)), spelling
                break
        session = cls(format, id, log.options, index, follow=follow)
        session._named, session._named_path, session.root.readings = (
            reading,
            path and path.absolute(),
            [reading],
        )
        session.original, session._paths_at_home = bool(at_home), at_home
        return session

    @property
    def readings(self) -> list[Reading]:
        return [reading for member in self.members.values() for reading in member.readings]

    @property
    def name(self) -> str:
        return plain_name(self.id)

    @property
    def path(self) -> Path | None:
        """The current file of its own log, as its host spells it."""
        return self._path_of(self.root.readings[-1]) if self.root.readings else None

    @property
    def why_unread(self) -> str:
        """Why its own log cannot be read whole, or a further one that is there."""
        current = self.root.readings[-1:]
        troubles = (
            r.trouble.message for r in self.readings if r.trouble and (r in current or not _is_absent(r))
        )
        folders = (trouble_with(Path(f), error).message for f, error in self._side_folders.unreadable.items())
        return self.problem or next(troubles, "") or next(folders, "")

    @property
    def is_missing(self) -> bool:
        return all(map(_is_absent, self.root.readings[-1:]))

    @property
    def holds_work(self) -> bool:
        """False only if all of it was read and understood, and no turn has begun."""
        logs = list(map(log_in, self.readings))
        return bool(self.why_unread) or any(
            log is None
            or log.head.turn
            or log.head.last_turn
            or log.head.episodes.open
            or any(log.own_findings(View(Instant(0))))
            for log in logs
        )

    @property
    def is_at_work(self) -> bool:
        """Whether a live process has a turn or a job open. It may die or wait with no file changing."""
        has_job = self.root.log is not None and bool(self.root.log.head.jobs)
        return self._process.writer is Liveness.ALIVE and (self._has_open_turn or has_job)

    @property
    def _has_open_turn(self) -> bool:
        return any(member.log and member.log.head.turn for member in self.members.values())

    def update(self, now: int) -> None:
        """Finds new files, which are yet to be read, and asks after the process."""
        self._find_files(self.root, now)
        for member in list(self.members.values()):
            for child in self._children_of(member, now):
                self._find_files(self._member(child, member), now)
        host, path = self.format.host, self.path
        if self.root.log and host and path and self._is_time_to_ask(now):
            self._ask_host(host, path, now)
            self._ask_process(host, path, now)
        if self.root.log:
            self._place_subagents(self.root.log)

    def agent(self, view: View, view_of: ViewOf) -> Agent | None:
        """The whole family as it stood at the view. None if the session's own log cannot be read."""
        if self.root.log is None:
            return None
        below: dict[SessionMember, list[Agent]] = {member: [] for member in self.members.values()}
        own = {m: m.log.agents(view_of(m.readings[-1]))[0] for m in self.members.values() if m.log}
        process, waiter = self._process if view.cursor is None else ProcessStatus(), None
        if process.awaits_approval is not None:
            waiter = held_up([agent.state for agent in own.values()], process.said_at)
        never_asks = self.root.log.parser.info.never_asks
        read = {plain_name(member.id) for member in own}
        aliased = {(member.parent, member.log.parser.info.alias) for member in own if member.log}
        for member in reversed(self.members.values()):
            awaits = process.awaits_approval if member in own and own[member].state is waiter else None
            kin = [*self._earlier(member, view_of), *reversed(below[member])]
            if member in own:
                counted_apart = read | {ANY_CHILD} if below[member] else read
                repeated = (child for child in own[member].subagents if (member, child.name) not in aliased)
                kin += [child for child in repeated if child.name not in counted_apart]
            if member.parent is None:
                state, process = own[member].state, replace(process, awaits_approval=awaits)
                over = process.at_rest and state.turn is not None and state.stamp <= process.said_at
                return Agent(state, self.name, process, tuple(kin), over=over)
            if member in own and (state := own[member].state).serial:
                over = member.finished and view.cursor is None
                if parent := own.get(member.parent):
                    reported_at = max(parent.state.children.get(member.id) or 0, parent.state.resumed_at)
                    all_ended_at = (a.state.children.get(ANY_CHILD) or 0 for a in (parent, own[self.root]))
                    over |= max(reported_at, *all_ended_at) >= state.alive_at
                waiting = ProcessStatus(awaits_approval=awaits, busy=process.busy or never_asks)
                kin = [Agent(state, plain_name(member.id), waiting, tuple(kin), member.began_on, over)]
            below[member.parent] += reversed(kin)
        raise AssertionError

    def findings(self, view: View) -> Iterator[Finding]:
        """Findings about the files themselves, such as a subagent's log that cannot be read."""
        if (log := self.root.log) and view.cursor is None:
            yield from log.own_findings(view)
            # The parent's log stands in for a missing one whose acts it repeats.
            repeated = log.head.inline.states if log.head.inline else {}
            absent = [
                member
                for member in self.members.values()
                if (member.readings or member.id not in repeated) and all(map(_is_absent, member.readings))
                if member is not self.root
            ]
            if unseen := len(absent):
                message = counted(
                    "{count} subagent's log cannot be read here, so its work is not seen or counted.",
                    "{count} subagents' logs cannot be read here, so their work is not seen or counted.",
                    unseen,
                )
                yield Finding("log_not_found", Severity.INFO, message, count=unseen, page="integrity")

    @property
    def has_unseen_work(self) -> bool:
        """Whether a subagent has no log here, and its parent has not told of its end."""
        for member in self.members.values():
            above = member.parent.log.head if member.parent and member.parent.log else None
            is_open = above and above.children.get(member.id, 0) is None and not member.finished
            is_repeated = above and above.inline and member.id in above.inline.states
            if (
                above
                and is_open
                and not (is_repeated or above.closed)
                and all(map(_is_absent, member.readings))
            ):
                return True
        return False

    def _path_of(self, reading: Reading) -> Path | None:
        path = reading.source.path
        return self._named_path if reading is self._named else path and path.absolute()

    def _children_of(self, member: SessionMember, now: int) -> Iterator[str]:
        """The subagents that its logs name, and those whose own headers name it."""
        for reading in member.readings:
            if log := log_in(reading):
                yield from (child for child in log.head.children if child != ANY_CHILD)
                if self._index and (path := reading.source.path):
                    written = written_at(path)
                    yield from self._index.subagents_of(
                        member.id, min(log.head.first_time or written, written), now
                    )

    def _earlier(self, member: SessionMember, view_of: ViewOf) -> Iterator[Agent]:
        for reading in member.readings[:-1]:
            if log := log_in(reading):
                yield Agent(log.agents(view_of(reading))[0].state, plain_name(member.id), over=True)

    def _place_subagents(self, log: SessionLog) -> None:
        for member in self.members.values():
            if member.parent and (own := member.log):
                count = log.count_until(Instant(own.head.first_time))
                member.began_on = log.history.line_at(count - 1) if count else None

    def _member(self, id: str, parent: SessionMember) -> SessionMember:
        if id not in self.members:
            if len(self.members) > limits.SUBAGENTS:
                self.problem = _("the session has more than the limit of {limit:,} subagents").format(
                    limit=limits.SUBAGENTS
                )
                return self.root
            self.members[id] = SessionMember(id, parent)
            self.revision += 1
        return self.members[id]

    def _find_files(self, member: SessionMember, now: int) -> None:
        found = self._index.logs(now).get(member.id) if self._index else None
        if (
            self._index
            and found
            and any(map(_is_absent, member.readings))
            and not all(map(os.path.lexists, found))
        ):
            # A log that was archived must not pass for a lost one until the next listing.
            found = self._index.logs(now, at_once=True).get(member.id)
        if not (found and self._index):
            return
        try:
            paths = self._index.host.files_that_count(found)
        except InputError as error:
            self.revision += not self.problem
            self.problem, paths = str(error), []
        named = self._named if member is self.root else None
        if named and (path := self._named_path) and path not in paths:
            # A file that the user named stands, even where its host has written a newer one in its place.
            if path in found:
                return
            # It was archived, packed or unpacked.
            if moved := next((new for new in paths if _bare_name(new) == _bare_name(path)), None):
                named.source.close()
                named.source, self._named_path = path_source(moved, follow=self._follow), moved
                named.restart(Notice(now, _("The log was moved to {path}").format(path=moved)))
        self._use(member, paths)

    def _use(self, member: SessionMember, paths: list[Path]) -> None:
        known = {path: r for r in member.readings if (path := self._path_of(r))}
        if list(known) != paths:
            options = replace(
                self._options, inherited_replies=_RepliesAbove(member, self._options.inherited_replies)
            )
            member.readings = [
                known.get(path) or Reading(path_source(path, follow=self._follow), options, self.format.name)
                for path in paths
            ]
            self.revision += 1

    def _is_time_to_ask(self, now: int) -> bool:
        revision = sum(reading.revision for reading in self.readings)
        pause = _WHILE_WORKING if self._has_open_turn or revision != self._asked_after else _AT_REST
        if self._asked_at is not None and abs(now - self._asked_at) < pause - SECOND // 10:
            return False
        self._asked_at, self._asked_after = now, revision
        return True

    def _ask_host(self, host: Host, path: Path, now: int) -> None:
        if host.subagents and self._index:
            before, folders = self._side_folders.unreadable.keys(), self._side_folders
            folders.roots = list({path.with_suffix(""), path.with_name(self.id.replace(os.sep, "_"))})
            folders.refresh(now)
            self.revision += before != folders.unreadable.keys()
        with suppress(OSError):
            for subagent in host.subagents(path, self.id) if host.subagents and self._index else ():
                member = self._member(subagent.id, self.members.get(subagent.parent or self.id, self.root))
                if member is not self.root:
                    self.revision += member.finished != subagent.finished
                    member.finished = subagent.finished
                    self._use(member, [subagent.log])
        if host.folder and (log := self.root.log) and not log.parser.info.folder:
            log.parser.info.folder = host.folder(path)

    def _ask_process(self, host: Host, path: Path, now: int) -> None:
        spellings = dict.fromkeys((path, *self._paths_at_home))
        answers = [host.process(spelling, self.id, now) for spelling in spellings if host.process]
        process = max(
            answers, key=lambda p: (p.writer is Liveness.ALIVE, p != ProcessStatus()), default=ProcessStatus()
        )
        size = sum(reading.source.position for reading in self.readings)
        # The host's next start clears away the signs of a dead writer, which brings no turn back to life.
        is_gone = self._process.writer is Liveness.NOT_VISIBLE and size == self._size_when_asked
        speaks_for_itself = process.writer is Liveness.ALIVE and process.said_at
        if is_gone and self._has_open_turn and not speaks_for_itself:
            return
        self._size_when_asked = size
        self.original |= process.writer is Liveness.ALIVE
        process = replace(process, original=self.original)
        self.revision += process != self._process
        self._process = process
        self.at_work_at = now if self.is_at_work else self.at_work_at
