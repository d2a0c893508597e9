"""Finds what goes with a ledger: the sessions that it names, its goal's bound sessions and state."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from diagtui_core import formats
from diagtui_core.discovery.access import LogAccess
from diagtui_core.discovery.headers import read_header
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.discovery.recent import RecentSessions
from diagtui_core.formats.loopx.goals.routes import Binding, is_armed
from diagtui_core.formats.loopx.goals.state import GoalStateReader
from diagtui_core.formats.loopx.naming import is_named_for
from diagtui_core.instants import SECOND, Instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import GoalState, View
from diagtui_core.sources.folders import written_at
from diagtui_core.subjects.opening import FileOpener
from diagtui_core.subjects.session import Session
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import plain_name
from diagtui_core.wording.text import listing

# Sessions of one ledger can work side by side, so the latest few are followed.
_LATEST_NAMED = 4
_GUESS_PAUSE = 10 * SECOND
_ARMED_HOST = "claude"


class RelatedSessions(NamedTuple):
    # Named by the ledger or the environment. One that ended before another began is of a past run.
    named: Sequence[Session] = ()
    bound: Sequence[Session] = ()
    not_found: Sequence[str] = ()
    unreadable_registries: Sequence[Path] = ()
    # Bound, and left unopened: for want of consent, or because they are old.
    without_consent: int = 0
    too_old: int = 0
    # Why there is no log of a named session, where one was asked for.
    why_no_log: str = ""
    # For a goal with no session: those that worked in its folder. They are never judged.
    candidates: Sequence[str] = ()
    # Claude Code's loop works on the goal, in a session that nothing names.
    armed: bool = False
    goal_state: GoalState | None = None


class RelatedSessionFinder:
    """Finds one subject's sessions, and keeps each `Session` for as long as it is wanted."""

    def __init__(self, opener: FileOpener) -> None:
        self._opener, self._logs, self._bindings = opener, opener.logs, opener.bindings
        self._sessions: dict[tuple[str, str], Session] = {}
        self._recent = RecentSessions(opener.logs, opener.guess_since) if opener.guess_since else None
        self._guessed: tuple[object, list[str]] = (None, [])
        self._goal: GoalStateReader | None = None

    def is_still(self) -> bool:
        """Whether a goal's state is as it was. That a goal has gained one is found by `find` alone."""
        goal = self._goal
        return not (goal and goal.has_state) or (
            goal.is_still() and goal.place == self._bindings().place_of(goal.place.goal)
        )

    def question(self, gate: str) -> str:
        return self._goal.question(gate) if self._goal else ""

    def find(self, main: Reading, extra: str | None, now: int) -> RelatedSessions:
        """`extra` is a session of the main file that is wanted besides its latest ones."""
        before, self._sessions = self._sessions, {}

        def session_at(index: SessionIndex, id: str) -> Session | None:
            """None for one that is too old to open."""
            key, opener = (index.format.name, id), self._opener
            session = self._sessions.get(key) or before.get(key)
            if session is None:
                oldest = opener.oldest() if opener.oldest else 0
                is_old = max(map(written_at, index.logs(now)[id])) < oldest
                if is_old and not any(id in ids for ids in self._logs.recency(index).since(oldest, now)):
                    return None
                session = Session(index.format, id, main.evidence.options, index, follow=opener.follow)
                session.writer.original = True
            return self._sessions.setdefault(key, session)

        goal, logs = main.evidence.goal, self._logs
        bindings = self._bindings().of(goal, now) if goal else []
        state = self._goal_state(main, goal)
        project = self._goal and self._goal.place.project
        has_claude = any(binding.host == _ARMED_HOST for binding in bindings)
        armed = bool(goal and project and not has_claude and is_armed(goal, project))
        related = RelatedSessions(
            unreadable_registries=self._bindings().unreadable if self._goal or (goal and logs.agents) else (),
            without_consent=len(bindings),
            armed=armed,
            goal_state=state,
        )
        if goal and logs.agents:
            found = {binding.session: locate_binding(binding, logs, now) for binding in bindings}
            sessions = [session_at(*place) for place in dict.fromkeys(found.values()) if place]
            is_unknown = armed or not (bindings or self._names(main, extra))
            related = related._replace(
                without_consent=0,
                bound=list(filter(None, sessions)),
                not_found=[plain_name(name) for name, place in found.items() if not place],
                too_old=sessions.count(None),
                candidates=self._guess(goal, armed, now) if is_unknown else (),
            )
        joins = formats.named(main.format).joins
        if not (joins and logs.allowed(joins.host)):
            return related
        index, names = logs.index(joins.host), self._names(main, extra)
        ids = dict.fromkeys(filter(None, (index.session_called(name, now, joins.alias) for name in names)))
        if joins.host in logs.for_records and not ids and not related.bound:
            return related._replace(why_no_log=_why_no_log(index, names))
        return related._replace(
            named=[s for id in ids if (s := session_at(index, id)) and s not in related.bound]
        )

    def _goal_state(self, main: Reading, goal: str | None) -> GoalState | None:
        """A copy of a ledger, kept somewhere else, says nothing of how its goal stands today."""
        if not (goal and (main.source.goal or self._is_own_ledger(main.source.path, goal))):
            self._goal = None
            return None
        place = self._bindings().place_of(goal)
        if self._goal is None or self._goal.place != place:
            self._goal = GoalStateReader(place)
        return self._goal.state()

    def _is_own_ledger(self, path: Path | None, goal: str) -> bool:
        if path is None or not is_named_for(path.name, goal):
            return False
        folders = map(os.path.realpath, self._opener.ledger_folders())
        return any(map(Path(os.path.realpath(path.parent)).is_relative_to, folders))

    def _names(self, main: Reading, extra: str | None) -> list[str]:
        evidence = main.evidence
        if evidence.options.session_id:
            return [evidence.options.session_id]
        latest = (choice.session for choice in islice(evidence.sessions(View(Instant(0))), _LATEST_NAMED))
        return list(filter(None, (extra, *latest, self._opener.observed(evidence.goal))))

    def _guess(self, goal: str, armed: bool, now: int) -> list[str]:
        """The recent unbound sessions that worked in the goal's folder. Unrelated work shares folders."""
        bindings, occasion = self._bindings(), (armed, now // _GUESS_PAUSE)
        project = bindings.project_of(goal)
        if self._recent and project and occasion != self._guessed[0]:
            indexes = [i for i in self._logs.every_index() if not armed or i.format.name == _ARMED_HOST]
            recent = self._recent.current_logs(indexes, now)
            found = [key for key, log in recent.items() if _worked_in(project, self._logs.index(key[0]), log)]
            others = (b for other in bindings.goals(now) for b in bindings.of(other, now)) if found else ()
            places = filter(None, (locate_binding(binding, self._logs, now) for binding in others))
            taken = {(index.format.name, id) for index, id in places}
            self._guessed = (occasion, [plain_name(id) for host, id in found if (host, id) not in taken])
        return self._guessed[1]


def _worked_in(project: Path, index: SessionIndex, log: Path) -> bool:
    """Whether a session, and no subagent, worked in this folder. Only the log's opening lines are read."""
    info = read_header(index.format, log)
    return bool(info and info.folder and not info.parent and Path(info.folder).is_relative_to(project))


def _why_no_log(index: SessionIndex, names: list[str]) -> str:
    if not names:
        return _("no session is known yet; give --session-id")
    where = listing(map(str, index.folders), None)
    return _("no log of session {session} under {where}").format(session=plain_name(names[0]), where=where)


def locate_binding(binding: Binding, logs: LogAccess, now: int) -> tuple[SessionIndex, str] | None:
    """The index that holds a bound session's log, and its id there. No log is opened."""
    if binding.host is None:
        indexes = logs.every_index()
    else:
        places = [None, [binding.folder]] if binding.folder else [None]
        indexes = [logs.index(binding.host, folders) for folders in places if logs.allowed(binding.host)]
    return next(((s, id) for s in indexes if (id := s.session_called(binding.session, now))), None)
