"""Translates a ledger's events into acts, in the order in which each session wrote them."""

from copy import copy

from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Outcome
from diagtui_core.agent.calls import unnamed
from diagtui_core.agent.reducer import apply
from diagtui_core.agent.state import AgentState, AgentStates, Turn
from diagtui_core.formats.loopx.contract.contents import LedgerContents
from diagtui_core.formats.loopx.contract.shapes import (
    CANCELLED,
    COMPLETED,
    CUT_SHORT,
    RETRY,
    UNFINISHED,
    EventShape,
)
from diagtui_core.timeline.history import NO_NUMBER

_ONLY_WITHIN_A_TURN = frozenset({"step_started", "tool_called", "agent_pre_step", "turn_ended"})


class LedgerState:
    """A ledger's folded state: each session's `AgentState`, and what only a ledger's findings need."""

    def __init__(self, run: AgentStates) -> None:
        self.run = run
        # By session: the writer of its latest event. The session of the latest event of all comes last.
        self.writers: dict[str, int] = {}
        self.started_subagent = False
        # The most calls of one tool in a row within one numbered step, and the run of them that is under way.
        self.widest_batch = self.batch = (0, "")

    def copy(self) -> "LedgerState":
        twin = copy(self)
        twin.run, twin.writers = self.run.copy(), self.writers.copy()
        return twin

    def count_call(self, tool: str, step: int) -> None:
        self.started_subagent |= tool == "subagent"
        self.batch = (self.batch[0] + 1 if self.batch[1] == tool else 1, tool)
        if self.batch[0] > self.widest_batch[0] and step != NO_NUMBER:
            self.widest_batch = self.batch


class LedgerToActs:
    def __init__(self, contents: LedgerContents) -> None:
        self._history, self._writers = contents.history, contents.writers

    def advance(self, folded: LedgerState, start: int, stop: int) -> None:
        history = self._history
        shapes, current = history.label_table, None
        time = line = 0
        for position, next_time, next_line, label, owner, number, step in history.as_written(start, stop):
            if owner != current:
                if current is not None:
                    apply(state, acts.Ignored(time, line))  # noqa: F821 - set with `current`
                state, current = self._switch_writer(folded, owner, next_time, next_line), owner
            time, line, shape = next_time, next_line, shapes[label]
            kind, turn = shape.kind, state.turn
            if number == NO_NUMBER and step == NO_NUMBER and shape.routine:
                continue
            if turn is None or number != turn.number:
                turn = self._open_turn(state, kind, number, time, line)
            # Turns and steps go by the numbers that events carry, since their starts can be dropped.
            if (step > state.step or (step <= 0 and kind == "step_started")) and turn is not None:
                apply(state, acts.ModelAsked(time, line, step if step > 0 else None))
                folded.batch = (0, "")
            if kind == "step_started" or shape.routine:
                continue
            if kind == "step_ended":
                # The next step says as much, unless there is something for an answer to settle.
                if turn is not None and (
                    state.calls.open or state.retries or "agent_error" in state.episodes.open
                ):
                    apply(state, acts.ModelAnswered(time, line))
            elif kind == "tool_called":
                tool = shape.tool_name or unnamed()
                # A call without an id gets a key that no hash is likely to have.
                apply(state, acts.CallRequested(time, line, history.calls[position] or -line, tool))
                folded.count_call(tool, step)
            elif kind == "tool_completed":
                self._complete(state, position, shape, time, line)
            else:
                self._rare_event(folded, state, shape, owner, time, line)
        if current is not None:
            apply(state, acts.Ignored(time, line))

    def _switch_writer(self, folded: LedgerState, owner: int, time: int, line: int) -> AgentState:
        """The state of this writer's session. A second writer of one session means that it was resumed."""
        session = self._history.sessions[owner]
        state, before = folded.run.state(session), folded.writers.pop(session, None)
        folded.writers[session] = owner
        if before != owner:
            apply(state, acts.Ignored(time, line) if before is None else acts.Resumed(time, line))
        return state

    def _open_turn(self, state: AgentState, kind: str, number: int, time: int, line: int) -> Turn | None:
        last = state.turn or state.last_turn
        if number == NO_NUMBER:
            opens = kind == "turn_started" or (state.turn is None and kind in _ONLY_WITHIN_A_TURN)
        else:
            opens = kind == "turn_started" or (
                kind != "session_started" and (not last or number > last.number)
            )
        if opens:
            apply(state, acts.TurnStarted(time, line, None if number == NO_NUMBER else number))
        return state.turn

    def _complete(self, state: AgentState, position: int, shape: EventShape, time: int, line: int) -> None:
        history = self._history
        key = history.calls[position] or _first_without_id(state)
        call = state.calls.open.get(key)
        outcome = Outcome.FAILED if shape.failed else Outcome.OK
        apply(state, acts.CallEnded(time, line, key, outcome, 0, None, shape.error_class))
        # The record does not name the tool, so its row borrows the call's.
        if call and call.tool not in (shape.name, unnamed()):
            history.labels[position] = history.label_id(replace(shape, name=call.tool))

    def _rare_event(
        self, folded: LedgerState, state: AgentState, shape: EventShape, owner: int, time: int, line: int
    ) -> None:
        match shape.kind:
            case "turn_ended" if state.turn:
                apply(state, acts.TurnEnded(time, line, _ending(shape), shape.error_class))
            case "user_message" if shape.name == "user":
                apply(state, acts.Prompted(time, line))
            case "agent_error":
                apply(state, acts.ErrorReported(time, line, shape.error_class))
            case "session_started" if state.closed:
                apply(state, acts.Resumed(time, line))
            case "session_disposed":
                # A turn that is still open did not end, unless its end may be among dropped events.
                if state.turn and not self._writers[owner].sequences.lost:
                    apply(state, acts.TurnEnded(time, line, Ending.UNFINISHED))
                apply(state, acts.Closed(time, line))
            case "unsupported" if shape.name == RETRY:
                apply(state, acts.Retried(time, line))
            case "unsupported" if shape.name.startswith("subagent/"):
                folded.started_subagent = True


def _first_without_id(state: AgentState) -> int:
    return next((key for key, call in state.calls.open.items() if key == -call.began.line), 0)


def _ending(shape: EventShape) -> Ending:
    if shape.failed:
        return Ending.CANCELLED if shape.reason in CANCELLED else Ending.FAILED
    if shape.reason in UNFINISHED:
        return Ending.UNFINISHED
    if shape.reason == CUT_SHORT:
        return Ending.CUT_SHORT
    return Ending.COMPLETED if shape.reason in COMPLETED else Ending.UNKNOWN
