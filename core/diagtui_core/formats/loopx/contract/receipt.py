"""The integrity receipt, as LoopX gives it, with the line at which each reason arose."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import asdict

from diagtui_core.formats.loopx.contract.contents import LedgerContents
from diagtui_core.formats.loopx.contract.observers import Observer
from diagtui_core.formats.loopx.contract.records import CAPABILITY, InvalidLine
from diagtui_core.formats.loopx.statuses import QUARANTINED
from diagtui_core.snapshot import DEGRADED, INVALID, VALID, Integrity

REASON_STATUS = {
    "no_observations": INVALID,
    "ledger_record_invalid": INVALID,
    "observer_stats_missing": INVALID,
    "observer_stats_mismatch": INVALID,
    "identity_rejected": INVALID,
    "outbound_endpoint_configured": INVALID,
    "observation_entered_worker_context": INVALID,
    "observation_entered_scheduler_inputs": INVALID,
    "observer_failure": QUARANTINED,
    "control_field_rejected": QUARANTINED,
    "public_safety_violation": QUARANTINED,
    "sequence_gap": DEGRADED,
    "sequence_duplicate": DEGRADED,
    "backpressure_drop": DEGRADED,
    "raw_material_rejected": DEGRADED,
    "unsupported_field_rejected": DEGRADED,
    "clock_uncertainty_exceeded": DEGRADED,
}


class ReasonCount(NamedTuple):
    amount: int
    line: int | None


class ReceiptVerdict(NamedTuple):
    reasons: dict[str, ReasonCount]
    # The retained invalid lines, an overdue half line included.
    refusals: list[tuple[int, InvalidLine]]
    observed_count: int

    @property
    def invalid_count(self) -> int:
        return self.reasons["ledger_record_invalid"].amount if self.refusals else 0


def status_of(reason_codes: Iterable[str]) -> Integrity:
    return max(map(REASON_STATUS.__getitem__, reason_codes), key=lambda status: status.rank, default=VALID)


def verdict_of(
    contents: LedgerContents, half_line: tuple[int, InvalidLine] | None, excused: set[Observer]
) -> ReceiptVerdict:
    """`excused` are the observers whose latest stats line may still be on its way."""
    refusals, observers = contents.refusals + ([half_line] if half_line else []), contents.observers.values()
    causes: list[tuple[str, int, int | None]] = [
        ("no_observations", not contents.event_count, None),
        ("clock_uncertainty_exceeded", bool(contents.first_uncertain_line), contents.first_uncertain_line),
    ]
    if refusals:
        causes.append(("ledger_record_invalid", contents.invalid_count + bool(half_line), refusals[0][0]))
    for numbers in (writer.sequences for writer in contents.writers):
        causes.append(("sequence_gap", numbers.lost, numbers.first_gap_line))
        causes.append(("sequence_duplicate", numbers.duplicates, numbers.first_duplicate_line))
    for observer in observers:
        causes += _observer_reasons(observer, observer in excused)
    amounts: Counter[str] = Counter()
    first_lines: dict[str, int] = {}
    for code, amount, line in causes:
        amounts[code] += amount
        if amount and line:
            first_lines[code] = min(line, first_lines.get(code, line))
    reasons = {
        code: ReasonCount(amounts[code], first_lines.get(code)) for code in REASON_STATUS if amounts[code]
    }
    return ReceiptVerdict(reasons, refusals, sum(o.stats.observed_event_count for o in observers if o.stats))


def _observer_reasons(observer: Observer, excused: bool) -> Iterator[tuple[str, int, int | None]]:
    uncovered = observer.uncovered if not excused else None
    if observer.stats is None:
        if uncovered:
            yield "observer_stats_missing", 1, uncovered
        return
    reasons = {code: (amount, batch.line) for code, (amount, batch) in observer.reasons.items()}
    if uncovered:
        # Events after the last stats line can open a mismatch, and can also close one.
        since = reasons.get("observer_stats_mismatch", (0, uncovered))[1]
        reasons["observer_stats_mismatch"] = (
            abs(observer.stats.accepted_event_count - observer.events),
            since,
        )
    for code, (amount, line) in reasons.items():
        yield code, amount, line
    for provider, line in observer.providers.items():
        yield "observer_stats_mismatch", provider != observer.stats.provider_id, line


def receipt_of(contents: LedgerContents, verdict: ReceiptVerdict) -> dict[str, Any]:
    history, reason_codes = contents.history, sorted(verdict.reasons)
    observers = [o for _, o in sorted(contents.observers.items()) if o.events or o.stats]
    latest_stats = [observer.stats for observer in observers if observer.stats]
    writers = [writer for writer in contents.writers if writer.sequences.highest >= 0]
    shapes = [history.label_table[label] for label in contents.labels_seen]
    rejections: Counter[str] = Counter()
    for stats in latest_stats:
        rejections.update(stats.rejected_by_reason)

    def total(counter: str) -> int:
        return sum(getattr(stats, counter) for stats in latest_stats)

    def union(names: str) -> list[str]:
        return sorted({name for stats in latest_stats for name in getattr(stats, names)})

    return {
        "schema_version": "reliability_integrity_receipt_v0",
        "capability_id": CAPABILITY,
        "goal_id": contents.goal,
        "status": status_of(reason_codes).word,
        "reason_codes": reason_codes,
        "provider_ids": sorted({w.provider for w in writers} | {stats.provider_id for stats in latest_stats}),
        "observer_ids": [observer.id for observer in observers],
        "session_count": len({writer.session for writer in writers}),
        "observed_event_count": verdict.observed_count,
        "accepted_event_count": total("accepted_event_count"),
        "persisted_event_count": contents.event_count,
        "lost_event_count": sum(writer.sequences.lost for writer in writers),
        "duplicate_sequence_count": sum(writer.sequences.duplicates for writer in writers),
        "ledger_invalid_record_count": verdict.invalid_count,
        "rejected_event_count": total("rejected_event_count"),
        "rejected_by_reason": dict(sorted(rejections.items())),
        "buffer_bound": max((stats.buffer_bound for stats in latest_stats), default=None),
        "backpressure_drop_count": total("backpressure_drop_count"),
        "observer_failure_count": total("observer_failure_count"),
        "peak_buffered_event_count": max(
            (stats.peak_buffered_event_count for stats in latest_stats), default=0
        ),
        "flush_attempt_count": total("flush_attempt_count"),
        "clock": {
            "sources": sorted(contents.clock_sources | {stats.clock_source for stats in latest_stats}),
            "max_uncertainty_ms": contents.max_uncertainty_ms,
        },
        "outbound_endpoints": union("outbound_endpoints"),
        "observation_entered_worker_context": bool(total("observation_entered_worker_context")),
        "observation_entered_scheduler_inputs": bool(total("observation_entered_scheduler_inputs")),
        "run_identities": [asdict(stats.run_identity) for stats in latest_stats],
        "event_sources": union("event_sources"),
        "source_fields_consumed": union("source_fields_consumed"),
        "event_kinds_consumed": sorted({shape.kind for shape in shapes}),
        "summary_fields_consumed": sorted(contents.numbers_seen.union(*(shape.fields for shape in shapes))),
        "observed_from": history.time_text_at(0) if history else None,
        "observed_until": history.time_text_at(len(history) - 1) if history else None,
    }
