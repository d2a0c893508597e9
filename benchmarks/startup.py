"""From the start of the process to its first frame, beside Textual's own floor and Toolong."""

from collections.abc import Iterator
from statistics import median

from benchmarks import ledgers, programs, screens
from benchmarks.programs import Command
from benchmarks.report import Row, duration
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal

_LIMIT = 0.6
# Whichever it draws first: its progress, a line of the file, or its key bar.
_TOOLONG_FRAME = "Scanning|schema_version|Help"


def measure(sizes: Sizes) -> Iterator[Row]:
    for events in (sizes.small, sizes.large):
        ledger = ledgers.in_order(events)
        apps = (
            (programs.dashboard(ledger), screens.FIRST_FRAME),
            (programs.probe("one_static"), "first frame"),
            (programs.toolong(ledger.path), _TOOLONG_FRAME),
        )
        rounds = [[_first_frame(*app) for app in apps] for _ in range(sizes.runs)]
        ours, floor, toolong = map(median, zip(*rounds, strict=True))
        yield Row(
            f"first frame, {events:,} events",
            duration(ours),
            f"one-widget Textual app {duration(floor)}; Toolong {duration(toolong)}",
            f"< {duration(_LIMIT)}",
            ours < _LIMIT,
        )


def _first_frame(command: Command, frame: str) -> float:
    with Terminal(command) as terminal:
        return terminal.wait_for(frame) - terminal.started
