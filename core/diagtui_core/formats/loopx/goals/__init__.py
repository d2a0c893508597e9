"""LoopX's goals: its registries, the sessions bound to each goal, and where each goal's ledger lies."""
