"""What a session is doing, reduced from its log."""

from array import array
from copy import copy
from typing import NamedTuple

from diagtui_core import limits
from diagtui_core.agent.streaks import Streak, Streaks
from diagtui_core.agent.tools import Call
from diagtui_core.timeline.history import NO_NUMBER, History, Label


class LogHistory(History[Label]):
    def __init__(self) -> None:
        super().__init__()
        self.seqs = array("q")
        self.keys = array("q")
        self.values = array("q")
        self.columns += [self.seqs, self.keys, self.values]
        # By line: the session that a `subagent/catalog` event started.
        self.children: dict[int, str] = {}


class Doing(NamedTuple):
    state: str
    since: int
    line: int
    tool: str | None = None


class Loop(NamedTuple):
    first: Streak
    longest: int
    tool: str
    steps: int
    turn: int
    resolved: bool = False


class Activity:
    """The fold's state."""

    def __init__(self) -> None:
        self.turn = self.step = NO_NUMBER
        self.last_time = self.last_line = 0
        self.tokens = self.retries = 0
        self.loop: Loop | None = None
        self.calls: dict[int, Call] = {}
        self.approvals: dict[int, Call] = {}
        # The latest subagents, each with the calls that were open when it started.
        self.children: dict[str, frozenset[int]] = {}
        self._otherwise = Doing("idle", 0, 0)
        self._streaks = Streaks()

    def copy(self) -> "Activity":
        twin = copy(self)
        twin.calls, twin.approvals, twin.children = (
            self.calls.copy(),
            self.approvals.copy(),
            self.children.copy(),
        )
        twin._streaks = self._streaks.copy()
        return twin

    @property
    def doing(self) -> Doing:
        # An approval follows its tool call, and would otherwise look like a hung tool.
        for state, waiting in (("waiting_for_approval", self.approvals), ("tool_running", self.calls)):
            for call in waiting.values():
                return Doing(state, call.time, call.line, call.tool)
        return self._otherwise

    def advance(self, history: LogHistory, start: int, stop: int, identical_steps: int) -> None:
        for position in range(start, stop):
            label, time, line = history.label_at(position), history.times[position], history.lines[position]
            key, value = history.keys[position], history.values[position]
            if history.turns[position] != NO_NUMBER:
                self.turn, self.step = history.turns[position], history.steps[position]
            match label.kind:
                case "turn/start" | "step/start":
                    self._streaks.next_step()
                    self._otherwise, self.retries = Doing("model_running", time, line), 0
                case "turn/end" | "session/end-seed":
                    self._end_turn(time, line, completed=label.note == "completed")
                case "tool/call":
                    _remember(self.calls, key, Call(label.name, time, line))
                    streak = self._streaks.add((label.name, value), line, time)
                    if streak and streak.steps >= identical_steps:
                        self._note_loop(
                            streak, label.name, streak.steps if streak.steps == identical_steps else 1
                        )
                case "tool/result":
                    self.calls.pop(key, None)
                    self._otherwise = self._otherwise._replace(since=time, line=line)
                case "approval/asked":
                    _remember(self.approvals, key, Call(label.name, time, line))
                case "approval/decided" if asked := self.approvals.pop(key, None):
                    self._start_approved(asked.tool, time)
                case "assistant/message":
                    self.tokens += value
                case "llm/retry":
                    self.retries += 1
                case "subagent/catalog":
                    self.children[history.children[line]] = frozenset(self.calls)
                    if len(self.children) > limits.SUBAGENTS:
                        del self.children[next(iter(self.children))]
            if not self.last_line:
                self._otherwise = self._otherwise._replace(since=time, line=line)
            self.last_time, self.last_line = time, line

    def _end_turn(self, time: int, line: int, *, completed: bool) -> None:
        self.calls, self.approvals, self.retries = {}, {}, 0
        self._otherwise = Doing("idle", time, line)
        if completed and self.loop and self.loop.turn != self.turn:
            self.loop = self.loop._replace(resolved=True)

    def _start_approved(self, tool: str, time: int) -> None:
        """The wait for a person was no time spent in the tool."""
        for key, call in self.calls.items():
            if call.tool == tool:
                self.calls[key] = call._replace(time=time)
                return

    def _note_loop(self, streak: Streak, tool: str, steps: int) -> None:
        before = self.loop or Loop(streak, 0, tool, 0, self.turn)
        longest = (
            (streak.steps, tool)
            if before.resolved
            else max((before.longest, before.tool), (streak.steps, tool))
        )
        self.loop = Loop(before.first, *longest, before.steps + steps, self.turn)


def _remember(waiting: dict[int, Call], key: int, call: Call) -> None:
    if len(waiting) < limits.OPEN_CALLS:
        waiting[key] = call
