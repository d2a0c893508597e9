"""The Integrity page: the three conditions of complete evidence, and every refused line."""

from collections.abc import Iterator

from diagtui_core.evidence import Options
from diagtui_core.formats.observation.receipt import Ending
from diagtui_core.formats.observation.verdict import ABSENCE, Verdict
from diagtui_core.formats.observation.verifier import Verifier
from diagtui_core.snapshot import Tone
from diagtui_core.tables import FACT_COLUMNS, Row, Table, fact, heading
from diagtui_core.wording.text import listing, plural


def integrity_table(verifier: Verifier, verdict: Verdict, ending: Ending, options: Options) -> Table:
    head = [
        *_verdict_rows(verdict),
        *_condition_rows(verifier, verdict, options),
        *_run_rows(verifier, ending),
    ]
    refusals, total = verifier.refusals, verifier.record_errors.total
    if total:
        listed = f", the first {len(refusals):,} listed" if total > len(refusals) else ""
        head.append(heading(plural(total, "refused line") + listed))

    def row(index: int) -> Row:
        if index < len(head):
            return head[index]
        line, (rule, cause) = refusals[index - len(head)]
        return fact(f"line {line:,}", cause, Tone.ERROR, line=line, code=f"record_{line}_{rule}")

    return Table(FACT_COLUMNS, len(head) + len(refusals), row, "for the whole file")


def _verdict_rows(verdict: Verdict) -> Iterator[Row]:
    yield heading("Verdict")
    yield fact("status", verdict.status.word, verdict.status.tone, code=verdict.status.word)
    if verdict.faults:
        yield fact("caution", ABSENCE, Tone.WARNING)
    for fault in verdict.faults:
        times = f" ({fault.total:,} in all)" if fault.total > 1 else ""
        yield fact(fault.code, fault.cause + times, Tone.ERROR, line=fault.line, code=fault.code)


def _condition_rows(verifier: Verifier, verdict: Verdict, options: Options) -> Iterator[Row]:
    yield heading("Checked against")
    if options.stage_registry:
        yield fact("stage registry", options.stage_registry.name)
    else:
        yield fact("stage registry", "none: fields were not checked against an allowlist", Tone.INFO)

    total, missed = verifier.expectations.total, verifier.expectations.missed()
    found = f"{total - len(missed):,} of {total:,} found"
    if options.expectations is None:
        yield fact("expected records", "none given", Tone.MUTED)
    elif missed:
        tone = Tone.INFO if verdict.writing else Tone.ERROR
        yield fact("expected records", f"{found}; not {listing(missed, most=200)}", tone)
    else:
        yield fact("expected records", found, Tone.OK)

    if options.evidence_sha256 is None:
        yield fact("saved hash", "none given", Tone.MUTED)
    elif verdict.writing or verdict.line_pending:
        yield fact("saved hash", "compared when the run ends", Tone.INFO)
    elif any(fault.code == "evidence_hash_mismatch" for fault in verdict.faults):
        yield fact("saved hash", "differs", Tone.ERROR)
    else:
        yield fact("saved hash", "matches", Tone.OK)


def _run_rows(verifier: Verifier, ending: Ending) -> Iterator[Row]:
    yield heading("Run")
    yield fact("run", verifier.run_id or "unknown")
    yield fact("records parsed", verifier.parsed)
    yield fact("start record", f"line {verifier.first_line:,}" if verifier.started else "none")
    yield fact("end record", f"line {verifier.last_line:,}" if verifier.ended else "none")
    yield fact("operations open", len(verifier.pairing.open))
    yield fact("evidence hash", f"sha256:{ending.sha256}")
