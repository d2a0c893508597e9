"""Runs a command, then adds its seconds and peak resident bytes to stderr as a last line.

Linux starts a child's peak at its parent's, so the parent has to be a process as small as this one.
"""

import os
import sys
from time import perf_counter

started = perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\n{perf_counter() - started} {usage.ru_maxrss * 1024}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
