"""A cold `status --with-receipt`, beside the real LoopX and beside bare decoding."""

from collections.abc import Iterator
from importlib.metadata import version

from benchmarks import ledgers, programs
from benchmarks.processes import compare, cost_of
from benchmarks.report import Row, duration, megabytes, progress, require
from benchmarks.sizes import Sizes

_TIMES_FASTER = 100


def measure(sizes: Sizes) -> Iterator[Row]:
    ledger = ledgers.in_order(sizes.medium)
    ours, bare = compare(sizes.runs, programs.status(ledger), programs.probe("decode_and_count", ledger.path))
    require(bare.answer == ledger.events, f"the bare loop counted {bare.answer} of {ledger.events} events")
    progress("  running LoopX")
    loopx = cost_of(programs.loopx_status(ledger))
    require(ours.answer == loopx.answer, f"the answers differ:\n{ours.answer}\n{loopx.answer}")
    require(ours.answer["receipt"]["persisted_event_count"] == ledger.events, "not every event was read")

    faster = loopx.seconds / ours.seconds
    yield Row(
        f"cold `status --with-receipt`, {sizes.medium:,} events, equal answers",
        f"{duration(ours.seconds)}, {faster:.0f}x faster",
        f"LoopX {version('loopx')} {duration(loopx.seconds)}; bare decoding {duration(bare.seconds)}",
        f"≥ {_TIMES_FASTER}x LoopX",
        faster >= _TIMES_FASTER,
    )
    yield Row(
        f"peak memory, `status`, {sizes.medium:,} events",
        megabytes(ours.peak_bytes),
        f"LoopX {megabytes(loopx.peak_bytes)}; bare decoding {megabytes(bare.peak_bytes)}",
    )
