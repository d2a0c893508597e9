"""Runs the chosen measures, and prints one Markdown table."""

import argparse
import sys
import traceback
from collections.abc import Callable, Iterable
from time import perf_counter

from benchmarks import commands, dashboard
from benchmarks.report import Row, machine, progress, table
from benchmarks.sizes import FULL, QUICK, Sizes

MEASURES: dict[str, Callable[[Sizes], Iterable[Row]]] = {
    "explain": commands.explain,
    "many": commands.many,
    "status": commands.status,
    "growth": commands.growth,
    "start": dashboard.start,
    "append": dashboard.append,
    "idle": dashboard.idle,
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
