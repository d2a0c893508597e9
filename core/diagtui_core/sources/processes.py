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
