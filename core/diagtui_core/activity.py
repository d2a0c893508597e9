"""What an agent is doing and what it has spent, in words that no format owns."""

from collections.abc import Iterable
from enum import StrEnum
from operator import add, sub
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple


class State(StrEnum):
    IDLE = "idle"
    MODEL_RUNNING = "model_running"
    TOOL_RUNNING = "tool_running"
    RETRYING = "retrying"
    WAITING_FOR_APPROVAL = "waiting_for_approval"
    WAITING_FOR_ANSWER = "waiting_for_answer"
    # The turn has ended, but a subagent or a job that it began has not.
    BACKGROUND_RUNNING = "background_running"


class Outlook(StrEnum):
    """The one thing to say of an agent at a glance, from the most to the least in need of a person."""

    STUCK = "stuck"
    NEEDS_YOU = "needs_you"
    STOPPED = "stopped"
    WORKING = "working"
    CANNOT_TELL = "cannot_tell"
    IDLE = "idle"

    @property
    def urgency(self) -> int:
        return _URGENCIES[self]


_URGENCIES = {outlook: rank for rank, outlook in enumerate(reversed(Outlook))}


class Liveness(StrEnum):
    """Of the process that writes a log. One in another container is not visible either."""

    ALIVE = "alive"
    NOT_VISIBLE = "not_visible"
    UNKNOWN = "unknown"


class LastCheck(StrEnum):
    """How the latest test, lint or build command ended."""

    PASSED = "passed"
    FAILED = "failed"
    # Edits followed it.
    STALE = "stale"


class CallPlace(NamedTuple):
    """Where a call's text lies in its agent's own log, to be read back on request."""

    key: int
    request_line: int
    result_line: int | None = None


class Share(NamedTuple):
    part: int
    whole: int

    def __str__(self) -> str:
        return f"{self.part:,}/{self.whole:,}"


class RateLimit(Struct, frozen=True, array_like=True):
    used_percent: float
    window_minutes: int | None = None
    resets_at: int | None = None


class Size(NamedTuple):
    """What bars are drawn for."""

    tokens: int = 0
    time: int = 0
    calls: int = 0


def peak_of(sizes: Iterable[Size]) -> Size:
    """The most of each."""
    return Size(*map(max, zip(*sizes, strict=True)))


class UsageTotals(Struct, array_like=True, gc=False):
    """Running totals. Times are in microseconds; `input` is what was not read from a cache."""

    requests: int = 0
    input: int = 0
    cached: int = 0
    output: int = 0
    calls: int = 0
    failures: int = 0
    model_time: int = 0
    tool_time: int = 0
    waiting_time: int = 0
    # Replies whose output was counted before they were finished. With any, `output` is a lower bound.
    provisional: int = 0
    # In billionths of a US dollar, where prices were given; and the tokens that had no price.
    cost: int = 0
    unpriced: int = 0

    def __add__(self, other: "UsageTotals") -> "UsageTotals":
        return UsageTotals(*map(add, astuple(self), astuple(other)))

    def __sub__(self, other: "UsageTotals") -> "UsageTotals":
        return UsageTotals(*map(sub, astuple(self), astuple(other)))

    @property
    def tokens(self) -> int:
        return self.input + self.cached + self.output

    @property
    def time(self) -> int:
        return self.model_time + self.tool_time + self.waiting_time

    @property
    def size(self) -> Size:
        return Size(self.tokens, self.time, self.calls)


class Activity(Struct, frozen=True, kw_only=True):
    """One agent at one moment. What its log cannot know is None."""

    agent: str
    state: State
    # Its log is written as things happen. Otherwise this is only what was last written down.
    live: bool = True
    since: int | None = None
    tool: str | None = None
    turn: int | None = None
    step: int | None = None
    # Of the request that is under way.
    retries: int = 0
    last_event: int | None = None
    model: str | None = None
    # Those of its subagents are included.
    tokens: int | None = None
    tokens_in_trouble: int | None = None
    in_trouble: UsageTotals | None = None
    failed_calls: int = 0
    context: int | None = None
    context_window: int | None = None
    plan: Share | None = None
    rate_limits: tuple[RateLimit, ...] = ()
    writer: Liveness = Liveness.UNKNOWN
    # The open call, or the one that waits for a person; and the subagent whose it is, if it is not its own.
    call: CallPlace | None = None
    call_of: str | None = None
    # Its wait for a person is inferred from a silence.
    probably_waits: bool = False
    # Of it and its subagents together, with the call and the subagent as above.
    last_check: LastCheck | None = None
    last_check_call: CallPlace | None = None
    last_check_of: str | None = None
    last_check_runner: str = ""
    # With no turn open: the last one completed, or a person interrupted it; and where its answer lies.
    ended_well: bool = False
    interrupted: bool = False
    answer_line: int | None = None
    # The session was ended on purpose.
    closed: bool = False
    # When a turn should next begin by itself.
    wakes_at: int | None = None
    # Its last turn was a tick of a standing schedule, whose next time the log does not give.
    recurs: bool = False
    # Those at work, at any depth.
    subagents: tuple["Activity", ...] = ()
