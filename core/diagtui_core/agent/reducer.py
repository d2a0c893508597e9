"""Folds acts into a state for each agent, and lets the rules follow along."""

from collections.abc import Callable
from typing import Any

from diagtui_core import limits
from diagtui_core.agent import acts, bills
from diagtui_core.agent.acts import Act, CallEnded, Ignored, TurnEnded
from diagtui_core.agent.rules import RULES, clock, damage, stall, waiting
from diagtui_core.agent.state import AgentState, AgentStates

Step = Callable[[AgentState, Any], object]


def _apply_in_child(state: AgentState, act: acts.InChild) -> None:
    inline = state.inline = state.inline or AgentStates(
        state.capabilities, state.thresholds, state.accounts.prices
    )
    if act.child in inline.states or len(inline.states) < limits.SUBAGENTS:
        child = inline.state(act.child)
        child.partial = act.partial
        apply(child, act.act)


def _start_over(state: AgentState, _act: acts.Inherited) -> None:
    """The file's flaws are still its own."""
    serial, before = state.serial, state.episodes.open
    AgentState.__init__(state, state.name, state.capabilities, state.thresholds, state.accounts.prices)
    state.serial = serial
    state.episodes.open.update((code, before[code]) for code in damage.CODES if code in before)


_EFFECTS: dict[type[Act], Step] = {
    acts.TurnStarted: AgentState.begin_turn,
    acts.TurnEnded: AgentState.end_turn,
    acts.Prompted: AgentState.prompt,
    acts.Scheduled: AgentState.schedule,
    acts.InChild: _apply_in_child,
    acts.ModelAsked: AgentState.ask_model,
    acts.ModelAnswered: AgentState.answer,
    acts.Retried: AgentState.retry,
    acts.TokensUsed: AgentState.use_tokens,
    acts.Billed: bills.settle,
    acts.CallRequested: AgentState.request_call,
    acts.CallsHidden: AgentState.await_hidden_calls,
    acts.CallRunning: AgentState.run_call,
    acts.CallEnded: AgentState.end_call,
    acts.PersonAsked: AgentState.ask_person,
    acts.PersonAnswered: AgentState.run_call,
    acts.ChildStarted: AgentState.start_child,
    acts.ChildEnded: AgentState.end_child,
    acts.JobStarted: AgentState.start_job,
    acts.JobEnded: AgentState.end_job,
    acts.Resumed: AgentState.resume,
    acts.Closed: AgentState.resume,
    acts.Inherited: _start_over,
    acts.MetricsUpdated: AgentState.update_metrics,
}
# What shows that a turn went on after all, and what shows that it had ended.
_GOES_ON = {
    acts.TurnEnded,
    acts.ModelAsked,
    acts.ModelAnswered,
    acts.ModelWrote,
    acts.Retried,
    acts.CallRequested,
}
_BEGINS_ANEW = {acts.TurnStarted, acts.Resumed, acts.Closed}
_PROGRESS = (_GOES_ON - {acts.Retried}) | {
    acts.TurnStarted,
    acts.CallRunning,
    acts.CallEnded,
    acts.PersonAsked,
    acts.PersonAnswered,
    acts.Compacted,
    acts.Progressed,
}
# For each kind of act: whether it is progress, whether it begins anew, and all that it sets going.
_HANDLING: dict[type[Act], tuple[bool, bool, tuple[Step, ...]]] = {
    kind: (
        kind in _PROGRESS,
        kind in _BEGINS_ANEW,
        (
            *(rule.before[kind] for rule in RULES if kind in rule.before),
            *([_EFFECTS[kind]] if kind in _EFFECTS else []),
            *(rule.after[kind] for rule in RULES if kind in rule.after),
        ),
    )
    for kind in acts.KINDS
}


def apply(state: AgentState, act: Any) -> None:
    """Applies one act, at a cost that does not grow with the acts before it."""
    kind, time, line = type(act), act.time, act.line
    if not state.first_time:
        state.first_time, state.first_line = time, state.first_line or line
    state.last_time, state.last_line = time or state.last_time, line
    if kind is Ignored:
        return
    progress, begins_anew, steps = _HANDLING[kind]
    if state.tentative_end:
        if begins_anew:
            _confirm_end(state)
        elif kind in _GOES_ON:
            state.tentative_end = None
    if kind is TurnEnded and act.tentative:
        # A failure that may be tried again is no progress.
        progress, steps = not act.doubt, (_hold_end,)
    elif kind is CallEnded and act.alongside:
        progress = False
    state.serial += 1
    if time:
        if time < state.stamp:
            clock.stepped_back(state, act)
            stall.take_back(state, act)
        if time != state.stamp:
            # Nobody worked between a death and the next process's first word.
            state.pass_time(time, begins_anew)
        state.stamp_before, state.stamp, state.stamp_line = state.stamp, time, line
        if time - state.alive_at >= state.stall_micros and progress and state.turn:
            stall.ended(state, act)
    for step in steps:
        step(state, act)
    if progress:
        state.alive_at, state.alive_line = state.stamp, line
        state.alive_mark = (state.serial, state.spent.model_time, state.spent.tool_time)


def settled(state: AgentState, as_of: int) -> AgentState:
    """As it stands if nothing more is written."""
    if (end := state.tentative_end) and not end.time <= as_of < end.time + end.doubt:
        state = state.copy(branch=True)
        _confirm_end(state)
    elif question := waiting.probable_approval(state, as_of):
        state = state.copy(branch=True)
        state.ask_person(question)
    return state


def _hold_end(state: AgentState, end: TurnEnded) -> None:
    state.tentative_end = end


def _confirm_end(state: AgentState) -> None:
    end, state.tentative_end = state.tentative_end, None
    for step in _HANDLING[TurnEnded][2]:
        step(state, end)
