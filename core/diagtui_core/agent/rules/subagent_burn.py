"""Token burn that only subagents' logs show: waits for those that have ended, and mere delegation."""

from collections.abc import Iterator
from typing import NamedTuple

from diagtui_core.activity import UsageTotals
from diagtui_core.agent import acts
from diagtui_core.agent.acts import POLLS, Role
from diagtui_core.agent.episodes import Point
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.rules.burn import CODE, WAITS_NEEDED, RecentRequests
from diagtui_core.agent.rules.rule import Rule
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import Phrase, phrase

_DELEGATORS_NEEDED = 4


class Delegation:
    """Whether an agent has started subagents, and whether it has made any other call but polls."""

    __slots__ = ("delegated", "worked")

    def __init__(self, delegated: bool = False, worked: bool = False) -> None:
        self.delegated, self.worked = delegated, worked

    def copy(self) -> "Delegation":
        return Delegation(self.delegated, self.worked)


class Waste(NamedTuple):
    """A stretch of one agent's work that brought nothing."""

    state: AgentState
    start: Point
    end: Point

    @property
    def spent(self) -> UsageTotals:
        return self.end.spent - self.start.spent


def waste_in(agent: Agent) -> list[Waste]:
    """Of a session's agent and all its subagents."""
    if not agent.subagents:
        return []
    waits = (waste for member in agent.everyone() for waste, _ in _vain_waits(member))
    return [*waits, *_delegators(agent)]


def _call_requested(state: AgentState, act: acts.CallRequested) -> None:
    delegation = state.memory(Delegation)
    if act.role is Role.DELEGATE:
        delegation.delegated = True
    elif not delegation.worked:
        delegation.worked = act.role not in POLLS


def _vain_waits(agent: Agent) -> Iterator[tuple[Waste, int]]:
    """Each spell of polls after all its subagents so far had ended, and their number."""
    state, recent = agent.state, agent.state.recall(RecentRequests)
    if not (recent and (recent.earlier_waits or len(recent.agent_waits) >= WAITS_NEEDED)):
        return
    _, *below = agent.everyone()
    # A subagent whose log is not read may be at work.
    if not state.children.keys() <= {subagent.name for subagent in below}:
        return
    for points, end in (
        *recent.earlier_waits,
        (recent.agent_waits, state.point(state.last_line, state.last_time)),
    ):
        begun = [subagent for subagent in below if points and subagent.state.first_time <= points[-1].time]
        if begun and not any(subagent.working or subagent.state.jobs for subagent in begun):
            all_ended_at = max(subagent.state.last_time for subagent in begun)
            waits = [point for point in points if point.time > all_ended_at]
            if len(waits) >= WAITS_NEEDED:
                yield Waste(state, waits[0], end), len(waits)


def _delegators(agent: Agent) -> list[Waste]:
    """Subagents below which nobody has done any work either. One that hands out work is of use."""
    found: dict[AgentState, Waste] = {}
    fruitless, is_nested = set(), False
    for member in reversed(list(agent.everyone())[1:]):
        state, delegation = member.state, member.state.recall(Delegation) or Delegation()
        if not delegation.worked and all(below.state in fruitless for below in member.subagents):
            fruitless.add(state)
            if delegation.delegated:
                start = Point(member.origin_line or 0, state.first_time, 0, UsageTotals())
                found[state] = Waste(state, start, state.point(state.last_line, state.last_time))
                is_nested |= any(below.state in found for below in member.subagents)
    # One level of them may be coordinators whose workers have only just begun.
    return list(found.values()) if is_nested and len(found) >= _DELEGATORS_NEEDED else []


def _now(agent: Agent, _moment: Moment) -> Iterator[Finding]:
    if not agent.subagents:
        return
    for waste, count in _vain_waits(agent):
        message = phrase(
            "{count} waits for subagents that had all ended took {tokens} tokens.",
            count=count,
            tokens=waste.spent.tokens,
        )
        yield _finding(
            message,
            [waste],
            count,
            "waits",
            is_over=waste.end.serial < agent.state.serial or not agent.working,
        )
    if agent.origin_line is None and (delegators := _delegators(agent)):
        message = phrase(
            "{count} subagents did nothing but start further ones, which took {tokens} tokens.",
            count=len(delegators),
            tokens=sum(waste.spent.tokens for waste in delegators),
        )
        is_over = not any(member.working for member in agent.everyone() if member is not agent)
        yield _finding(message, delegators, len(delegators), "delegators", is_over=is_over)


def _finding(message: Phrase, wastes: list[Waste], count: int, about: str, *, is_over: bool) -> Finding:
    start = min((waste.start for waste in wastes), key=lambda point: point.time)
    return Finding(
        CODE,
        Severity.WARNING,
        message,
        start.line or None,
        count,
        resolved=is_over,
        time=start.time or None,
        end_time=max(waste.end.time for waste in wastes) if is_over else None,
        about=about,
        spent=sum((waste.spent for waste in wastes), UsageTotals()),
    )


RULE = Rule(after={acts.CallRequested: _call_requested}, now=_now)
