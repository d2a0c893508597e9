"""diagtui's own reading of a ledger: its events as acts, its findings and its pages."""
