"""LoopX diagnostic ledgers."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from diagtui_core.evidence import Evidence, Options
from diagtui_core.formats.format import Format, Joins
from diagtui_core.formats.loopx.statuses import QUARANTINED
from diagtui_core.snapshot import DEGRADED, INVALID, VALID

if TYPE_CHECKING:
    from diagtui_core.formats.stamps import Copies
    from diagtui_core.sources.lines import LineBlock

# A session log may quote a ledger, but only inside a string, where each quote follows a backslash.
_MARKER = re.compile(rb'"schema_version"\s*:\s*"reliability_(?:observer|ingest)_')


def _open(options: Options) -> Evidence:
    if options.contract_only:
        from diagtui_core.formats.loopx.contract.evidence import ContractEvidence

        return ContractEvidence(options)
    from diagtui_core.formats.loopx.acts.ledger import LedgerEvidence

    return LedgerEvidence(options)


def _copies(blocks: "Iterable[LineBlock]", goal: str | None, session: str) -> "Copies":
    from diagtui_core.formats.loopx.acts.copies import copies_in

    return copies_in(blocks, goal, session)


FORMAT = Format(
    name="loopx",
    recognises=lambda line: _MARKER.search(line) is not None,
    evidence=_open,
    codes=Path(__file__).with_name("codes.toml"),
    joins=Joins("dsh", copies=_copies),
    statuses=(VALID, DEGRADED, QUARANTINED, INVALID),
)
