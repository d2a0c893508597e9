"""What it costs to watch files that do not change, beside Toolong on one."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from time import perf_counter

from benchmarks import ledgers, logs, programs, screens
from benchmarks.cache import scratch
from benchmarks.goals import EVENTS, GOALS
from benchmarks.report import Row
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal
from diagtui.clock import Clock
from diagtui_core.instants import SECOND


def measure(sizes: Sizes) -> Iterator[Row]:
    ledger, crowded = ledgers.in_order(sizes.medium), ledgers.of_many_sessions(sizes.sessions, 1, "error")
    some, many = (ledgers.many_goals(goals, GOALS * EVENTS // goals) for goals in (GOALS, sizes.goals))
    viewers = (
        (f"one goal of {sizes.medium:,} events", 0.005, screens.loaded_dashboard(ledger)),
        (f"one goal of {sizes.sessions:,} sessions with findings", 0.005, screens.loaded_dashboard(crowded)),
        ("one session whose age on screen counts seconds", 0.005, _just_finished()),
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


@contextmanager
def _just_finished() -> Iterator[Terminal]:
    with scratch() as home:
        path = logs.path_of("claude", home, 0)
        path.write_bytes(b"".join(logs.ClaudeWriter(path.stem, Clock().now() - 60 * SECOND).turn("Read")))
        with screens.showing(programs.diagtui(path), "IDLE") as terminal:
            yield terminal


def _share_of_a_core(viewer: AbstractContextManager[Terminal], seconds: float) -> float:
    with viewer as terminal:
        # For it to settle.
        terminal.pause(seconds / 10)
        used, started = terminal.cpu_seconds(), perf_counter()
        terminal.pause(seconds)
        return (terminal.cpu_seconds() - used) / (perf_counter() - started)
