"""How much each measure does."""

from typing import NamedTuple


class Sizes(NamedTuple):
    # Events in a ledger. `large` is ten times `medium`.
    small: int = 100
    medium: int = 100_000
    large: int = 1_000_000
    # The lesser size of the other formats' ten-times check.
    records: int = 20_000
    # A session log, and the recent logs of a busy machine.
    log_bytes: int = 195_000_000
    recent_logs: int = 300
    # Of many goals, and of many sessions in one ledger, the most.
    goals: int = 2_000
    sessions: int = 8_000
    runs: int = 5
    # For what takes seconds each time.
    long_runs: int = 3
    appends: int = 30
    seeks: int = 300
    idle_seconds: int = 20
    quiet_seconds: int = 11
    flood_seconds: int = 60
    switches: int = 1_000


FULL = Sizes()
QUICK = Sizes(100, 5_000, 50_000, 2_000, 4_000_000, 12, 400, 200, 1, 1, 4, 30, 1, 1, 2, 10)
