"""Generates LoopX ledgers. Each holds whole turns, so a few more events than were asked for."""

import heapq
import inspect
import os
import pickle
import random
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from benchmarks.cache import cached, scratch
from diagtui.demo import agent as agent_module
from diagtui.demo.agent import HarnessWriter, Write
from diagtui_core.formats.loopx.contract.records import EVENT_SCHEMA
from diagtui_core.formats.loopx.naming import BY_GOAL, LEDGER_FOLDER, current_name
from diagtui_core.instants import SECOND

GOAL = "bench"
SKEW_SECONDS = 5
_START = 1_750_000_000 * SECOND
_TOOLS = ("read", "bash", "edit", "grep", "glob", "write", "web_fetch", "todo_write")


class Writer:
    """A seeded agent that counts the events it has written."""

    def __init__(self, goal: str = GOAL, session: str = "session-1", skew: int = 0) -> None:
        self.events = self.turns = 0
        self._skew = skew
        self._agent = HarnessWriter(goal, _START + skew, session=session)
        self._random = random.Random(f"{goal} {session}")

    def turn(self, only_tool: str | None = None, ending: str = "completed") -> Write:
        """One turn's bytes, and when they are written by a true clock."""
        agent, chance = self._agent, self._random
        agent.wait(chance.uniform(1, 20))
        agent.begin_turn()
        for tool in [only_tool] if only_tool else chance.choices(_TOOLS, k=chance.randint(1, 6)):
            error = "TOOL_FAILED" if chance.random() < 0.02 else ""
            agent.use(tool, chance.uniform(0.5, 3), chance.uniform(0.1, 0.8), error)
        agent.end_turn(ending)
        data = b"".join(batch for _, batch in agent.ledger)
        agent.ledger.clear()
        self.events += data.count(EVENT_SCHEMA.encode())
        self.turns += 1
        return agent.time - self._skew, data

    def until(self, events: int) -> Iterator[Write]:
        while self.events < events:
            yield self.turn()


class Ledger(NamedTuple):
    root: Path
    # As they stood after their last turn, so that appends carry on the same sequence.
    writers: list[Writer]

    @property
    def path(self) -> Path:
        return _path_of(self.root, GOAL)

    @property
    def events(self) -> int:
        return sum(writer.events for writer in self.writers)

    @property
    def turns(self) -> int:
        return sum(writer.turns for writer in self.writers)


def in_order(events: int) -> Ledger:
    def build(root: Path) -> list[Writer]:
        writer = Writer()
        _write(root, GOAL, (data for _, data in writer.until(events)))
        return [writer]

    return _cached_ledger(f"ledger-{events}", build)


def interleaved(events: int) -> Ledger:
    def build(root: Path) -> list[Writer]:
        writers = [Writer(), Writer(session="session-2", skew=-SKEW_SECONDS * SECOND)]
        _write(root, GOAL, (data for _, data in heapq.merge(*(w.until(events // 2) for w in writers))))
        return writers

    return _cached_ledger(f"interleaved-{events}", build)


def of_many_sessions(sessions: int, turns: int, ending: str = "completed") -> Ledger:
    """They take turns to write."""

    def build(root: Path) -> list[Writer]:
        writers = [Writer(session=f"session-{number}") for number in range(sessions)]
        writes = sorted(writer.turn(ending=ending) for writer in writers for _ in range(turns))
        _write(root, GOAL, (data for _, data in writes))
        return writers

    return _cached_ledger(f"sessions-{sessions}x{turns}-{ending}", build)


def shuffled(events: int) -> Ledger:
    def build(root: Path) -> list[Writer]:
        ordered = in_order(events)
        with ordered.path.open("rb") as file:

            def line_at(offset: int) -> bytes:
                file.seek(offset)
                return file.readline()

            offsets = list(accumulate(map(len, file), initial=0))[:-1]
            random.Random(events).shuffle(offsets)
            _write(root, GOAL, map(line_at, offsets))
        return ordered.writers

    return _cached_ledger(f"shuffled-{events}", build)


def many_goals(goals: int, events: int) -> Path:
    def build(root: Path) -> None:
        for goal in (f"goal-{number:03}" for number in range(goals)):
            _write(root, goal, (data for _, data in Writer(goal).until(events)))

    return cached(f"goals-{goals}x{events}", build, _recipe())


@contextmanager
def growing(original: Ledger) -> Iterator[Ledger]:
    """A copy that may be appended to."""
    with scratch() as root:
        copy = original._replace(root=root)
        copy.path.parent.mkdir(parents=True)
        shutil.copyfile(original.path, copy.path)
        # Otherwise the kernel would write the copy back in the middle of the measure.
        with copy.path.open("ab") as file:
            os.fsync(file.fileno())
        yield copy


def _cached_ledger(name: str, build: Callable[[Path], list[Writer]]) -> Ledger:
    root = cached(name, lambda root: (root / "writers").write_bytes(pickle.dumps(build(root))), _recipe())
    return Ledger(root, pickle.loads((root / "writers").read_bytes()))


def _recipe() -> str:
    return inspect.getsource(sys.modules[__name__]) + inspect.getsource(agent_module)


def _path_of(root: Path, goal: str) -> Path:
    return root / LEDGER_FOLDER / BY_GOAL / current_name(goal)


def _write(root: Path, goal: str, parts: Iterable[bytes]) -> None:
    path = _path_of(root, goal)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.writelines(parts)
