"""A subject at one moment: the record's own word, with each session judged from the best evidence of it."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from diagtui_core.activity import Liveness, Outlook
from diagtui_core.agent.assessment import Assessment, judge, with_assessments
from diagtui_core.agent.evidence import AgentEvidence
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.rules import budget
from diagtui_core.agent.usage import Usage, usage_of
from diagtui_core.evidence import Budget, SessionChoice
from diagtui_core.instants import Instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import (
    INVALID,
    Finding,
    Lag,
    SessionRead,
    Severity,
    Snapshot,
    View,
    worst_open,
)
from diagtui_core.subjects.joining import Joined
from diagtui_core.subjects.session import Session, ViewOf, log_in
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.phrases import phrase


class SnapshotBuilder:
    def __init__(
        self,
        record: Reading,
        own: Session | None,
        joined: Joined,
        only: str | None,
        view: View,
        view_of: ViewOf,
    ) -> None:
        """`own` is the session whose log the record itself is. `only` leaves out all other sessions."""
        self._record, self._own, self._joined, self._only = record, own, joined, only
        self._view, self._view_of, self._record_view = view, view_of, view_of(record)
        self.moment = Moment(view.as_of.micros, view.wall, view.live)

    @cached_property
    def _logged(self) -> dict[Session, Agent]:
        """The sessions whose own logs can be read."""
        return {
            session: agent
            for session in ([self._own] if self._own else [*self._joined.bound, *self._joined.named])
            if (agent := session.agent(self._view, self._view_of))
            and (session is self._own or agent.state.serial or self._view.cursor is None)
        }

    @cached_property
    def _present(self) -> dict[Session, Agent]:
        """A rerun makes the run before it past, unless that one's process still lives."""
        if self._only and not self._own:
            alone = len(self._joined.named) == 1 and self._record.evidence.options.session_id
            return {
                s: agent
                for s, agent in self._logged.items()
                if s.id == self._only or (alone and s in self._joined.named)
            }
        named = [agent for session, agent in self._logged.items() if session in self._joined.named]
        newest = max((agent.state.first_time for agent in named), default=0)
        return {
            session: agent
            for session, agent in self._logged.items()
            if session not in self._joined.named
            or agent.process.writer is Liveness.ALIVE
            or any(member.state.last_time >= newest for member in agent.everyone())
        }

    @property
    def agents(self) -> list[Agent]:
        logged = self._present if self._only else self._logged
        # Nothing of a past run goes on, whatever it left open.
        agents = [agent if s in self._present else replace(agent, over=True) for s, agent in logged.items()]
        return [*agents, *self._recorded(logged)]

    def snapshot(self) -> Snapshot:
        judged = {
            session: judge(agent, self.moment, None if self._own else _log_name(session))
            for session, agent in self._present.items()
        }
        snapshot, verdicts = self._record_s_word()
        if not self._own and (judged or self._not_found):
            # A ledger that has nothing yet is no news beside a session's log, or the lack of one.
            milder = (
                replace(finding, severity=Severity.INFO) if finding.code == "no_observations" else finding
                for finding in snapshot.findings
            )
            snapshot = replace(snapshot, findings=tuple(milder))
        if judged:
            snapshot = self._with_logs(snapshot, judged)
        verdicts += judged.values()
        missing = (
            not self._own and self._view.trouble is not None and self._view.trouble.code == "source_missing"
        )
        limits = self._record.evidence.options.budget
        spenders = [*self._recorded(self._present), *self._present.values()] if limits != Budget() else []
        snapshot = replace(
            snapshot,
            findings=(*snapshot.findings, *self._gaps()),
            sessions_not_found=tuple(self._not_found),
            lacks_record=missing,
        )
        return self._with_doubts(
            with_assessments(snapshot, verdicts, budget.judge(spenders, limits, self.moment))
        )

    def usage(self) -> Usage:
        return usage_of(self.agents, self.moment)

    def choices(self) -> list[SessionChoice]:
        choices = []
        for session, agent in sorted(self._logged.items(), key=lambda pair: -pair[1].state.first_time):
            depths = {member.id: member.depth for member in session.members.values()}
            for member in agent.everyone():
                if member.name not in depths and member is not agent:
                    continue
                verdict = judge(member, self.moment)
                note = " · ".join(filter(None, (session.format.name, member.state.model)))
                depth, seen = depths.pop(member.name, 0), member.state.last_time or None
                choices.append(
                    SessionChoice(member.name, seen, note, depth, verdict.activity, verdict.outlook)
                )
        read = {choice.session for choice in choices}
        choices += [c for c in self._record.evidence.sessions(self._record_view) if c.session not in read]
        return choices + [
            SessionChoice(name, None, _("not found")) for name in self._not_found if name not in read
        ]

    def of_subagent(self, snapshot: Snapshot, name: str) -> Snapshot:
        everyone = (member for agent in self._present.values() for member in agent.everyone())
        member = next((member for member in everyone if member.name == name), None)
        if member is None:
            return replace(snapshot, activity=None, outlook=Outlook.CANNOT_TELL, cause=None, findings=())
        verdict, names = judge(member, self.moment), {below.name for below in member.everyone()}
        findings = tuple(finding for finding in snapshot.findings if finding.subagent in names)
        outlook = verdict.outlook
        cause = next((f for f in findings if verdict.cause and f.code == verdict.cause.code), None)
        # A subagent has no process of its own.
        if snapshot.cause and snapshot.cause.code == "writer_gone" and member.working:
            outlook, cause, findings = snapshot.outlook, snapshot.cause, (snapshot.cause, *findings)
        return replace(snapshot, activity=verdict.activity, outlook=outlook, cause=cause, findings=findings)

    def _recorded(self, logged: Iterable[Session]) -> list[Agent]:
        """The record's other sessions."""
        evidence, read = self._record.evidence, {session.id for session in logged}
        if not isinstance(evidence, AgentEvidence) or self._own:
            return []
        return [agent for agent in evidence.agents(self._record_view) if agent.state.name not in read]

    def _record_s_word(self) -> tuple[Snapshot, list[Assessment]]:
        evidence, view = self._record.evidence, self._record_view
        if self._own and (log := self._own.root.log) and self._own in self._present:
            return replace(log.record_of(self._present[self._own], view), findings=()), []
        if isinstance(evidence, AgentEvidence):
            return evidence.record(view), evidence.assessments(view, {s.id for s in self._present})
        return evidence.snapshot(view), []

    def _with_logs(self, snapshot: Snapshot, judged: dict[Session, Assessment]) -> Snapshot:
        ranked = sorted(judged, key=lambda session: judged[session].need, reverse=True)
        read = tuple(_as_read(session, judged[session]) for session in ranked)
        own_findings = [
            replace(finding, session=session.name, other_file=None if self._own else _log_name(session))
            for session in ranked
            for finding in session.findings(self._view)
        ]
        if self._own:
            flawed = read[0].integrity.rank > snapshot.integrity.rank
            snapshot = replace(snapshot, integrity=read[0].integrity) if flawed else snapshot
            return replace(snapshot, findings=tuple(own_findings), sessions_read=read)
        findings = [finding for finding in snapshot.findings if finding.code != "session_not_found"]
        return replace(
            snapshot,
            findings=(*findings, *own_findings),
            sessions_read=read,
            session=ranked[0].name,
            session_count=max(snapshot.session_count, len(self._logged)),
            ended=snapshot.ended and not any(verdict.agent.working for verdict in judged.values()),
            lag=self._lag(ranked[0]),
            hint="",
        )

    def _lag(self, session: Session) -> Lag | None:
        evidence, log = self._record.evidence, session.root.log
        if log is None or not isinstance(evidence, AgentEvidence):
            return None
        state = self._present[session].state
        recorded = evidence.agent_named(session.id, self._record_view)
        until = recorded.state.last_time if recorded else 0
        if state.last_time <= until:
            return Lag(0, 0)
        first = min(log.count_until(Instant(until)), len(log.history) - 1)
        return Lag(
            state.last_line - log.history.line_at(first) + 1,
            state.last_time - (until or state.first_time),
        )

    @property
    def _not_found(self) -> list[str]:
        unread = [
            session.name for session in self._joined.bound if session.why_unread and not session.root.log
        ]
        return [name for name in (*self._joined.not_found, *unread) if self._only in (None, name)]

    def _gaps(self) -> Iterator[Finding]:
        for name in self._not_found:
            why = next((s.why_unread for s in self._joined.bound if s.name == name), "")
            if why:
                said = phrase(
                    "The log of session {session} cannot be read: {cause}.", session=name, cause=why
                )
            else:
                said = phrase(
                    "Session {session} is bound to this goal, but its log was not found on this machine.",
                    session=name,
                )
            yield Finding("log_not_found", Severity.WARNING, said, session=name, page="integrity")
        if candidates := self._joined.candidates:
            said = phrase(
                "No session is bound to this goal. As a guess, these worked in its folder: {sessions}."
                " `diagtui --agents --session-id ID` opens one.",
                sessions=tuple(candidates),
            )
            yield Finding("session_guessed", Severity.INFO, said, count=len(candidates), page="integrity")
        if self._joined.stopped:
            said = phrase("LoopX's registry says that this goal was stopped on purpose.")
            yield Finding("goal_stopped", Severity.INFO, said, page="integrity")
        for registry in self._joined.unreadable_registries:
            said = phrase(
                "LoopX's registry {file} cannot be read, so sessions bound to this goal may be missing.",
                file=str(registry),
            )
            yield Finding("log_not_found", Severity.WARNING, said, page="integrity")
        for session in self._present:
            if why := session.why_unread:
                said = phrase("Only a part of the session could be read: {cause}.", cause=why)
                if session is not self._own or session.problem:
                    yield Finding(
                        "source_unreadable", Severity.ERROR, said, session=session.name, page="integrity"
                    )
        why = self._joined.why_none or next(
            filter(None, (session.why_unread for session in self._joined.named)), ""
        )
        if why and not self._present:
            said = phrase("The harness's log cannot be shown: {cause}.", cause=why)
            yield Finding("harness_unavailable", Severity.INFO, said, page="integrity")

    def _with_doubts(self, snapshot: Snapshot) -> Snapshot:
        """What cannot be seen never passes for health."""
        record = self._record
        if record.is_of_no_known_format:
            said = phrase(
                "This file is of no format that diagtui knows ({cause}). It says nothing of any agent.",
                cause=record.evidence.first_damage() or _("no record in it was recognised"),
            )
            unknown = Finding("format_unknown", Severity.ERROR, said, 1, page="integrity")
            return replace(snapshot, findings=(unknown, *snapshot.findings), cause=unknown, hint="")
        unseen = next(
            (f for f in snapshot.findings if f.code == "log_not_found" and f.is_open_problem),
            None,
        )
        if self._joined.candidates:
            unseen = unseen or next(f for f in snapshot.findings if f.code == "session_guessed")
        if unseen and not snapshot.cause and snapshot.outlook in (Outlook.IDLE, Outlook.CANNOT_TELL):
            snapshot = replace(snapshot, outlook=Outlook.CANNOT_TELL, cause=unseen, hint="")
        if snapshot.outlook is Outlook.IDLE and any(
            read.integrity.rank == INVALID.rank for read in snapshot.sessions_read
        ):
            snapshot = replace(snapshot, outlook=Outlook.CANNOT_TELL)
        if unasked := self._joined.unasked:
            hint = ngettext(
                "{count} session is bound to this goal; --agents reads its log",
                "{count} sessions are bound to this goal; --agents reads their logs",
                unasked,
            )
            snapshot = replace(snapshot, hint=hint.format(count=unasked))
        return snapshot


def _log_name(session: Session) -> str:
    return _("{host} log").format(host=session.format.title or session.format.name)


def _as_read(session: Session, verdict: Assessment) -> SessionRead:
    logs = filter(None, map(log_in, session.readings))
    # A subagent's file that has only just been made is empty, and no flaw.
    statuses = [log.soundness()[0] for log in logs if log is session.root.log or log.history]
    return SessionRead(
        session.name,
        session.format.name,
        session.root.readings[-1].source.name,
        verdict.activity,
        verdict.outlook,
        max(statuses, key=lambda status: status.rank),
        worst_open(sorted(verdict.findings, key=lambda finding: finding is not verdict.cause)),
    )
