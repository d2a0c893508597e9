"""What it costs to watch files that do not change, beside Toolong on one."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from time import perf_counter

from benchmarks import ledgers, screens
from benchmarks.goals import EVENTS, GOALS
from benchmarks.report import Row
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal


def measure(sizes: Sizes) -> Iterator[Row]:
    ledger, crowded = ledgers.in_order(sizes.medium), ledgers.of_many_sessions(sizes.sessions, 1, "error")
    some, many = (ledgers.many_goals(goals, GOALS * EVENTS // goals) for goals in (GOALS, sizes.goals))
    viewers = (
        (f"one goal of {sizes.medium:,} events", 0.005, screens.loaded_dashboard(ledger)),
        (f"one goal of {sizes.sessions:,} sessions with findings", 0.005, screens.loaded_dashboard(crowded)),
        (f"{GOALS} goals", 0.015, screens.loaded_table(some, GOALS)),
        (f"{sizes.goals:,} goals", 0.05, screens.loaded_table(many, sizes.goals)),
        (f"`watch`, {GOALS} goals", 0.01, screens.loaded_watch(some, GOALS)),
    )
    theirs = _share_of_a_core(screens.loaded_toolong(ledger.path), sizes.idle_seconds)
    for what, limit, viewer in viewers:
        ours = _share_of_a_core(viewer, sizes.idle_seconds)
        yield Row(
            f"idle for {sizes.idle_seconds} s, {what}",
            f"{ours:.2%} of a core",
            f"Toolong on one file {theirs:.2%}",
            f"≤ {limit:.1%}",
            ours <= limit,
        )


def _share_of_a_core(viewer: AbstractContextManager[Terminal], seconds: float) -> float:
    with viewer as terminal:
        # For it to settle.
        terminal.pause(seconds / 10)
        used, started = terminal.cpu_seconds(), perf_counter()
        terminal.pause(seconds)
        return (terminal.cpu_seconds() - used) / (perf_counter() - started)
