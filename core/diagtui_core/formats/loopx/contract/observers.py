"""What is known of each observer: its events, and the stats lines that close its batches."""

from msgspec import Struct

from diagtui_core.formats.loopx.contract.records import Stats
from diagtui_core.formats.loopx.contract.sequences import Sequences
from diagtui_core.instants import parse_instant

# The receipt reasons that follow from a count in `rejected_by_reason`.
_REJECTION_REASONS = {
    "identity_invalid": "identity_rejected",
    "control_field_rejected": "control_field_rejected",
    "public_safety_violation": "public_safety_violation",
    "raw_material_field_rejected": "raw_material_rejected",
    "unsupported_field_rejected": "unsupported_field_rejected",
}


class Batch(Struct, frozen=True, gc=False):
    """A stats line, and how many of its observer's events stood before it."""

    stats: Stats
    line: int
    events: int

    @property
    def time(self) -> int:
        instant = parse_instant(self.stats.emitted_at)
        return instant.micros if instant else 0


class Observer:
    """One observer id: its events, its last three stats lines, and the receipt reasons that they give."""

    def __init__(self, observer_id: str) -> None:
        self.id = observer_id
        self.events = 0
        # The writer of its highest sequence number, whose process its stats lines speak of.
        self.furthest: Writer | None = None
        # Each provider that its events name, with the line of the first.
        self.providers: dict[str, int] = {}
        self.batches: tuple[Batch, ...] = ()
        # The line and the offset of its first event that no stats line has followed yet.
        self.uncovered: int | None = None
        self.uncovered_offset = 0
        # The reasons that its standing stats give: how many, and the batch since which each has held.
        self.reasons: dict[str, tuple[int, Batch]] = {}

    @property
    def stats(self) -> Stats | None:
        return self.batches[-1].stats if self.batches else None

    def close_batch(self, batch: Batch) -> None:
        self.batches = (*self.batches[-2:], batch)
        self.uncovered = None
        before, self.reasons = self.reasons, {}
        for reason, count in _reason_counts(batch):
            if count:
                self.reasons[reason] = (count, before[reason][1] if reason in before else batch)


class Writer:
    """One provider, observer and session: the unit within which sequence numbers count."""

    def __init__(self, provider: str, observer: Observer, session: str) -> None:
        self.provider = provider
        self.observer = observer
        self.session = session
        self.sequences = Sequences()
        # Of its last event in the file.
        self.last_time = self.last_line = 0


def _reason_counts(batch: Batch) -> list[tuple[str, int]]:
    stats = batch.stats
    counts = [
        ("observer_stats_mismatch", abs(stats.accepted_event_count - batch.events)),
        ("outbound_endpoint_configured", len(stats.outbound_endpoints)),
        ("observation_entered_worker_context", stats.observation_entered_worker_context),
        ("observation_entered_scheduler_inputs", stats.observation_entered_scheduler_inputs),
        ("observer_failure", stats.observer_failure_count),
        ("backpressure_drop", stats.backpressure_drop_count),
    ]
    for rejection, count in stats.rejected_by_reason.items():
        if rejection in _REJECTION_REASONS:
            counts.append((_REJECTION_REASONS[rejection], count))
    return counts
