"""One session's turns, tool calls and mishaps. This is diagtui's own reading, not the contract's."""

from copy import copy

from msgspec import Struct

from diagtui_core.agent.streaks import Streaks
from diagtui_core.agent.tallies import Tallies
from diagtui_core.agent.tools import UNNAMED, Call, ToolBook
from diagtui_core.formats.loopx.shapes import CANCELLED, COMPLETED, CUT_SHORT, UNFINISHED, Shape
from diagtui_core.timeline.fold import Log
from diagtui_core.timeline.history import NO_NUMBER

OPEN = "open"
UNENDED = "no end recorded"
# A completed turn resolves these, even the one that they occurred in.
_RESOLVED_BY_COMPLETION = (
    "turn_failed",
    "turn_cancelled",
    "turn_cut_short",
    "turn_unfinished",
    "model_retries",
    "agent_error",
    "exited_mid_turn",
)
# These take a whole completed turn without them: an agent can finish a turn in which nothing worked.
_RESOLVED_BY_CLEAN_TURN = ("tool_errors", "tool_loop")


class Turn(Struct, gc=False):
    number: int
    line: int
    start: int
    end: int
    first_position: int
    last_position: int
    # Its first sequence number less the session's events before it. A dropped event changes that difference.
    numbering: int
    outcome: str = OPEN
    steps: int = 0
    calls: int = 0
    errors: int = 0
    model_time: int = 0
    tool_time: int = 0
    looped: bool = False


class Session:
    def __init__(self, name: str, line: int) -> None:
        self.name = name
        self.first_line = line
        self.events = 0
        self.last_time = self.last_line = self.last_owner = 0
        self.disposed = False
        self.turn_number = self.step_number = NO_NUMBER
        self.turn: Turn | None = None
        self.turns: Log[Turn] = Log()
        self.turn_end_line = 0
        self.tools = ToolBook()
        self.tallies = Tallies()
        self.streaks = Streaks()
        self.longest_loop = (0, "")
        # The most calls of one tool in a row within one numbered step, and that tool.
        self.widest_batch = (0, "")
        self._batch = 0
        self.reminders = 0
        self.last_tool = UNNAMED
        self.subagent_line: int | None = None
        self._model_since: int | None = None
        self._tools_since: int | None = None
        self._open_in_turn = 0

    def copy(self) -> "Session":
        twin = copy(self)
        twin.turn, twin.turns, twin.tools = copy(self.turn), self.turns.copy(), self.tools.copy()
        twin.tallies, twin.streaks = self.tallies.copy(), self.streaks.copy()
        return twin

    def begin_turn(self, number: int, line: int, time: int, position: int, sequence: int) -> None:
        self.abandon_turn()
        skipped = number - self.turn_number - 1
        if self.turn_number != NO_NUMBER and skipped > 0:
            missing = f"{number - 1}" if skipped == 1 else f"{self.turn_number + 1} to {number - 1}"
            self.tallies.add("turn_missing", line, time, number, missing, skipped)
        if number != NO_NUMBER:
            self.turn_number = number
        self.turn = Turn(number, line, time, time, position, position, sequence - self.events)
        self.step_number = NO_NUMBER
        self.disposed = False

    def end_turn(self, turn: Turn, shape: Shape, line: int, time: int) -> None:
        self.turn_end_line = line
        self._close(turn, shape.reason or "completed")
        if shape.failed:
            code = "turn_cancelled" if shape.reason in CANCELLED else "turn_failed"
            self.tallies.add(code, line, time, turn.number, shape.reason)
        elif shape.reason == CUT_SHORT:
            self.tallies.add("turn_cut_short", line, time, turn.number)
        elif shape.reason in UNFINISHED:
            self.tallies.add("turn_unfinished", line, time, turn.number)
        elif shape.reason in COMPLETED and self.tallies:
            for code in _RESOLVED_BY_COMPLETION:
                self.tallies.resolve(code)
            for code, recurred in zip(_RESOLVED_BY_CLEAN_TURN, (turn.errors, turn.looped), strict=True):
                if not recurred:
                    self.tallies.resolve(code)

    def dispose(self, line: int, time: int, sequence: int) -> None:
        """A turn that is still open did not end, unless its end may be among dropped events."""
        if self.turn and self.turn.numbering == sequence - self.events:
            self.tallies.add("turn_unfinished", line, time, self.turn.number)
        self.abandon_turn()
        self.disposed = True

    def abandon_turn(self) -> None:
        if self.turn:
            self._close(self.turn, UNENDED)

    def begin_step(self, turn: Turn, number: int, time: int) -> None:
        self.streaks.next_step(consecutive=self.step_number == NO_NUMBER or number <= self.step_number + 1)
        self.step_number = number
        self._batch = 0
        turn.steps += 1
        self._model_since = time

    def end_model_call(self, turn: Turn, time: int) -> None:
        if self._model_since is not None:
            turn.model_time += time - self._model_since
            self._model_since = None

    def call_tool(self, key: int, call: Call, loop_steps: int) -> None:
        self.tools.begin(key, call)
        self._batch = self._batch + 1 if call.tool == self.last_tool else 1
        if self._batch > self.widest_batch[0] and self.step_number != NO_NUMBER:
            self.widest_batch = (self._batch, call.tool)
        self.last_tool = call.tool
        if turn := self.turn:
            turn.calls += 1
            self.end_model_call(turn, call.time)
            self._open_in_turn += 1
            if self._tools_since is None:
                self._tools_since = call.time
        streak = self.streaks.add(call.tool, call.line, call.time)
        if streak and streak.steps >= loop_steps:
            self._note_loop(streak.line, streak.time, streak.steps if streak.steps == loop_steps else 1)
            self.longest_loop = max(self.longest_loop, (streak.steps, call.tool))

    def complete_tool(self, key: int, shape: Shape, line: int, time: int) -> str:
        """Returns the tool's name, which the record itself lacks."""
        call = self.tools.end(key, time)
        tool = call.tool if call else shape.tool_name or UNNAMED
        if shape.failed:
            self.tools.fail(tool, shape.error_class, line)
            self.tallies.add("tool_errors", line, time, self.turn_number)
        if turn := self.turn:
            turn.errors += shape.failed
            if call and self._tools_since is not None:
                self._open_in_turn -= 1
                turn.tool_time += time - self._tools_since
                self._tools_since = time if self._open_in_turn > 0 else None
        return tool

    def remind(self, line: int, time: int) -> None:
        self._note_loop(line, time, 0)
        self.reminders += 1
        self.longest_loop = max(self.longest_loop, (0, self.last_tool))

    def _note_loop(self, line: int, time: int, steps: int) -> None:
        if "tool_loop" in self.tallies and not self.tallies["tool_loop"].standing:
            # The finding tells of the loop that is open, not of one that was resolved.
            self.longest_loop, self.reminders = (0, ""), 0
        self.tallies.add("tool_loop", line, time, self.turn_number, amount=steps)
        tally = self.tallies["tool_loop"]
        # A streak is noticed long after it began, so it may predate a reminder.
        first_time, first_line = min((tally.time, tally.line), (time, line))
        self.tallies["tool_loop"] = tally._replace(line=first_line, time=first_time, standing=1)
        if self.turn:
            self.turn.looped = True

    def _close(self, turn: Turn, outcome: str) -> None:
        turn.outcome = outcome
        self.end_model_call(turn, turn.end)
        self.turns.append(turn)
        self.turn = self._tools_since = None
        self._open_in_turn = 0
