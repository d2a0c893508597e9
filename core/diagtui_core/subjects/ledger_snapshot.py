"""The snapshot of a ledger, or any other main file that is no session log, with its sessions' logs."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from diagtui_core.activity import Liveness, Outlook
from diagtui_core.agent.assessment import Assessment, judge
from diagtui_core.agent.evidence import AgentEvidence
from diagtui_core.agent.family import Agent
from diagtui_core.evidence import Budget, SessionChoice
from diagtui_core.instants import Instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Finding, Lag, Severity, Snapshot, View
from diagtui_core.subjects.goal_findings import with_goal_state
from diagtui_core.subjects.related import RelatedSessions
from diagtui_core.subjects.session import Session
from diagtui_core.subjects.snapshot_builder import SnapshotBuilder, partly_read, session_read
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.phrases import phrase


class LedgerSnapshotBuilder(SnapshotBuilder):
    """Stage, counts and integrity are the ledger's. A session is judged by its own log, if that was read."""

    def __init__(
        self, related: RelatedSessions, main: Reading, view: View, view_of: Callable[[Reading, View], View]
    ) -> None:
        super().__init__([*related.bound, *related.named], main, view, view_of)
        self._related, self._only = related, main.evidence.session_in(view)
        if view.cursor is not None:
            self._logged = {session: agent for session, agent in self._logged.items() if agent.state.serial}
        self._present = {session: agent for session, agent in self._logged.items() if self._counts(session)}

    @property
    def agents(self) -> list[Agent]:
        logged = self._present if self._only else self._logged
        # Nothing of a past run goes on, whatever it left open.
        agents = [agent if s in self._present else replace(agent, over=True) for s, agent in logged.items()]
        return [*agents, *self._agents_without(logged)]

    def snapshot(self) -> Snapshot:
        evidence, view = self._main.evidence, self._main_view
        judged = {s: judge(agent, self._moment, _log_name(s)) for s, agent in self._present.items()}
        if isinstance(evidence, AgentEvidence):
            snapshot, assessments = evidence.record(view), evidence.assessments(view, {s.id for s in judged})
        else:
            snapshot, assessments = evidence.snapshot(view), []
        state = self._related.goal_state
        lacks_record = view.trouble is not None and view.trouble.code == "source_missing"
        if judged or self._not_found or (state and lacks_record):
            # A ledger that has nothing yet is no news beside other evidence, or a log that is missed.
            milder = (
                replace(finding, severity=Severity.INFO) if finding.code == "no_observations" else finding
                for finding in snapshot.findings
            )
            snapshot = replace(snapshot, findings=tuple(milder))
        if judged:
            snapshot = self._with_logs(snapshot, judged)
        snapshot = replace(
            snapshot,
            findings=(*snapshot.findings, *self._gaps()),
            sessions_not_found=tuple(self._not_found),
            lacks_record=lacks_record,
        )
        has_budget = evidence.options.budget != Budget()
        spenders = [*self._agents_without(judged), *self._present.values()] if has_budget else []
        snapshot = self._with_doubts(self._with_rules(snapshot, [*assessments, *judged.values()], spenders))
        return with_goal_state(snapshot, state, self._view) if state else snapshot

    def choices(self) -> list[SessionChoice]:
        logged = super().choices()
        read = {choice.session for choice in logged}
        missing = (SessionChoice(name, None, _("not found")) for name in self._not_found)
        return logged + [
            c for c in (*self._main.evidence.sessions(self._main_view), *missing) if c.session not in read
        ]

    def _counts(self, session: Session) -> bool:
        """Whether a session is judged. One that ended before a rerun began is not, unless it still lives."""
        named, agent = self._related.named, self._logged[session]
        if self._only:
            # --session-id may be another name of the one log that was found for it.
            return session.id == self._only or bool(
                list(named) == [session] and self._main.evidence.options.session_id
            )
        if session not in named or agent.process.writer is Liveness.ALIVE:
            return True
        newest = max(self._logged[other].state.first_time for other in named if other in self._logged)
        return any(member.state.last_time >= newest for member in agent.everyone())

    def _agents_without(self, logged: Iterable[Session]) -> list[Agent]:
        """The ledger's sessions other than these."""
        evidence, read = self._main.evidence, {session.id for session in logged}
        agents = evidence.agents(self._main_view) if isinstance(evidence, AgentEvidence) else []
        return [agent for agent in agents if agent.state.name not in read]

    def _with_logs(self, snapshot: Snapshot, judged: dict[Session, Assessment]) -> Snapshot:
        ranked = sorted(judged, key=lambda session: judged[session].need, reverse=True)
        findings = [finding for finding in snapshot.findings if finding.code != "session_not_found"]
        findings += [
            replace(finding, session=session.name, other_file=_log_name(session))
            for session in ranked
            for finding in session.findings(self._view)
        ]
        return replace(
            snapshot,
            findings=tuple(findings),
            sessions_read=tuple(session_read(session, judged[session]) for session in ranked),
            session=ranked[0].name,
            session_count=max(snapshot.session_count, len(self._logged)),
            ended=snapshot.ended and not any(assessment.agent.working for assessment in judged.values()),
            lag=self._lag(ranked[0]),
            hint="",
        )

    def _lag(self, session: Session) -> Lag | None:
        evidence, log = self._main.evidence, session.root.log
        if log is None or not isinstance(evidence, AgentEvidence):
            return None
        state = self._present[session].state
        recorded = evidence.agent_named(session.id, self._main_view)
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
            session.name for session in self._related.bound if session.why_unread and not session.root.log
        ]
        return [name for name in (*self._related.not_found, *unread) if self._only in (None, name)]

    def _gaps(self) -> Iterator[Finding]:
        for name in self._not_found:
            why = next((s.why_unread for s in self._related.bound if s.name == name), "")
            if why:
                message = phrase(
                    "The log of session {session} cannot be read: {cause}.", session=name, cause=why
                )
            else:
                message = phrase(
                    "Session {session} is bound to this goal, but its log was not found on this machine.",
                    session=name,
                )
            yield Finding("log_not_found", Severity.WARNING, message, session=name, page="integrity")
        if candidates := self._related.candidates:
            message = phrase(
                "No session is bound to this goal. As a guess, these worked in its folder: {sessions}."
                " `diagtui --agents --session-id ID` opens one.",
                sessions=tuple(candidates),
            )
            if self._related.armed:
                message = phrase(
                    "The goal is armed in its project's .claude/loop.md, which names no session. As a guess,"
                    " these worked there: {sessions}. `diagtui --agents --session-id ID` opens one.",
                    sessions=tuple(candidates),
                )
            yield Finding("session_guessed", Severity.INFO, message, count=len(candidates), page="integrity")
        for registry in self._related.unreadable_registries:
            message = phrase(
                "LoopX's registry {file} cannot be read, so this goal's gates and sessions may be missing.",
                file=str(registry),
            )
            yield Finding("log_not_found", Severity.WARNING, message, page="integrity")
        yield from (partly_read(session) for session in self._present if session.why_unread)
        why = self._related.why_no_log or next(
            filter(None, (session.why_unread for session in self._related.named)), ""
        )
        if why and not self._present:
            message = phrase("The harness's log cannot be shown: {cause}.", cause=why)
            yield Finding("harness_unavailable", Severity.INFO, message, page="integrity")

    def _with_doubts(self, snapshot: Snapshot) -> Snapshot:
        """Lowers the outlook where evidence is missing, which must never pass for health."""
        main = self._main
        if main.is_of_no_known_format:
            message = phrase(
                "This file is of no format that diagtui knows ({cause}). It says nothing of any agent.",
                cause=main.evidence.first_damage() or _("no record in it was recognised"),
            )
            unknown = Finding("format_unknown", Severity.ERROR, message, 1, page="integrity")
            return replace(snapshot, findings=(unknown,), cause=unknown, hint="")
        unseen = next((f for f in snapshot.findings if f.code == "log_not_found" and f.is_open_problem), None)
        if self._related.candidates and not self._present:
            unseen = unseen or next(f for f in snapshot.findings if f.code == "session_guessed")
        if unseen and not snapshot.cause and snapshot.outlook in (Outlook.IDLE, Outlook.CANNOT_TELL):
            snapshot = replace(snapshot, outlook=Outlook.CANNOT_TELL, cause=unseen, hint="")
        if without_consent := self._related.without_consent:
            hint = ngettext(
                "{count} session is bound to this goal; --agents reads its log",
                "{count} sessions are bound to this goal; --agents reads their logs",
                without_consent,
            )
            snapshot = replace(snapshot, hint=hint.format(count=without_consent))
        elif self._related.armed and not (self._related.candidates or self._present):
            hint = _("This goal is armed for Claude Code; --agents offers its project's recent sessions")
            snapshot = replace(snapshot, hint=hint)
        return snapshot


def _log_name(session: Session) -> str:
    return _("{host} log").format(host=session.format.title or session.format.name)
