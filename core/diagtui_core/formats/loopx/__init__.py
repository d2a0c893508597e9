"""LoopX diagnostic ledgers."""

from diagtui_core.evidence import Evidence, Options
from diagtui_core.formats.loopx.ledger import Ledger


def open_evidence(options: Options) -> Evidence:
    if options.open_log is None or options.contract_only:
        return Ledger(options)
    from diagtui_core.formats.dsh.joined import LedgerWithLog

    return LedgerWithLog(options, options.open_log)
