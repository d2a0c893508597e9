"""The agent cannot go on without a person."""

from collections.abc import Iterator

from diagtui_core.agent import acts
from diagtui_core.agent.calls import unnamed
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.rules.rule import Rule, Telling
from diagtui_core.agent.state import AgentState, Ask
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import counted, phrase


def asks_of(agent: Agent) -> list[Ask]:
    """What waits for a person, with those that stop the agent first."""
    state, approval = agent.state, agent.process.awaits_approval
    if agent.over:
        return []
    if approval is not None and agent.working and not state.blocking_ask:
        gated = (call for call in state.calls.values() if call.gated)
        call = min(gated, key=lambda call: call.role is acts.Role.READ, default=state.main_call)
        time, line = (call.began.time, call.began.line) if call else (state.alive_at, state.alive_line)
        return [Ask(acts.PersonAsked(time, line, 0, approval), call.tool if call else unnamed())]
    return sorted(state.asks.values(), key=lambda ask: not ask.act.blocking)


def _now(agent: Agent, _moment: Moment) -> Iterator[Finding]:
    asks = asks_of(agent)
    if approvals := [ask for ask in asks if ask.act.approval]:
        said = counted(
            "A call of {tool} waits for a person's approval.",
            "{count} calls wait for a person's approval, the first of {tool}.",
            len(approvals),
            tool=approvals[0].tool,
        )
        first = approvals[0].act
        yield Finding(
            "waiting_for_approval",
            Severity.WARNING,
            said,
            first.line,
            len(approvals),
            time=first.time or None,
        )
    if questions := [ask.act for ask in asks if not ask.act.approval]:
        first = questions[0]
        said = phrase("The agent asked a question, and nobody has answered.")
        yield Finding(
            "waiting_for_answer", Severity.WARNING, said, first.line, len(questions), time=first.time or None
        )


def _goal_changed(state: AgentState, act: acts.GoalChanged) -> None:
    if not act.blocked:
        _unblock(state, act)
    elif "goal_blocked" not in state.episodes.open:
        state.episodes.count("goal_blocked", state.point(act.line, act.time))


def _unblock(state: AgentState, act: acts.Act) -> None:
    if "goal_blocked" in state.episodes.open:
        state.episodes.resolve("goal_blocked", state.point(act.line, act.time))


def _tell_blocked(_track: AgentState, episode: Episode) -> Telling:
    if episode.ended:
        said = phrase(
            "The goal was blocked from {since:time} to {until:time}.",
            since=episode.began.time,
            until=episode.ended.time,
        )
    else:
        said = phrase(
            "The goal has been blocked since {since:time}, and needs a person.", since=episode.began.time
        )
    return Severity.WARNING, said


RULE = Rule(
    after={acts.GoalChanged: _goal_changed, acts.Prompted: _unblock},
    tells={"goal_blocked": _tell_blocked},
    now=_now,
)
