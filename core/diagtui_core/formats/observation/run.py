"""An observation run as `Evidence`: the verifier's answer, and diagtui's reading beside it."""

from collections.abc import Iterator
from typing import Any

from diagtui_core.activity import Outlook, Share
from diagtui_core.errors import InputError
from diagtui_core.evidence import Evidence, Options, SessionChoice
from diagtui_core.formats.observation import findings
from diagtui_core.formats.observation.completeness import (
    ContractResult,
    fault_finding,
    integrity_badge,
    judge,
    visibility_badge,
)
from diagtui_core.formats.observation.expectations import Expectations
from diagtui_core.formats.observation.integrity_page import integrity_table
from diagtui_core.formats.observation.javascript import parse
from diagtui_core.formats.observation.operations_page import OperationsPage
from diagtui_core.formats.observation.progress import RunProgress
from diagtui_core.formats.observation.reader import RunReader
from diagtui_core.formats.observation.receipt import receipt_of
from diagtui_core.formats.observation.recorder import Recorder
from diagtui_core.formats.observation.redaction import as_facts, shown, shown_fields
from diagtui_core.formats.observation.registry import read_registry
from diagtui_core.formats.observation.rules import END, HASH, refusal_of
from diagtui_core.formats.observation.run_history import RunHistory
from diagtui_core.formats.observation.scope import Scope
from diagtui_core.formats.observation.sessions import PROCESS
from diagtui_core.formats.observation.shapes import short_name
from diagtui_core.formats.observation.value_pages import decisions_table, state_table
from diagtui_core.formats.observation.verifier import Verifier
from diagtui_core.snapshot import Badge, Cell, Finding, Severity, Snapshot, Tone, View, in_reading_order
from diagtui_core.tables import Table
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.phrases import counted
from diagtui_core.wording.redaction import screened
from diagtui_core.wording.text import labelled, on_line

_REGISTRY_HINT = N_("Fields were not checked; --stage-registry FILE checks them")
_OUTLOOKS = {
    "unknown": Outlook.CANNOT_TELL,
    "ended": Outlook.IDLE,
    "idle": Outlook.IDLE,
    "working": Outlook.WORKING,
    "unfinished": Outlook.STOPPED,
}


