"""Claude Code's tools by name: what each is for, and how soon it returns once it is allowed to start."""

from diagtui_core.agent.acts import Role
from diagtui_core.instants import SECOND

SHELLS = ("Bash", "PowerShell")
JOB_POLLS = ("BashOutput", "TaskOutput", "AgentOutputTool")
JOB_STOPS = ("KillBash", "KillShell", "TaskStop")
# The result of one of these is what a command printed.
PRINTS = (*SHELLS, "BashOutput")
# These return a task's id, and run on.
JOB_STARTS = ("Monitor", "Workflow")
# An open call of one of these waits for a person: for an approval, or not.
ASKS = {"ExitPlanMode": True, "exit_plan_mode": True, "AskUserQuestion": False}
_SUBAGENTS = ("Agent", "Task")
_READS = ("Read", "LS", "NotebookRead")
_SEARCHES = ("Glob", "Grep")
_EDITS = ("Edit", "MultiEdit", "Write", "NotebookEdit")

ROLES = {
    **dict.fromkeys((*_READS, *_SEARCHES), Role.READ),
    **dict.fromkeys(_EDITS, Role.EDIT),
    **dict.fromkeys(
        (*JOB_POLLS, "TaskList", "TaskGet", "ListAgents", "Monitor", "ScheduleWakeup"), Role.WAIT
    ),
    **dict.fromkeys((*_SUBAGENTS, "Skill"), Role.DELEGATE),
}
COSMETIC = dict.fromkeys((*SHELLS, *_SUBAGENTS), ("description", "timeout"))
# No permission prompt stands before these.
UNGATED = frozenset((*_SUBAGENTS, *JOB_POLLS))

AT_ONCE = 10 * SECOND
SHELL_TIMEOUT = 120 * SECOND
RETURNS_WITHIN = {
    **dict.fromkeys((*_READS, *_EDITS, *JOB_STARTS, *JOB_STOPS), AT_ONCE),
    **dict.fromkeys(("Skill", "EnterPlanMode", "CronCreate", "CronDelete", "ScheduleWakeup"), AT_ONCE),
    **dict.fromkeys(("TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"), AT_ONCE),
    **dict.fromkeys((*_SEARCHES, "EnterWorktree", "ExitWorktree"), 30 * SECOND),
    **dict.fromkeys(("WebFetch", "WebSearch"), 180 * SECOND),
}
