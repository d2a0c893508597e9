"""Translates Claude Code's tool calls, and what they leave behind: jobs, wake-ups and the plan."""

import re
from typing import Any

from diagtui_core.activity import Share
from diagtui_core.agent import acts
from diagtui_core.agent.acts import CHECKS, Act, Outcome, Role
from diagtui_core.agent.commands import check_passed, purpose_of
from diagtui_core.agent.parsing import Pending, call_digest, call_key, result_digest, timeout_of
from diagtui_core.formats.claude import tools
from diagtui_core.formats.claude.jobs import ClaudeJobs
from diagtui_core.formats.claude.records import ContentBlock, Permission, ResultDetails, ResultFields
from diagtui_core.formats.claude.tools import ASKS, JOB_POLLS, SHELLS
from diagtui_core.wording.redaction import plain_name

Arguments = dict[str, Any]
_JOB_IDS = ("task_id", "bash_id", "shell_id", "agentId")
_OVER = ("completed", "failed", "killed", "stopped")
# A later wake-up replaces an earlier one.
_WAKEUP = hash("ScheduleWakeup")
_HARMLESS = (Role.READ, Role.WAIT)
_DELEGATE, _OTHER, _OK = Role.DELEGATE, Role.OTHER, Outcome.OK
_NO_DETAILS = ResultDetails()
_DENIED_BY_SETTINGS = Permission("reject", "config")

# Texts are searched as they were written, still escaped, and only near their start.
_START = 400
_TEXT = rb'(?:\[[^\]]{0,40}?"text":\s*)?"'
_EXIT_CODE = re.compile(_TEXT + rb"Exit code (-?[0-9]{1,10})")
_NO_OUTPUT = re.compile(_TEXT + rb'(?:Exit code [0-9]+|Error)?(?:\\n|\s)*"')
_REFUSAL = re.compile(_TEXT + rb"(?:The user doesn.{1,6}t want to |\[Request interrupted by user)")
_NEVER_RAN = re.compile(_TEXT + rb"<tool_use_error>(?:Sibling tool call errored|Cancelled: parallel tool)")
_MOVED = re.compile(
    _TEXT + rb"MCP tool .*? (?:is still running|moved to the background)(?:.*? task ([\w-]+))?"
)


