"""Completeness of the evidence. A cascade of errors is reported as the fault that began it."""

from collections.abc import Iterator
from typing import NamedTuple

from diagtui_core.formats.observation.faults import Fault, fault_code
from diagtui_core.formats.observation.receipt import FileEnd, end_record_faults, frame_faults
from diagtui_core.formats.observation.verifier import Verifier
from diagtui_core.snapshot import COMPLETE, IN_PROGRESS, INCOMPLETE, Badge, Finding, Integrity, Severity, Tone
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.phrases import counted, phrase
from diagtui_core.wording.text import listing

ABSENCE = N_("Incomplete evidence gives clues only: absence proves nothing")


class ContractResult(NamedTuple):
    # What has gone wrong already, and what only the end of the file reveals.
    damage: list[Fault]
    closing: list[Fault]
    # The writer may yet supply what is missing.
    writing: bool
    line_pending: bool

    @property
    def faults(self) -> list[Fault]:
        return self.damage + self.closing

    @property
    def status(self) -> Integrity:
        if self.damage or self.closing:
            return INCOMPLETE
        return IN_PROGRESS if self.writing or self.line_pending else COMPLETE


def judge(
    verifier: Verifier, ending: FileEnd, saved_hash: str | None, *, growing: bool, line_pending: bool
) -> ContractResult:
    writing = (growing or line_pending) and not verifier.ended
    closing = [] if line_pending else list(_last_line_faults(ending))
    if not writing:
        closing += _closing_faults(verifier)
    if not writing and not line_pending and saved_hash not in (None, ending.sha256):
        closing.append(
            Fault("evidence_hash_mismatch", None, _("the file's hash is not the one saved earlier"))
        )
    return ContractResult(list(_damage(verifier)), closing, writing, line_pending)


def _damage(verifier: Verifier) -> Iterator[Fault]:
    refused, disorder = verifier.record_errors.folded(), verifier.order_errors.folded()
    for rule, fault in refused.items():
        message = (
            _("line {line:,} cannot be read: {cause}")
            if rule == "json"
            else _("line {line:,} is refused: {cause}")
        )
        yield fault._replace(cause=message.format(line=fault.line, cause=fault.cause))
    # An unreadable first line is the likely start record, and is reported already.
    first_unreadable = "json" in refused and (refused["json"].line or 0) < verifier.first_line
    if verifier.parsed and not first_unreadable:
        yield from (fault for fault in frame_faults(verifier) if fault.code == "run_start_missing")
    if "run_mismatch" in disorder:
        yield disorder["run_mismatch"]
    if breaks := verifier.seq_breaks:
        flagged = disorder["seq"].total
        cascade = _("{cause}, which puts {count:,} records out of step").format(
            cause=breaks.cause, count=flagged
        )
        yield breaks._replace(cause=cascade) if flagged > breaks.total else breaks
    yield from verifier.pairing.errors.folded().values()


def _last_line_faults(ending: FileEnd) -> Iterator[Fault]:
    if ending.cause:
        cause = _("the last line has no line feed and cannot be read: {cause}").format(cause=ending.cause)
        yield Fault(f"record_{ending.line}_json", ending.line, cause)
    elif ending.unterminated:
        yield Fault("artifact_missing_final_newline", ending.line, _("the last line has no line feed"))


def _closing_faults(verifier: Verifier) -> Iterator[Fault]:
    wanted = "run_end_missing" if verifier.parsed else "run_empty"
    yield from (fault for fault in frame_faults(verifier) if fault.code == wanted)
    yield from end_record_faults(verifier)
    if first := next(iter(verifier.pairing.open.values()), None):
        code = fault_code("op", first.op, "unfinished")
        yield Fault(code, first.line, _("an operation never ends"), len(verifier.pairing.open))
    if missed := verifier.expectations.missed():
        cause = _("no record matches {expected}").format(expected=listing(missed))
        yield Fault("expectation_missed", None, cause, len(missed))


def fault_finding(fault: Fault) -> Finding:
    message = phrase("{cause}.", cause=fault.cause[0].upper() + fault.cause[1:])
    return Finding(fault.code, Severity.ERROR, message, fault.line, fault.total, page="integrity")


def integrity_badge(verdict: ContractResult, records: int, *, checked: bool) -> Integrity:
    if faults := verdict.faults:
        more = f" +{len(faults) - 1}" if len(faults) > 1 else ""
        return INCOMPLETE.noting(faults[0].code + more)
    if verdict.status is IN_PROGRESS:
        so_far = counted("{count} record so far", "{count} records so far", records)
        return IN_PROGRESS.noting(_("last line pending") if verdict.line_pending else so_far.words())
    whole = counted("{count} record", "{count} records", records)
    return COMPLETE.noting(whole.words() if checked else _("fields not checked"))


def visibility_badge(verdict: ContractResult) -> Badge:
    if verdict.status is INCOMPLETE:
        return Badge("clues_only", Tone.WARNING, _(ABSENCE))
    if verdict.status is IN_PROGRESS:
        return Badge(
            "run_so_far", Tone.ACTIVE, _("Still being written: until it ends, absence proves nothing")
        )
    return Badge("whole_run", Tone.OK, _("The run has ended. This format never shows model or tool errors"))
