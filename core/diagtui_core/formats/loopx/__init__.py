"""LoopX diagnostic ledgers."""

import re
from pathlib import Path

from diagtui_core.evidence import Evidence, Options
from diagtui_core.formats.format import Format, Joins
from diagtui_core.snapshot import DEGRADED, INVALID, VALID, Integrity, Tone

QUARANTINED = Integrity("quarantined", Tone.ERROR, rank=2)
# A session log may quote a ledger, but only inside a string, where each quote follows a backslash.
_MARKER = re.compile(rb'"schema_version"\s*:\s*"reliability_(?:observer|ingest)_')


def _open(options: Options) -> Evidence:
    from diagtui_core.formats.loopx.ledger import Ledger

    return Ledger(options)


FORMAT = Format(
    name="loopx",
    recognises=lambda line: _MARKER.search(line) is not None,
    evidence=_open,
    codes=Path(__file__).with_name("codes.toml"),
    joins=Joins("dsh"),
    statuses=(VALID, DEGRADED, QUARANTINED, INVALID),
)
