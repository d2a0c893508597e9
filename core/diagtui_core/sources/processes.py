"""Whether a writer runs. It takes no lock, sends no signal, runs no command and opens no socket.

Only positive evidence says that a process is gone. psutil is slow to load, so it is imported when needed.
"""

import os
import re
import sys
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from diagtui_core.activity import Liveness
from diagtui_core.instants import SECOND

PROC = Path("/proc")
_FLOCK, _RECORD_LOCK = "FLOCK", "POSIX|OFDLCK"
# Listing every process's files is slow, so one answer stands this long.
_OPEN_FILES_PAUSE = 15 * SECOND


class Locks:
    """The machine's `flock`s at one moment. A lock file is never opened."""

    def __init__(self, now: int) -> None:
        self._now = now
        self._inodes: set[int] | None = None

    def holder_of(self, lock: Path | str) -> Liveness:
        try:
            inode = os.stat(lock).st_ino  # noqa: PTH116 - it is asked of thousands
        except OSError:
            return Liveness.UNKNOWN
        try:
            if self._inodes is None:
                self._inodes = _locked_inodes(_FLOCK)
        except OSError:
            # macOS shows only who has a file open, and not of every process.
            is_open = os.path.realpath(lock) in _open_files(self._now // _OPEN_FILES_PAUSE)
            return Liveness.ALIVE if is_open else Liveness.UNKNOWN
        return Liveness.ALIVE if inode in self._inodes else Liveness.NOT_VISIBLE


def has_record_lock(file: Path) -> bool | None:
    """Whether any process holds an `fcntl` lock on a file, which is not opened. None if that is unknown."""
    with suppress(OSError):
        held = _locked_inodes(_RECORD_LOCK)
        with suppress(FileNotFoundError):
            return file.stat().st_ino in held
        return False
    return None


def _locked_inodes(kinds: str) -> set[int]:
    """Devices are left out: on btrfs and some overlays, the kernel lists another than `stat` gives."""
    # A process that only waits for a lock has an arrow before the kind.
    held = rf"(?m)^\d+: (?:{kinds}) .* [0-9a-f]+:[0-9a-f]+:(\d+) "
    return set(map(int, re.findall(held, (PROC / "locks").read_text("latin-1"))))


@lru_cache(maxsize=1)
def _open_files(_period: int) -> set[str]:
    import psutil

    paths: set[str] = set()
    with suppress(psutil.Error, OSError):
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError, RuntimeError):
                paths.update(file.path for file in process.open_files())
    return paths


def process_state(pid: int, started: str, domain: str) -> Liveness:
    """Whether the process that had this id and start time still runs.

    On Linux `started` is in clock ticks since boot, and `domain` ends in the name of the PID namespace. On
    macOS it is a UTC time as `ps -o lstart` prints it, and `domain` is `darwin`.
    """
    if not (started and 0 < pid < 2**31 and _is_ours(domain)):
        return Liveness.UNKNOWN
    import psutil

    try:
        process = psutil.Process(pid)
        if process.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD):
            return Liveness.NOT_VISIBLE
        if sys.platform != "darwin":
            ticks = round((process.create_time() - psutil.boot_time()) * os.sysconf("SC_CLK_TCK"))
            return Liveness.ALIVE if str(ticks) == started else Liveness.NOT_VISIBLE
        printed = datetime.fromtimestamp(process.create_time(), UTC).ctime()
    except psutil.NoSuchProcess:
        return Liveness.NOT_VISIBLE
    except (psutil.Error, OSError):
        return Liveness.UNKNOWN
    # The locale orders the words, and may spell them otherwise. So a difference proves nothing.
    return Liveness.ALIVE if sorted(printed.split()) == sorted(started.split()) else Liveness.UNKNOWN


def _is_ours(domain: str) -> bool:
    """Whether process ids mean there what they mean here."""
    if sys.platform == "darwin":
        return domain == "darwin"
    try:
        return domain.endswith(str((PROC / "self/ns/pid").readlink()))
    except OSError:
        return False
