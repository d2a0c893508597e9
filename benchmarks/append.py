"""From an append to its appearance in the terminal, beside Toolong."""

import os
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median

import msgspec

from benchmarks import ledgers, logs, screens
from benchmarks.cache import scratch
from benchmarks.ledgers import Ledger
from benchmarks.programs import TOOLONG_VERSION
from benchmarks.report import Row, duration, median_and_worst, megabytes
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal
from diagtui.clock import Clock
from diagtui_core.instants import SECOND

_LIMIT, _MOST_SLOWDOWN = 0.03, 1.5
# Takes a new tool name, and gives a turn's bytes and the text that shows them to have been read.
_Turn = Callable[[str], tuple[bytes, str]]


def measure(sizes: Sizes) -> Iterator[Row]:
    for events, quiet in ((sizes.small, 0), (sizes.large, 0), (sizes.small, sizes.quiet_seconds)):
        appends = max(sizes.appends // 10, 1) if quiet else sizes.appends
        what = f"{events:,} events" + (f", after {quiet} s of quiet" if quiet else "")
        yield _on_ledger(what, ledgers.in_order(events), appends, quiet)
    yield _on_log(sizes)

    crowded, single = ledgers.of_many_sessions(sizes.sessions, 1, "error"), ledgers.in_order(sizes.medium)
    ours, one = (_until_counted(ledger, sizes.appends) for ledger in (crowded, single))
    yield Row(
        f"append to screen, {sizes.sessions:,} sessions with findings",
        median_and_worst(ours),
        f"one session {median_and_worst(one)}",
        f"median ≤ {_MOST_SLOWDOWN}x one session",
        median(ours) <= _MOST_SLOWDOWN * median(one),
    )


def _on_ledger(what: str, original: Ledger, appends: int, quiet: int) -> Row:
    def turn(tool: str) -> tuple[bytes, str]:
        _, data = original.writers[0].turn(only_tool=tool)
        return b"".join(_in_sight(tool, line) for line in data.splitlines(keepends=True)), tool

    with ledgers.growing(original) as ledger:
        return _beside_toolong(what, screens.loaded_dashboard(ledger), ledger.path, turn, appends, quiet)


def _on_log(sizes: Sizes) -> Row:
    def turn(tool: str) -> tuple[bytes, str]:
        return b"".join(writer.turn(only_tool=tool)), tool

    with scratch() as home:
        log = logs.write("claude", home, sizes.log_bytes)
        os.sync()
        writer = logs.ClaudeWriter(log.path.stem, Clock().now() - 3600 * SECOND)
        what = f"Claude Code, {megabytes(log.size)}"
        return _beside_toolong(what, screens.loaded_log(log), log.path, turn, sizes.appends)


def _until_counted(original: Ledger, appends: int) -> list[float]:
    """Thousands of findings leave no room on the screen for a turn's tool."""

    def turn(tool: str) -> tuple[bytes, str]:
        return original.writers[0].turn(only_tool=tool)[1], screens.counted(original.events)

    with ledgers.growing(original) as ledger:
        return _latencies(screens.loaded_dashboard(ledger), ledger.path, turn, appends)


def _beside_toolong(
    what: str,
    dashboard: AbstractContextManager[Terminal],
    path: Path,
    turn: _Turn,
    appends: int,
    quiet: int = 0,
) -> Row:
    viewers = (dashboard, screens.loaded_toolong(path))
    ours, theirs = (_latencies(viewer, path, turn, appends, quiet) for viewer in viewers)
    return Row(
        f"append to screen, {what}",
        median_and_worst(ours),
        f"Toolong {TOOLONG_VERSION} {median_and_worst(theirs)}",
        f"median ≤ {duration(_LIMIT)}, and below Toolong",
        median(ours) <= _LIMIT and median(ours) < median(theirs),
    )


def _latencies(
    viewer: AbstractContextManager[Terminal], path: Path, turn: _Turn, appends: int, quiet: int = 0
) -> list[float]:
    chance, latencies = random.Random(), []
    with viewer as terminal:
        for _ in range(appends):
            # A steady pace would lock on to one phase of a viewer's polling.
            terminal.pause(quiet + chance.uniform(0.2, 0.5))
            latencies.append(terminal.append(path, *turn(f"m{chance.getrandbits(32):08x}")))
    return latencies


def _in_sight(marker: str, line: bytes) -> bytes:
    """Toolong shows only the start of a long line, so the field that holds the marker moves to the front."""
    if marker.encode() not in line:
        return line
    event = msgspec.json.decode(line)
    return msgspec.json.encode({"summary": event["summary"]} | event) + b"\n"
