"""A read-only terminal monitor for long-running AI agents."""

__version__ = "0.2.0"
