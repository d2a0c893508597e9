"""Measures of the commands that print one answer. Each answer is checked against what was generated."""

import os
from collections.abc import Iterator
from importlib.metadata import version

from benchmarks import ledgers, logs, programs
from benchmarks.cache import scratch
from benchmarks.ledgers import Ledger
from benchmarks.logs import Log
from benchmarks.processes import Cost, compare, cost_of
from benchmarks.report import Row, megabytes, require
from benchmarks.sizes import Sizes

_HOSTS = {"claude": "Claude Code", "codex": "Codex", "pi": "Pi", "dsh": "DeepSeek Harness"}
_MAX_TIMES_FLOOR, _MAX_BYTES = 3.5, 80e6
_MAX_TIMES_CCUSAGE, _MAX_BYTES_OF_MANY = 5, 150e6
_MIN_TIMES_LOOPX = 50
_MAX_GROWTH = 12
_EVENTS_PER_SESSION = 200


def explain(sizes: Sizes) -> Iterator[Row]:
    """`explain` on a long log of each host, beside the decode floor."""
    for host, title in _HOSTS.items():
        with scratch() as home:
            log = logs.write(host, home, sizes.log_bytes)
            os.sync()
            ours, floor, *ccusage = compare(
                sizes.runs,
                programs.explain(log.path),
                programs.probe("decode_lines", log.path),
                *([programs.at_home(home, programs.ccusage())] if host == "claude" else []),
            )
        _check_log(ours, log)
        require(floor.answer == log.lines, f"the floor counted {floor.answer} of {log.lines} lines")
        peers = f"decode floor {floor}"
        for cost in ccusage:
            require(cost.answer["totals"]["totalTokens"] == log.tokens, "ccusage's tokens differ")
            peers += f"; ccusage {programs.CCUSAGE_VERSION} {cost}"
        ratio = ours.seconds / floor.seconds
        yield Row(
            f"`explain`, {title}, {megabytes(log.size)}, {log.calls:,} calls",
            f"{ours}; {ratio:.1f}x the floor",
            peers,
            f"≤ {_MAX_TIMES_FLOOR}x the floor, in {megabytes(_MAX_BYTES)}",
            ratio <= _MAX_TIMES_FLOOR and ours.peak_bytes <= _MAX_BYTES,
        )


def many(sizes: Sizes) -> Iterator[Row]:
    """`list` and `report` on a home full of sessions, beside ccusage; and `list` on ten times as many."""
    with scratch() as home:

        def write(numbers: range) -> list[Log]:
            written = [
                logs.write("claude", home, 2 * sizes.log_bytes / sizes.logs, number=n) for n in numbers
            ]
            os.sync()
            return written

        list_all, report_all = (
            programs.at_home(home, programs.diagtui(name, "--agents", "--since", "9999d", "--format", "json"))
            for name in ("list", "report")
        )
        few = write(range(sizes.logs))
        ours, report, ccusage = compare(
            sizes.runs, list_all, report_all, programs.at_home(home, programs.ccusage())
        )
        more = few + write(range(sizes.logs, 10 * sizes.logs))
        larger = cost_of(list_all)
    for cost, written in ((ours, few), (larger, more)):
        outlooks = [session["outlook"] for session in cost.answer["sessions"]]
        require(outlooks == ["idle"] * len(written), f"list found {len(outlooks)} sessions: {set(outlooks)}")
    totals, theirs = report.answer["totals"], ccusage.answer["totals"]
    tokens = totals["input_tokens"] + totals["cached_tokens"] + totals["output_tokens"]
    require(tokens == theirs["totalTokens"] == sum(log.tokens for log in few), "the tokens differ")
    require(abs(totals["cost_usd"] - theirs["totalCost"]) < 0.01, "the costs differ")
    what, ratio = (
        f"{len(few)} sessions, {megabytes(sum(log.size for log in few))}",
        ours.seconds / ccusage.seconds,
    )
    peer = f"ccusage {programs.CCUSAGE_VERSION} {ccusage}"
    yield Row(
        f"`list`, {what}",
        f"{ours}; {ratio:.1f}x ccusage",
        peer,
        f"≤ {_MAX_TIMES_CCUSAGE}x ccusage, in {megabytes(_MAX_BYTES_OF_MANY)} for each process",
        ratio <= _MAX_TIMES_CCUSAGE and ours.peak_bytes <= _MAX_BYTES_OF_MANY,
    )
    yield Row(f"`report`, {what}", f"{report}; {report.seconds / ccusage.seconds:.1f}x ccusage", peer)
    yield _growth_row(f"`list`, {len(few)} to {len(more):,} sessions", ours, larger)


