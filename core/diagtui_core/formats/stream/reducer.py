"""Applies each frame to a `Response`, and gives its acts to the agent model."""

from collections.abc import Callable

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Outcome
from diagtui_core.agent.reducer import apply
from diagtui_core.formats.stream.frames import TRUNCATED
from diagtui_core.formats.stream.labels import Cue, FrameLabel
from diagtui_core.formats.stream.recorder import FrameHistory
from diagtui_core.formats.stream.response import DENIED, INVALID, OPEN, ModelStep, Response, StatedEnding

_CALL_ENDS = {
    Cue.TOOL_RESULT: (Outcome.OK, ""),
    Cue.TOOL_ANSWER: (Outcome.OK, ""),
    Cue.TOOL_ERROR: (Outcome.FAILED, ""),
    Cue.TOOL_INPUT_ERROR: (Outcome.FAILED, INVALID),
    Cue.TOOL_DENIED: (Outcome.DROPPED, DENIED),
}


class ResponseReducer:
    def __init__(self, history: FrameHistory) -> None:
        self._history = history
        self._handlers: dict[Cue, Callable[[Response, FrameLabel, int], None]] = {
            Cue.START: self._start,
            Cue.STEP_START: self._step_start,
            Cue.STEP_FINISH: lambda response, *_: _leave_step(response, "finished"),
            Cue.STEP_RESET: self._step_reset,
            Cue.BLOCK_START: lambda response, _, position: response.blocks.add(history.keys[position]),
            Cue.BLOCK_END: self._block_end,
            Cue.TEXT: self._text,
            Cue.REASONING: self._reasoning,
            Cue.PART: self._part,
            Cue.TOOL_DELTA: self._tool_delta,
            **dict.fromkeys(_CALL_ENDS, self._end_call),
            **dict.fromkeys((Cue.APPROVAL_REQUEST, Cue.APPROVAL_RESPONSE), self._approval),
            Cue.GUARDRAIL: self._guardrail,
            Cue.ERROR: self._error,
            Cue.ABORT: self._abort,
            **dict.fromkeys((Cue.FINISH, Cue.BREAK), self._finish),
            **dict.fromkeys((Cue.INTERRUPTION, Cue.RECOVERY), self._pause),
            Cue.TRUNCATION: lambda response, _, position: self._note(response, TRUNCATED, position),
            **dict.fromkeys((Cue.UNKNOWN, Cue.GAP), self._unseen),
            Cue.DONE: self._done,
        }

    def advance(self, response: Response, start: int, stop: int) -> None:
        for position in range(start, stop):
            label = self._history.label_at(position)
            if response.pause and label.cue >= Cue.ERROR:
                self._note(response, "stream_resumed", position, response.pause.ending)
                response.pause, response.done = None, False
            elif response.done and label.cue >= Cue.START:
                self._reopen(response, position)
            if response.step and label.cue is not Cue.STEP_START:
                response.step.last = position
            if label.begins_call:
                self._begin_call(response, label, position)
            if self._history.inputs[position]:
                self._note_input(response, position)
            if handler := self._handlers.get(label.cue):
                handler(response, label, position)
        if start < stop:
            apply(response.state, acts.Ignored(*self._at(stop - 1)))

    def _reopen(self, response: Response, position: int) -> None:
        """Clears the ending, for a new step or the next response."""
        response.outcome, response.finish_reason = None, ""
        response.closed = response.done = False
        response.has_output = response.after_tools = response.answered = response.filtered = False
        if response.state.turn is None:
            apply(response.state, acts.TurnStarted(*self._at(position)))

    def _start(self, response: Response, _label: FrameLabel, _position: int) -> None:
        response.outcome, response.finish_reason = None, ""
        response.started, response.closed = True, False

    def _step_start(self, response: Response, _label: FrameLabel, position: int) -> None:
        self._reopen(response, position)
        _leave_step(response, "unfinished")
        response.blocks.clear()
        history, (time, line) = self._history, self._at(position)
        response.step = ModelStep(history.turns[position], line, position, position)
        # In a graph, a call's result may have a step of its own.
        apply(response.state, acts.ModelAsked(time, line, response.step.number, alongside=True))

    def _step_reset(self, response: Response, _label: FrameLabel, position: int) -> None:
        if step := response.step:
            for call in list(response.state.calls.open.values()):
                if call.began.line > step.line:
                    apply(response.state, acts.CallEnded(*self._at(position), call.key, Outcome.DROPPED))
            step.text_bytes = step.reasoning_bytes = 0
            step.outcome = OPEN
        response.blocks.clear()
        if not response.closed:
            self._reopen(response, position)

    def _text(self, response: Response, _label: FrameLabel, position: int) -> None:
        if size := self._delta(response, position):
            response.after_tools = False
            _note_output(response)
            if response.step:
                response.step.text_bytes += size

    def _reasoning(self, response: Response, _label: FrameLabel, position: int) -> None:
        size = self._delta(response, position)
        if response.step:
            response.step.reasoning_bytes += size

    def _block_end(self, response: Response, _label: FrameLabel, position: int) -> None:
        self._delta(response, position)
        response.blocks.remove(self._history.keys[position])

    def _delta(self, response: Response, position: int) -> int:
        """Notes a frame of a text or reasoning block, and returns its size."""
        if (key := self._history.keys[position]) not in response.blocks:
            self._never_began(response, position)
            response.blocks.add(key)
        return self._history.measures[position]

    def _part(self, response: Response, _label: FrameLabel, _position: int) -> None:
        # What follows the last step is about the reply, and no part of it.
        if response.step or not response.steps:
            _note_output(response)

    def _tool_delta(self, response: Response, _label: FrameLabel, position: int) -> None:
        if response.state.turn and self._history.keys[position] not in response.state.calls.open:
            self._never_began(response, position)

    def _never_began(self, response: Response, position: int) -> None:
        """`start` is optional, so only the rest of something that never began proves a beginning lost."""
        if not (response.started or response.step_count or response.total("stream_gap")):
            self._note(response, "run_start_missing", position)

    def _begin_call(self, response: Response, label: FrameLabel, position: int) -> None:
        if response.round_over and not response.step:
            apply(response.state, acts.ModelAsked(*self._at(position), alongside=True))
        key = self._history.keys[position]
        apply(response.state, acts.CallRequested(*self._at(position), key, label.name))
        response.after_tools, response.round_over = True, False
        _note_output(response)
        if step := response.step:
            step.calls += 1
            step.first_tool = step.first_tool or label.name

    def _note_input(self, response: Response, position: int) -> None:
        """A call's input follows its request, and counts even if no result ever comes."""
        response.state.calls.note_arguments(self._history.keys[position], self._history.inputs[position])

    def _end_call(self, response: Response, label: FrameLabel, position: int) -> None:
        history, (outcome, code) = self._history, _CALL_ENDS[label.cue]
        key, result = history.keys[position], history.measures[position]
        apply(response.state, acts.CallEnded(*self._at(position), key, outcome, result, code=code))
        response.left_open.pop(key, None)
        response.round_over = response.has_output = True
        response.answered |= label.cue is Cue.TOOL_ANSWER
        if outcome is Outcome.FAILED:
            _count_error(response)
        elif outcome is Outcome.DROPPED:
            self._note(response, "tool_denied", position, label.name)

    def _approval(self, response: Response, label: FrameLabel, position: int) -> None:
        key = self._history.keys[position]
        if label.cue is Cue.APPROVAL_RESPONSE:
            apply(response.state, acts.PersonAnswered(*self._at(position), key))
        elif key not in response.state.questions:
            apply(response.state, acts.PersonAsked(*self._at(position), key, approval=True))

    def _guardrail(self, response: Response, _label: FrameLabel, position: int) -> None:
        self._note(response, "content_filtered", position, "guardrail")
        response.filtered = True

    def _error(self, response: Response, label: FrameLabel, position: int) -> None:
        _count_error(response)
        if not _ended_as(response, "errored"):
            self._end_turn(response, position, Ending.FAILED, label.note if label.cue is Cue.ERROR else "")
        if not _ended_as(response, "aborted"):
            response.outcome = StatedEnding("errored", self._history.lines[position])
        if response.step:
            response.step.outcome = "errored"

    def _abort(self, response: Response, _label: FrameLabel, position: int) -> None:
        if not _ended_as(response, "aborted"):
            self._end_turn(response, position, Ending.CANCELLED)
        response.outcome, response.closed = StatedEnding("aborted", self._history.lines[position]), True
        _leave_step(response, "aborted")

    def _finish(self, response: Response, label: FrameLabel, position: int) -> None:
        # A `finish` straight after an error or an abort does not undo it, whatever its reason.
        if _ended_as(response, "errored", "aborted"):
            self._end_turn(response, position, Ending.UNKNOWN)
        elif label.note == "error":
            self._error(response, label, position)
        # A merged stream may close once more, and that `finish` has no reason to give.
        elif label.note or not response.closed:
            self._conclude(response, label, position)
        response.closed, response.finish_reason = True, label.note or response.finish_reason
        _leave_step(response, "unfinished")

    def _conclude(self, response: Response, label: FrameLabel, position: int) -> None:
        reason, ending, how = label.note, "finished", Ending.UNKNOWN
        # A reply that the application wrote by itself has no step, and may well end on a call's result.
        on_tools = response.after_tools and (label.cue is not Cue.DONE or response.step_count > 0)
        if reason == "interrupted":
            ending = "interrupted"
        elif response.state.questions:
            ending = "waiting_for_approval"
        elif response.filtered:
            pass
        elif (reason == "tool-calls" or (on_tools and not reason)) and not response.answered:
            ending = "stopped_after_tools"
        elif reason == "content-filter":
            self._note(response, "content_filtered", position)
        elif reason == "length" or (label.cue is Cue.BREAK and not response.answered):
            how = Ending.CUT_SHORT if reason == "length" else Ending.UNFINISHED
        elif not response.has_output:
            self._note(response, "empty_reply", position)
        else:
            how = Ending.COMPLETED
            response.episodes.resolve("content_filtered", kept=1)
        response.outcome = StatedEnding(ending, self._history.lines[position])
        # Otherwise the turn goes on in the next response, once a person or the client has done their part.
        awaits_client = ending == "stopped_after_tools" and response.state.calls.open
        if not (awaits_client or ending == "waiting_for_approval"):
            self._end_turn(response, position, how)

    def _done(self, response: Response, label: FrameLabel, position: int) -> None:
        """`finish` is optional, so [DONE] is an ordinary end where it breaks nothing off."""
        state = response.state
        explained = response.outcome or response.pause or response.total(TRUNCATED)
        if not explained and response.doubtful_at != position:
            under_way = response.step or response.blocks or state.calls.open
            if state.questions or response.filtered or not under_way:
                self._conclude(response, label, position)
                response.closed = True
        elif _ended_as(response, "errored"):
            self._end_turn(response, position, Ending.UNKNOWN)
        response.done = True
        response.blocks.clear()
        _leave_step(response, "unfinished")

    def _pause(self, response: Response, label: FrameLabel, position: int) -> None:
        # The interruption that follows a recovery notice adds nothing to it.
        if not response.closed and (label.cue is Cue.RECOVERY or not response.pause):
            ending = "recovering" if label.cue is Cue.RECOVERY else "interrupted"
            response.pause = StatedEnding(ending, self._history.lines[position], label.note)

    def _unseen(self, response: Response, label: FrameLabel, position: int) -> None:
        self._note(response, "stream_gap" if label.cue is Cue.GAP else "frame_unknown", position, label.name)
        response.doubtful_at = position + 1
        if label.cue is Cue.GAP:
            # The reply may lie in the gap.
            response.has_output, response.after_tools = True, False

    def _end_turn(self, response: Response, position: int, how: Ending, code: str = "") -> None:
        state = response.state
        if state.turn is None and how not in (Ending.COMPLETED, Ending.UNKNOWN):
            apply(state, acts.TurnStarted(*self._at(position)))
        if state.turn:
            response.left_open = dict(state.calls.open or response.left_open)
            apply(state, acts.TurnEnded(*self._at(position), how, code))

    def _note(self, response: Response, code: str, position: int, subject: str = "") -> None:
        time, line = self._at(position)
        response.episodes.count(code, response.state.point(line, time), subject)

    def _at(self, position: int) -> tuple[int, int]:
        return self._history.arrivals[position], self._history.lines[position]


def _ended_as(response: Response, *endings: str) -> bool:
    return response.outcome is not None and response.outcome.ending in endings


def _note_output(response: Response) -> None:
    response.has_output = True
    response.episodes.resolve("empty_reply", kept=1)


def _count_error(response: Response) -> None:
    response.errors += 1
    if response.step:
        response.step.errors += 1


def _leave_step(response: Response, outcome: str) -> None:
    if step := response.step:
        if step.outcome == OPEN:
            step.outcome = outcome
        response.steps.append(step)
        response.step = None
