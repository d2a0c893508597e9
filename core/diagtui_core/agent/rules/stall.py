"""An open turn has been silent for too long. Waiting for a person is never a stall."""

from collections.abc import Iterator

from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Outcome, Role
from diagtui_core.agent.episodes import Episode, Point
from diagtui_core.agent.family import Agent, Deadline, Moment
from diagtui_core.agent.rules import unknown_records, waiting
from diagtui_core.agent.rules.clock import WELL_OFF
from diagtui_core.agent.rules.rule import Description, Rule
from diagtui_core.agent.state import AgentState
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import Phrase, counted, phrase

CODES = ("tool_stalled", "model_stalled")
END_MISSING = "end_missing"
# A call that runs into its own timeout takes a moment more to come back.
_RETURN_TIME = 5 * SECOND
# Hosts give a silent request 300 s and then retry, so a model is only slow until this many stall times.
_SLOW_UNTIL = 1.5
_SLOW = "model_stalled:slow"
# A call of another role may be the reason why a subagent works.
_NEEDS_NO_SUBAGENT = (Role.READ, Role.EDIT, *acts.COMMANDS)


def beginning(state: AgentState) -> Point:
    """Where the present silence began."""
    now, call = state.point(state.alive_line, state.alive_at), state.calls.main
    serial, model_time, tool_time = state.alive_mark
    spent = replace(now.spent, model_time=model_time, tool_time=tool_time)
    return replace(now, line=call.began.line if call else now.line, serial=serial, spent=spent)


def ended(state: AgentState, act: Act) -> None:
    """Keeps a stall on record once progress has ended it."""
    if (
        not (state.capabilities.live and state.capabilities.times and state.alive_at)
        or state.blocking_question
    ):
        return
    # A process that died, a call that may have awaited approval, and a subagent's work are no stall.
    lost = isinstance(act, acts.CallEnded) and act.outcome is Outcome.DROPPED and act.code == acts.LOST
    if lost or isinstance(act, acts.TurnStarted) or act.time < _deadline(state, state.alive_at):
        return
    # A clock that returns to where it was before it stepped back made no silence.
    back = state.episodes.open.get("clock_stepped_back")
    leap = back and back.latest.time <= state.alive_at < back.latest.time + WELL_OFF and back.amount
    if leap and abs(act.time - state.alive_at - leap) < WELL_OFF:
        return
    if state.inline and any(child.stamp > state.alive_at for child in state.inline.states.values()):
        return
    unasked = isinstance(act, acts.CallEnded) and act.unasked
    if not any(
        (call.gated and not unasked) or call.role is Role.DELEGATE for call in state.calls.open.values()
    ):
        call, end = state.calls.main, state.point(act.line, act.time)
        is_slow = call is None and act.time < _slow_until(state, state.alive_at)
        code = "tool_stalled" if call else _SLOW if is_slow else "model_stalled"
        result_line = act.line if isinstance(act, acts.CallEnded) else None
        place = call.place._replace(result_line=result_line) if call else None
        state.episodes.open[code] = Episode(
            code, beginning(state), end, 1, call.tool if call else "", wasteful=not is_slow, call=place
        )
        state.episodes.resolve(code)


def take_back(state: AgentState, act: Act) -> None:
    """The clock has stepped back into the last stall's beginning, so that was only a stray time."""
    for code in (*CODES, _SLOW):
        for stall in state.episodes.resolved.get(code, ())[-1:]:
            if (
                not stall.folded
                and abs(act.time - stall.began.time) < state.stall_micros <= state.stamp - act.time
            ):
                state.episodes.retract(code)


def holds(agent: Agent, moment: Moment) -> bool:
    return any(
        isinstance(found, Finding) and found.code in CODES and found.is_open_problem
        for found in _now(agent, moment)
    )


def end_missing() -> Phrase:
    return phrase("The run's output has no end: it still runs, hangs, or was killed.")


def _slow_until(state: AgentState, since: int) -> int:
    return since + int(state.stall_micros * _SLOW_UNTIL)


def _deadline(state: AgentState, alive_at: int) -> int:
    timeouts = (
        call.running_since + call.timeout + _RETURN_TIME for call in state.calls.open.values() if call.timeout
    )
    return max([alive_at + state.stall_micros, *timeouts])