class ClaudeCalls:
    def __init__(self) -> None:
        # By id: the tool, the call's key and role, and its arguments if its result needs them.
        self.open: Pending[str, tuple[str, int, Role, Arguments]] = Pending()
        self.jobs = ClaudeJobs()
        # False in a permission mode that never shows a prompt.
        self.may_ask = True
        # The types of record by which this writer has been seen to show that a call runs.
        self.start_signs: set[str] = set()
        # Calls that began to run before the reply that made them was written.
        self._early: Pending[str, bool] = Pending()
        # Whether each task is done.
        self._tasks: Pending[str, bool] = Pending()

    def begin(self, block: ContentBlock, time: int, line: int) -> list[Act]:
        tool = plain_name(block.name)
        key = call_key(block.id, prints=tool in tools.PRINTS)
        named = block.input if isinstance(block.input, dict) else {}
        role, target, runner, timeout = tools.ROLES.get(tool, _OTHER), 0, "", 0
        if tool in SHELLS:
            role, target, runner = purpose_of(named.get("command"))
            timeout = timeout_of(named.get("timeout"), 1000)
        elif tool in JOB_POLLS:
            role = Role.WAIT_FOR_AGENT if _job_in(named) in self.jobs.subagents else role
            timeout = timeout_of(named.get("timeout"), 1000)
        elif tool == "Write" and isinstance(path := named.get("file_path"), str):
            target = hash(path)
        digest = call_digest(block.name, block.input, tools.COSMETIC.get(tool, ()))
        started = self._early.pop(block.id, False)
        gated = tool in ASKS or (self.may_ask and not started and tool not in tools.UNGATED)
        within = self._returns_within(tool, role, timeout) if gated else 0
        self.open.put(block.id, (tool, key, role, named if tool in _BOOKKEEPING else {}))
        began = acts.CallRequested(
            time, line, key, tool, role, digest, timeout, False, gated, False, within, target, runner
        )
        return [began, acts.PersonAsked(time, line, key, ASKS[tool], tool)] if tool in ASKS else [began]

    def start(self, call: str, time: int, line: int) -> list[Act]:
        if call not in self.open:
            self._early.put(call, True)
            return []
        tool, key, _, _ = self.open[call]
        return [] if tool in ASKS else [acts.CallRunning(time, line, key)]

    def end(self, block: ContentBlock, beside: ResultFields, time: int, line: int) -> list[Act]:
        call, text = block.tool_use_id, bytes(block.content)
        tool, key, role, named = self.open.pop(call)
        permission = beside.permission_decision
        unasked = isinstance(permission, Permission) and permission.source == "config"
        ended = acts.CallEnded(time, line, key, _OK, result_digest(text, role), None, "", unasked)
        if block.is_error or beside.tool_call_ended == "end_unknown":
            return _ended_badly(ended, role, text, beside)
        found: list[Act] = [ended]
        details = beside.details if isinstance(beside.details, ResultDetails) else _NO_DETAILS
        if role is _DELEGATE and isinstance(details.agent_id, str):
            # A skill that ran as a subagent took its time working.
            ended.unasked = True
            if details.status == "async_launched":
                found += self.jobs.begin_subagent(call, details.agent_id, time, line)
            else:
                found.append(acts.ChildEnded(time, line, details.agent_id))
        elif details.background_task_id:
            found += self.jobs.begin(call, str(details.background_task_id), time, line)
        elif role in CHECKS:
            ended.passed = check_passed(role, text, failed=False)
        elif details.task_id and tool in tools.JOB_STARTS:
            lasts = timeout_of(details.timeout_ms, 1000)
            found += self.jobs.begin(call, str(details.task_id), time, line, lasts)
        elif role is _OTHER and (moved := _MOVED.match(text, 0, _START)):
            found += self.jobs.begin(call, (moved[1] or b"").decode(), time, line)
        elif tool in _BOOKKEEPING:
            found += _BOOKKEEPING[tool](self, named, details, time, line)
        elif tool in ASKS:
            found.append(acts.Prompted(time, line))
        return found

    def _returns_within(self, tool: str, role: Role, timeout: int) -> int:
        signs = self.start_signs
        if tool in SHELLS:
            # A command that only reads or sleeps gets no `call-started`.
            shows_start = "bash_progress" in signs or ("call-started" in signs and role not in _HARMLESS)
            return tools.AT_ONCE if shows_start else timeout or tools.SHELL_TIMEOUT
        if tool.startswith("mcp__"):
            # Versions that log `call-started` move a slow one to the background, as they do a command.
            return (
                tools.AT_ONCE if "mcp_progress" in signs else tools.SHELL_TIMEOUT * ("call-started" in signs)
            )
        return tools.RETURNS_WITHIN.get(tool, 0)

    def _polled(self, named: Arguments, details: ResultDetails, time: int, line: int) -> list[Act]:
        status = details.task.get("status") if isinstance(details.task, dict) else details.status
        return self._stopped(named, details, time, line) if status in _OVER else []

    def _stopped(self, named: Arguments, _details: ResultDetails, time: int, line: int) -> list[Act]:
        return self.jobs.end(_job_in(named), time, line)

    def _wakeup_set(self, _named: Arguments, details: ResultDetails, time: int, line: int) -> list[Act]:
        return [_wakeup(time, line, _WAKEUP, details.scheduled_for)]

    def _cron_created(self, _named: Arguments, details: ResultDetails, time: int, line: int) -> list[Act]:
        """Only its first time is logged. A durable job may be run by another session."""
        due = None if details.durable else details.next_fire_at
        return [_wakeup(time, line, hash(str(details.id)), due, recurs=bool(details.recurring))]

    def _cron_deleted(self, named: Arguments, _details: ResultDetails, time: int, line: int) -> list[Act]:
        return [acts.WakeupCleared(time, line, hash(str(named.get("id"))))]

    def _task_created(self, _named: Arguments, details: ResultDetails, time: int, line: int) -> list[Act]:
        if isinstance(details.task, dict):
            self._tasks.put(str(details.task.get("id")), False)
        return self._plan(time, line)

    def _task_updated(self, named: Arguments, _details: ResultDetails, time: int, line: int) -> list[Act]:
        task, status = str(named.get("taskId")), named.get("status")
        if task not in self._tasks or status is None:
            return []
        self._tasks[task] = status == "completed"
        if status == "deleted":
            del self._tasks[task]
        return self._plan(time, line)

    def _todos_written(self, named: Arguments, _details: ResultDetails, time: int, line: int) -> list[Act]:
        if not isinstance(todos := named.get("todos"), list):
            return []
        done = sum(isinstance(todo, dict) and todo.get("status") == "completed" for todo in todos)
        return [acts.MetricsUpdated(time, line, plan=Share(done, len(todos)))]

    def _plan(self, time: int, line: int) -> list[Act]:
        return [acts.MetricsUpdated(time, line, plan=Share(sum(self._tasks.values()), len(self._tasks)))]


