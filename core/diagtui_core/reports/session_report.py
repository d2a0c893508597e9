"""One subject's part in a report. It is plain data, so that subjects can be read in other processes."""

from collections.abc import Generator, Iterator
from datetime import date
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from diagtui_core.activity import Activity, Outlook, UsageTotals
from diagtui_core.agent.assessment import judge
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.figures import GAPS
from diagtui_core.agent.rules import stall
from diagtui_core.agent.usage import KnownFigures, UsageRow, is_abandoned, usages_of
from diagtui_core.reports.spending import NOTHING, Spending, Window, each_figure, spending_of
from diagtui_core.snapshot import Finding, Severity, Snapshot, View
from diagtui_core.subjects.members import log_in
from diagtui_core.subjects.names import session_name
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import summary_of
from diagtui_core.subjects.texts import Excerpt, Texts

# The most urgent first.
CALLS_FOR_A_PERSON = (Outlook.NEEDS_YOU, Outlook.STUCK, Outlook.STOPPED)
_ENTRIES_PER_STEP = 200


class Incident(Struct, frozen=True):
    finding: Finding
    activity: Activity | None
    # How long it lasted, and what it cost, inside the window.
    micros: int
    spent: UsageRow
    # Empty unless text was asked for.
    detail: Excerpt


class ShareKey(NamedTuple):
    """The key to a part of a session's spending. An empty name is an unknown model, or no tool."""

    day: date
    model: str
    tool: str


class SessionReport(Struct, kw_only=True):
    """Of one session with its subagents; or, with no id, of what concerns a subject as a whole."""

    id: str = ""
    name: str
    # Empty unless text was asked for.
    title: str = ""
    project: str
    host: str
    first_time: int = 0
    last_time: int = 0
    # Of two records of one run, the greater is the better.
    fidelity: tuple[int, ...] = ()
    subagents: frozenset[str] = frozenset()
    abandoned: bool = False
    # The figures that it can give of its spending, of a tool's share in that, and of its trouble.
    known: KnownFigures = KnownFigures.NOTHING
    known_of_tools: KnownFigures = KnownFigures.NOTHING
    known_of_trouble: KnownFigures = KnownFigures.NOTHING
    # What was spent, and what of that in trouble.
    shares: dict[ShareKey, tuple[UsageTotals, UsageTotals]] = {}
    # As in `Usage`.
    unrecorded: int = 0
    tokens_from_progress: int = 0
    incidents: list[Incident] = []
    # Why it calls for a person now.
    needs: list[tuple[Outlook, Incident]] = []
    not_read: list[str] = []


def replies_of(subject: Subject) -> Iterator[str]:
    """The ids of the replies that it counts, for a host that copies replies between logs."""
    return (reply for log in filter(None, map(log_in, subject.readings)) for reply in log.parser.replies)


def report_on(
    subject: Subject, view: View, window: Window, *, reveal: bool
) -> Generator[None, None, list[SessionReport]]:
    """It yields every few milliseconds, for a screen that must stay responsive."""
    summary, moment = summary_of(subject, view), Moment(view.as_of.micros, view.wall, view.live)
    if (snapshot := summary.snapshot) is None:
        return [SessionReport(name=summary.name, project="", host="", not_read=[summary.explanation])]
    project = next((read.project for read in snapshot.sessions_read if read.project), snapshot.project)
    project = project or snapshot.name or ""
    whole = SessionReport(name=summary.name, project=project, host=snapshot.format)
    whole.last_time = summary.last_seen or subject.last_written or window.until
    agents, findings = subject.at(view).agents, list(snapshot.findings)
    reports = [_described(agent, subject, snapshot, whole) for agent in agents]
    troubles: dict[str, list[Spending]] = {}
    for agent, report in zip(agents, reports, strict=True):
        if agent.over and all(read.id != agent.name for read in snapshot.sessions_read):
            # A snapshot leaves a goal's past runs out.
            past = (finding for finding in judge(agent, moment).findings if finding.time)
            findings += [replace(f, resolved=True) for f in past if f.code != "writer_gone"]
        report.abandoned = is_abandoned(agent, moment)
        yield from _add_spending(report, agent, moment, window, troubles)
    texts, by_id = Texts(subject, view) if reveal else None, {report.id: report for report in reports}
    activities = {read.id: read.activity for read in snapshot.sessions_read}
    causes = _causes(snapshot)
    for report in reports:
        report.title = texts.title(report.id) if texts else ""
    for finding in findings:
        # What names no session is the goal's, unless the subject is that one session.
        is_one = len(reports) == 1 and snapshot.goal_state is None
        report = by_id.get(finding.session or "", reports[0] if is_one else whole)
        if finding.code in GAPS:
            report.not_read.append(view.words(finding))
        elif finding.severity is not Severity.INFO:
            outlook = next((outlook for cause, outlook in causes if cause == finding), None)
            goes_on = outlook not in (None, Outlook.STOPPED) and not report.abandoned
            start, end = _span_of(finding, report, window, goes_on=goes_on)
            since, until = max(start - 1, window.since), min(end, window.until)
            micros = max(until - max(start, window.since), 0)
            spent = _cost_of(finding, report, troubles, since, until)
            detail = texts.finding(finding) if texts else Excerpt()
            incident = Incident(finding, activities.get(report.id), micros, spent, detail)
            if since < until:
                report.incidents.append(incident)
            if outlook and (report is whole or not report.needs):
                report.needs.append((outlook, incident))
    return [*reports, whole]


