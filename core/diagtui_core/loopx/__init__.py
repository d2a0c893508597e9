"""LoopX diagnostic ledgers."""

from diagtui_core.evidence import Evidence, Options
from diagtui_core.loopx.ledger import Ledger


def open_evidence(options: Options) -> Evidence:
    return Ledger(options)
