"""Generates LoopX ledgers. Each holds whole turns, so a few more events than were asked for."""

import heapq
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from diagtui.demo.agent import HarnessWriter, Write
from diagtui_core.formats.loopx.contract.records import EVENT_SCHEMA
from diagtui_core.formats.loopx.naming import BY_GOAL, LEDGER_FOLDER, current_name
from diagtui_core.instants import SECOND

GOAL = "bench"
_START = 1_750_000_000 * SECOND
_TOOLS = ("read", "bash", "edit", "grep", "glob", "write", "web_fetch", "todo_write")


class LedgerWriter:
    """A seeded agent that counts the events it has written."""

    def __init__(self, goal: str, session: str) -> None:
        self.events = self.turns = 0
        self._agent = HarnessWriter(goal, _START, session=session)
        self._random = random.Random(f"{goal} {session}")

    def turn(self, only_tool: str | None = None) -> Write:
        """One turn's bytes, and when they are written."""
        agent, chance = self._agent, self._random
        agent.wait(chance.uniform(1, 20))
        agent.begin_turn()
        for tool in [only_tool] if only_tool else chance.choices(_TOOLS, k=chance.randint(1, 6)):
            error = "TOOL_FAILED" if chance.random() < 0.02 else ""
            agent.use(tool, chance.uniform(0.5, 3), chance.uniform(0.1, 0.8), error)
        agent.end_turn("completed")
        data = b"".join(batch for _, batch in agent.ledger)
        agent.ledger.clear()
        self.events += data.count(EVENT_SCHEMA.encode())
        self.turns += 1
        return agent.time, data

    def until(self, events: int) -> Iterator[Write]:
        while self.events < events:
            yield self.turn()


class Ledger(NamedTuple):
    root: Path
    path: Path
    # As they stood after their last turn, so that appends carry on the same sequence.
    writers: list[LedgerWriter]

    @property
    def events(self) -> int:
        return sum(writer.events for writer in self.writers)

    @property
    def turns(self) -> int:
        return sum(writer.turns for writer in self.writers)


def write(root: Path, events: int, sessions: int = 1, *, goal: str = GOAL) -> Ledger:
    """Writes a goal's ledger under a runtime root. Its sessions run at the same time."""
    writers = [LedgerWriter(goal, f"session-{number}") for number in range(sessions)]
    path = root / LEDGER_FOLDER / BY_GOAL / current_name(goal)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(data for _, data in heapq.merge(*(w.until(events // sessions) for w in writers)))
    return Ledger(root, path, writers)
