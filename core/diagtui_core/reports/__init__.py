"""Reports over more than one record: comparison and fidelity."""
