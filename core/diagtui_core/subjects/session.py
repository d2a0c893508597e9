"""One session's own logs: its file or files, and those of its subagents as they appear."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from diagtui_core import formats, limits
from diagtui_core.activity import Liveness
from diagtui_core.agent.acts import ANY_CHILD
from diagtui_core.agent.family import Agent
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
from diagtui_core.subjects.members import RepliesAbove, SessionMember, ViewOf, agent_tree, log_in
from diagtui_core.subjects.writer import WriterProcess
from diagtui_core.wording.language import _
from diagtui_core.wording.phrases import counted
from diagtui_core.wording.redaction import plain_name

# How often to ask after the writer and unannounced subagents, when nothing has been written.
_WHILE_WORKING, _AT_REST = SECOND, 10 * SECOND
# Pi's subagents lie three folders deeper for each level.
_SIDE_DEPTH = 12
_FOLDER_NAME = re.compile(r"[\w-]+")


def _bare_name(log: Path) -> str:
    return log.name.partition(".")[0]


class Session:
    """Keeps its members' files and its writer's status current. It reads no log itself."""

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
        self.writer = WriterProcess()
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
        session._named, session.root.readings = reading, [reading]
        session._named_path, session._paths_at_home = path and path.absolute(), at_home
        session.writer.original = bool(at_home)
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
            r.trouble.message for r in self.readings if r.trouble and (r in current or not r.is_missing)
        )
        folders = (trouble_with(Path(f), error).message for f, error in self._side_folders.unreadable.items())
        return self.problem or next(troubles, "") or next(folders, "")

    @property
    def is_missing(self) -> bool:
        return all(reading.is_missing for reading in self.root.readings[-1:])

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
        return self.writer.status.writer is Liveness.ALIVE and (self._has_open_turn or has_job)

    @property
    def _has_open_turn(self) -> bool:
        return any(member.log and member.log.head.turn for member in self.members.values())

    def update(self, now: int) -> None:
        """Finds new files, which are yet to be read, and asks after the process."""
        self._find_files(self.root, now)
        self._find_subagents(now)
        host, path = self.format.host, self.path
        if (log := self.root.log) is None:
            return
        if host and path and self._is_time_to_ask(now):
            self._ask_for_subagents(host, path, now)
            self._ask_for_process(host, path, now)
            if host.folder and not log.parser.info.folder:
                log.parser.info.folder = host.folder(path)
        self._place_subagents(log)

    def agent(self, view: View, view_of: ViewOf) -> Agent | None:
        """The whole family as it stood at the view. None if the session's own log cannot be read."""
        members = list(self.members.values())
        return agent_tree(members, self.writer.status, view, view_of) if self.root.log else None

    def findings(self, view: View) -> Iterator[Finding]:
        """Findings about the files themselves, such as a subagent's log that cannot be read."""
        if (log := self.root.log) and view.cursor is None:
            yield from log.own_findings(view)
            # The parent's log stands in for a missing one whose acts it repeats.
            repeated = log.head.inline.states if log.head.inline else {}
            subagents = (member for member in self.members.values() if member.parent)
            if unseen := sum(m.has_no_file for m in subagents if m.readings or m.id not in repeated):
                message = counted(
                    "{count} subagent's log cannot be read here, so its work is not seen or counted.",
                    "{count} subagents' logs cannot be read here, so their work is not seen or counted.",
                    unseen,
                )
                yield Finding("log_not_found", Severity.INFO, message, count=unseen, page="integrity")

    def _path_of(self, reading: Reading) -> Path | None:
        path = reading.source.path
        return self._named_path if reading is self._named else path and path.absolute()

    def _find_subagents(self, now: int) -> None:
        """Those that a log names, and those whose headers name a member. So a chain is found at once."""
        began, members = self._began_by(), list(self.members.values())
        for member in members:
            logs = filter(None, map(log_in, member.readings))
            children = [child for log in logs for child in log.head.children if child != ANY_CHILD]
            if self._index and began is not None:
                children += self._index.subagents_of(member.id, began, now)
            for id in children:
                is_new, child = id not in self.members, self._adopted(id, member)
                self._find_files(child, now)
                if is_new and child is not self.root:
                    members.append(child)

    def _began_by(self) -> int | None:
        """A time no later than the session's beginning. None until a file of its own has been read."""
        times = []
        for reading in self.root.readings:
            if (log := log_in(reading)) and (path := reading.source.path):
                written = written_at(path)
                times.append(min(log.head.first_time or written, written))
        return min(times, default=None)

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

    def _adopted(self, id: str, parent: SessionMember) -> SessionMember:
        """A listing of a session's subagents may not say which of them started another."""
        member, log = self._member(id, parent), self.root.log
        if member.parent is self.root and parent is not self.root and log and id not in log.head.children:
            order = list(self.members)
            if order.index(parent.id) < order.index(id):
                member.parent, member.depth = parent, parent.depth + 1
                self.revision += 1
        return member

    def _find_files(self, member: SessionMember, now: int) -> None:
        if self._index is None:
            return
        found = self._index.logs(now).get(member.id)
        if found and any(r.is_missing for r in member.readings) and not all(map(os.path.lexists, found)):
            # A log that was archived must not pass for a lost one until the next listing.
            found = self._index.logs(now, at_once=True).get(member.id)
        if not found:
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
                self._options, inherited_replies=RepliesAbove(member, self._options.inherited_replies)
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

    def _ask_for_subagents(self, host: Host, path: Path, now: int) -> None:
        if not (host.subagents and self._index):
            return
        before, folders = self._side_folders.unreadable.keys(), self._side_folders
        # The id may be the log's own word, which need not be fit for a path.
        beside_id = [path.parent / self.id] if _FOLDER_NAME.fullmatch(self.id) else []
        folders.roots = list({path.with_suffix(""), *beside_id})
        folders.refresh(now)
        self.revision += before != folders.unreadable.keys()
        with suppress(OSError):
            for subagent in host.subagents(path, self.id):
                member = self._member(subagent.id, self.members.get(subagent.parent or self.id, self.root))
                if member is not self.root:
                    self.revision += member.finished != subagent.finished
                    member.finished = subagent.finished
                    self._use(member, [subagent.log])

    def _ask_for_process(self, host: Host, path: Path, now: int) -> None:
        spellings = dict.fromkeys((path, *self._paths_at_home))
        answers = [host.process(spelling, self.id, now) for spelling in spellings if host.process]
        size = sum(reading.source.position for reading in self.readings)
        self.revision += self.writer.update(answers, size, in_turn=self._has_open_turn)
        if self.is_at_work:
            self.at_work_at = now
