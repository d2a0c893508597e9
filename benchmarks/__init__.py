"""Measures diagtui beside its peers. docs/benchmarks.md gives the method."""
