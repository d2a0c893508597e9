"""`diagtui watch`: from an append to its line, beside `tail -F`, and memory over a long night."""

import random
from collections.abc import Iterator

from benchmarks import ledgers, logs, programs, screens
from benchmarks.cache import scratch
from benchmarks.report import Row, duration, median_and_worst, megabytes
from benchmarks.sizes import Sizes
from diagtui.clock import Clock
from diagtui_core.instants import SECOND

_LIMIT, _MOST_GROWTH = 0.1, 1.1


def measure(sizes: Sizes) -> Iterator[Row]:
    with scratch() as home:
        path, chance = logs.write("claude", home, sizes.log_bytes / 10).path, random.Random()
        both: tuple[list[float], list[float]] = ([], [])
        followers = (
            (programs.diagtui("watch", path), "started", "model_running", "idle"),
            (["tail", "-n1", "-F", path], "Done", "Go on", "Done"),
        )
        for latencies, (command, ready, *answers) in zip(both, followers, strict=True):
            with screens.showing(command, ready) as terminal:
                for _ in range(sizes.appends // 2):
                    # A turn of the last few seconds, which is news and no stall.
                    prompt, *rest = logs.ClaudeWriter(path.stem, Clock().now() - 12 * SECOND).turn("Read")
                    for data, answer in zip((prompt, b"".join(rest)), answers, strict=True):
                        terminal.pause(chance.uniform(0.2, 0.5))
                        latencies.append(terminal.append(path, data, answer))
    ours, theirs = both
    yield Row(
        "`watch`, append to line",
        median_and_worst(ours),
        f"`tail -F` {median_and_worst(theirs)}",
        f"worst ≤ {duration(_LIMIT)}",
        max(ours) <= _LIMIT,
    )
    yield _memory(sizes)


def _memory(sizes: Sizes) -> Row:
    peaks = []
    with ledgers.growing(ledgers.in_order(sizes.small)) as ledger, ledger.path.open("ab", 0) as file:
        writer = ledger.writers[0]
        with screens.showing(programs.diagtui("watch", ledger.path), "started") as terminal:
            for events in (sizes.medium, sizes.large):
                for _, data in writer.until(events):
                    file.write(data)
                    terminal.mark()
                # Its line shows that all before it has been read.
                terminal.append(ledger.path, writer.turn(ending="error")[1], r"opened [^\n]*turn_failed")
                peaks.append(terminal.peak_bytes())
    return Row(
        f"peak memory, `watch`, after {sizes.medium:,} and {sizes.large:,} appended events",
        " to ".join(map(megabytes, peaks)),
        "",
        f"grows ≤ {_MOST_GROWTH - 1:.0%}",
        peaks[1] <= peaks[0] * _MOST_GROWTH,
    )
