"""The Integrity page: the three conditions of complete evidence, and every refused line."""

from collections.abc import Iterator

from diagtui_core.evidence import Options
from diagtui_core.formats.observation.completeness import ABSENCE, ContractResult
from diagtui_core.formats.observation.receipt import FileEnd
from diagtui_core.formats.observation.verifier import Verifier
from diagtui_core.snapshot import Tone
from diagtui_core.tables import FACT_COLUMNS, Row, Table, fact, heading, list_heading
from diagtui_core.wording.language import _
from diagtui_core.wording.phrases import counted
from diagtui_core.wording.text import listing, noted, on_line


def integrity_table(verifier: Verifier, verdict: ContractResult, ending: FileEnd, options: Options) -> Table:
    rows = [
        *_verdict_rows(verdict),
        *_condition_rows(verifier, verdict, options),
        *_run_rows(verifier, ending),
    ]
    if total := verifier.record_errors.total:
        title = counted("{count} refused line", "{count} refused lines", total).words()
        rows.append(list_heading(title, len(verifier.refusals), total))
    for line, (rule, cause) in verifier.refusals:
        rows.append(fact(on_line(line), cause, Tone.ERROR, line=line, code=f"record_{line}_{rule}"))
    return Table.of(FACT_COLUMNS, rows, _("for the whole file"))


def _verdict_rows(verdict: ContractResult) -> Iterator[Row]:
    yield heading(_("Verdict"))
    yield fact(_("status"), verdict.status.word, verdict.status.tone, code=verdict.status.word)
    if verdict.faults:
        yield fact(_("caution"), _(ABSENCE), Tone.WARNING)
    for fault in verdict.faults:
        times = _("{count:,} in all").format(count=fault.total) if fault.total > 1 else ""
        yield fact(fault.code, noted(fault.cause, times), Tone.ERROR, line=fault.line, code=fault.code)


def _condition_rows(verifier: Verifier, verdict: ContractResult, options: Options) -> Iterator[Row]:
    yield heading(_("Checked against"))
    if options.stage_registry:
        yield fact(_("stage registry"), options.stage_registry.name)
    else:
        yield fact(_("stage registry"), _("none: fields were not checked against an allowlist"), Tone.INFO)

    total, missed = verifier.expectations.total, verifier.expectations.missed()
    found = _("{found:,} of {total:,} found").format(found=total - len(missed), total=total)
    if options.expectations is None:
        yield fact(_("expected records"), _("none given"), Tone.MUTED)
    elif missed:
        text = _("{found}; not {missed}").format(found=found, missed=listing(missed, most=200))
        yield fact(_("expected records"), text, Tone.INFO if verdict.writing else Tone.ERROR)
    else:
        yield fact(_("expected records"), found, Tone.OK)

    if options.evidence_sha256 is None:
        yield fact(_("saved hash"), _("none given"), Tone.MUTED)
    elif verdict.writing or verdict.line_pending:
        yield fact(_("saved hash"), _("compared when the run ends"), Tone.INFO)
    elif any(fault.code == "evidence_hash_mismatch" for fault in verdict.faults):
        yield fact(_("saved hash"), _("differs"), Tone.ERROR)
    else:
        yield fact(_("saved hash"), _("matches"), Tone.OK)


def _run_rows(verifier: Verifier, ending: FileEnd) -> Iterator[Row]:
    yield heading(_("Run"))
    yield fact(_("run"), verifier.run_id or _("unknown"))
    yield fact(_("records parsed"), verifier.parsed)
    yield fact(_("start record"), on_line(verifier.first_line) if verifier.started else _("none"))
    yield fact(_("end record"), on_line(verifier.last_line) if verifier.ended else _("none"))
    yield fact(_("operations open"), len(verifier.pairing.open))
    yield fact(_("evidence hash"), f"sha256:{ending.sha256}")
