"""Whether a writer runs, as far as /proc shows. It takes no lock, sends no signal and opens no socket."""

import os
from pathlib import Path

from diagtui_core.activity import Liveness

PROC = Path("/proc")


def lock_holder(lock: Path) -> Liveness:
    """Whether some process holds a `flock` on this file. The file itself is never opened."""
    try:
        status = lock.stat()
        locks = (PROC / "locks").read_text("ascii", "replace")
    except OSError:
        return Liveness.UNKNOWN
    place = f" {os.major(status.st_dev):02x}:{os.minor(status.st_dev):02x}:{status.st_ino} "
    held = any(place in line and "FLOCK" in line and "->" not in line for line in locks.splitlines())
    return Liveness.ALIVE if held else Liveness.NOT_VISIBLE


def process_state(pid: int, started: str, namespace: str) -> Liveness:
    """Whether the process that had this id and start time still runs.

    `started` is in clock ticks since boot, and `namespace` ends in the name of its PID namespace.
    """
    try:
        if not (started and namespace.endswith(os.readlink(f"{PROC}/self/ns/pid"))):  # noqa: PTH115 - faster
            return Liveness.UNKNOWN
    except OSError:
        return Liveness.UNKNOWN
    try:
        # The second field is the program's name, which may hold anything.
        fields = (PROC / f"{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return Liveness.NOT_VISIBLE
    except OSError:
        return Liveness.UNKNOWN
    runs = fields[19:20] == [started.encode()] and fields[0] not in (b"Z", b"X")
    return Liveness.ALIVE if runs else Liveness.NOT_VISIBLE
