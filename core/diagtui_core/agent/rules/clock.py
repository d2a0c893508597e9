"""The log's times cannot be right, so ages and silences measured by them are not either."""

from collections.abc import Iterator

from diagtui_core.agent.acts import Act
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.family import Agent, Deadline, Moment
from diagtui_core.agent.rules.rule import Description, Rule
from diagtui_core.agent.state import AgentState
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import phrase

WELL_OFF = 60 * SECOND


def stepped_back(state: AgentState, act: Act) -> None:
    by = state.stamp - act.time
    if by < (SECOND if state.capabilities.ordered_times else WELL_OFF) or not state.capabilities.times:
        return
    # One stray time, after which the log goes on from where it was.
    stray = by >= WELL_OFF and act.time >= state.stamp_before > 0
    code = "clock_ahead" if stray else "clock_stepped_back"
    before = state.episodes.open.get(code)
    most = max(by, before.amount or 0) if before else by
    state.episodes.count(code, state.point(state.stamp_line if stray else act.line, act.time), amount=most)


def _describe(state: AgentState, episode: Episode) -> Description:
    grave = state.capabilities.ordered_times and (episode.amount or 0) >= WELL_OFF
    if episode.code == "clock_ahead":
        message = phrase("An event is dated {by:elapsed} after the one that follows it.", by=episode.amount)
    else:
        message = phrase(
            "The clock stepped back by {by:elapsed}. Findings follow the order of writing.", by=episode.amount
        )
    return Severity.WARNING if grave else Severity.INFO, message


def _now(agent: Agent, moment: Moment) -> Iterator[Finding | Deadline]:
    state = agent.state
    if moment.wall and state.capabilities.times and state.last_time >= moment.wall + WELL_OFF:
        message = phrase(
            "The latest event is dated {dated:time}, ahead of this machine's clock,"
            " so a stall would go unnoticed.",
            dated=state.last_time,
        )
        yield Finding("clock_ahead", Severity.WARNING, message, state.last_line, time=state.last_time)
        yield Deadline(moment.as_of + state.last_time - moment.wall - WELL_OFF + 1)


RULE = Rule(describes={"clock_ahead": _describe, "clock_stepped_back": _describe}, now=_now)
