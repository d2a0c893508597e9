"""What counts as trouble. Each rule is one file, holds for every format, and costs the same for each act."""

from diagtui_core.agent.rules import (
    clock,
    compaction,
    damage,
    endings,
    jobs,
    repetition,
    retries,
    spin,
    stall,
    tool_errors,
    waiting,
    writer,
)

RULES = tuple(
    module.RULE
    for module in (
        writer,
        waiting,
        stall,
        repetition,
        spin,
        compaction,
        endings,
        retries,
        tool_errors,
        clock,
        damage,
        jobs,
    )
)
