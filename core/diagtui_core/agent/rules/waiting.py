"""The agent cannot go on without a person."""

from collections.abc import Iterator

from diagtui_core.agent import acts
from diagtui_core.agent.calls import unnamed
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.rules.rule import Description, Rule
from diagtui_core.agent.state import AgentState, Question
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import counted, phrase


def questions_of(agent: Agent) -> list[Question]:
    """What waits for a person, with those that stop the agent first."""
    state, approval = agent.state, agent.process.awaits_approval
    if agent.over:
        return []
    if approval is not None and agent.working and not state.blocking_question:
        gated = (call for call in state.calls.open.values() if call.gated)
        call = min(gated, key=lambda call: call.role is acts.Role.READ, default=state.calls.main)
        time, line = (call.began.time, call.began.line) if call else (state.alive_at, state.alive_line)
        return [Question(acts.PersonAsked(time, line, 0, approval), call.tool if call else unnamed())]
    return sorted(state.questions.values(), key=lambda question: not question.act.blocking)


def _now(agent: Agent, _moment: Moment) -> Iterator[Finding]:
    questions = questions_of(agent)
    if approvals := [question for question in questions if question.act.approval]:
        message = counted(
            "A call of {tool} waits for a person's approval.",
            "{count} calls wait for a person's approval, the first of {tool}.",
            len(approvals),
            tool=approvals[0].tool,
        )
        first = approvals[0].act
        yield Finding(
            "waiting_for_approval",
            Severity.WARNING,
            message,
            first.line,
            len(approvals),
            time=first.time or None,
        )
    if unanswered := [question.act for question in questions if not question.act.approval]:
        first = unanswered[0]
        message = phrase("The agent asked a question, and nobody has answered.")
        yield Finding(
            "waiting_for_answer",
            Severity.WARNING,
            message,
            first.line,
            len(unanswered),
            time=first.time or None,
        )


def _goal_changed(state: AgentState, act: acts.GoalChanged) -> None:
    if not act.blocked:
        _unblock(state, act)
    elif "goal_blocked" not in state.episodes.open:
        state.episodes.count("goal_blocked", state.point(act.line, act.time))


def _unblock(state: AgentState, act: acts.Act) -> None:
    if "goal_blocked" in state.episodes.open:
        state.episodes.resolve("goal_blocked", state.point(act.line, act.time))


def _describe_blocked(_track: AgentState, episode: Episode) -> Description:
    if episode.ended:
        message = phrase(
            "The goal was blocked from {since:time} to {until:time}.",
            since=episode.began.time,
            until=episode.ended.time,
        )
    else:
        message = phrase(
            "The goal has been blocked since {since:time}, and needs a person.", since=episode.began.time
        )
    return Severity.WARNING, message


RULE = Rule(
    after={acts.GoalChanged: _goal_changed, acts.Prompted: _unblock},
    describes={"goal_blocked": _describe_blocked},
    now=_now,
)
