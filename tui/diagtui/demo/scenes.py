"""What the demo's two LoopX agents do."""

from typing import NamedTuple

from diagtui.demo.agent import Agent
from diagtui_core.instants import SECOND

_WORK = (("glob", 0.1), ("read", 0.2), ("grep", 0.4), ("edit", 0.2), ("bash", 2.4))


class Story(NamedTuple):
    agent: Agent
    # From when each caption shows.
    captions: list[tuple[int, str]]
    hangs_at: int


def main_story(start: int) -> Story:
    """Healthy work, a failed turn, a recovery and a stall. The first turns are already past at `start`."""
    agent = Agent("fix-flaky-tests", start - 150 * SECOND, bound=32, logged=True)
    for pace in (2.6, 3.4, 2.1, 3.0):
        agent.begin_turn()
        for tool, seconds in _WORK:
            agent.use(tool, pace, seconds * pace)
        agent.end_turn(thinking=pace)
        agent.wait(8)
    agent.time = start - start % 1000
    captions = [(0, "healthy work. Now is live; the ledger is written when a turn ends.")]
    _work_a_turn(agent, _WORK[1:])

    captions.append((agent.time + SECOND, "the model's API fails, and the turn with it."))
    agent.wait(1)
    agent.begin_turn()
    agent.end_turn("error", retries=3)
    agent.wait(5)

    captions.append((agent.time, "recovery. A completed turn resolves the failure."))
    _work_a_turn(agent, _WORK[:3])
    agent.wait(4)

    # The buffer fills as the last tool is called, so the ledger too ends on the call that hangs.
    agent.begin_turn()
    for tool, _ in (*_WORK[:4], _WORK[1]):
        agent.use(tool, 0.4, 0.1)
    agent.emit("request/context", placed=0)
    agent.think(0.4)
    agent.call("bash")
    captions.append((agent.time, "a tool hangs. The clock skips ahead to the stall."))
    return Story(agent, captions, agent.time)


def ledger_only_story(start: int) -> Agent:
    """What LoopX misjudges: a subagent makes the ledger invalid, and a real loop raises no signal."""
    agent = Agent("upgrade-deps", start - 60 * SECOND, session="session-2")
    agent.begin_turn()
    agent.use("read", 3)
    agent.think(2)
    call = agent.call("subagent")
    agent.emit("subagent/catalog", placed=0)
    agent.wait(14)
    agent.rejected = 26
    agent.finish(call)
    agent.emit("step/end")
    agent.end_turn()
    agent.begin_turn()
    for _ in range(12):
        agent.use("bash", 1.4, 0.9)
    agent.end_turn()
    return agent


def _work_a_turn(agent: Agent, work: tuple[tuple[str, float], ...]) -> None:
    agent.begin_turn()
    for tool, seconds in work:
        agent.use(tool, 0.7, seconds)
    agent.end_turn()
