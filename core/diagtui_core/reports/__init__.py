"""Reports over more than one file: comparison and fidelity."""
