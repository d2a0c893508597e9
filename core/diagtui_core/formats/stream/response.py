"""A stream's folded state: the `AgentState`, and what only a stream has."""

from copy import copy
from typing import NamedTuple

from msgspec import Struct

from diagtui_core.agent.acts import TurnStarted
from diagtui_core.agent.calls import ToolCall
from diagtui_core.agent.episodes import Episodes
from diagtui_core.agent.reducer import apply
from diagtui_core.agent.state import AgentState, Capabilities
from diagtui_core.evidence import Thresholds
from diagtui_core.timeline.fold import SharedList

OPEN = "open"
# The codes of calls that never ran.
INVALID, DENIED = "invalid call", "denied"


class ModelStep(Struct, gc=False):
    number: int
    line: int
    # The positions of its first and its last frame.
    first: int
    last: int
    outcome: str = OPEN
    first_tool: str = ""
    calls: int = 0
    errors: int = 0
    text_bytes: int = 0
    reasoning_bytes: int = 0


class StatedEnding(NamedTuple):
    ending: str
    line: int
    # The server's code, if it gave one.
    note: str = ""


class Response:
    def __init__(self, thresholds: Thresholds) -> None:
        self.state = AgentState("", Capabilities(times=False), thresholds)
        # A stream exists because a turn has begun.
        apply(self.state, TurnStarted(0, 1))
        self.episodes = Episodes()
        self.steps: SharedList[ModelStep] = SharedList([])
        # The step under way, which is not in `steps` yet.
        self.step: ModelStep | None = None
        # Text and reasoning that has begun and not ended.
        self.blocks: set[int] = set()
        # Calls that had no result when their turn ended.
        self.left_open: dict[int, ToolCall] = {}
        self.errors = 0
        self.outcome: StatedEnding | None = None
        # The response said that it was over. After a bare `error`, it may yet go on.
        self.closed = False
        self.finish_reason = ""
        # The server stopped relaying a run that had not ended.
        self.pause: StatedEnding | None = None
        self.started = self.done = False
        # Of the latest step: it holds something, its last act was a call, a call of it was the answer,
        # and a guardrail stopped it.
        self.has_output = self.after_tools = self.answered = self.filtered = False
        # A result has come since the last call began.
        self.round_over = False
        # The position after the latest frame that may stand for an early end.
        self.doubtful_at = 0

    @property
    def step_count(self) -> int:
        return len(self.steps) + (self.step is not None)

    @property
    def open_calls(self) -> list[ToolCall]:
        return [*self.left_open.values(), *self.state.calls.open.values()]

    def total(self, code: str) -> int:
        return episode.count if (episode := self.episodes.open.get(code)) else 0

    def copy(self) -> "Response":
        twin = copy(self)
        twin.state, twin.episodes, twin.steps = self.state.copy(), self.episodes.copy(), self.steps.copy()
        twin.step, twin.blocks, twin.left_open = copy(self.step), self.blocks.copy(), self.left_open.copy()
        return twin
