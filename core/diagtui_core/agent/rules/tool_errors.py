"""Calls failed. Healthy agents fail all the time, so only a turn in which nothing worked is an alarm."""

from collections.abc import Iterator

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.rules.rule import Rule, finding_of
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import counted

_CODE = "tool_errors"


def _call_ended(state: AgentState, act: acts.CallEnded) -> None:
    if state.attempt and state.attempt.failed:
        state.episodes.reopen(_CODE)
        state.episodes.count(_CODE, state.point(act.line, act.time), amount=act.exit_code)


def _turn_ended(state: AgentState, act: acts.TurnEnded) -> None:
    turn = state.last_turn
    if _CODE in state.episodes.open and turn and act.how is Ending.COMPLETED and not turn.failures:
        state.episodes.resolve(_CODE)


def _now(agent: Agent, _moment: Moment) -> Iterator[Finding]:
    state = agent.state
    episode = state.episodes.open.get(_CODE) or next(iter(state.episodes.resolved.get(_CODE, ())), None)
    if episode is None:
        return
    last = None if state.turn or agent.over else state.last_turn
    # How one command exits may be just what a person asked to know.
    needed = 2 if episode.amount else 1
    if last and last.first_failure and last.failures == last.tries >= needed and not last.by_person:
        message = counted(
            "The only call of the last turn failed. In all: {errors}.",
            "All {count} calls of the last turn failed. In all: {errors}.",
            last.failures,
            errors=_by_tool(state),
        )
        first = last.first_failure
        yield Finding(_CODE, Severity.WARNING, message, first.line, episode.count, time=first.time or None)
    else:
        message = counted(
            "{count} call failed: {errors}.",
            "{count} calls failed: {errors}.",
            episode.count,
            errors=_by_tool(state),
        )
        yield finding_of(episode, (Severity.INFO, message))


def _by_tool(state: AgentState) -> tuple[str, ...]:
    """The most frequent first."""
    errors = sorted(
        (-count, line, f"{tool} {error_class}".strip() + (f" ×{count:,}" if count > 1 else ""))
        for tool, stats in state.accounts.tools.items()
        for error_class, (count, line) in stats.errors.items()
    )
    return tuple(text for _, _, text in errors)


RULE = Rule(after={acts.CallEnded: _call_ended, acts.TurnEnded: _turn_ended}, now=_now)
