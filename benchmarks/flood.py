"""Whether the dashboard keeps up with a writer far faster than any agent."""

from collections.abc import Iterator
from time import perf_counter

from benchmarks import ledgers, screens
from benchmarks.report import Row, duration, require
from benchmarks.sizes import Sizes
from benchmarks.terminal import NeverShown

_EVENTS_A_SECOND = 5_000
# A reader that fell behind by even 2% would end a minute later than this.
_LONGEST_LAG = 1.0


def measure(sizes: Sizes) -> Iterator[Row]:
    with ledgers.growing(ledgers.in_order(sizes.small)) as ledger:
        writer, at_first = ledger.writers[0], ledger.events
        with screens.loaded_dashboard(ledger) as terminal, ledger.path.open("ab", 0) as file:
            # Made beforehand, so that generating takes no processor from the dashboard.
            turns = writer.until(at_first + _EVENTS_A_SECOND * sizes.flood_seconds)
            schedule = [((writer.events - at_first) / _EVENTS_A_SECOND, data) for _, data in turns]
            since, used, started = terminal.mark(), terminal.cpu_seconds(), perf_counter()
            for due, data in schedule:
                terminal.pause(started + due - perf_counter())
                since, written = terminal.mark(), perf_counter()
                file.write(data)
            busy = (terminal.cpu_seconds() - used) / (written - started)
            rate = (writer.events - at_first) / (written - started)
            require(rate >= 0.98 * _EVENTS_A_SECOND, f"only {rate:,.0f} events a second were written")
            try:
                lag = terminal.wait_for(screens.counted(writer.events), since, timeout=60) - written
            except NeverShown:
                lag = None
            on_screen = terminal.shown(r"([\d,]+) of [\d,]+ ")[-1]

    when = "and no more" if lag is None else f"{duration(lag)} after the last append"
    yield Row(
        f"{_EVENTS_A_SECOND:,} appended events a second for {sizes.flood_seconds} s",
        f"{on_screen} of {writer.events:,} on screen {when}; {busy:.0%} of a core",
        "",
        f"none lost, ≤ {duration(_LONGEST_LAG)} behind",
        lag is not None and lag <= _LONGEST_LAG,
    )
