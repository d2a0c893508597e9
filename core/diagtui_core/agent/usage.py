"""Where an agent's time and tokens went. Each breakdown adds up to the totals."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntFlag, auto
from functools import reduce
from itertools import accumulate, chain
from operator import or_
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from diagtui_core.activity import Liveness, UsageTotals, peak_of
from diagtui_core.agent.accounts import JournalEntry
from diagtui_core.agent.calls import unnamed
from diagtui_core.agent.episodes import Point, WastedSpan
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.packed_list import PackedList
from diagtui_core.agent.rules import stall, subagent_burn, waiting, writer
from diagtui_core.agent.slices import TokensOverTime
from diagtui_core.agent.state import AgentState
from diagtui_core.instants import SECOND
from diagtui_core.wording.language import N_

# Names in JSON as they are, and translated where people read them.
NO_TOOL, NO_TURN, NO_MODEL = N_("(no tool)"), N_("(between turns)"), N_("(unknown)")
_LONGEST_NAME = 24
_ABANDONED_AFTER = 24 * 3600 * SECOND


class KnownFigures(IntFlag):
    """The figures that some source behind a row can give. The others are unknown, and not 0."""

    NOTHING = 0
    CALLS = auto()
    TOKENS = auto()
    TIMES = auto()
    # A ledger that is written at a turn's end does not tell a wait for a person from a slow tool.
    WAITS = auto()
    COST = auto()
    REQUESTS = auto()


class UsageRow(NamedTuple):
    name: str
    spent: UsageTotals
    known: KnownFigures
    # Where a turn began, in the log of the one session that there is.
    line: int | None = None


class AgentUsage(NamedTuple):
    """One agent's state, booked up to the as-of time."""

    name: str
    state: AgentState
    known: KnownFigures
    # Where the trouble that still goes on began.
    troubled_from: Point | None
    unrecorded: int
    # What it wasted that only other agents' logs show.
    burnt: Sequence[tuple[Point, Point]]
    # Up to its last event.
    journal: PackedList[JournalEntry] | None

    @property
    def known_of_parts(self) -> KnownFigures:
        """What is known of anything smaller than a turn."""
        of_tokens = KnownFigures.TOKENS | KnownFigures.COST
        return self.known & ~of_tokens if self.state.accounts.has_only_sums else self.known

    @property
    def known_of_trouble(self) -> KnownFigures:
        """A ledger that lags can confirm no stall, and has only names to tell a loop by."""
        return self.known_of_parts if self.state.capabilities.live else KnownFigures.NOTHING

    def wasted_spans(self) -> Sequence[WastedSpan]:
        return _wasted_spans(self.state, self.troubled_from, self.burnt)


class TurnRows:
    """Each is made when it is asked for, so that a million turns cost what ten do."""

    def __init__(self, accounts: Sequence[AgentUsage], *, one_session: bool) -> None:
        self._one_session = one_session
        self._accounts = [(a, a.state.turns.copy(), a.state.turn) for a in accounts]
        counts = (len(ended) + bool(under_way) for _, ended, under_way in self._accounts)
        self._starts = list(accumulate(counts, initial=0))
        between = sum_of(NO_TURN, (UsageRow("", _between_turns(a.state), a.known) for a in accounts))
        self._between = between if between.spent != UsageTotals() else None
        states = [account.state for account in accounts]
        unended = [between.spent, *(t.spent - t.turn.began.spent for t in states if t.turn)]
        self.peak = peak_of(
            [*(state.accounts.turn_peak for state in states), *(spent.size for spent in unended)]
        )

    def __len__(self) -> int:
        return self._starts[-1] + bool(self._between)

    def __iter__(self) -> Iterator[UsageRow]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> UsageRow:
        if self._between and index == self._starts[-1]:
            return self._between
        whose = bisect_right(self._starts, index) - 1
        (account, ended, under_way), index = self._accounts[whose], index - self._starts[whose]
        turn = under_way if under_way and index == len(ended) else ended[index]
        spent = (turn.ended.spent if turn.ended else account.state.spent) - turn.began.spent
        if self._one_session and whose == 0:
            return UsageRow(str(turn.number), spent, account.known, turn.began.line)
        return UsageRow(f"{short_name(account.name)} {turn.number}", spent, account.known)


