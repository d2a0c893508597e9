"""A log ends in records that diagtui does not know, so the agent may have done anything since."""

from collections.abc import Iterator

from diagtui_core.agent import acts
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.rules.rule import Rule
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import counted

CODE = "records_unknown"
# Hosts keep adding types for their own bookkeeping, and write a few of those after a turn.
_MANY = 12


def hide_the_present(state: AgentState) -> bool:
    tail = _tail(state)
    return tail is not None and (tail.count >= _MANY or not state.alive_line)


def _tail(state: AgentState) -> Episode | None:
    """The unknown records since the last sign of progress."""
    episode = state.episodes.open.get(CODE)
    return episode if episode and episode.began.serial > state.alive_mark[0] else None


def _found(state: AgentState, act: acts.UnknownRecord) -> None:
    if _tail(state) is None:
        state.episodes.open.pop(CODE, None)
    state.episodes.count(CODE, state.point(act.line, state.last_time))


def _now(agent: Agent, _moment: Moment) -> Iterator[Finding]:
    if hide_the_present(agent.state) and not agent.over:
        tail = agent.state.episodes.open[CODE]
        message = counted(
            "The log ends in {count} record of a type that diagtui does not know, so it may miss work.",
            "The log ends in {count} records of types that diagtui does not know, so it may miss work.",
            tail.count,
        )
        yield Finding(CODE, Severity.INFO, message, tail.began.line, tail.count, time=tail.began.time or None)


RULE = Rule(after={acts.UnknownRecord: _found}, now=_now)
