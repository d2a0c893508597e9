"""What events cost when the file does not hold them in order of time."""

from collections.abc import Iterator
from math import log

from benchmarks import ledgers
from benchmarks.processes import compare_on_ledgers, growth, time_and_memory
from benchmarks.report import Row, megabytes
from benchmarks.sizes import Sizes

_MOST_SLOWDOWN = 2


def measure(sizes: Sizes) -> Iterator[Row]:
    few, many = sizes.medium, sizes.large
    for command in ("status", "explain"):
        one, two = compare_on_ledgers(sizes.runs, command, ledgers.in_order(few), ledgers.interleaved(few))
        yield Row(
            f"`{command}`, in order to two writers {ledgers.SKEW_SECONDS} s apart, {few:,} events",
            growth(one, two),
            "",
            f"≤ {_MOST_SLOWDOWN}x",
            two.seconds <= _MOST_SLOWDOWN * one.seconds,
        )

    crowded = ledgers.of_many_sessions(few * 1_920 // 100_000, 2)
    one, all_of_them = compare_on_ledgers(sizes.long_runs, "explain", ledgers.in_order(few), crowded)
    yield Row(
        f"`explain`, {len(crowded.writers):,} sessions interleaved, {crowded.events:,} events",
        time_and_memory(all_of_them),
        f"one session of {few:,} events {time_and_memory(one)}",
    )

    n_log_n = many * log(many) / (few * log(few))
    before, after = compare_on_ledgers(
        sizes.long_runs, "status", ledgers.shuffled(few), ledgers.shuffled(many)
    )
    yield Row(
        f"`status`, shuffled, {few:,} to {many:,} events",
        f"{growth(before, after)}; peak {megabytes(after.peak_bytes)}",
        "",
        f"n log n: ≤ {n_log_n:.1f}x",
        after.seconds <= n_log_n * before.seconds,
    )
