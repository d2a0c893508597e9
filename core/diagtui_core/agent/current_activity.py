"""What an agent is doing, from its state and those of its subagents."""

from msgspec.structs import replace

from diagtui_core.activity import Activity, State
from diagtui_core.agent.acts import Ending
from diagtui_core.agent.family import Agent
from diagtui_core.agent.rules.checks import last_check
from diagtui_core.agent.rules.waiting import place_of, questions_of
from diagtui_core.agent.rules.wakeup import next_wakeup, recurs
from diagtui_core.agent.usage import wasted

_WAITS = {True: State.WAITING_FOR_APPROVAL, False: State.WAITING_FOR_ANSWER}


def activity_of(agent: Agent) -> Activity:
    own, family = own_activity(agent), list(agent.everyone())
    below = tuple(own_activity(member) for member in family[1:] if member.working)
    if waiting := next((activity for activity in (own, *below) if activity.state in _WAITS.values()), None):
        own = replace(own, state=waiting.state, since=waiting.since, tool=waiting.tool)
        whose = None if waiting.agent == own.agent else waiting.agent
        own = replace(own, call=waiting.call, call_of=whose, probably_waits=waiting.probably_waits)
    elif own.state is State.IDLE and (below or agent.state.jobs):
        own = replace(own, state=State.BACKGROUND_RUNNING)
    if found := last_check(agent):
        result, call, member = found
        whose = None if member is agent else member.name
        own = replace(own, last_check=result, last_check_call=call.place, last_check_of=whose)
        own = replace(own, last_check_runner=call.runner)
    counted, spent = any(member.state.accounts.counts_tokens for member in family), agent.spent()
    in_trouble = wasted(agent)
    return replace(
        own,
        last_event=max(member.state.last_time for member in family) or None,
        tokens=spent.tokens if counted else None,
        tokens_in_trouble=in_trouble.tokens if counted and not agent.state.accounts.has_only_sums else None,
        in_trouble=in_trouble,
        failed_calls=spent.failures,
        subagents=below,
    )


def own_activity(agent: Agent) -> Activity:
    state, turn = agent.state, agent.state.turn or agent.state.last_turn
    questions, call, tool = questions_of(agent), state.calls.main, None
    place, question = (
        None,
        questions[0] if questions and (questions[0].act.blocking or not agent.working) else None,
    )
    ended, wakeup = None if state.turn else turn, next_wakeup(state)
    if question:
        doing, since, tool = _WAITS[question.act.approval], question.act.time, question.tool
        place = place_of(question, state)
    elif not agent.working:
        doing, since = State.IDLE, turn.ended.time if turn and turn.ended else state.last_time
    elif call:
        doing, since, tool = State.TOOL_RUNNING, call.running_since, call.tool
        place = call.place
    else:
        doing, since = State.RETRYING if state.retries else State.MODEL_RUNNING, state.alive_at
    return Activity(
        agent=agent.name,
        state=doing,
        live=state.capabilities.live,
        since=since or None,
        tool=tool,
        turn=turn.number if turn else None,
        step=state.step or None,
        retries=state.retries,
        last_event=state.last_time or None,
        model=state.model or None,
        tokens=state.spent.tokens if state.accounts.counts_tokens else None,
        context=state.context,
        context_window=state.metrics.context_window,
        plan=state.metrics.plan,
        rate_limits=state.metrics.rate_limits or (),
        writer=agent.process.writer,
        call=place,
        probably_waits=bool(question and question.act.probable),
        ended_well=bool(ended and ended.how is Ending.COMPLETED),
        interrupted=bool(ended and ended.by_person),
        answer_line=ended.answer_line if ended else None,
        closed=state.closed,
        wakes_at=wakeup.due if wakeup else None,
        recurs=recurs(state),
    )
