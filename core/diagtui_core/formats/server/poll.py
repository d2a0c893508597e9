"""The result of one round of requests. All text in it is safe to show."""

from enum import StrEnum

from msgspec import Struct

from diagtui_core.snapshot import Integrity, Tone

# Readiness was read, and another endpoint was not.
PARTIAL = Integrity("partial", Tone.INFO)
READINESS, ATTENTION, METRICS = ENDPOINTS = ("/readyz", "/api/work/attention", "/metrics")
WORK_STATES = ("running", "queued", "waiting", "needs_action", "terminal")


class FailureKind(StrEnum):
    UNREACHABLE = "unreachable"
    ABSENT = "absent"
    REFUSED = "refused"
    NOT_UNDERSTOOD = "not_understood"


class EndpointFailure(Struct, frozen=True):
    how: FailureKind
    cause: str


class Tools(Struct, frozen=True):
    """One name for each entry, withheld where it is none."""

    names: tuple[str, ...]
    # Differs when the entries do, whatever their order.
    digest: str


class Readiness(Struct, frozen=True):
    """The answer of /readyz. A field that it lacks is None."""

    status: str | None = None
    packs: str | None = None
    missing: Tools | None = None
    argument_drift: Tools | None = None


class Series(Struct, frozen=True):
    # None is not a finite number.
    value: float | None
    is_counter: bool


class Metrics(Struct, frozen=True):
    series: dict[str, Series]
    # There were more.
    cut: bool


class Poll(Struct, frozen=True):
    time: int
    # By endpoint.
    failures: dict[str, EndpointFailure] = {}
    readiness: Readiness | None = None
    attention: dict[str, int] | None = None
    metrics: Metrics | None = None
