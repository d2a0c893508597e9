"""What counts as trouble. Each rule is one file, holds for every format, and costs the same for each act."""

from importlib import import_module

from diagtui_core.agent.rules.rule import Rule

# The files that offer a `RULE`, in the order in which they see each act.
_MODULES = """
    writer waiting stall repetition rework spin compaction endings wakeup burn subagent_burn checks retries
    tool_errors clock damage jobs unknown_records
"""
RULES: tuple[Rule, ...] = tuple(import_module(f"{__name__}.{name}").RULE for name in _MODULES.split())
