"""How much each measure does."""

from typing import NamedTuple


class Sizes(NamedTuple):
    log_bytes: int
    # Of a ledger. The growth measure also takes ten times each.
    events: int
    sessions: int
    # Session logs in one home, which hold twice `log_bytes` in all.
    logs: int
    runs: int
    appends: int
    idle_seconds: int


FULL = Sizes(
    log_bytes=200_000_000, events=100_000, sessions=50, logs=300, runs=3, appends=30, idle_seconds=20
)
QUICK = Sizes(log_bytes=4_000_000, events=2_000, sessions=5, logs=12, runs=1, appends=4, idle_seconds=1)
