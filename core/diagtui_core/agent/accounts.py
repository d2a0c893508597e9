"""An agent's running totals, and their shares by model, tool, turn and time."""

from array import array
from copy import copy

from msgspec.structs import replace

from diagtui_core import limits
from diagtui_core.activity import Size, UsageTotals, peak_of
from diagtui_core.agent.acts import Tokens
from diagtui_core.agent.calls import others
from diagtui_core.agent.slices import TokensOverTime
from diagtui_core.timeline.fold import SharedList


class ToolStats:
    """The figures of one tool."""

    __slots__ = ("calls", "durations", "errors", "first_line", "slowest", "slowest_line", "spent")

    def __init__(self, line: int) -> None:
        self.first_line = self.slowest_line = line
        # Those that a script made are included.
        self.calls = 0
        self.slowest = -1
        self.durations = SharedList(array("q"))
        # By class: how many, and the line of the first.
        self.errors: dict[str, tuple[int, int]] = {}
        # The model's own calls of it, with the requests that led to them.
        self.spent = UsageTotals()

    @property
    def error_count(self) -> int:
        return sum(count for count, _ in self.errors.values())

    def copy(self) -> "ToolStats":
        twin = copy(self)
        twin.durations, twin.errors, twin.spent = self.durations.copy(), self.errors.copy(), copy(self.spent)
        return twin

    def add_duration(self, micros: int, line: int) -> None:
        micros = micros if micros > 0 else 0
        self.durations.append(micros)
        if micros > self.slowest:
            self.slowest, self.slowest_line = micros, line

    def add_error(self, error_class: str, line: int) -> None:
        if error_class not in self.errors and len(self.errors) >= limits.TOOLS_PER_SESSION:
            error_class = others()
        count, first = self.errors.get(error_class, (0, line))
        self.errors[error_class] = (count + 1, first)


class Accounts:
    """Whatever is added to `total` goes to the current model, and to the next tool that is charged."""

    __slots__ = (
        "_model_mark", "_models", "counts_tokens", "in_turns", "model", "over_time", "tool_mark", "tools",
        "total", "turn_peak",
    )  # fmt: skip

    def __init__(self) -> None:
        self.total = UsageTotals()
        self.counts_tokens = False
        self.model = ""
        self.tools: dict[str, ToolStats] = {}
        self.over_time = TokensOverTime()
        # What the ended turns took together, and the most that any one did.
        self.in_turns = UsageTotals()
        self.turn_peak = Size()
        # The totals when they were last charged to a tool, and to a model. A mark is never altered.
        self.tool_mark = UsageTotals()
        self._model_mark = UsageTotals()
        self._models: dict[str, UsageTotals] = {}

    def copy(self) -> "Accounts":
        twin = copy(self)
        twin.total, twin.over_time = copy(self.total), self.over_time.copy()
        twin.tools = {tool: stats.copy() for tool, stats in self.tools.items()}
        twin._models = self._models.copy()
        return twin

    def by_model(self) -> dict[str, UsageTotals]:
        latest = self._models.get(self.model, UsageTotals()) + self.total - self._model_mark
        return {**self._models, self.model: latest}

    def use_model(self, model: str) -> None:
        if self.model:
            self._models, self._model_mark = self.by_model(), copy(self.total)
        full = model not in self._models and len(self._models) >= limits.TOOLS_PER_SESSION
        self.model = others() if full else model

    def add_tokens(self, tokens: Tokens, time: int) -> None:
        total, self.counts_tokens = self.total, True
        total.requests += tokens.requests
        total.input += tokens.input
        total.cached += tokens.cached
        total.output += tokens.output
        total.provisional += tokens.provisional
        self.over_time.add(time, tokens.input + tokens.cached + tokens.output)

    def add_turn(self, took: UsageTotals) -> None:
        self.in_turns, peak = self.in_turns + took, self.turn_peak
        if took.time > peak.time or took.tokens > peak.tokens or took.calls > peak.calls:
            self.turn_peak = peak_of((peak, took.size))

    def stats_of(self, tool: str, line: int) -> ToolStats:
        if stats := self.tools.get(tool):
            return stats
        if len(self.tools) >= limits.TOOLS_PER_SESSION:
            tool = others()
        return self.tools.setdefault(tool, ToolStats(line))

    def charge(self, stats: ToolStats | None) -> None:
        """Gives a tool, or no tool, the tokens and time that were spent since the last one was charged."""
        total, mark = self.total, self.tool_mark
        if stats:
            share = stats.spent
            if self.counts_tokens:
                share.requests += total.requests - mark.requests
                share.input += total.input - mark.input
                share.cached += total.cached - mark.cached
                share.output += total.output - mark.output
                share.provisional += total.provisional - mark.provisional
            share.model_time += total.model_time - mark.model_time
            share.tool_time += total.tool_time - mark.tool_time
            share.waiting_time += total.waiting_time - mark.waiting_time
        self.tool_mark = replace(total)
