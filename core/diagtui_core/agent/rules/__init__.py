"""What counts as trouble. Each rule is one file, holds for every format, and costs the same for each act."""

from diagtui_core.agent.rules import (
    burn,
    checks,
    clock,
    compaction,
    damage,
    endings,
    jobs,
    repetition,
    retries,
    rework,
    spin,
    stall,
    subagent_burn,
    tool_errors,
    unknown_records,
    waiting,
    wakeup,
    writer,
)

RULES = tuple(
    module.RULE
    for module in (
        writer,
        waiting,
        stall,
        repetition,
        rework,
        spin,
        compaction,
        endings,
        wakeup,
        burn,
        subagent_burn,
        checks,
        retries,
        tool_errors,
        clock,
        damage,
        jobs,
        unknown_records,
    )
)
