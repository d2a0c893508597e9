"""What each frame does to a run."""

from collections.abc import Callable

from diagtui_core import limits
from diagtui_core.agent.tools import Call
from diagtui_core.formats.stream.frames import TRUNCATED
from diagtui_core.formats.stream.intake import NOT_SEEN_LIVE, FrameHistory
from diagtui_core.formats.stream.run import OPEN, Run, Said, Step
from diagtui_core.formats.stream.shapes import Role, Shape
from diagtui_core.timeline.history import NO_NUMBER

_SHORTFALLS = {"length": "turn_cut_short", "content-filter": "content_filtered"}
_SETTLED_BY_A_FINISH = ("turn_failed", "turn_cancelled", *_SHORTFALLS.values())
_NOT_THE_RUN_S = frozenset(
    (Role.ASIDE, Role.UNKNOWN, Role.INTERRUPTION, Role.RECOVERY, Role.TRUNCATION, Role.DONE)
)
_UNKNOWN_TYPES_KEPT = 3


class Reducer:
    def __init__(self, history: FrameHistory, identical_steps: int | None) -> None:
        self._history = history
        self._identical_steps = identical_steps or 3
        self._handlers: dict[Role, Callable[[Run, Shape, int], None]] = {
            Role.UNKNOWN: self._unknown,
            Role.START: self._start,
            Role.STEP_START: self._step_start,
            Role.STEP_FINISH: self._step_finish,
            Role.STEP_RESET: self._step_reset,
            Role.TEXT: self._text,
            Role.REASONING: self._reasoning,
            Role.TOOL_INPUT: self._tool_input,
            Role.TOOL_INPUT_ERROR: self._tool_input_error,
            Role.TOOL_RESULT: self._end_call,
            Role.TOOL_ERROR: self._tool_error,
            Role.TOOL_DENIED: self._tool_denied,
            Role.APPROVAL_REQUEST: self._approval_request,
            Role.APPROVAL_RESPONSE: self._approval_response,
            Role.ERROR: self._error,
            Role.ABORT: self._abort,
            Role.FINISH: self._finish,
            Role.INTERRUPTION: self._pause,
            Role.RECOVERY: self._pause,
            Role.TRUNCATION: self._truncation,
            Role.DONE: self._done,
        }

    def advance(self, run: Run, start: int, stop: int) -> None:
        history = self._history
        for position in range(start, stop):
            shape = history.label_table[history.labels[position]]
            if run.pause and shape.role not in _NOT_THE_RUN_S:
                self._tally(run, "stream_resumed", position, run.pause.ending)
                run.pause, run.done = None, False
            if run.step and shape.role is not Role.STEP_START:
                run.step.last = history.shed_count + position
            if shape.begins_call:
                self._begin_call(run, shape, position)
            if handler := self._handlers.get(shape.role):
                handler(run, shape, position)

    def _start(self, run: Run, _shape: Shape, _position: int) -> None:
        run.outcome, run.finish_reason = None, ""
        run.closed = run.done = run.after_tools = False

    def _step_start(self, run: Run, shape: Shape, position: int) -> None:
        self._start(run, shape, position)
        _leave_step(run, "unfinished")
        history = self._history
        place = history.shed_count + position
        run.step = Step(history.turns[position], history.lines[position], place, place)
        run.streaks.next_step()

    def _step_finish(self, run: Run, _shape: Shape, _position: int) -> None:
        _leave_step(run, "finished")

    def _step_reset(self, run: Run, _shape: Shape, _position: int) -> None:
        if step := run.step:
            for key in [key for key, call in run.tools.open.items() if call.line > step.line]:
                run.tools.end(key, None)
                run.approvals.pop(key, None)
            step.text_bytes = step.reasoning_bytes = 0
            step.outcome = OPEN
        # The step is tried again, which is neither a loop nor the end.
        run.streaks.next_step(consecutive=False)
        run.after_tools = False
        if not run.closed:
            run.outcome = None

    def _text(self, run: Run, _shape: Shape, position: int) -> None:
        if size := self._history.measures[position]:
            run.after_tools = False
            if run.step:
                run.step.text_bytes += size

    def _reasoning(self, run: Run, _shape: Shape, position: int) -> None:
        if run.step:
            run.step.reasoning_bytes += self._history.measures[position]

    def _begin_call(self, run: Run, shape: Shape, position: int) -> None:
        run.tools.begin(self._history.calls[position], self._call_at(shape, position))
        run.calls += 1
        run.after_tools = True
        if run.step:
            run.step.calls += 1
            run.step.first_tool = run.step.first_tool or shape.name

    def _tool_input(self, run: Run, shape: Shape, position: int) -> None:
        history = self._history
        streak = run.streaks.add(history.measures[position], history.lines[position], 0)
        if streak and streak.steps >= self._identical_steps:
            run.longest_loop = max(run.longest_loop, (streak.steps, shape.name))
            if streak.steps == self._identical_steps:
                run.tallies.add("tool_loop", streak.line, 0, NO_NUMBER)

    def _tool_input_error(self, run: Run, shape: Shape, position: int) -> None:
        self._tool_input(run, shape, position)
        self._tool_error(run, shape, position)

    def _tool_error(self, run: Run, shape: Shape, position: int) -> None:
        self._end_call(run, shape, position)
        error_class = "invalid call" if shape.role is Role.TOOL_INPUT_ERROR else "failed"
        run.tools.fail(shape.name, error_class, self._history.lines[position])
        self._tally(run, "tool_errors", position)
        if run.step:
            run.step.errors += 1

    def _tool_denied(self, run: Run, shape: Shape, position: int) -> None:
        self._end_call(run, shape, position)
        self._tally(run, "tool_denied", position, shape.name)

    def _end_call(self, run: Run, _shape: Shape, position: int) -> None:
        key = self._history.calls[position]
        call = run.tools.open.get(key)
        began_live = call is not None and call.time != NOT_SEEN_LIVE
        run.tools.end(key, self._history.arrival(position) if began_live else None)
        run.approvals.pop(key, None)

    def _approval_request(self, run: Run, shape: Shape, position: int) -> None:
        if len(run.approvals) >= limits.OPEN_CALLS:
            run.approvals.popitem()
        run.approvals[self._history.calls[position]] = self._call_at(shape, position)

    def _approval_response(self, run: Run, _shape: Shape, position: int) -> None:
        run.approvals.pop(self._history.calls[position], None)

    def _error(self, run: Run, shape: Shape, position: int) -> None:
        self._tally(run, "turn_failed", position, shape.note if shape.role is Role.ERROR else "")
        if not _says(run, "aborted"):
            run.outcome = Said("errored", self._history.lines[position])
        if run.step:
            run.step.errors += 1
            run.step.outcome = "errored"

    def _abort(self, run: Run, _shape: Shape, position: int) -> None:
        self._tally(run, "turn_cancelled", position)
        run.outcome, run.closed = Said("aborted", self._history.lines[position]), True
        _leave_step(run, "aborted")

    def _finish(self, run: Run, shape: Shape, position: int) -> None:
        # A `finish` straight after an error or an abort does not undo it, whatever its reason.
        if not _says(run, "errored", "aborted"):
            if shape.note == "error":
                self._error(run, shape, position)
            # A merged stream may close once more, and that `finish` has no reason to give.
            elif shape.note or not run.closed:
                self._finish_without_error(run, shape.note, position)
        run.closed, run.finish_reason = True, shape.note or run.finish_reason
        _leave_step(run, "unfinished")

    def _finish_without_error(self, run: Run, reason: str, position: int) -> None:
        if reason == "interrupted":
            ending = "interrupted"
        elif run.approvals:
            ending = "waiting_for_approval"
        elif reason == "tool-calls" or (not reason and run.after_tools):
            ending = "stopped_after_tools"
        else:
            ending = "finished"
        run.outcome = Said(ending, self._history.lines[position])
        if reason in _SHORTFALLS:
            self._tally(run, _SHORTFALLS[reason], position)
        elif ending == "finished":
            for code in _SETTLED_BY_A_FINISH:
                run.tallies.resolve(code)

    def _pause(self, run: Run, shape: Shape, position: int) -> None:
        # The interruption that follows a recovery notice adds nothing to it.
        if not run.closed and (shape.role is Role.RECOVERY or not run.pause):
            ending = "recovering" if shape.role is Role.RECOVERY else "interrupted"
            run.pause = Said(ending, self._history.lines[position], shape.note)

    def _truncation(self, run: Run, _shape: Shape, position: int) -> None:
        self._tally(run, TRUNCATED, position)

    def _unknown(self, run: Run, shape: Shape, position: int) -> None:
        self._tally(run, "frame_unknown", position)
        if shape.name not in run.unknown_types and len(run.unknown_types) < _UNKNOWN_TYPES_KEPT:
            run.unknown_types += (shape.name,)

    def _done(self, run: Run, _shape: Shape, _position: int) -> None:
        run.done = True
        _leave_step(run, "unfinished")

    def _call_at(self, shape: Shape, position: int) -> Call:
        arrived = self._history.arrival(position)
        return Call(shape.name, NOT_SEEN_LIVE if arrived is None else arrived, self._history.lines[position])

    def _tally(self, run: Run, code: str, position: int, note: str = "") -> None:
        history = self._history
        run.tallies.add(code, history.lines[position], 0, history.turns[position], note)


def _says(run: Run, *endings: str) -> bool:
    return run.outcome is not None and run.outcome.ending in endings


def _leave_step(run: Run, outcome: str) -> None:
    if step := run.step:
        if step.outcome == OPEN:
            step.outcome = outcome
        run.steps.append(step)
        run.step = None
