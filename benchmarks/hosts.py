"""A long session log of each host: `explain` beside ccusage and the decode floor, and the Usage tab."""

import os
from collections.abc import Iterator

from benchmarks import logs, programs, screens
from benchmarks.cache import scratch
from benchmarks.processes import compare, growth, time_and_memory
from benchmarks.report import Row, duration, median_and_worst, megabytes, require
from benchmarks.sizes import Sizes

_TIMES_SLOWER, _MOST_BYTES, _MOST_GROWTH = 3, 80e6, 10
# The host, its name in the table, and whether results are padded to 3 KB.
_LOGS = (
    ("claude", "Claude Code", True),
    ("codex", "Codex", True),
    ("pi", "Pi", True),
    ("dsh", "harness", True),
    ("dsh", "harness, small events", False),
)
# With this share of the bytes, the harness's log has 200,000 small events.
_UNPADDED_SHARE = 0.612


def measure(sizes: Sizes) -> Iterator[Row]:
    for host, title, padded in _LOGS:
        size = sizes.log_bytes * (1 if padded else _UNPADDED_SHARE)
        ccusage = programs.ccusage() if host == "claude" else None
        with scratch() as home, scratch() as elsewhere:
            log = logs.write(host, home, size, padded=padded)
            short = logs.write(host, elsewhere, size / 10, padded=padded)
            os.sync()
            ours, tenth, floor, *peers = compare(
                sizes.runs,
                *(programs.diagtui("explain", each.path, "--format", "json") for each in (log, short)),
                programs.probe("decode_lines", log.path),
                *([programs.at_home(home, ccusage)] if ccusage else []),
            )
        for answer, each in ((ours.answer, log), (tenth.answer, short)):
            found = (
                answer["counts"]["tool_calls"],
                answer["activity"]["tokens"],
                answer["integrity"]["status"],
            )
            require(found == (each.calls, each.tokens, "valid"), f"explain found {found} in {each}")
        require(floor.answer == log.lines, f"the floor counted {floor.answer} of {log.lines} lines")

        name, peer, beside = "the floor", floor, f"decode floor {time_and_memory(floor)}"
        if host == "claude":
            name, peer = "ccusage", peers[0] if peers else None
            require(not peer or peer.answer["totals"]["totalTokens"] == log.tokens, "ccusage's tokens differ")
            its_cost = time_and_memory(peer) if peer else "not run, for want of npm"
            beside = f"ccusage {programs.CCUSAGE_VERSION} {its_cost}; {beside}"
        yield Row(
            f"`explain`, {title}, {megabytes(log.size)}, {log.calls:,} calls in {log.lines:,} lines",
            time_and_memory(ours) + (f"; {ours.seconds / peer.seconds:.1f}x {name}" if peer else ""),
            beside,
            f"≤ {_TIMES_SLOWER}x {name}, in {megabytes(_MOST_BYTES)}",
            peer and ours.seconds <= _TIMES_SLOWER * peer.seconds and ours.peak_bytes <= _MOST_BYTES,
        )
        yield Row(
            f"`explain`, {title}, a tenth of that log to the whole",
            f"{growth(tenth, ours)}; {megabytes(tenth.peak_bytes)} to {megabytes(ours.peak_bytes)}",
            "",
            f"both ≤ {_MOST_GROWTH}x",
            max(ours.seconds / tenth.seconds, ours.peak_bytes / tenth.peak_bytes) <= _MOST_GROWTH,
        )


def measure_usage_tab(sizes: Sizes) -> Iterator[Row]:
    usage, events = [], []
    with scratch() as home:
        log = logs.write("claude", home, sizes.log_bytes)
        os.sync()
        # A start for each, since only the first opening has anything to work out.
        for _ in range(sizes.runs):
            with screens.loaded_log(log) as terminal:
                usage.append(terminal.press("6", f"─ Usage.* {log.calls:,} "))
                terminal.pause(0.3)
                events.append(terminal.press("2", "routine hidden"))
                peak = terminal.peak_bytes()
    yield Row(
        f"key to the Usage tab, Claude Code, {megabytes(log.size)}",
        f"{median_and_worst(usage)}; peak {megabytes(peak)}",
        f"the Events tab {median_and_worst(events)}",
        f"worst ≤ {duration(screens.KEY_LIMIT)}",
        max(usage) <= screens.KEY_LIMIT,
    )
