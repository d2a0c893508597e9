"""How much each measure does."""

from typing import NamedTuple


class Sizes(NamedTuple):
    # Events in a ledger. `large` is ten times `medium`.
    small: int = 100
    medium: int = 100_000
    large: int = 1_000_000
    # The lesser size of the other formats' ten-times check.
    records: int = 20_000
    runs: int = 5
    # For what takes seconds each time.
    long_runs: int = 3
    appends: int = 30
    seeks: int = 300
    idle_seconds: int = 20
    flood_seconds: int = 60
    switches: int = 1_000


FULL = Sizes()
QUICK = Sizes(100, 10_000, 100_000, 2_000, 2, 1, 5, 30, 3, 3, 20)
