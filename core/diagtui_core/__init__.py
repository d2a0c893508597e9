"""Reads and reduces evidence. Knows no terminal, writes nothing and never reads the clock."""
