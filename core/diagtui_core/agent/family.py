"""An agent with its subagents, and the moment at which they are judged. This is all that a rule sees."""

from collections.abc import Iterator, Sequence
from operator import attrgetter, itemgetter
from typing import NamedTuple

from msgspec import Struct

from diagtui_core.activity import Liveness, UsageTotals
from diagtui_core.agent.state import AgentState


class ProcessStatus(Struct, frozen=True):
    """What is known of an agent from outside its acts."""

    writer: Liveness = Liveness.UNKNOWN
    # The writer's absence is news: this is the log that it wrote, and no copy.
    original: bool = False
    # The file itself shows that the process left.
    exited: bool = False
    # Its process says that it waits for a person: True for an approval, False for an answer.
    awaits_approval: bool | None = None
    # Its process says that the agent is in no turn, though the log may show one that was taken back.
    at_rest: bool = False
    # Its process says that it works, and waits for nobody.
    busy: bool = False
    # When it said any of those.
    said_at: int = 0
    # The tmux pane in which it runs, as written.
    pane: str | None = None


class Agent(Struct, frozen=True):
    state: AgentState
    # Fit to show.
    name: str
    process: ProcessStatus = ProcessStatus()
    subagents: tuple["Agent", ...] = ()
    # For a subagent: the line of the first agent's log at which it, or its parent, began.
    origin_line: int | None = None
    # Its parent or its process knows of its end, or the session went on in another file. It is not running.
    over: bool = False

    @property
    def working(self) -> bool:
        return self.state.turn is not None and not self.over

    def everyone(self) -> Iterator["Agent"]:
        """Itself first. A loop, since subagents nest to any depth."""
        waiting = [self]
        while waiting:
            yield (agent := waiting.pop())
            waiting += reversed(agent.subagents)

    def counted(self) -> Iterator["Agent"]:
        """Those whose work is in the totals."""
        return (agent for agent in self.everyone() if not agent.state.partial)

    def spent(self) -> UsageTotals:
        return sum((agent.state.spent for agent in self.counted()), UsageTotals())


def held_up(states: Sequence[AgentState], since: int) -> AgentState | None:
    """Of one process's agents, the one that a wait which began at this time holds up. None if it is over."""
    gated = (
        (call.began.time, state)
        for state in states
        for call in state.calls.open.values()
        if call.gated and call.began.time <= since
    )
    if found := max(gated, key=itemgetter(0), default=None):
        return found[1]
    if any(state.alive_at > since for state in states):
        return None
    return max((state for state in states if state.turn), key=attrgetter("alive_at"), default=None)


class Moment(NamedTuple):
    as_of: int
    wall: int | None = None
    live: bool = False
    # For a format without times: since when it has been silent, if anyone was looking.
    silent_since: int | None = None


class Deadline(NamedTuple):
    """From a rule: nothing is wrong yet, but at this time something may be."""

    time: int
