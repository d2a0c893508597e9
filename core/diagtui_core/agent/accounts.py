"""An agent's running totals, and their shares by model, tool, turn and time."""

from array import array
from copy import copy

import msgspec
from msgspec.structs import replace

from diagtui_core import limits
from diagtui_core.activity import Size, UsageTotals, peak_of
from diagtui_core.agent.acts import Tokens
from diagtui_core.agent.calls import others
from diagtui_core.agent.packed_list import PackedList
from diagtui_core.agent.slices import TokensOverTime
from diagtui_core.prices import DOLLAR, PriceList
from diagtui_core.timeline.fold import SharedList


class JournalEntry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One addition to the totals. The time that it holds was spent just before `time`."""

    time: int
    model: str
    # None for tokens, which go to the tool of the next entry that `charges`. Empty for no tool.
    tool: str | None
    spent: UsageTotals
    charges: bool = False


_decode_entry = msgspec.msgpack.Decoder(JournalEntry).decode


class ToolStats:
    """The figures of one tool."""

    __slots__ = (
        "calls",
        "durations",
        "errors",
        "first_line",
        "name",
        "slowest",
        "slowest_line",
        "spent",
        "stood_for",
    )

    def __init__(self, name: str, line: int) -> None:
        self.name = name
        self.first_line = self.slowest_line = line
        # Those that a script made are included.
        self.calls = 0
        # Of those, the scripts that made calls of their own, which tell what they did.
        self.stood_for = 0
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
        "_model_mark", "_models", "_request_size", "counts_tokens", "in_turns", "journal", "model",
        "over_time", "prices", "tool_mark", "tools", "total", "turn_peak",
    )  # fmt: skip

    def __init__(self, prices: PriceList | None) -> None:
        self.total = UsageTotals()
        self.prices, self._request_size = prices, 0
        # When each part of the totals was spent, so that any window of time can be cut from them.
        self.journal = PackedList(_decode_entry) if prices else None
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

    def copy(self, *, branch: bool = False) -> "Accounts":
        twin = copy(self)
        if self.journal is not None:
            twin.journal = self.journal.copy(branch=branch)
        twin.total, twin.over_time = copy(self.total), self.over_time.copy()
        twin.tools = {tool: stats.copy() for tool, stats in self.tools.items()}
        twin._models = self._models.copy()
        return twin

    @property
    def has_only_sums(self) -> bool:
        """Its tokens came as totals, so nothing tells which request, tool or trouble took them."""
        return self.total.tokens > 0 and not self.total.requests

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
        if self.prices and self.journal is not None:
            added = self._priced(tokens, time, self.prices)
            total.cost += added.cost
            total.unpriced += added.unpriced
            self.journal.append(JournalEntry(time, self.model, None, added))

    def correct_cost(self, cost: int, unpriced: int, time: int) -> None:
        """By these amounts. What is added belongs to no tool; what is taken off comes off each one alike."""
        if self.journal is None:
            return
        total, rest = self.total, UsageTotals(cost=cost, unpriced=unpriced)
        for stats in self.tools.values() if cost < 0 < total.cost else ():
            rebate = max(stats.spent.cost * cost // total.cost, -stats.spent.cost)
            stats.spent.cost += rebate
            rest.cost -= rebate
            self.journal.append(JournalEntry(time, self.model, stats.name, UsageTotals(cost=rebate)))
        self.journal.append(JournalEntry(time, self.model, "", rest))
        total.cost += cost
        total.unpriced += unpriced
        # No tool that is charged later may take the correction again.
        self.tool_mark += UsageTotals(cost=cost, unpriced=unpriced)

    def add_call(self, stats: ToolStats, time: int) -> None:
        self.total.calls += 1
        stats.spent.calls += 1
        if self.journal is not None:
            self.journal.append(JournalEntry(time, self.model, stats.name, UsageTotals(calls=1)))

    def add_failure(self, stats: ToolStats, time: int) -> None:
        self.total.failures += 1
        stats.spent.failures += 1
        if self.journal is not None:
            self.journal.append(JournalEntry(time, self.model, stats.name, UsageTotals(failures=1)))

    def add_turn(self, took: UsageTotals) -> None:
        self.in_turns, peak = self.in_turns + took, self.turn_peak
        if took.time > peak.time or took.tokens > peak.tokens or took.calls > peak.calls:
            self.turn_peak = peak_of((peak, took.size))

    def stats_of(self, tool: str, line: int) -> ToolStats:
        if stats := self.tools.get(tool):
            return stats
        if len(self.tools) >= limits.TOOLS_PER_SESSION:
            tool = others()
        return self.tools.setdefault(tool, ToolStats(tool, line))

    def charge(self, stats: ToolStats | None, time: int) -> None:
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
                share.cost += total.cost - mark.cost
                share.unpriced += total.unpriced - mark.unpriced
            share.model_time += total.model_time - mark.model_time
            share.tool_time += total.tool_time - mark.tool_time
            share.waiting_time += total.waiting_time - mark.waiting_time
        if self.journal is not None:
            taken = UsageTotals(
                model_time=total.model_time - mark.model_time,
                tool_time=total.tool_time - mark.tool_time,
                waiting_time=total.waiting_time - mark.waiting_time,
            )
            self.journal.append(JournalEntry(time, self.model, stats.name if stats else "", taken, True))
        self.tool_mark = replace(total)

    def _priced(self, tokens: Tokens, time: int, prices: PriceList) -> UsageTotals:
        """The host's own figure comes first. Tokens that revise a request pay the rate of the whole of it."""
        counts = (tokens.input, tokens.cached, tokens.output)
        added = UsageTotals(tokens.requests, *counts, provisional=tokens.provisional)
        self._request_size = tokens.input + tokens.cached + (0 if tokens.requests else self._request_size)
        if tokens.cost is not None:
            added.cost = round(tokens.cost * DOLLAR)
        # Tokens that stand for several requests are taken for requests of one size.
        elif rates := prices.rates(self.model, time, self._request_size // max(tokens.requests, 1)):
            added.cost = rates.cost(*counts, tokens.written, tokens.written_for_hour)
        else:
            added.unpriced = added.tokens
        return added
