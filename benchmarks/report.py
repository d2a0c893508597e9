"""The table of results, and how figures are formatted in it."""

import os
import platform
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import NamedTuple


class NotMeasured(Exception):
    """What was to be timed did not happen, or gave a wrong answer."""


class Row(NamedTuple):
    measure: str
    ours: str
    peer: str = ""
    target: str = ""
    # None where there is no target.
    met: bool | None = None


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise NotMeasured(complaint)


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:.2f} s"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def median_and_worst(samples: Sequence[float]) -> str:
    return f"median {duration(median(samples))}, worst {duration(max(samples))} of {len(samples)}"


def machine() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{platform.system()}, Python {platform.python_version()}, Textual {version('textual')}. "
        f"Load average at the start: {os.getloadavg()[0]:.2f}."
    )


def table(rows: Sequence[Row]) -> str:
    verdicts = {True: "met", False: "**missed**", None: ""}
    lines = ["| Measure | diagtui | Peer | Target | Result |", "|---|---|---|---|---|"]
    lines += [f"| {r.measure} | {r.ours} | {r.peer} | {r.target} | {verdicts[r.met]} |" for r in rows]
    return "\n".join(lines)