class Usage(Struct, frozen=True):
    totals: UsageRow
    # Inside loops, streaks, spins and stalls; and inside those of them that still go on, if any does.
    in_trouble: UsageRow
    ongoing: UsageRow | None
    by_turn: TurnRows
    by_tool: Sequence[UsageRow]
    by_model: Sequence[UsageRow]
    by_agent: Sequence[UsageRow]
    over_time: TokensOverTime
    # The time in the totals that open turns have taken since their last event.
    unrecorded: int
    # Some of the time in tools may have been a wait for an approval.
    hides_approvals: bool
    # Beside the totals: the least that subagents spent who are known only from progress records.
    from_progress: UsageRow | None


def unpriced_models(by_model: Iterable[UsageRow]) -> list[str]:
    return sorted(row.name for row in by_model if row.spent.unpriced)


def short_name(agent: str) -> str:
    """Ids differ at their ends, which is how findings name a subagent too."""
    return agent if len(agent) <= _LONGEST_NAME else agent[-8:]


def wasted(agent: Agent) -> UsageTotals:
    """Of an agent and its subagents, up to their last events."""
    burnt = subagent_burn.waste_in(agent)
    states = [member.state for member in agent.counted() if not member.state.accounts.has_only_sums]
    spans = (_wasted_spans(state, _troubled_from(state), _spans_of(state, burnt)) for state in states)
    return _spent_in(chain.from_iterable(spans))


def is_abandoned(agent: Agent, moment: Moment) -> bool:
    """Silent for a day, with no process to be seen. Nobody sat waiting for it, so its clock has stopped."""
    last = max(member.state.last_time for member in agent.everyone())
    return agent.process.writer is not Liveness.ALIVE and 0 < last <= moment.as_of - _ABANDONED_AFTER


def usages_of(agent: Agent, moment: Moment) -> list[AgentUsage]:
    """Of an agent and each of its subagents."""
    dead = agent.over or writer.is_gone(agent, moment) or is_abandoned(agent, moment)
    burnt = subagent_burn.waste_in(agent)
    return [_account(member, None if dead else moment, burnt) for member in agent.counted()]


def usage_of(agents: Sequence[Agent], moment: Moment) -> Usage:
    """An open turn counts up to the as-of time. The times of agents that work side by side add up."""
    accounts: list[AgentUsage] = []
    ongoing: list[UsageRow] = []
    for agent in sorted(agents, key=lambda agent: agent.state.first_time):
        for member, account in zip(agent.counted(), usages_of(agent, moment), strict=True):
            accounts.append(account)
            if account.troubled_from and not agent.over and (member is agent or member.working):
                spent = account.state.spent - account.troubled_from.spent
                ongoing.append(UsageRow("", spent, account.known_of_trouble))
    by_agent = [UsageRow(a.name or unnamed(), replace(a.state.spent), a.known) for a in accounts]
    by_model = (
        UsageRow(model or NO_MODEL, spent, a.known)
        for a in accounts
        for model, spent in a.state.accounts.by_model().items()
    )
    partial = [
        UsageRow("", member.state.spent, KnownFigures.CALLS | KnownFigures.TOKENS | KnownFigures.REQUESTS)
        for agent in agents
        for member in agent.everyone()
        if member.state.partial
    ]
    return Usage(
        sum_of("", by_agent),
        sum_of("", (UsageRow("", _spent_in(a.wasted_spans()), a.known_of_trouble) for a in accounts)),
        sum_of("", ongoing) if ongoing else None,
        TurnRows(accounts, one_session=len(agents) == 1),
        by_name(part for account in accounts for part in _by_tool(account)),
        by_name(by_model),
        by_agent,
        TokensOverTime.merged(account.state.accounts.over_time for account in accounts),
        sum(account.unrecorded for account in accounts),
        any(account.state.had_gated_call for account in accounts),
        sum_of("", partial) if partial else None,
    )


