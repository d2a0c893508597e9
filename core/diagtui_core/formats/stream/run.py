"""How a run stands after some number of frames."""

from copy import copy
from typing import NamedTuple

from msgspec import Struct

from diagtui_core.agent.streaks import Streaks
from diagtui_core.agent.tallies import Tallies
from diagtui_core.agent.tools import Call, ToolBook
from diagtui_core.timeline.fold import Log

OPEN = "open"


class Step(Struct, gc=False):
    number: int
    line: int
    # Positions among all frames, those that were shed included.
    first: int
    last: int
    outcome: str = OPEN
    first_tool: str = ""
    calls: int = 0
    errors: int = 0
    text_bytes: int = 0
    reasoning_bytes: int = 0


class Said(NamedTuple):
    """An ending that a frame announced."""

    ending: str
    line: int
    # The server's code, if it gave one.
    note: str = ""


class Run:
    """A fold's state."""

    def __init__(self) -> None:
        self.steps: Log[Step] = Log()
        # The step under way, which is not in `steps` yet.
        self.step: Step | None = None
        self.tools = ToolBook()
        self.approvals: dict[int, Call] = {}
        self.streaks = Streaks()
        self.longest_loop = (0, "")
        self.tallies = Tallies()
        self.calls = 0
        self.unknown_types: tuple[str, ...] = ()
        self.outcome: Said | None = None
        # The outcome came with `finish` or `abort`. After a bare `error`, the run may yet go on.
        self.closed = False
        self.finish_reason = ""
        # The server stopped relaying a run that had not ended.
        self.pause: Said | None = None
        self.done = False
        # The model's last act was to call a tool.
        self.after_tools = False

    @property
    def step_count(self) -> int:
        return len(self.steps) + (self.step is not None)

    def total(self, *codes: str) -> int:
        return sum(self.tallies[code].total for code in codes if code in self.tallies)

    def copy(self) -> "Run":
        twin = copy(self)
        twin.steps, twin.step = self.steps.copy(), copy(self.step)
        twin.tools, twin.approvals = self.tools.copy(), self.approvals.copy()
        twin.streaks, twin.tallies = self.streaks.copy(), self.tallies.copy()
        return twin
