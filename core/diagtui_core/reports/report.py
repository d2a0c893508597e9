"""The report over many subjects: who needs a person, what went wrong, and what was spent."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from msgspec import Struct

from diagtui_core.activity import Outlook
from diagtui_core.agent.usage import NO_MODEL, NO_TOOL, KnownFigures, UsageRow
from diagtui_core.discovery.access import LogAccess
from diagtui_core.reports.session_report import (
    CALLS_FOR_A_PERSON,
    Incident,
    SessionReport,
    ShareKey,
    replies_of,
    report_on,
)
from diagtui_core.reports.spending import NOTHING, Window
from diagtui_core.snapshot import View
from diagtui_core.sources.folders import latest_log_under
from diagtui_core.subjects.names import short_id
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.language import _

_BREAKDOWNS: dict[str, Callable[[SessionReport, ShareKey], str]] = {
    "project": lambda session, _share: session.project or NO_MODEL,
    "day": lambda _session, share: share.day.isoformat(),
    "model": lambda _session, share: share.model or NO_MODEL,
    "host": lambda session, _share: session.host,
    "tool": lambda _session, share: share.tool or NO_TOOL,
}


class SubjectReport(NamedTuple):
    sessions: list[SessionReport]
    # The hashes of its replies' ids, which take a tenth of the memory.
    replies: Sequence[int]


class ReportRow(NamedTuple):
    whole: UsageRow
    in_trouble: UsageRow


class Item(NamedTuple):
    """An incident, with the place of its subject among those that were given."""

    subject: int
    session: SessionReport
    incident: Incident
    # Set among what needs a person now.
    outlook: Outlook | None = None


class Report(Struct, frozen=True):
    window: Window
    # Those that did anything inside the window.
    sessions: list[SessionReport]
    needs: list[Item]
    incidents: list[Item]
    totals: ReportRow
    # By project, day, model, host and tool. Each adds up to the totals.
    breakdowns: dict[str, list[ReportRow]]
    # A name, and why.
    not_read: list[tuple[str, str]]


class CopiedReplies(Struct, frozen=True):
    """For `Options.inherited_replies`."""

    hashes: set[int]

    def __contains__(self, reply: object) -> bool:
        return hash(reply) in self.hashes


def subject_report(
    subject: Subject, view: View, window: Window, *, reveal: bool
) -> Iterator[SubjectReport | None]:
    """Yields None every few milliseconds, for a screen that must stay responsive, and last the report."""
    sessions = yield from report_on(subject, view, window, reveal=reveal)
    yield SubjectReport(sessions, array("q", map(hash, replies_of(subject))))


def forks_among(subjects: Sequence[SubjectReport]) -> dict[int, Container[str]]:
    """By place: the subjects that must be read again, less the replies that an earlier one counts."""
    places = {place for place, session in _best_records(subjects) if session.id}

    def age(place: int) -> list[tuple[int, int, str]]:
        # A copy keeps its time, so a fork seems to begin with its original. It is taken to end later.
        return sorted((s.first_time, s.last_time, s.id) for s in subjects[place].sessions if s.id)

    counted: set[int] = set()
    forks: dict[int, Container[str]] = {}
    for place in sorted(places, key=age):
        if copied := counted.intersection(subjects[place].replies):
            forks[place] = CopiedReplies(copied)
        counted.update(subjects[place].replies)
    return forks


def report_of(subjects: Sequence[SubjectReport], window: Window, projects: Container[str] = ()) -> Report:
    """With `projects`, of those alone. A file that could not be read may be of any."""
    records = [
        (place, session)
        for place, session in _best_records(subjects)
        if not projects or session.project in projects or (session.not_read and not session.project)
    ]
    _tell_twins_apart([session for _place, session in records if session.incidents or session.needs])
    active = [session for _place, session in records if session.shares]
    needs = [Item(place, s, incident, outlook) for place, s in records for outlook, incident in s.needs]
    incidents = [Item(place, s, incident) for place, s in records for incident in s.incidents]
    return Report(
        window,
        active,
        sorted(
            needs,
            key=lambda item: (CALLS_FOR_A_PERSON.index(item.outlook), -item.incident.micros, item.session.id),
        ),
        sorted(
            incidents,
            key=lambda item: (*_dearness(item.incident.spent)[:2], -item.incident.micros, item.session.id),
        ),
        _row("", [(session, share) for session in active for share in session.shares]),
        {kind: _breakdown(active, kind) for kind in _BREAKDOWNS},
        list(dict.fromkeys((session.name, why) for _place, session in records for why in session.not_read)),
    )


def orphaned_logs(logs: LogAccess, window: Window) -> Iterator[tuple[str, str]]:
    """For `Report.not_read`. Subagents are found through their session, so without it nobody reads them."""
    why = _("It holds subagents' logs, but the log of their session was not found.")
    for index in logs.every_index() if logs.agents else ():
        folders = index.orphaned_folders()
        yield from ((f.name, why) for f in folders if latest_log_under(str(f)) > max(window.since, 0))


def _best_records(subjects: Sequence[SubjectReport]) -> Iterator[tuple[int, SessionReport]]:
    """Each run once, though it may be there as a ledger, a log, a copy of that, or another's subagent."""
    records = [(place, session) for place, subject in enumerate(subjects) for session in subject.sessions]
    subagents = {name for _place, session in records for name in session.subagents}
    taken: dict[str, list[SessionReport]] = defaultdict(list)
    for place, session in sorted(records, key=lambda record: record[1].fidelity, reverse=True):
        # Two goals may give their sessions the same name.
        is_repeat = any(
            s.host != session.host or s.first_time == session.first_time for s in taken[session.id]
        )
        if not (session.id and (is_repeat or session.id in subagents)):
            taken[session.id] += [session] if session.id else []
            yield place, session


def _tell_twins_apart(sessions: list[SessionReport]) -> None:
    named: dict[str, list[SessionReport]] = defaultdict(list)
    for session in sessions:
        named[session.name] += [session] if session.id else []
    for session in (session for twins in named.values() if len(twins) > 1 for session in twins):
        session.name += "" if session.title else f" · {short_id(session.id)}"


def _breakdown(sessions: Iterable[SessionReport], kind: str) -> list[ReportRow]:
    named: dict[str, list[tuple[SessionReport, ShareKey]]] = defaultdict(list)
    for session in sessions:
        for share in session.shares:
            named[_BREAKDOWNS[kind](session, share)].append((session, share))
    rows = [_row(name, named[name]) for name in sorted(named)]
    return rows if kind == "day" else sorted(rows, key=lambda row: _dearness(row.whole))


def _row(name: str, shares: list[tuple[SessionReport, ShareKey]]) -> ReportRow:
    """Without any share, nothing was spent, and that is known."""
    parts, everything = [session.shares[share] for session, share in shares], ~KnownFigures.NOTHING
    known = reduce(or_, {s.known_of_tools if share.tool else s.known for s, share in shares} or {everything})
    of_trouble = reduce(or_, {session.known_of_trouble for session, _share in shares} or {everything})
    return ReportRow(
        UsageRow(name, sum((spent for spent, _troubled in parts), NOTHING), known),
        UsageRow(name, sum((troubled for _spent, troubled in parts), NOTHING), of_trouble),
    )


def _dearness(row: UsageRow) -> tuple[int, int, int]:
    return -row.spent.cost, -row.spent.tokens, -row.spent.time
