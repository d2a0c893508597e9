"""A subject at one moment: its snapshot, its agents and their usage. A builder changes nothing."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from diagtui_core.activity import Outlook
from diagtui_core.agent.assessment import Assessment, judge, with_assessments
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.rules import budget, stall
from diagtui_core.agent.usage import Usage, usage_of
from diagtui_core.evidence import SessionChoice
from diagtui_core.reading import Reading
from diagtui_core.snapshot import (
    INVALID,
    Finding,
    Integrity,
    SessionRead,
    Severity,
    Snapshot,
    View,
    worst_open,
)
from diagtui_core.subjects.members import ViewOf, log_in
from diagtui_core.subjects.session import Session
from diagtui_core.wording.masking import shown_name
from diagtui_core.wording.phrases import phrase

_WELL = (Outlook.IDLE, Outlook.WORKING)


class SnapshotBuilder(ABC):
    """What holds of any subject whose sessions have logs. `Subject.at` gives the right kind."""

    def __init__(
        self, sessions: Sequence[Session], main: Reading, view: View, view_of: Callable[[Reading, View], View]
    ) -> None:
        self._main, self._view, self._main_view = main, view, view_of(main, view)
        self._view_of: ViewOf = lambda reading: view_of(reading, view)
        log = log_in(main)
        self._moment = log.moment(self._main_view) if log else Moment(view.as_of.micros, view.wall, view.live)
        # The sessions whose own logs can be read, and those of them that the snapshot judges.
        self._logged = {
            session: agent for session in sessions if (agent := session.agent(view, self._view_of))
        }
        self._present = self._logged

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @property
    def agents(self) -> list[Agent]:
        """Each session, past ones too, from the best evidence of it."""
        return list(self._logged.values())

    def usage(self) -> Usage:
        return usage_of(self.agents, self._moment)

    def choices(self) -> list[SessionChoice]:
        """Every session, each with its subagents under it."""
        choices = []
        for session, agent in sorted(self._logged.items(), key=lambda pair: -pair[1].state.first_time):
            depths = {member.id: member.depth for member in session.members.values()}
            for member in agent.everyone():
                if member.name not in depths and member is not agent:
                    continue
                assessment = judge(member, self._moment)
                note = " · ".join(filter(None, (session.format.name, member.state.model)))
                depth, seen = depths.pop(member.name, 0), member.state.last_time or None
                choices.append(
                    SessionChoice(member.name, seen, note, depth, assessment.activity, assessment.outlook)
                )
        return choices

    def of_subagent(self, snapshot: Snapshot, name: str) -> Snapshot:
        """One subagent's share of its session's snapshot."""
        everyone = (member for agent in self._present.values() for member in agent.everyone())
        member = next((member for member in everyone if member.name == name), None)
        if member is None:
            return replace(snapshot, activity=None, outlook=Outlook.CANNOT_TELL, cause=None, findings=())
        assessment, names = judge(member, self._moment), {below.name for below in member.everyone()}
        findings = tuple(finding for finding in snapshot.findings if finding.subagent in names)
        outlook = assessment.outlook
        cause = next((f for f in findings if assessment.cause and f.code == assessment.cause.code), None)
        # A subagent has no process of its own.
        if snapshot.cause and snapshot.cause.code == "writer_gone" and member.working:
            outlook, cause, findings = snapshot.outlook, snapshot.cause, (snapshot.cause, *findings)
        return replace(
            snapshot, activity=assessment.activity, outlook=outlook, cause=cause, findings=findings
        )

    def _with_rules(self, snapshot: Snapshot, assessments: list[Assessment], agents: list[Agent]) -> Snapshot:
        """Adds what the rules say, and what the budget says of these agents."""
        over_budget = budget.judge(agents, self._main.evidence.options.budget, self._moment)
        snapshot = with_assessments(snapshot, assessments, over_budget)
        sessions = {agent.state: session for session, agent in self._present.items()}
        judged = ((sessions[a.agent.state], a) for a in assessments if a.agent.state in sessions)
        unseen = [a for session, a in judged if _rests_on_unseen(session, a)]
        if unseen and (snapshot.outlook in _WELL or any(snapshot.cause is a.cause for a in unseen)):
            gaps = (
                f
                for code in ("source_unreadable", "log_not_found")
                for f in snapshot.findings
                if f.code == code
            )
            return replace(snapshot, outlook=Outlook.CANNOT_TELL, cause=next(gaps, None))
        return snapshot


class LogSnapshotBuilder(SnapshotBuilder):
    """For a subject that is one session's log, with its subagents' logs."""

    def snapshot(self) -> Snapshot:
        ((session, agent),) = self._logged.items()
        assert session.root.log is not None
        snapshot = session.root.log.record_of(agent, self._view_of(session.root.readings[-1]))
        assessment = judge(agent, self._moment)
        read = session_read(session, assessment)
        findings = [replace(finding, session=session.name) for finding in session.findings(self._view)]
        findings += [partly_read(session)] if session.why_unread and not session.is_missing else []
        integrity = max(snapshot.integrity, read.integrity, key=lambda status: status.rank)
        snapshot = replace(snapshot, integrity=integrity, findings=tuple(findings), sessions_read=(read,))
        return self._with_rules(snapshot, [assessment], [agent])


def partly_read(session: Session) -> Finding:
    message = phrase("Only a part of the session could be read: {cause}.", cause=session.why_unread)
    return Finding("source_unreadable", Severity.ERROR, message, session=session.name, page="integrity")


def _rests_on_unseen(session: Session, assessment: Assessment) -> bool:
    """Whether what could not be read leaves the outlook without ground. Known trouble stands."""
    if assessment.outlook not in _WELL:
        # A log that is cut short falls silent by itself.
        only_stalls = all(f.code in stall.CODES for f in assessment.findings if f.is_open_problem)
        return only_stalls and session.root.readings[-1].trouble is not None
    is_unread = bool(session.why_unread) or _integrity_of(session).rank == INVALID.rank
    members = session.members.values()
    return is_unread or (assessment.outlook is Outlook.IDLE and any(m.works_unseen for m in members))


def _integrity_of(session: Session) -> Integrity:
    logs = filter(None, map(log_in, session.readings))
    # A subagent's file that has only just been made is empty, and no flaw.
    statuses = [log.integrity()[0] for log in logs if log is session.root.log or log.history]
    return max(statuses, key=lambda status: status.rank)


def session_read(session: Session, assessment: Assessment) -> SessionRead:
    assert session.root.log is not None
    info = session.root.log.parser.info
    return SessionRead(
        session.name,
        session.format.name,
        session.root.readings[-1].source.name,
        assessment.activity,
        Outlook.CANNOT_TELL if _rests_on_unseen(session, assessment) else assessment.outlook,
        _integrity_of(session),
        worst_open(sorted(assessment.findings, key=lambda finding: finding is not assessment.cause)),
        project=shown_name(info.project),
        branch=shown_name(info.branch),
        pane=shown_name(assessment.agent.process.pane),
    )
