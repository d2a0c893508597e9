"""Times whole processes that print one answer."""

import json
import subprocess
from statistics import median
from typing import Any, NamedTuple

from benchmarks import programs
from benchmarks.programs import Command
from benchmarks.report import duration, megabytes, require


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str

    @property
    def answer(self) -> Any:
        return json.loads(self.output)

    def __str__(self) -> str:
        return f"{duration(self.seconds)}, {megabytes(self.peak_bytes)}"


def cost_of(command: Command) -> Cost:
    done = subprocess.run(
        programs.probe("stopwatch", *command),
        env=programs.environment(),
        cwd=programs.home(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    said = done.stderr[-2000:] + done.stdout[-2000:]
    require(done.returncode == 0, f"{' '.join(map(str, command))} exited with {done.returncode}:\n{said}")
    seconds, peak = done.stderr.splitlines()[-1].split()
    return Cost(float(seconds), int(peak), done.stdout)


def compare(runs: int, *commands: Command) -> list[Cost]:
    """Each one's median time and highest peak. They take turns, so a slow spell falls on all alike."""
    rounds = [[cost_of(command) for command in commands] for _ in range(runs)]
    return [
        Cost(median(c.seconds for c in costs), max(c.peak_bytes for c in costs), costs[0].output)
        for costs in zip(*rounds, strict=True)
    ]
