"""From an append to its appearance in the terminal, beside Toolong."""

import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from statistics import median
from time import perf_counter

import msgspec

from benchmarks import ledgers, screens
from benchmarks.ledgers import Ledger
from benchmarks.programs import TOOLONG_VERSION
from benchmarks.report import Row, duration, median_and_worst
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal

_LIMIT = 0.05
# Long enough for the watcher to have slowed down.
_QUIET_SECONDS = 11


def measure(sizes: Sizes) -> Iterator[Row]:
    for events, quiet in ((sizes.small, 0), (sizes.large, 0), (sizes.small, _QUIET_SECONDS)):
        appends = max(sizes.appends // 5, 1) if quiet else sizes.appends
        ours = _latencies(screens.loaded_dashboard, events, appends, quiet)
        theirs = _latencies(screens.loaded_toolong, events, appends, quiet)
        yield Row(
            f"append to screen, {events:,} events" + (f", after {quiet} s of quiet" if quiet else ""),
            median_and_worst(ours),
            f"Toolong {TOOLONG_VERSION} {median_and_worst(theirs)}",
            f"median ≤ {duration(_LIMIT)}, and below Toolong",
            median(ours) <= _LIMIT and median(ours) < median(theirs),
        )


def _latencies(
    viewer: Callable[[Ledger], AbstractContextManager[Terminal]], events: int, appends: int, quiet: int
) -> list[float]:
    chance, latencies = random.Random(events), []
    with ledgers.growing(events) as ledger, viewer(ledger) as terminal, ledger.path.open("ab", 0) as file:
        for number in range(appends):
            marker = f"marker{number:03}"
            _, turn = ledger.writers[0].turn(only_tool=marker)
            data = b"".join(_in_sight(marker, line) for line in turn.splitlines(keepends=True))
            # A steady pace would lock on to one phase of a viewer's polling.
            terminal.pause(quiet + chance.uniform(0.2, 0.5))
            since, written = terminal.mark(), perf_counter()
            file.write(data)
            latencies.append(terminal.wait_for(marker, since, timeout=30) - written)
    return latencies


def _in_sight(marker: str, line: bytes) -> bytes:
    """Toolong shows only the start of a long line, so the field that holds the marker moves to the front."""
    if marker.encode() not in line:
        return line
    event = msgspec.json.decode(line)
    return msgspec.json.encode({"summary": event["summary"]} | event) + b"\n"
