"""The tables that every agent has, whatever its format."""
