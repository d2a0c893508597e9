"""A track's tool calls: those that are open, the latest that ended, and figures by tool."""

from array import array
from copy import copy

from msgspec import Struct

from diagtui_core import limits
from diagtui_core.activity import UsageTotals
from diagtui_core.agent.acts import Role
from diagtui_core.agent.episodes import Point
from diagtui_core.timeline.fold import Log
from diagtui_core.wording.language import _

REMEMBERED = 30
COMMANDS = (Role.RUN, Role.CHECK)


def others() -> str:
    return _("(others)")


def unnamed() -> str:
    return _("(unnamed)")


class Call(Struct, frozen=True, gc=False):
    tool: str
    role: Role
    digest: int
    began: Point
    # Calls of one reply share this.
    batch: int
    timeout: int
    inner: bool
    gated: bool
    # When it began to run, which is after any approval.
    running_since: int


class CompletedCall(Struct, gc=False):
    """A call that has ended."""

    call: Call
    result: int
    failed: bool
    # A digest of the call and its result together; of the tool's name where the record has neither.
    outcome: int
    # It is a command, and printed something that no recent call did.
    news: bool = False
    # It is no command, and only brought back what a recent call had.
    repeat: bool = False


class Hit(Struct, frozen=True, gc=False):
    """A rule's word that the call which just ended is part of a rut."""

    code: str
    began: Point
    count: int
    tool: str
    culprit: int
    members: frozenset[int]
    case: str = ""
    amount: int | None = None


class Repetition(Struct, frozen=True, gc=False):
    """The calls behind a loop or a failing streak that is open."""

    code: str
    # Digests of whatever belongs to it, and of the one thing whose repeats are counted (0 for all).
    members: frozenset[int]
    culprit: int
    # Calls running that were none of these, and whether a person has spoken since the last that was.
    others: int = 0
    prompted: bool = False


class Recent:
    """What the loop rules remember since a person last spoke."""

    __slots__ = (
        "batch",
        "calls",
        "failing",
        "outcomes",
        "results",
        "rut",
        "streaks",
        "streaks_before",
        "tries",
    )

    def __init__(self, rut: Repetition | None = None) -> None:
        self.rut = rut
        self.tries: list[CompletedCall] = []
        # The digests of `tries`, apart so that searching them is one call.
        self.calls: list[int] = []
        self.results: list[int] = []
        self.outcomes: list[int] = []
        # By call: how often it has failed without once succeeding, and since when.
        self.failing: dict[int, tuple[int, Point]] = {}
        # What the latest batch and the one before it did, each with its batches running and since when.
        self.batch = -1
        self.streaks: dict[int, tuple[int, Point]] = {}
        self.streaks_before: dict[int, tuple[int, Point]] = {}

    def copy(self) -> "Recent":
        twin = copy(self)
        twin.tries, twin.outcomes = self.tries.copy(), self.outcomes.copy()
        twin.calls, twin.results = self.calls.copy(), self.results.copy()
        twin.failing, twin.streaks = self.failing.copy(), self.streaks.copy()
        return twin

    def remember(self, tried: CompletedCall) -> None:
        if tried.call.role in COMMANDS:
            tried.news = tried.result not in self.results
        else:
            tried.repeat = tried.outcome in self.outcomes or (
                tried.failed and any(t.failed and t.result == tried.result for t in self.tries)
            )
        if len(self.tries) == REMEMBERED:
            del self.tries[0], self.calls[0], self.results[0], self.outcomes[0]
        self.tries.append(tried)
        self.calls.append(tried.call.digest)
        self.results.append(tried.result)
        self.outcomes.append(tried.outcome)


class ToolRecord:
    __slots__ = ("calls", "durations", "errors", "first_line", "slowest", "slowest_line", "spent")

    def __init__(self, line: int) -> None:
        self.first_line = self.slowest_line = line
        # Those that a script made are included.
        self.calls = 0
        self.slowest = -1
        self.durations = Log(array("q"))
        # By class: how many, and the line of the first.
        self.errors: dict[str, tuple[int, int]] = {}
        # The model's own calls of it, with the requests that led to them.
        self.spent = UsageTotals()

    @property
    def error_count(self) -> int:
        return sum(count for count, _ in self.errors.values())

    def copy(self) -> "ToolRecord":
        twin = copy(self)
        twin.durations, twin.errors, twin.spent = self.durations.copy(), self.errors.copy(), copy(self.spent)
        return twin

    def took(self, micros: int, line: int) -> None:
        micros = micros if micros > 0 else 0
        self.durations.append(micros)
        if micros > self.slowest:
            self.slowest, self.slowest_line = micros, line

    def failed(self, error_class: str, line: int) -> None:
        if error_class not in self.errors and len(self.errors) >= limits.TOOLS_PER_SESSION:
            error_class = others()
        count, first = self.errors.get(error_class, (0, line))
        self.errors[error_class] = (count + 1, first)
