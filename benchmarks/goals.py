"""The table of all goals, when there are many."""

from collections.abc import Iterator
from statistics import median

from benchmarks import ledgers, programs, screens
from benchmarks.report import Row, duration, worst_case_row
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal

GOALS, EVENTS = 200, 500
_LIMIT = 2.0
LOADED = screens.all_loaded(GOALS)


def measure(sizes: Sizes) -> Iterator[Row]:
    command = programs.diagtui("--runtime-root", ledgers.many_goals(GOALS, EVENTS))
    listed, loaded, latencies = [], [], []
    for _ in range(sizes.runs):
        with Terminal(command) as terminal:
            listed.append(terminal.wait_for(screens.listed(GOALS)) - terminal.started)
            loaded.append(terminal.wait_for(LOADED) - terminal.started)
        # A start of its own, since answering keys slows the loading.
        with Terminal(command) as terminal:
            latencies += screens.keys_while_loading(terminal, screens.REVERSING, LOADED)
    yield Row(
        f"{GOALS} goals of {EVENTS} events, start to all loaded",
        f"{duration(median(loaded))}; listed after {duration(median(listed))}",
        "",
        f"≤ {duration(_LIMIT)}",
        median(loaded) <= _LIMIT,
    )
    yield worst_case_row(f"key to screen, loading {GOALS} goals", latencies, screens.KEY_LIMIT)
