"""Every agent on a machine: the table among thousands of old logs, and the status line."""

import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import logs, programs, screens
from benchmarks.cache import scratch
from benchmarks.logs import Log
from benchmarks.processes import compare, cost_of
from benchmarks.report import Row, duration, megabytes, require, worst_case_row
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal

_HOSTS = ("claude", "codex", "pi")
_FIRST_ROWS_LIMIT, _LINE_LIMIT = 1.0, 0.15
# With these, 300 recent logs come to 400 MB, and stand among 5,000.
_RECENT_BYTES, _LOGS_PER_RECENT = 1_130_000, 5_000 / 300
_ORDINARY_SESSIONS, _ORDINARY_BYTES = 10, 250_000


def measure(sizes: Sizes) -> Iterator[Row]:
    with scratch() as home:
        recent = _write(home, sizes.recent_logs, _RECENT_BYTES)
        every = round(len(recent) * _LOGS_PER_RECENT)
        for number in range(len(recent), every):
            old = logs.path_of(_HOSTS[number % len(_HOSTS)], home, number)
            # Its content does not matter: a row for it would spoil the count that is waited for.
            old.write_bytes(b"{}\n")
            os.utime(old, (0, 0))
        os.sync()
        floor = cost_of(programs.probe("decode_lines", *(log.path for log in recent)))
        command, loaded = (
            programs.at_home(home, programs.diagtui("--agents")),
            screens.all_loaded(len(recent)),
        )
        rounds, latencies = [], []
        for _ in range(sizes.long_runs):
            with Terminal(command) as terminal:
                steps = (screens.listed(len(recent)), "○ idle", loaded)
                rounds.append([terminal.wait_for(text) - terminal.started for text in steps])
                peak = terminal.peak_bytes()
            with Terminal(command) as terminal:
                latencies += screens.keys_while_loading(terminal, screens.REVERSING, loaded)
    listed, judged, done = map(median, zip(*rounds, strict=True))
    where = f"{every:,} logs, {len(recent)} of them recent ({megabytes(sum(log.size for log in recent))})"
    yield Row(
        f"`--agents`, start to first rows, {where}",
        f"{duration(listed)}; first verdict {duration(judged)}, all {duration(done)}; peak {megabytes(peak)}",
        f"decode floor for all {duration(floor.seconds)}",
        f"≤ {duration(_FIRST_ROWS_LIMIT)}",
        listed <= _FIRST_ROWS_LIMIT,
    )
    yield worst_case_row("key to screen, loading those logs", latencies, screens.KEY_LIMIT)


def measure_line(sizes: Sizes) -> Iterator[Row]:
    with scratch() as home:
        ordinary = _write(home, _ORDINARY_SESSIONS, _ORDINARY_BYTES, padded=False)
        ours, floor = compare(
            3 * sizes.runs,
            programs.at_home(home, programs.diagtui("list", "--agents", "--format", "line")),
            programs.probe("decode_lines", *(log.path for log in ordinary)),
        )
    require(ours.output == f"{len(ordinary)} idle\n", f"the line was: {ours.output}")
    yield Row(
        f"`list --format line`, {len(ordinary)} sessions, {megabytes(sum(log.size for log in ordinary))}",
        duration(ours.seconds),
        f"decode floor {duration(floor.seconds)}",
        f"≤ {duration(_LINE_LIMIT)}",
        ours.seconds <= _LINE_LIMIT,
    )


def _write(home: Path, count: int, size: int, *, padded: bool = True) -> list[Log]:
    return [logs.write(_HOSTS[n % len(_HOSTS)], home, size, number=n, padded=padded) for n in range(count)]
