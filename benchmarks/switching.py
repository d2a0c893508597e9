"""Memory, over a long day of opening one goal after another."""

from collections.abc import Iterator

from benchmarks import ledgers, programs, screens
from benchmarks.goals import EVENTS, GOALS, LOADED
from benchmarks.report import Row, megabytes
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal

_MOST_GROWTH = 1.05


def measure(sizes: Sizes) -> Iterator[Row]:
    peaks = []
    with Terminal(programs.diagtui("--runtime-root", ledgers.many_goals(GOALS, EVENTS))) as terminal:
        terminal.wait_for(LOADED)
        # The first round fills the caches, which are bounded.
        for switches in (sizes.switches // 5, sizes.switches):
            for number in range(switches):
                terminal.press("j\r" if number % GOALS else "g\r", screens.OVERVIEW)
                terminal.press("2", screens.EVENTS)
                terminal.press("1\x1b", "by attention")
            peaks.append(terminal.peak_bytes())
    yield Row(
        f"peak memory, before and after {sizes.switches:,} switches of goal",
        " to ".join(map(megabytes, peaks)),
        "",
        f"grows ≤ {_MOST_GROWTH - 1:.0%}",
        peaks[1] <= peaks[0] * _MOST_GROWTH,
    )
