"""The harness's own session log, read beside a ledger. Only its metadata leaves this package."""
