"""Seeking in a long history: the computation alone, then from key to screen."""

import random
from collections.abc import Iterator
from datetime import UTC
from time import perf_counter

from benchmarks import ledgers, screens
from benchmarks.ledgers import Ledger
from benchmarks.report import Row, require, worst_case_row
from benchmarks.sizes import Sizes
from benchmarks.terminal import ROWS
from diagtui.clock import Clock
from diagtui.ui.frame import Viewer
from diagtui_core.evidence import Options
from diagtui_core.reading import Reading
from diagtui_core.sources.file import FileSource
from diagtui_core.subjects.subject import Subject

_SEEK_LIMIT = 0.05
_ROUND_TRIPS = 10


def measure(sizes: Sizes) -> Iterator[Row]:
    ledger, where = ledgers.in_order(sizes.large), f"{sizes.large:,} events"
    yield worst_case_row(f"replay, random seek, {where}", _seeks(ledger, sizes.seeks), _SEEK_LIMIT)
    yield worst_case_row(f"replay, `g` and `G` to screen, {where}", _jumps(ledger), screens.KEY_LIMIT)


def _seeks(ledger: Ledger, count: int) -> list[float]:
    reading = Reading(FileSource(ledger.path), Options(goal_id=ledgers.GOAL))
    subject = Subject(reading)
    subject.read_all()
    require(len(reading.evidence.history) == ledger.events, "not every event was read")
    viewer = Viewer(subject, Clock(zone=UTC))
    viewer.toggle_replay()
    # The first frame places the cursor, which would undo a seek.
    viewer.frame()
    replay, chance, seconds = viewer.replay, random.Random(count), []
    for _ in range(count):
        target, started = chance.randint(replay.start, replay.end), perf_counter()
        replay.seek(target)
        frame = viewer.frame()
        # Rows are made when asked for, so a screenful of each table is asked for.
        for table in map(frame.table, ("turns", "tools")):
            for index in range(max(table.count - ROWS, 0), table.count):
                table.row(index)
        seconds.append(perf_counter() - started)
        arrived = frame.snapshot and frame.count == replay.history.count_until(target)
        require(arrived, "a seek did not arrive at its target")
    return seconds


def _jumps(ledger: Ledger) -> list[float]:
    at_start, at_end = (f"event {position:,}/{ledger.events:,}" for position in (1, ledger.events))
    chance, latencies = random.Random(), []
    with screens.loaded_dashboard(ledger) as terminal:
        terminal.press("r", at_end)
        for key, answer in (("g", at_start), ("G", at_end)) * _ROUND_TRIPS:
            terminal.pause(chance.uniform(0.2, 0.4))
            latencies.append(terminal.press(key, answer))
    return latencies