def _now(agent: Agent, moment: Moment) -> Iterator[Finding | Deadline]:
    state = agent.state
    if not agent.working or agent.process.exited or unknown_records.hide_the_present(state):
        return
    if any(question.act.blocking for question in waiting.questions_of(agent)):
        return
    if not state.capabilities.times:
        since = moment.silent_since
    elif not state.capabilities.live:
        since = state.last_time
    elif any(call.role not in _NEEDS_NO_SUBAGENT for call in state.calls.open.values()):
        _, *below = agent.everyone()
        # A subagent at work answers for its own silence.
        waits = any(subagent.working for subagent in below)
        since = None if waits else max([state.alive_at, *(subagent.state.stamp for subagent in below)])
    else:
        since = state.alive_at
    if not since:
        has_no_clock = not state.last_time if state.capabilities.times else since is None
        if has_no_clock and state.capabilities.headless and agent.origin_line is None:
            yield Finding(END_MISSING, Severity.INFO, end_missing(), state.last_line)
        return
    # A call that is about to look like a wait for approval is not called a hang first.
    approval_due = None if agent.process.busy else waiting.approval_due(state)
    if moment.as_of < (deadline := max(_deadline(state, since), approval_due or 0)):
        yield Deadline(deadline)
        return
    finding = _finding(agent, since)
    if finding.code == "model_stalled" and moment.as_of < (deadline := _slow_until(state, since)):
        yield Deadline(deadline)
        finding = replace(finding, severity=Severity.INFO)
    yield finding


def _finding(agent: Agent, since: int) -> Finding:
    state, call = agent.state, agent.state.calls.main
    if not state.capabilities.times:
        message = phrase("Nothing has arrived since {since:time}; slow and hung look the same.", since=since)
        if call:
            message = phrase("{message} A call of {tool} has no result.", message=message, tool=call.tool)
        return Finding("stream_silent", Severity.WARNING, message, state.last_line)
    if not state.capabilities.live:
        message = phrase(
            "No event since {since:time}, with turn {turn} open."
            " Unconfirmed: a ledger cannot tell a hung agent from a busy one.",
            since=since,
            turn=state.turn and state.turn.number,
        )
        return Finding("silent", Severity.WARNING, message, state.last_line, time=since)
    if call is None:
        return Finding(
            "model_stalled", Severity.ERROR, _model_is_silent(state, since), state.alive_line, time=since
        )
    if call.gated and not agent.process.busy:
        message = phrase(
            "{tool} has been silent since {since:time}."
            " It hangs, or waits for an approval that the log cannot show.",
            tool=call.tool,
            since=since,
        )
    elif call.timeout:
        message = phrase(
            "{tool} has been silent since {since:time}, past its own timeout of {timeout:elapsed}.",
            tool=call.tool,
            since=since,
            timeout=call.timeout,
        )
    else:
        message = phrase("{tool} has been silent since {since:time}.", tool=call.tool, since=since)
    return Finding("tool_stalled", Severity.ERROR, message, call.began.line, time=since, call=call.place)


def _model_is_silent(state: AgentState, since: int) -> Phrase:
    if not state.retries:
        return phrase("The model has not answered since {since:time}.", since=since)
    return counted(
        "The model has not answered since {since:time}, despite {count} retry.",
        "The model has not answered since {since:time}, despite {count} retries.",
        state.retries,
        since=since,
    )


def _describe(_state: AgentState, episode: Episode) -> Description:
    values = {"since": episode.began.time, "until": episode.latest.time, "tool": episode.subject}
    lasted = episode.latest.time - episode.began.time
    if episode.folded:
        message = phrase(
            "{count} stalls came and went between {since:time} and {until:time}.",
            count=episode.count,
            **values,
        )
    elif episode.subject:
        message = phrase(
            "{tool} was silent for {lasted:elapsed}, from {since:time} to {until:time}.",
            lasted=lasted,
            **values,
        )
    else:
        message = phrase(
            "The model did not answer for {lasted:elapsed}, from {since:time} to {until:time}.",
            lasted=lasted,
            **values,
        )
    return Severity.INFO if episode.code == _SLOW else Severity.ERROR, message


RULE = Rule(describes=dict.fromkeys((*CODES, _SLOW), _describe), now=_now)
