"""A read-only terminal dashboard for the diagnostic ledgers of long-running AI agents."""

__version__ = "0.1.0"