def status(sizes: Sizes) -> Iterator[Row]:
    """`status --with-receipt` on a ledger, beside LoopX."""
    with scratch() as root:
        ledger = ledgers.write(root, sizes.events)
        os.sync()
        (ours,) = compare(sizes.runs, programs.status(ledger))
        loopx = cost_of(programs.loopx_status(ledger))
    require(ours.answer == loopx.answer, f"the answers differ:\n{ours.answer}\n{loopx.answer}")
    require(ours.answer["receipt"]["persisted_event_count"] == ledger.events, "not every event was read")
    ratio = loopx.seconds / ours.seconds
    yield Row(
        f"`status --with-receipt`, {sizes.events:,} events",
        f"{ours}; {ratio:.0f}x as fast",
        f"LoopX {version('loopx')} {loopx}",
        f"≥ {_MIN_TIMES_LOOPX}x LoopX",
        ratio >= _MIN_TIMES_LOOPX,
    )


def growth(sizes: Sizes) -> Iterator[Row]:
    """`explain` on ten times the input: a longer log, a longer ledger, and more sessions in a ledger."""
    with scratch() as home:
        pair = [logs.write("claude", home, sizes.log_bytes / n, number=n) for n in (10, 1)]
        costs = _explain_each(sizes, pair)
    for cost, log in zip(costs, pair, strict=True):
        _check_log(cost, log)
    yield _growth_row(
        f"`explain`, Claude Code, {megabytes(pair[0].size)} to {megabytes(pair[1].size)}", *costs
    )

    shapes = [(sizes.events, 1), (10 * sizes.events, 1)]
    yield _ledger_growth(sizes, f"{sizes.events:,} to {10 * sizes.events:,} events", shapes)
    shapes = [(count * _EVENTS_PER_SESSION, count) for count in (sizes.sessions, 10 * sizes.sessions)]
    yield _ledger_growth(sizes, f"{sizes.sessions} to {10 * sizes.sessions} sessions", shapes)


def _ledger_growth(sizes: Sizes, what: str, shapes: list[tuple[int, int]]) -> Row:
    """Each shape is a ledger's count of events and of sessions."""
    with scratch() as root:
        pair = [ledgers.write(root / str(events), events, sessions) for events, sessions in shapes]
        costs = _explain_each(sizes, pair)
    for cost, ledger in zip(costs, pair, strict=True):
        turns = cost.answer["counts"]["turns_ended"]
        require(turns == ledger.turns, f"explain counted {turns:,} turns of {ledger.turns:,}")
    return _growth_row(f"`explain`, a ledger of {what}", *costs)


def _explain_each(sizes: Sizes, files: list[Log] | list[Ledger]) -> list[Cost]:
    os.sync()
    return compare(sizes.runs, *(programs.explain(file.path) for file in files))


def _check_log(cost: Cost, log: Log) -> None:
    answer = cost.answer
    found = (answer["counts"]["tool_calls"], answer["activity"]["tokens"], answer["integrity"]["status"])
    require(found == (log.calls, log.tokens, "valid"), f"explain found {found} in {log}")


def _growth_row(what: str, small: Cost, large: Cost) -> Row:
    ratio = large.seconds / small.seconds
    return Row(
        what,
        f"{large}; {ratio:.1f}x the time",
        f"the smaller {small}",
        f"≤ {_MAX_GROWTH}x",
        ratio <= _MAX_GROWTH,
    )
