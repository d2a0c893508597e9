"""What it costs to watch a file that does not change, beside Toolong."""

from collections.abc import Iterator
from time import perf_counter

from benchmarks import ledgers, screens
from benchmarks.report import Row
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal

_LIMIT = 0.01
_SETTLING_SECONDS = 3


def measure(sizes: Sizes) -> Iterator[Row]:
    ledger = ledgers.in_order(sizes.medium)
    with screens.loaded_dashboard(ledger) as terminal:
        ours = _share_of_a_core(terminal, sizes.idle_seconds)
    with screens.loaded_toolong(ledger) as terminal:
        theirs = _share_of_a_core(terminal, sizes.idle_seconds)
    yield Row(
        f"idle for {sizes.idle_seconds} s, {sizes.medium:,} events",
        f"{ours:.2%} of a core",
        f"Toolong {theirs:.2%}",
        f"< {_LIMIT:.0%}",
        ours < _LIMIT,
    )


def _share_of_a_core(terminal: Terminal, seconds: float) -> float:
    terminal.pause(_SETTLING_SECONDS)
    used, started = terminal.cpu_seconds(), perf_counter()
    terminal.pause(seconds)
    return (terminal.cpu_seconds() - used) / (perf_counter() - started)
