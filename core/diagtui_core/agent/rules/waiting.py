"""The agent cannot go on without a person."""

from collections.abc import Iterator

from diagtui_core.activity import CallPlace
from diagtui_core.agent import acts
from diagtui_core.agent.calls import ToolCall, unnamed
from diagtui_core.agent.episodes import Episode
from diagtui_core.agent.family import Agent, Deadline, Moment
from diagtui_core.agent.rules.rule import Description, Rule
from diagtui_core.agent.state import AgentState, Question
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import Phrase, counted, phrase

# An open call is taken to wait for a person only this long after it would have returned.
_MARGIN = 60 * SECOND


def probable_approval(state: AgentState, as_of: int) -> acts.PersonAsked | None:
    """The permission prompt that best explains a silence, where the log would not show one."""
    if (due := approval_due(state)) is None or as_of < due:
        return None
    call = _call_at_prompt(state)
    assert call is not None
    return acts.PersonAsked(state.alive_at, call.began.line, call.key, True, call.tool, probable=True)


def _call_at_prompt(state: AgentState) -> ToolCall | None:
    """The open call that a permission prompt is most likely about. Reads seldom need approval."""
    gated = (call for call in state.calls.open.values() if call.gated)
    return min(gated, key=lambda call: call.role is acts.Role.READ, default=state.calls.main)


def approval_due(state: AgentState) -> int | None:
    limit = state.calls.approval_limit
    return (
        state.alive_at + limit + _MARGIN if limit and state.alive_at and not state.blocking_question else None
    )


def questions_of(agent: Agent) -> list[Question]:
    """What waits for a person, with those that stop the agent first."""
    state, approval = agent.state, agent.process.awaits_approval
    if agent.over:
        return []
    # The process's own word outranks what its silence suggests.
    knows_better = agent.process.busy or approval is not None or _has_delegated(agent)
    questions = [q for q in state.questions.values() if not (q.act.probable and knows_better)]
    if approval is not None and agent.working and not any(q.act.blocking for q in questions):
        call = _call_at_prompt(state)
        time, line = (call.began.time, call.began.line) if call else (state.alive_at, state.alive_line)
        return [
            Question(
                acts.PersonAsked(time, line, call.key if call else 0, approval),
                call.tool if call else unnamed(),
            )
        ]
    return sorted(questions, key=lambda question: not question.act.blocking)


def _has_delegated(agent: Agent) -> bool:
    """Whether a subagent has begun since an open call that may start one. Then that call was allowed."""
    return any(
        call.role is acts.Role.DELEGATE and subagent.state.first_time >= call.began.time
        for call in agent.state.calls.open.values()
        for subagent in agent.subagents
    )


def place_of(question: Question, state: AgentState) -> CallPlace:
    """Where its text lies: with its call, if that is open."""
    call = state.calls.open.get(question.act.key)
    return call.place if call else CallPlace(question.act.key, question.act.line)


def _now(agent: Agent, moment: Moment) -> Iterator[Finding | Deadline]:
    state, questions = agent.state, questions_of(agent)
    if (due := approval_due(state)) and moment.as_of < due:
        yield Deadline(due)
    for code, approval in (("waiting_for_approval", True), ("waiting_for_answer", False)):
        if alike := [question for question in questions if question.act.approval is approval]:
            first = alike[0]
            yield Finding(
                code,
                Severity.WARNING,
                _describe_wait(first, len(alike)),
                first.act.line,
                len(alike),
                time=first.act.time or None,
                call=place_of(first, state),
            )


def _describe_wait(first: Question, count: int) -> Phrase:
    if first.act.probable:
        return phrase(
            "A call of {tool} probably waits for a person's approval: it shows no sign of having started,"
            " long after it would have returned.",
            tool=first.tool,
        )
    if first.act.approval:
        return counted(
            "A call of {tool} waits for a person's approval.",
            "{count} calls wait for a person's approval, the first of {tool}.",
            count,
            tool=first.tool,
        )
    if first.tool == acts.PLAN:
        return phrase("The agent proposed a plan, and nobody has answered.")
    return phrase("The agent asked a question, and nobody has answered.")


def _goal_changed(state: AgentState, act: acts.GoalChanged) -> None:
    if not act.blocked:
        _unblock(state, act)
    elif "goal_blocked" not in state.episodes.open:
        state.episodes.count("goal_blocked", state.point(act.line, act.time))


def _unblock(state: AgentState, act: acts.Act) -> None:
    if "goal_blocked" in state.episodes.open:
        state.episodes.resolve("goal_blocked", state.point(act.line, act.time))


def _describe_blocked(_state: AgentState, episode: Episode) -> Description:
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