_BOOKKEEPING = {
    **dict.fromkeys(JOB_POLLS, ClaudeCalls._polled),
    **dict.fromkeys(tools.JOB_STOPS, ClaudeCalls._stopped),
    "ScheduleWakeup": ClaudeCalls._wakeup_set,
    "CronCreate": ClaudeCalls._cron_created,
    "CronDelete": ClaudeCalls._cron_deleted,
    "TaskCreate": ClaudeCalls._task_created,
    "TaskUpdate": ClaudeCalls._task_updated,
    "TodoWrite": ClaudeCalls._todos_written,
}


def is_refusal(text: bytes, beside: ResultFields) -> bool:
    """Whether an error result says that a person refused or interrupted the call."""
    # `claude -p` marks what it denies for want of a person as it would that person's refusal.
    if beside.permission_decision == _DENIED_BY_SETTINGS:
        return False
    return beside.tool_denial_kind in ("user-rejected", "interrupted") or _REFUSAL.match(text) is not None


def _wakeup(time: int, line: int, key: int, millis: object, *, recurs: bool = False) -> Act:
    if isinstance(millis, int | float) and 0 < millis < 2**46:
        return acts.WakeupSet(time, line, key, int(millis) * 1000, recurs)
    return acts.WakeupCleared(time, line, key)


def _job_in(named: Arguments) -> str:
    return str(next(filter(None, map(named.get, _JOB_IDS)), None))


def _ended_badly(ended: acts.CallEnded, role: Role, text: bytes, beside: ResultFields) -> list[Act]:
    time, line, key = ended.time, ended.line, ended.key
    if beside.tool_call_ended == "end_unknown":
        # Its time is that of the resume, and nothing ran until then.
        return [acts.CallEnded(0, line, key, Outcome.DROPPED, code=acts.LOST)]
    if is_refusal(text, beside):
        # One that never ran has spent all its time waiting for the person.
        waited: list[Act] = [acts.CallRunning(time, line, key)] if beside.tool_denial_before_run else []
        return [*waited, acts.CallEnded(time, line, key, Outcome.DROPPED), acts.Prompted(time, line)]
    if _NEVER_RAN.match(text):
        return [acts.CallEnded(time, line, key, Outcome.DROPPED)]
    ended.outcome = Outcome.FAILED
    ended.exit_code = int(found[1]) if (found := _EXIT_CODE.match(text)) else None
    ended.passed = check_passed(role, text, failed=True, exit_code=ended.exit_code)
    if role is not Role.EDIT and _NO_OUTPUT.match(text):
        ended.digest = 0
    return [ended]
