"""The ledger's two records, as types. `rules` has the checks that types cannot express."""

from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Literal, get_args

from msgspec import UNSET, Meta, Struct, UnsetType

from diagtui_core.wording.language import _
from diagtui_core.wording.text import noted

CAPABILITY = "reliability-diagnostics"
EVENT_SCHEMA = "reliability_observer_envelope_v0"
STATS_SCHEMA = "reliability_observer_stats_v0"
VIOLATION_SCHEMA = "reliability_ingest_violation_v0"

Count = Annotated[int, Meta(ge=0)]
Capability = Literal["reliability-diagnostics"]
ClockSource = Literal["harness_event_time", "observer_wall_clock", "fixture"]
Kind = Literal[
    "session_started",
    "session_disposed",
    "turn_started",
    "turn_ended",
    "step_started",
    "step_ended",
    "user_message",
    "tool_called",
    "tool_completed",
    "agent_status",
    "agent_pre_step",
    "agent_error",
    "unsupported",
]
Reference = Literal[
    "event_id",
    "event_seq",
    "tool_call_id",
    "message_id",
    "outcome_id",
    "gate_id",
    "approval_id",
    "artifact_id",
    "run_id",
    "ref_id",
]
Rejection = Literal[
    "schema_mismatch",
    "identity_invalid",
    "sequence_invalid",
    "clock_invalid",
    "event_kind_invalid",
    "summary_invalid",
    "source_ref_invalid",
    "control_field_rejected",
    "raw_material_field_rejected",
    "unsupported_field_rejected",
    "public_safety_violation",
    "observer_internal_failure",
]
REJECTIONS: tuple[str, ...] = get_args(Rejection)


class Strict(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    pass


class EventClock(Strict, frozen=True):
    source: ClockSource
    uncertainty_ms: Count


class Summary(Strict, frozen=True):
    # A default is not checked against its type, so -1 can only mean absent.
    turn: Count = -1
    step: Count = -1
    reason: str | UnsetType = UNSET
    status: str | UnsetType = UNSET
    tool_name: str | UnsetType = UNSET
    error_class: str | UnsetType = UNSET
    source_event_type: str | UnsetType = UNSET
    message_source_kind: str | UnsetType = UNSET


SUMMARY_TOKENS = Summary.__struct_fields__[2:]
NO_SUMMARY = Summary()


class EventRecord(Strict, frozen=True, tag_field="schema_version", tag=EVENT_SCHEMA):
    capability_id: Capability
    provider_id: str
    observer_id: str
    goal_id: str
    session_id: str
    sequence: Annotated[int, Meta(ge=0, lt=2**53)]
    observed_at: str
    clock: EventClock
    event_kind: Kind
    agent_id: str | None = None
    summary: Summary | None = None
    source_refs: dict[Reference, str] | None = None


WRITER_FIELDS = ("provider_id", "observer_id", "session_id", "goal_id", "agent_id")
WriterKey = tuple[str, str, str, str, str | None]
writer_key: Callable[[EventRecord], WriterKey] = attrgetter(*WRITER_FIELDS)


class RunIdentity(Strict, frozen=True):
    worker_id: str
    model_id: str
    task_id: str
    environment_id: str
    tools_id: str
    budget_id: str
    adapter_revision: str
    observer_revision: str


class Stats(Strict, frozen=True, tag_field="schema_version", tag=STATS_SCHEMA):
    capability_id: Capability
    provider_id: str
    observer_id: str
    goal_id: str
    emitted_at: str
    clock_source: ClockSource
    run_identity: RunIdentity
    event_sources: tuple[str, ...]
    source_fields_consumed: tuple[str, ...]
    outbound_endpoints: tuple[str, ...]
    observation_entered_worker_context: bool
    observation_entered_scheduler_inputs: bool
    observed_event_count: Count
    accepted_event_count: Count
    rejected_event_count: Count
    backpressure_drop_count: Count
    observer_failure_count: Count
    flush_attempt_count: Count
    peak_buffered_event_count: Count
    buffer_bound: Annotated[int, Meta(ge=1, le=65536)]
    rejected_by_reason: dict[Rejection, Count] = {}


class InvalidLine(Struct, frozen=True):
    """Why a line is invalid. Never holds a value from the line."""

    # With a `field`, a sentence that has a place for its name.
    cause: str
    reason: str = ""
    field: str = ""

    def __str__(self) -> str:
        message = _(self.cause)
        return noted(message.format(field=self.field) if self.field else message, self.reason)