class ObservationRun(Evidence):
    history: RunHistory
    pages = ("operations", "decisions", "state", "integrity")
    turn_word = N_("prompt")
    step_word = N_("op")

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._saved_hash = _saved_hash(options.evidence_sha256)
        self._allowlisted = options.stage_registry is not None
        self._registry = read_registry(options.stage_registry) if options.stage_registry else None
        self._verifier = Verifier(Expectations(options.expectations))
        recorder = Recorder(options.thresholds.slow_factor, allowlisted=self._allowlisted)
        self._reader = RunReader(self._registry, self._verifier, recorder)
        self.history, self._sessions = recorder.history, recorder.sessions
        # By owner: the whole run's, and that of each session that has been asked for.
        self._scopes: dict[int | None, Scope] = {}

    def feed(self, data: bytes, arrived: int | None = None) -> None:
        self._reader.feed(data)

    def reach_end(self) -> None:
        self._reader.reach_end()

    def catch_up(self) -> bool:
        self.history.marks()
        scopes = (self._scope(self.options.session_id), *self._scopes.values())
        return any(scope.fold.work_toward(len(self.history)) for scope in scopes)

    def receipt(self, view: View | None = None) -> dict[str, Any]:
        ending = self._reader.ending()
        return receipt_of(self._verifier, ending, checked=self._allowlisted, saved_hash=self._saved_hash)

    def first_damage(self) -> str | None:
        if self._verifier.refusals:
            line, refusal = self._verifier.refusals[0]
            return labelled(on_line(line), refusal.cause)
        ending = self._reader.ending()
        return labelled(on_line(ending.line), ending.cause) if ending.cause else None

    def snapshot(self, view: View) -> Snapshot:
        count, verdict, run_id = self.count_in(view), self._verdict(view), self._verifier.run_id
        only = self.session_in(view)
        progress, goes_on = self._scope(only).fold.state_at(count), self._goes_on(view, verdict)
        stage, found = _stage(progress, goes_on), in_reading_order(self._findings(progress, verdict, view))
        cause = next((f for f in found if f.code in ("operation_overdue", "operation_unfinished")), None)
        return Snapshot(
            format="observation",
            name=run_id[:8] if run_id else None,
            stage=stage,
            integrity=integrity_badge(verdict, self._verifier.parsed, checked=self._allowlisted),
            reasons=tuple(fault.code for fault in verdict.faults),
            visibility=visibility_badge(verdict),
            last_seen=progress.last_time,
            ended=stage.word == "ended",
            counts=(
                (N_("prompts"), progress.prompts),
                (N_("operations"), Share(progress.ended, progress.begun)),
                (N_("failed"), progress.failed),
                (N_("absorbed"), progress.failures),
                (N_("decisions"), progress.decisions),
            ),
            findings=found,
            outlook=Outlook.STUCK if cause and goes_on else _OUTLOOKS[stage.word],
            cause=cause,
            stale_at=findings.next_overdue(progress, view.as_of.micros, self.options.thresholds.stall_micros),
            session=self._session_name(only) or self.history.sessions[progress.last_session] or None,
            session_count=self._sessions.count_in(count),
            hint="" if self._allowlisted else _(_REGISTRY_HINT),
            extra={"run": run_id, "fields_checked": self._allowlisted},
        )

    def table(self, page: str, view: View) -> Table:
        verdict = self._verdict(view)
        if page == "integrity":
            return integrity_table(self._verifier, verdict, self._reader.ending(), self.options)
        only = self.session_in(view)
        count, scope = self.count_in(view), self._scope(only)
        rows, goes_on = scope.rows(page, count), self._goes_on(view, verdict)
        notes = [_("session {session}").format(session=self._session_name(only))] if only else []
        if page == "operations" and goes_on:
            notes.append(_("{count:,} in flight").format(count=len(scope.fold.state_at(count).in_flight)))
        if verdict.faults:
            notes.append(_("incomplete: absence proves nothing"))
        note = " · ".join(notes)
        if page == "operations":
            return OperationsPage(self.history, rows, count, view, goes_on).table(note)
        make = decisions_table if page == "decisions" else state_table
        return make(self.history, rows, view, note)

    def event_facts(self, position: int, line: bytes) -> list[tuple[str, Cell]]:
        # The file may have changed since, so the line is judged again before any of it is shown.
        record = parse(line)
        if not isinstance(record, dict):
            return []
        if refusal := refusal_of(record, self._registry):
            return [(_("refused"), Cell(refusal.cause, Tone.ERROR))]
        if self.history.label_at(position).kind == "refused":
            return []
        envelope = {
            name: shown(name, record[name], allowlisted=self._allowlisted) for name in ("stage", "seq")
        }
        fields = shown_fields(record["data"], allowlisted=self._allowlisted)
        return [*as_facts({**envelope, "ts": record["ts"]}), *as_facts(fields)]

    def sessions(self, view: View) -> list[SessionChoice]:
        return self._sessions.choices(self.count_in(view))

    def _scope(self, only: str | None) -> Scope:
        owner = None
        if only:
            owner = session.owner if (session := self._sessions.find(only)) else PROCESS
        if owner not in self._scopes:
            self._scopes[owner] = Scope(self.history, owner)
        return self._scopes[owner]

    def _session_name(self, only: str | None) -> str | None:
        if not only:
            return None
        session = self._sessions.find(only)
        return self.history.sessions[session.owner] if session else screened(only)

    def _verdict(self, view: View) -> ContractResult:
        pending = self._reader.line_pending(view.fresh_from)
        ending = self._reader.ending()
        return judge(self._verifier, ending, self._saved_hash, growing=view.growing, line_pending=pending)

    def _goes_on(self, view: View, verdict: ContractResult) -> bool:
        """Whether an operation that is open at this point may still end."""
        return verdict.writing or self.count_in(view) < len(self.history)

    def _findings(self, progress: RunProgress, verdict: ContractResult, view: View) -> Iterator[Finding]:
        count, stall_time = self.count_in(view), self.options.thresholds.stall_micros
        yield from findings.problem_findings(progress, stall_time)
        if self._goes_on(view, verdict):
            yield from findings.overdue_finding(progress, view.as_of.micros, stall_time)
        else:
            yield from findings.unfinished_finding(progress)
        if count < len(self.history):
            reached = self.history.lines[count - 1] if count else 0
            faults = [fault for fault in verdict.damage if (fault.line or 0) <= reached]
        else:
            # `operation_unfinished` says the same, and names the operations.
            faults = [
                f for f in verdict.faults if not (progress.in_flight and f.code.endswith("_unfinished"))
            ]
        yield from map(fault_finding, faults)
        only, held = self.session_in(view), self._sessions.count_in(len(self.history))
        if only and held and self._sessions.find(only) is None:
            message = counted(
                "No record is of session {session}; the run has {count} other.",
                "No record is of session {session}; the run has {count} others.",
                held,
                session=self._session_name(only),
            )
            yield Finding("session_not_found", Severity.WARNING, message, page="integrity")


def _stage(progress: RunProgress, goes_on: bool) -> Badge:
    last = progress.last_shape
    if last is None:
        return Badge("unknown", Tone.MUTED, _("no record"))
    if last.stage == END:
        note = counted("after {count} prompt", "after {count} prompts", progress.prompts)
        return Badge("ended", Tone.MUTED, note.words())
    newest = next(reversed(progress.in_flight.values()), None)
    if not goes_on:
        return Badge(
            "unfinished", Tone.WARNING, short_name(newest.shape.name) if newest else _("no end record")
        )
    if newest:
        return Badge("working", Tone.ACTIVE, short_name(newest.shape.name))
    return Badge("idle", Tone.OK, _("nothing in flight"))


def _saved_hash(given: str | None) -> str | None:
    if given is None:
        return None
    digits = given.strip().lower().removeprefix("sha256:")
    if not HASH.fullmatch(digits):
        raise InputError(_("the evidence hash must be 64 hex digits, with or without sha256: before them"))
    return digits
