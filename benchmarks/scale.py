"""What ten times the input costs, in time and in memory."""

import inspect
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks import ledgers, programs, screens
from benchmarks.cache import cached
from benchmarks.processes import Cost, compare, compare_on_ledgers, growth
from benchmarks.report import Row, duration, megabytes, require
from benchmarks.sizes import Sizes

_MOST_GROWTH = 12
_COMMAND_BYTES, _DASHBOARD_BYTES = 150e6, 250e6
# Each format's name in the table, and the script that its generator plays.
_FORMATS = {
    "observation": ("observation run", "diagtui.demo.observation_run"),
    "stream": ("run stream", "diagtui.demo.run_stream"),
}
# Every tab, then replay: all that makes the dashboard build an index.
_TOUR = (
    ("2", "routine hidden"),
    ("3", "─ Turns"),
    ("4", "─ Tools"),
    ("5", "─ Integrity"),
    ("6", "─ Usage"),
    ("r", "REPLAY"),
)


def measure_ledgers(sizes: Sizes) -> Iterator[Row]:
    medium, large = ledgers.in_order(sizes.medium), ledgers.in_order(sizes.large)
    for command in ("status", "explain"):
        before, after = compare_on_ledgers(sizes.long_runs, command, medium, large)
        yield _growth_row(f"`{command}`, {sizes.medium:,} to {sizes.large:,} events", before, after)
        yield _memory_row(f"`{command}`, {sizes.large:,} events", after.peak_bytes, _COMMAND_BYTES)

    with screens.loaded_dashboard(large) as terminal:
        loading = terminal.wait_for(screens.counted(large.events)) - terminal.started
        for key, answer in _TOUR:
            terminal.press(key, answer)
            terminal.pause(0.3)
        peak = terminal.peak_bytes()
    yield Row(f"dashboard, start to verdict, {sizes.large:,} events", duration(loading))
    yield _memory_row(f"dashboard, {sizes.large:,} events", peak, _DASHBOARD_BYTES)


def measure_other_formats(sizes: Sizes) -> Iterator[Row]:
    few, many = sizes.records, 10 * sizes.records
    for name, (title, script) in _FORMATS.items():
        paths = (_generated(name, script, records) for records in (few, many))
        commands = (programs.diagtui("explain", path, "--format", "json") for path in paths)
        before, after = compare(sizes.long_runs, *commands)
        for answer in (before.answer, after.answer):
            whole = answer["format"] == name and answer["integrity"]["status"] == "complete"
            require(whole, f"the {title} was not read to a complete verdict: {answer}")
        yield _growth_row(f"`explain`, {title}, {few:,} to {many:,} records", before, after)
        yield Row(
            f"peak memory, `explain`, {title}, {few:,} to {many:,} records",
            f"{megabytes(before.peak_bytes)} to {megabytes(after.peak_bytes)}",
        )


def _generated(name: str, script: str, records: int) -> Path:
    generator = import_module(f"benchmarks.{name}_input")
    recipe = inspect.getsource(generator) + inspect.getsource(import_module(script))
    return (
        cached(f"{name}-{records}", lambda folder: generator.write(folder / "run", records), recipe) / "run"
    )


def _growth_row(what: str, before: Cost, after: Cost) -> Row:
    met = after.seconds <= _MOST_GROWTH * before.seconds
    return Row(what, growth(before, after), "", f"≤ {_MOST_GROWTH}x", met)


def _memory_row(what: str, peak: int, limit: float) -> Row:
    return Row(f"peak memory, {what}", megabytes(peak), "", f"≤ {megabytes(limit)}", peak <= limit)
