"""The text by which a screen is known to have been drawn, and viewers that have finished loading."""

import random
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import cycle
from pathlib import Path

from benchmarks import programs
from benchmarks.ledgers import Ledger
from benchmarks.logs import Log
from benchmarks.programs import Command
from benchmarks.report import require
from benchmarks.terminal import Terminal

KEY_LIMIT = 0.1
# The key bar is a frame's last line.
FIRST_FRAME = "q Quit"
OVERVIEW = "─ Now ─"
EVENTS = "─ Events ─"
REVERSING = (("O", "by attention, reversed"), ("O", "by attention ─"))
_MOST_KEYS = 2_000


def counted(events: int) -> str:
    """The integrity gives no count before the end of the file."""
    return rf"\({events:,} of {events:,} "


def all_loaded(subjects: int) -> str:
    """The table's title counts those that are loading, for as long as there is one."""
    return rf"{listed(subjects)}(?: |· [\d,]+ [^l])"


def listed(subjects: int) -> str:
    return f" {subjects:,} watched "


@contextmanager
def showing(command: Command, text: str) -> Iterator[Terminal]:
    with Terminal(command) as terminal:
        terminal.wait_for(text)
        terminal.pause(1)
        yield terminal


def loaded_dashboard(ledger: Ledger) -> AbstractContextManager[Terminal]:
    return showing(programs.dashboard(ledger), counted(ledger.events))


def loaded_table(root: Path, goals: int) -> AbstractContextManager[Terminal]:
    return showing(programs.diagtui("--runtime-root", root), all_loaded(goals))


def loaded_log(log: Log) -> AbstractContextManager[Terminal]:
    return showing(programs.diagtui(log.path), rf"valid \({log.lines:,} lines\)")


@contextmanager
def loaded_toolong(path: Path) -> Iterator[Terminal]:
    with showing(programs.toolong(path), "TAIL") as terminal:
        # It may still be scanning, and follows the file only after that.
        _wait_for_silence(terminal)
        yield terminal


@contextmanager
def loaded_watch(root: Path, goals: int) -> Iterator[Terminal]:
    with showing(programs.diagtui("watch", "--runtime-root", root), " started ") as terminal:
        _wait_for_silence(terminal)
        require(len(terminal.shown(" started ")) == goals, "not every goal was started")
        yield terminal


def _wait_for_silence(terminal: Terminal) -> None:
    drawn = -1
    while drawn != (drawn := terminal.mark()):
        terminal.pause(1)


def keys_while_loading(terminal: Terminal, keys: Sequence[tuple[str, str]], loaded: str) -> list[float]:
    """Presses the keys in turn, each with its answer, from the first frame until `loaded` is shown."""
    terminal.wait_for(FIRST_FRAME)
    chance, presses = random.Random(), cycle(keys)
    latencies: list[float] = []
    while not terminal.shown(loaded):
        require(len(latencies) < _MOST_KEYS, "loading never ended")
        latencies.append(terminal.press(*next(presses)))
        terminal.pause(chance.uniform(0.05, 0.25))
    return latencies