def _causes(snapshot: Snapshot) -> list[tuple[Finding, Outlook]]:
    """The findings that call for a person. A goal's outlook tells only of the worst of them."""
    others = [
        (read.worst_open, read.outlook) for read in snapshot.sessions_read if read.id != snapshot.session
    ]
    gates = [
        (f, Outlook.NEEDS_YOU)
        for f in snapshot.findings
        if f.code == "goal_blocked" and not (f.session or f.resolved)
    ]
    return [
        (cause, outlook)
        for cause, outlook in ((snapshot.cause, snapshot.outlook), *others, *gates)
        if cause and outlook in CALLS_FOR_A_PERSON
    ]


def _described(agent: Agent, subject: Subject, snapshot: Snapshot, whole: SessionReport) -> SessionReport:
    state, family = agent.state, list(agent.everyone())
    read = next((read for read in snapshot.sessions_read if read.id == agent.name), None)
    session = next((each for each in subject.sessions if each.name == agent.name and each.root.log), None)
    is_timed = state.capabilities.times and state.first_time > 0
    return SessionReport(
        id=agent.name,
        name=session_name(read) if read and read.project else whole.name,
        project=(read and read.project) or whole.project,
        host=session.format.name if session else whole.host,
        first_time=state.first_time,
        last_time=max(member.state.last_time for member in family) or whole.last_time,
        fidelity=(
            state.capabilities.live,
            is_timed,
            bool(session and session.format.host),
            state.steps,
            len(family),
        ),
        subagents=frozenset(member.name for member in family) - {agent.name},
    )


def _add_spending(
    report: SessionReport, agent: Agent, moment: Moment, window: Window, troubles: dict[str, list[Spending]]
) -> Iterator[None]:
    for member in agent.everyone():
        if member.state.partial and window.since < member.state.last_time <= window.until:
            report.tokens_from_progress += member.state.spent.tokens
    for usage in usages_of(agent, moment):
        since = max(usage.state.busy_until - usage.unrecorded, window.since)
        report.unrecorded += max(min(usage.state.busy_until, window.until) - since, 0)
        report.known |= usage.known
        report.known_of_tools |= usage.known_of_parts
        report.known_of_trouble |= usage.known_of_trouble
        for count, spending in enumerate(spending_of(usage, report.last_time)):
            if spending.in_trouble != NOTHING and usage.known_of_trouble:
                troubles.setdefault(usage.name, []).append(spending)
            for day, spent, in_trouble in spending.by_day(window):
                if spent != NOTHING:
                    share = ShareKey(day, spending.model, spending.tool)
                    before, troubled = report.shares.get(share, (NOTHING, NOTHING))
                    report.shares[share] = (
                        before + spent,
                        troubled + in_trouble if usage.known_of_trouble else troubled,
                    )
            if not count % _ENTRIES_PER_STEP:
                yield


def _span_of(finding: Finding, report: SessionReport, window: Window, *, goes_on: bool) -> tuple[int, int]:
    """One that is left open in a session that has stopped ends with that session's last event."""
    start = finding.time or report.last_time
    if finding.resolved:
        return start, max(finding.end_time or start, start)
    return start, max(window.until if goes_on else report.last_time, start)


def _cost_of(
    finding: Finding, report: SessionReport, troubles: dict[str, list[Spending]], since: int, until: int
) -> UsageRow:
    """A finding may stand for several spells of trouble, and the sound work between them is not its cost."""
    spent = NOTHING
    if since < until and finding.code.startswith("waiting_for_"):
        spent = UsageTotals(waiting_time=until - since)
    elif since < until and (finding.spent or finding.code in stall.CODES):
        names = (
            [finding.subagent]
            if finding.subagent
            else [report.id, *(report.subagents if finding.spent else ())]
        )
        spent = sum((s.between(since, until)[1] for name in names for s in troubles.get(name, ())), NOTHING)
        spent = each_figure(min, spent, finding.spent or spent)
    return UsageRow("", spent, report.known_of_trouble)
