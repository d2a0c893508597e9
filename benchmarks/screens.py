"""The text by which a screen is known to have been drawn, and viewers that have finished loading."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle

from benchmarks import programs
from benchmarks.ledgers import Ledger
from benchmarks.report import require
from benchmarks.terminal import Terminal

KEY_LIMIT = 0.1
# The key bar is a frame's last line.
FIRST_FRAME = "q Quit"
OVERVIEW = "─ Now ─"
EVENTS = "─ Events ─"
_MOST_KEYS = 2_000


def counted(events: int) -> str:
    """The integrity gives no count before the end of the file."""
    return rf"\({events:,} of {events:,} "


@contextmanager
def loaded_dashboard(ledger: Ledger) -> Iterator[Terminal]:
    with Terminal(programs.dashboard(ledger)) as terminal:
        terminal.wait_for(counted(ledger.events))
        terminal.pause(1)
        yield terminal


@contextmanager
def loaded_toolong(ledger: Ledger) -> Iterator[Terminal]:
    with Terminal(programs.toolong(ledger)) as terminal:
        terminal.wait_for("TAIL")
        terminal.pause(1)
        # It may still be scanning, and follows the file only after that.
        drawn = -1
        while drawn != (drawn := terminal.mark()):
            terminal.pause(1)
        yield terminal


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