def _account(agent: Agent, moment: Moment | None, burnt: Sequence[subagent_burn.Waste]) -> AgentUsage:
    """Without a moment, its clock stopped with its log."""
    state, stalled_from, journal = agent.state, None, agent.state.accounts.journal
    timed = state.capabilities.times and (state.first_time > 0 or not state.steps)
    known = KnownFigures(
        KnownFigures.CALLS.value
        | KnownFigures.TOKENS.value * state.accounts.counts_tokens
        | KnownFigures.REQUESTS.value * (state.accounts.counts_tokens and not state.accounts.has_only_sums)
        | KnownFigures.COST.value * bool(state.accounts.counts_tokens and state.accounts.prices)
        | KnownFigures.TIMES.value * timed
        | KnownFigures.WAITS.value * (timed and state.capabilities.live)
    )
    if state.turn:
        state = state.copy()
        # The copy shares its journal's rows, and what is booked here may never come about.
        state.accounts.journal = None
        if moment and agent.working and KnownFigures.WAITS in known:
            stalled_from = stall.beginning(state) if stall.holds(agent, moment) else None
            state.questions = {question.act.key: question for question in waiting.questions_of(agent)}
            state.pass_time(max(moment.as_of, state.last_time))
        state.charge_open_call()
    unrecorded = state.spent.time - agent.state.spent.time
    return AgentUsage(
        agent.name,
        state,
        known,
        _troubled_from(state, stalled_from),
        unrecorded,
        _spans_of(agent.state, burnt),
        None if journal is None else journal.copy(),
    )


def _troubled_from(state: AgentState, stalled_from: Point | None = None) -> Point | None:
    starts = [e.began for e in state.episodes.open.values() if e.wasteful and e.confirmed]
    return min(filter(None, (*starts, stalled_from)), key=lambda point: point.serial, default=None)


def _spans_of(state: AgentState, burnt: Sequence[subagent_burn.Waste]) -> list[tuple[Point, Point]]:
    return [(waste.start, waste.end) for waste in burnt if waste.state is state]


def _wasted_spans(
    state: AgentState, start: Point | None, burnt: Sequence[tuple[Point, Point]]
) -> Sequence[WastedSpan]:
    ongoing = [(start, state.point(state.last_line, max(state.last_time, state.busy_until)))] if start else []
    return state.episodes.wasted_spans([*burnt, *ongoing])


def _spent_in(spans: Iterable[WastedSpan]) -> UsageTotals:
    return sum((span.end.spent - span.start.spent - span.spared for span in spans), UsageTotals())


def _between_turns(state: AgentState) -> UsageTotals:
    return (state.turn.began.spent if state.turn else state.spent) - state.accounts.in_turns


def _by_tool(account: AgentUsage) -> list[UsageRow]:
    parts = [
        UsageRow(tool, stats.spent, account.known_of_parts)
        for tool, stats in account.state.accounts.tools.items()
    ]
    if account.state.accounts.has_only_sums:
        # A call that was open when the sum came did not take it.
        nothing = dict.fromkeys(("input", "cached", "output", "cost", "unpriced", "provisional"), 0)
        parts = [part._replace(spent=replace(part.spent, **nothing)) for part in parts]
    return [*parts, UsageRow(NO_TOOL, account.state.spent - sum_of("", parts).spent, account.known)]


def by_name(parts: Iterable[UsageRow]) -> list[UsageRow]:
    """The largest first."""
    named: dict[str, list[UsageRow]] = defaultdict(list)
    for part in parts:
        named[part.name].append(part)
    sums = (whole for name, same in named.items() if (whole := sum_of(name, same)).spent != UsageTotals())
    return sorted(sums, key=lambda part: (-part.spent.tokens, -part.spent.time, -part.spent.calls, part.name))


def sum_of(name: str, parts: Iterable[UsageRow]) -> UsageRow:
    parts = list(parts)
    spent = UsageTotals(*map(sum, zip(*(astuple(part.spent) for part in parts), strict=True)))
    return UsageRow(name, spent, reduce(or_, {part.known for part in parts}, KnownFigures.NOTHING))
