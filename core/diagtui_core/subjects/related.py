"""Finds the sessions whose logs go with a ledger: those that it names, and those bound to its goal."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from diagtui_core import formats
from diagtui_core.discovery.access import LogAccess
from diagtui_core.discovery.headers import read_header
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.discovery.recent import RecentSessions
from diagtui_core.formats.loopx.goals.bindings import Binding
from diagtui_core.instants import SECOND, Instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import View
from diagtui_core.sources.folders import written_at
from diagtui_core.subjects.opening import FileOpener
from diagtui_core.subjects.session import Session
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import plain_name
from diagtui_core.wording.text import listing

# Sessions of one ledger can work side by side, so the latest few are followed.
_LATEST_NAMED = 4
_GUESS_PAUSE = 10 * SECOND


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
    # LoopX says that the goal was stopped on purpose.
    stopped: bool = False


class RelatedSessionFinder:
    """Finds one subject's sessions, and keeps each `Session` for as long as it is wanted."""

    def __init__(self, opener: FileOpener) -> None:
        self._opener, self._logs, self._bindings = opener, opener.logs, opener.bindings
        self._sessions: dict[tuple[str, str], Session] = {}
        self._recent = RecentSessions(opener.logs, opener.guess_since) if opener.guess_since else None
        self._guessed: tuple[int | None, list[str]] = (None, [])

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
                session.original = True
            return self._sessions.setdefault(key, session)

        goal, logs = main.evidence.goal, self._logs
        bindings = self._bindings().of(goal, now) if goal else []
        related = RelatedSessions(without_consent=len(bindings))
        if goal and logs.agents:
            found = {binding.session: locate_binding(binding, logs, now) for binding in bindings}
            sessions = [session_at(*place) for place in dict.fromkeys(found.values()) if place]
            related = RelatedSessions(
                bound=list(filter(None, sessions)),
                not_found=[plain_name(name) for name, place in found.items() if not place],
                unreadable_registries=self._bindings().unreadable,
                too_old=sessions.count(None),
                candidates=() if bindings or self._names(main, extra) else self._guess(goal, now),
                stopped=self._bindings().is_stopped(goal),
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

    def _names(self, main: Reading, extra: str | None) -> list[str]:
        evidence = main.evidence
        if evidence.options.session_id:
            return [evidence.options.session_id]
        latest = (choice.session for choice in islice(evidence.sessions(View(Instant(0))), _LATEST_NAMED))
        return list(filter(None, (extra, *latest, self._opener.observed(evidence.goal))))

    def _guess(self, goal: str, now: int) -> list[str]:
        """The recent unbound sessions that worked in the goal's folder. Unrelated work shares folders."""
        bindings, guessed_at = self._bindings(), self._guessed[0]
        project = bindings.project_of(goal)
        if self._recent and project and (guessed_at is None or abs(now - guessed_at) >= _GUESS_PAUSE):
            recent = self._recent.current_logs(self._logs.every_index(), now)
            found = [key for key, log in recent.items() if _worked_in(project, self._logs.index(key[0]), log)]
            others = (b for other in bindings.goals(now) for b in bindings.of(other, now)) if found else ()
            places = filter(None, (locate_binding(binding, self._logs, now) for binding in others))
            taken = {(index.format.name, id) for index, id in places}
            self._guessed = (now, [plain_name(id) for host, id in found if (host, id) not in taken])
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
