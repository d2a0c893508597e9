"""Measures of the dashboard, each beside Toolong."""

import os
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import msgspec

from benchmarks import ledgers, logs, programs
from benchmarks.cache import scratch
from benchmarks.programs import TOOLONG, Command
from benchmarks.report import Row, duration, median_and_worst, megabytes
from benchmarks.sizes import Sizes
from benchmarks.terminal import Terminal

# Text by which each program is known to have drawn a frame.
_OUR_FRAME, _TOOLONG_FRAME = "Quit", "Scanning|schema_version|Help"
_GOALS, _EVENTS_PER_GOAL = 200, 500


def start(sizes: Sizes) -> Iterator[Row]:
    """From the start of the process to its first frame."""
    with scratch() as root:
        path = ledgers.write(root, sizes.events).path
        os.sync()
        viewers = ((programs.diagtui(path), _OUR_FRAME), (programs.toolong(path), _TOOLONG_FRAME))
        rounds = [[_seconds_to_frame(*viewer) for viewer in viewers] for _ in range(sizes.runs)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    yield Row(f"first frame, {sizes.events:,} events", duration(ours), f"{TOOLONG} {duration(theirs)}")


def append(sizes: Sizes) -> Iterator[Row]:
    """From the write of a turn until its tool's name is drawn."""
    with scratch() as root:
        ledger = ledgers.write(root, sizes.events)
        yield _append_row(
            sizes,
            f"a ledger of {sizes.events:,} events",
            ledger.path,
            lambda tool: _tool_first(tool, ledger.writers[0].turn(only_tool=tool)[1]),
        )
    with scratch() as home:
        log = logs.write("claude", home, sizes.log_bytes)
        writer = logs.ClaudeWriter(log.path.stem, start=int(time.time() - 3600) * 1_000_000)
        yield _append_row(
            sizes,
            f"Claude Code, {megabytes(log.size)}",
            log.path,
            lambda tool: b"".join(writer.turn(only_tool=tool)),
        )


def idle(sizes: Sizes) -> Iterator[Row]:
    """Processor time while no file changes."""
    with scratch() as one, scratch() as many:
        path = ledgers.write(one, sizes.events).path
        for number in range(_GOALS):
            ledgers.write(many, _EVENTS_PER_GOAL, goal=f"goal-{number:03}")
        os.sync()
        theirs = _idle_load(sizes, programs.toolong(path), "TAIL")
        for what, command, loaded, limit in (
            (f"one goal of {sizes.events:,} events", programs.diagtui(path), "integrity", 0.01),
            (f"{_GOALS} goals", programs.diagtui("--runtime-root", many), "goal-[0-9]{3}", 0.02),
        ):
            ours = _idle_load(sizes, command, loaded)
            peer = f"{TOOLONG} on one file {theirs:.2%}"
            yield Row(f"idle, {what}", f"{ours:.2%} of a core", peer, f"≤ {limit:.0%}", ours <= limit)


def _seconds_to_frame(command: Command, frame: str) -> float:
    with Terminal(command) as terminal:
        return terminal.wait_for(frame) - terminal.started


def _idle_load(sizes: Sizes, command: Command, loaded: str) -> float:
    with Terminal(command) as terminal:
        terminal.wait_for(loaded)
        terminal.wait_until_idle()
        return terminal.load_over(sizes.idle_seconds)


def _append_row(sizes: Sizes, what: str, path: Path, turn_with: Callable[[str], bytes]) -> Row:
    def latencies(command: Command, frame: str) -> Iterator[float]:
        with Terminal(command) as terminal:
            terminal.wait_for(frame)
            terminal.wait_until_idle()
            for _ in range(sizes.appends):
                # A steady pace would lock on to one phase of a viewer's polling.
                terminal.pause(random.uniform(0.2, 0.5))
                tool = f"m{random.getrandbits(32):08x}"
                yield terminal.append(path, turn_with(tool), tool)

    os.sync()
    ours = list(latencies(programs.diagtui(path), _OUR_FRAME))
    theirs = list(latencies(programs.toolong(path), "TAIL"))
    return Row(
        f"append to screen, {what}",
        median_and_worst(ours),
        f"{TOOLONG} {median_and_worst(theirs)}",
        "median ≤ Toolong's",
        median(ours) <= median(theirs),
    )


def _tool_first(tool: str, turn: bytes) -> bytes:
    """Moves the field that names the tool to the front: Toolong shows only the start of a long line."""
    lines = turn.splitlines()
    for index, line in enumerate(lines):
        if tool.encode() in line:
            event = msgspec.json.decode(line)
            lines[index] = msgspec.json.encode({"summary": event["summary"]} | event)
    return b"\n".join(lines) + b"\n"
