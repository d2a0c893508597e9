"""A ledger as LoopX itself reads it: records, receipt and projection. Nothing here loads the agent model."""
