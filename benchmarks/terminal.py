"""A program on a real pseudo-terminal, with the time at which each piece of its output arrived.

The output is searched as text. Emulating a screen would take longer than most of what is timed here.
"""

import os
import pty
import re
import select
import subprocess
import termios
from bisect import bisect_left
from contextlib import suppress
from pathlib import Path
from time import clock_gettime, perf_counter
from typing import Self

from benchmarks import programs
from benchmarks.programs import Command
from benchmarks.report import NotMeasured

ROWS, COLUMNS = 36, 120
_STYLE = re.compile(rb"\x1b\[[0-9;]*m")
_CONTROL = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)")
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]*[ -/]*|\][^\x07\x1b]*)?\Z")
# A pattern may span a frame that arrives in many pieces.
_LONGEST_MATCH = 4 * ROWS * COLUMNS
_IDLE_LOAD = 0.05


class Terminal:
    def __init__(self, command: Command) -> None:
        self._name = " ".join(Path(word).name for word in command[:3])
        self._text = bytearray()
        self._unfinished = b""
        self._ends: list[int] = []
        self._times: list[float] = []
        self._master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        environment, home = programs.environment(), programs.home()
        self.started = perf_counter()
        self._process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=environment,
            cwd=home,
            start_new_session=True,
        )
        os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._master)

    def _mark(self) -> int:
        """Where the output stands now. What was drawn before cannot pass for an answer to what follows."""
        while self._read(0):
            pass
        return len(self._text)

    def pause(self, seconds: float) -> None:
        """Goes on reading, since a full terminal would block the program."""
        deadline = perf_counter() + seconds
        while (left := deadline - perf_counter()) > 0:
            self._read(left)

    def wait_for(self, pattern: str, since: int = 0, timeout: float = 180) -> float:
        """The time at which output that matches arrived."""
        wanted, deadline = re.compile(pattern.encode(), re.DOTALL), perf_counter() + timeout
        while not (found := wanted.search(self._text, since)):
            since = max(since, len(self._text) - _LONGEST_MATCH)
            if (left := deadline - perf_counter()) <= 0:
                raise NotMeasured(
                    f"{self._name} did not show {pattern!r} in {timeout} s{self._last_output()}"
                )
            self._read(left)
        return self._times[bisect_left(self._ends, found.end())]

    def append(self, path: Path, data: bytes, answer: str) -> float:
        """Seconds from the write to output that matches `answer`."""
        with path.open("ab", 0) as file:
            since, written = self._mark(), perf_counter()
            file.write(data)
        return self.wait_for(answer, since, timeout=60) - written

    def load_over(self, seconds: float) -> float:
        """The share of a core that all its threads use in the next so many seconds."""
        # Linux's number for that clock, as `clock_getcpuclockid` makes it. /proc counts in whole ticks.
        cpu_clock = ~self._process.pid << 3 | 2
        used, started = clock_gettime(cpu_clock), perf_counter()
        self.pause(seconds)
        return (clock_gettime(cpu_clock) - used) / (perf_counter() - started)

    def wait_until_idle(self, timeout: int = 180) -> None:
        """Tells that loading has ended without relying on any screen's wording."""
        if not any(self.load_over(1) < _IDLE_LOAD for _ in range(timeout)):
            raise NotMeasured(f"{self._name} was still busy after {timeout} s")

    def _read(self, timeout: float) -> bool:
        if not select.select([self._master], [], [], timeout)[0]:
            return False
        data = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            data = os.read(self._master, 1 << 16)
        self._times.append(perf_counter())
        if not data:
            raise NotMeasured(f"{self._name} exited early{self._last_output()}")
        data = self._unfinished + data
        cut = unfinished.start() if (unfinished := _UNFINISHED.search(data)) else len(data)
        self._unfinished = data[cut:]
        self._text += _CONTROL.sub(b"\n", _STYLE.sub(b"", data[:cut]))
        self._ends.append(len(self._text))
        return True

    def _last_output(self) -> str:
        lines = self._text[-_LONGEST_MATCH:].decode(errors="replace").splitlines()
        return ". Its last output:\n" + "\n".join([line for line in lines if line.strip()][-ROWS:])
