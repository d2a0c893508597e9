"""Runs the chosen measures, and prints one Markdown table."""

import argparse
import sys
import traceback
from collections.abc import Callable, Iterable
from time import perf_counter

from benchmarks import (
    agents,
    append,
    cold,
    disorder,
    flood,
    goals,
    hosts,
    idle,
    keys,
    replay,
    scale,
    startup,
    switching,
    watch,
)
from benchmarks.report import Row, machine, progress, table
from benchmarks.sizes import FULL, QUICK, Sizes

MEASURES: dict[str, Callable[[Sizes], Iterable[Row]]] = {
    "cold": cold.measure,
    "scale": scale.measure_ledgers,
    "formats": scale.measure_other_formats,
    "hosts": hosts.measure,
    "usage": hosts.measure_usage_tab,
    "append": append.measure,
    "startup": startup.measure,
    "keys": keys.measure,
    "idle": idle.measure,
    "flood": flood.measure,
    "disorder": disorder.measure,
    "replay": replay.measure,
    "goals": goals.measure,
    "switching": switching.measure,
    "agents": agents.measure,
    "line": agents.measure_line,
    "watch": watch.measure,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(MEASURES)}")
    parser.add_argument("--quick", action="store_true", help="small sizes and few runs; judges no target")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in MEASURES]:
        parser.error(f"no measure is named {', '.join(unknown)}; choose from {', '.join(MEASURES)}")

    rows: list[Row] = []
    failed = []
    heading = machine()
    for name in args.names or MEASURES:
        progress(f"{name}:")
        started = perf_counter()
        try:
            for row in MEASURES[name](QUICK if args.quick else FULL):
                progress(f"  {row.measure}: {row.ours}")
                rows.append(row)
        except Exception:
            # One broken measure should not cost the minutes that the others took.
            traceback.print_exc()
            failed.append(name)
            rows.append(Row(f"`{name}`", "**FAILED**: see the error output"))
        progress(f"  took {perf_counter() - started:.0f} s")

    print(heading, end="\n\n")
    print(table([row._replace(met=None) for row in rows] if args.quick else rows))
    if failed:
        progress(f"not measured: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
