"""What an agent is doing, from its track and those of its subagents."""

from msgspec.structs import replace

from diagtui_core.activity import Activity, State
from diagtui_core.agent.family import Agent
from diagtui_core.agent.rules.waiting import asks_of
from diagtui_core.agent.usage import wasted

_WAITS = {True: State.WAITING_FOR_APPROVAL, False: State.WAITING_FOR_ANSWER}


def activity_of(agent: Agent) -> Activity:
    own, family = own_activity(agent), list(agent.everyone())
    below = tuple(own_activity(member) for member in family[1:] if member.working)
    if waiting := next((activity for activity in (own, *below) if activity.state in _WAITS.values()), None):
        own = replace(own, state=waiting.state, since=waiting.since, tool=waiting.tool)
    elif own.state is State.IDLE and (below or agent.track.jobs):
        own = replace(own, state=State.BACKGROUND_RUNNING)
    counted, spent = any(member.track.counts_tokens for member in family), agent.spent()
    return replace(
        own,
        last_event=max(member.track.last_time for member in family) or None,
        tokens=spent.tokens if counted else None,
        tokens_in_trouble=sum(wasted(member.track).tokens for member in family) if counted else None,
        failed_calls=spent.failures,
        subagents=below,
    )


def own_activity(agent: Agent) -> Activity:
    track, turn = agent.track, agent.track.turn or agent.track.last_turn
    asks, call, tool = asks_of(agent), track.main_call, None
    if asks and (asks[0].act.blocking or not agent.working):
        state, since, tool = _WAITS[asks[0].act.approval], asks[0].act.time, asks[0].tool
    elif not agent.working:
        state, since = State.IDLE, turn.ended.time if turn and turn.ended else track.last_time
    elif call:
        state, since, tool = State.TOOL_RUNNING, call.running_since, call.tool
    else:
        state, since = State.RETRYING if track.retries else State.MODEL_RUNNING, track.alive_at
    return Activity(
        agent=agent.name,
        state=state,
        live=track.knows.live,
        since=since or None,
        tool=tool,
        turn=turn.number if turn else None,
        step=track.step or None,
        retries=track.retries,
        last_event=track.last_time or None,
        model=track.model or None,
        tokens=track.spent.tokens if track.counts_tokens else None,
        context=track.context,
        context_window=track.gauges.context_window,
        plan=track.gauges.plan,
        rate_limits=track.gauges.rate_limits or (),
        writer=agent.presence.writer,
    )
