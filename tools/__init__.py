"""Remakes the files that are generated from the product."""
