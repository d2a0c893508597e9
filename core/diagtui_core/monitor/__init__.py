"""Reads many subjects in turn, and reports what changed."""
