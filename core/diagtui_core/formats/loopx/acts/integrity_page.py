"""The Integrity page: the whole receipt, each observer, and the invalid lines."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from diagtui_core.formats.loopx.contract.contents import LedgerContents
from diagtui_core.formats.loopx.contract.receipt import REASON_STATUS, ReceiptVerdict, receipt_of, status_of
from diagtui_core.snapshot import Tone
from diagtui_core.tables import FACT_COLUMNS, Row, Table, fact, heading, list_heading
from diagtui_core.wording.language import _, pgettext
from diagtui_core.wording.phrases import counted
from diagtui_core.wording.redaction import screened
from diagtui_core.wording.text import clauses, in_words, listing, on_line

_OBSERVERS_SHOWN = 100
_SHOWN_ELSEWHERE = ("status", "reason_codes", "run_identities")


def integrity_table(contents: LedgerContents, verdict: ReceiptVerdict) -> Table:
    receipt = receipt_of(contents, verdict)
    rows = [
        *_verdict_rows(verdict, receipt),
        *_invalid_rows(verdict),
        *_observer_rows(contents),
        heading(_("Receipt")),
    ]
    rows += [fact(key, _format_value(value)) for key, value in receipt.items() if key not in _SHOWN_ELSEWHERE]
    return Table.of(FACT_COLUMNS, rows, _("LoopX's receipt, for the whole ledger"))


def _verdict_rows(verdict: ReceiptVerdict, receipt: dict[str, Any]) -> Iterator[Row]:
    yield heading(_("Verdict"))
    yield fact(_("status"), receipt["status"], status_of(verdict.reasons).tone, code=receipt["status"])
    for code, reason in sorted(verdict.reasons.items()):
        where = _("from line {line:,}").format(line=reason.line) if reason.line else ""
        status = REASON_STATUS[code]
        yield fact(code, clauses((status.word, where)), status.tone, line=reason.line, code=code)
    yield fact(_("events observed"), _equation(receipt))
    yield fact(
        _("events in the file"),
        _("{count:,}; {lost:,} lost, {duplicate:,} duplicate").format(
            count=receipt["persisted_event_count"],
            lost=receipt["lost_event_count"],
            duplicate=receipt["duplicate_sequence_count"],
        ),
    )


def _invalid_rows(verdict: ReceiptVerdict) -> Iterator[Row]:
    if count := verdict.invalid_count:
        title = counted("{count} invalid line", "{count} invalid lines", count).words()
        yield list_heading(title, len(verdict.refusals), count)
    for line, refusal in verdict.refusals:
        code = refusal.reason if refusal.field and refusal.reason else "ledger_record_invalid"
        yield fact(on_line(line), refusal, Tone.ERROR, line=line, code=code)


def _observer_rows(contents: LedgerContents) -> Iterator[Row]:
    observers = [observer for observer in contents.observers.values() if observer.events or observer.stats]
    for observer in observers[-_OBSERVERS_SHOWN:]:
        yield heading(_("Observer {observer}").format(observer=screened(observer.id)))
        yield fact(_("events in the file"), observer.events)
        if observer.stats is None:
            yield fact(_("stats"), _("none"), Tone.ERROR)
            continue
        line = observer.batches[-1].line
        yield fact(_("events observed"), _equation(asdict(observer.stats)), line=line)
        yield fact(
            _("last stats"),
            _("line {line:,}, at {time}").format(line=line, time=screened(observer.stats.emitted_at)),
            line=line,
        )
        for rejection, count in observer.stats.rejected_by_reason.items():
            yield fact(
                rejection,
                _("{count:,} rejected").format(count=count),
                Tone.WARNING,
                line=line,
                code=rejection,
            )
        for name, value in asdict(observer.stats.run_identity).items():
            yield fact(name, screened(value))


def _equation(counters: dict[str, Any]) -> str:
    return (
        _(
            "{observed_event_count:,} = {accepted_event_count:,} accepted"
            " + {rejected_event_count:,} rejected + {backpressure_drop_count:,} dropped"
        )
    ).format(**counters)


def _format_value(value: object) -> str:
    if isinstance(value, dict):
        facts = (f"{key} {_format_value(inner)}" for key, inner in value.items())
        return pgettext("between facts", "; ").join(facts) or _("none")
    if isinstance(value, list):
        return listing(value, _OBSERVERS_SHOWN, _format_value) or _("none")
    return in_words(value)
