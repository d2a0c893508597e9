"""What the rules for loops and failing streaks remember of an agent's latest calls."""

from copy import copy

from msgspec import Struct

from diagtui_core.agent.acts import COMMANDS
from diagtui_core.agent.calls import ToolCall
from diagtui_core.agent.episodes import Point

REMEMBERED = 30


class CompletedCall(Struct, gc=False):
    """A call that has ended, and how it compares with those before it."""

    call: ToolCall
    result: int
    failed: bool
    # A digest of the call and its result together; of the tool's name where the format has neither.
    signature: int
    # It is a command, and printed something that no recent call did.
    news: bool = False
    # It is no command, and only brought back what a recent call had.
    repeat: bool = False


class Detection(Struct, frozen=True, gc=False):
    """The call that just ended is part of a loop or a failing streak."""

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


class RecentCalls:
    """The calls since a person last spoke."""

    __slots__ = (
        "batch", "calls", "failing", "repetition", "results", "signatures", "streaks", "streaks_before",
        "tries",
    )  # fmt: skip

    def __init__(self) -> None:
        self.repetition: Repetition | None = None
        self.clear()

    def clear(self) -> None:
        self.tries: list[CompletedCall] = []
        # The digests of `tries`, apart so that searching them is one call.
        self.calls: list[int] = []
        self.results: list[int] = []
        self.signatures: list[int] = []
        # By call: how often it has failed without once succeeding, and since when.
        self.failing: dict[int, tuple[int, Point]] = {}
        # What the latest batch and the one before it did, each with its batches running and since when.
        self.batch = -1
        self.streaks: dict[int, tuple[int, Point]] = {}
        self.streaks_before: dict[int, tuple[int, Point]] = {}

    def copy(self) -> "RecentCalls":
        twin = copy(self)
        twin.tries, twin.signatures = self.tries.copy(), self.signatures.copy()
        twin.calls, twin.results = self.calls.copy(), self.results.copy()
        twin.failing, twin.streaks = self.failing.copy(), self.streaks.copy()
        twin.streaks_before = self.streaks_before.copy()
        return twin

    def add(self, call: ToolCall) -> CompletedCall:
        """A call without a digest cannot be compared, and is not kept."""
        tried = CompletedCall(call, call.result, call.failed, hash((call.digest or call.tool, call.result)))
        if not call.digest:
            return tried
        if call.role in COMMANDS:
            tried.news = tried.result not in self.results
        else:
            tried.repeat = tried.signature in self.signatures or (
                # A search that finds nothing has no result in common with another.
                tried.failed and any(t.failed and t.result == tried.result != 0 for t in self.tries)
            )
        if len(self.tries) == REMEMBERED:
            del self.tries[0], self.calls[0], self.results[0], self.signatures[0]
        self.tries.append(tried)
        self.calls.append(call.digest)
        self.results.append(tried.result)
        self.signatures.append(tried.signature)
        return tried
