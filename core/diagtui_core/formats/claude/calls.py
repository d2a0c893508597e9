"""Translates Claude Code's tool calls, and what they leave behind: jobs, subagents and the plan."""

import re
from typing import Any

from diagtui_core.activity import Share
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Outcome, Role
from diagtui_core.agent.parsing import Pending, call_digest, command_role, result_digest, timeout_of
from diagtui_core.formats.claude.records import ClaudeLine, ContentBlock, Permission, ResultDetails
from diagtui_core.wording.redaction import plain_name

_SHELLS = ("Bash", "PowerShell")
_JOB_POLLS = ("BashOutput", "TaskOutput", "AgentOutputTool")
_JOB_STOPS = ("KillBash", "KillShell", "TaskStop")
_ROLES = {
    **dict.fromkeys(("Read", "Glob", "Grep", "LS", "NotebookRead"), Role.READ),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), Role.EDIT),
    **dict.fromkeys(
        (*_JOB_POLLS, "TaskList", "TaskGet", "ListAgents", "Monitor", "ScheduleWakeup"), Role.WAIT
    ),
    **dict.fromkeys(("Agent", "Task", "Skill"), Role.DELEGATE),
}
_COSMETIC = dict.fromkeys((*_SHELLS, "Agent", "Task"), ("description", "timeout"))
# An open call of one of these waits for a person: for an approval, or not.
_ASKS = {"ExitPlanMode": True, "exit_plan_mode": True, "AskUserQuestion": False}
_JOB_IDS = ("task_id", "bash_id", "shell_id")
_DELEGATE, _OTHER, _OK = Role.DELEGATE, Role.OTHER, Outcome.OK
_OVER = ("completed", "failed", "killed", "stopped")

# Texts are searched as they were written, still escaped, and only near their start.
_START = 400
_TEXT = rb'(?:\[[^\]]{0,40}?"text":\s*)?"'
_EXIT_CODE = re.compile(_TEXT + rb"Exit code (-?[0-9]{1,10})")
_REFUSAL = re.compile(_TEXT + rb"(?:The user doesn.{1,6}t want to |\[Request interrupted by user)")
_MOVED = re.compile(
    _TEXT + rb"MCP tool .*? (?:is still running|moved to the background)(?:.*? task ([\w-]+))?"
)
_NOTICE = re.compile(rb"<(task-id|tool-use-id|status)>([\w.@:-]{1,200})<")


class ClaudeCalls:
    def __init__(self) -> None:
        # By id: the tool, its role and its arguments.
        self.open: Pending[str, tuple[str, Role, dict[str, Any]]] = Pending()
        # Calls that began to run before the reply that made them was written.
        self._early: Pending[str, bool] = Pending()
        # By the call that began it: a job's own id, and whether it is a subagent.
        self._jobs: Pending[str, tuple[str, bool]] = Pending()
        # Whether each task is done.
        self._tasks: Pending[str, bool] = Pending()

    def begin(self, block: ContentBlock, time: int, line: int) -> list[Act]:
        tool, key, timeout = plain_name(block.name), hash(block.id), 0
        named = block.input if isinstance(block.input, dict) else {}
        role = command_role(named.get("command")) if tool in _SHELLS else _ROLES.get(tool, _OTHER)
        if "timeout" in named and (tool in _SHELLS or tool in _JOB_POLLS):
            timeout = timeout_of(named["timeout"], 1000)
        digest = call_digest(block.name, block.input, _COSMETIC.get(tool, ()))
        gated = not self._early.pop(block.id, False) and role is not _DELEGATE
        self.open.put(block.id, (tool, role, named if tool in _BOOKKEEPING else {}))
        began = acts.CallRequested(time, line, key, tool, role, digest, timeout, False, gated)
        return [began, acts.PersonAsked(time, line, key, _ASKS[tool], tool)] if tool in _ASKS else [began]

    def start(self, call: str, time: int, line: int) -> list[Act]:
        if call not in self.open:
            self._early.put(call, True)
            return []
        return [] if self.open[call][0] in _ASKS else [acts.CallRunning(time, line, hash(call))]

    def end(self, block: ContentBlock, record: ClaudeLine, time: int, line: int) -> list[Act]:
        call, text = block.tool_use_id, bytes(block.content)
        tool, role, named = self.open.pop(call)
        unasked = record.permission_decision == _BY_SETTINGS
        ended = acts.CallEnded(time, line, hash(call), _OK, result_digest(text, role), None, "", unasked)
        if block.is_error or record.tool_call_ended == "end_unknown":
            return _ended_badly(ended, text, record)
        found: list[Act] = [ended]
        details = record.details if isinstance(record.details, ResultDetails) else _NO_DETAILS
        if role is _DELEGATE and isinstance(details.agent_id, str):
            if details.status == "async_launched":
                found += self._begin_job(call, details.agent_id, time, line, agent=True)
            else:
                found.append(acts.ChildEnded(time, line, details.agent_id))
        elif details.background_task_id:
            found += self._begin_job(call, str(details.background_task_id), time, line)
        elif role is _OTHER and (moved := _MOVED.match(text, 0, _START)):
            found += self._begin_job(call, (moved[1] or b"").decode(), time, line)
        elif tool in _BOOKKEEPING:
            found += _BOOKKEEPING[tool](self, named, details, time, line)
        elif tool in _ASKS:
            found.append(acts.Prompted(time, line))
        return found

    def notice(self, text: bytes, time: int, line: int) -> list[Act]:
        """A task notification. Its own tags come before any that its result may quote."""
        tags = {tag: value.decode() for tag, value in reversed(_NOTICE.findall(text, 0, 10 * _START))}
        if tags.get(b"status", "running") == "running":
            return []
        return self._end_job(tags.get(b"task-id"), time, line, tags.get(b"tool-use-id"))

    def _begin_job(self, call: str, job: str, time: int, line: int, *, agent: bool = False) -> list[Act]:
        self._jobs.put(call, (job, agent))
        started = acts.JobStarted(time, line, hash(call))
        return [started, acts.ChildStarted(time, line, job)] if agent else [started]

    def _end_job(self, job: object, time: int, line: int, call: str | None = None) -> list[Act]:
        if call not in self._jobs:
            call = next((call for call, (known, _) in self._jobs.items() if known == job), None)
        if call is None:
            return []
        (child, agent), ended = self._jobs.pop(call), acts.JobEnded(time, line, hash(call))
        return [ended, acts.ChildEnded(time, line, child)] if agent else [ended]

    def _polled(self, named: dict[str, Any], details: ResultDetails, time: int, line: int) -> list[Act]:
        status = details.task.get("status") if isinstance(details.task, dict) else details.status
        return self._stopped(named, details, time, line) if status in _OVER else []

    def _stopped(self, named: dict[str, Any], _details: ResultDetails, time: int, line: int) -> list[Act]:
        return self._end_job(next(filter(None, map(named.get, _JOB_IDS)), None), time, line)

    def _task_created(
        self, _named: dict[str, Any], details: ResultDetails, time: int, line: int
    ) -> list[Act]:
        if isinstance(details.task, dict):
            self._tasks.put(str(details.task.get("id")), False)
        return self._plan(time, line)

    def _task_updated(
        self, named: dict[str, Any], _details: ResultDetails, time: int, line: int
    ) -> list[Act]:
        task, status = str(named.get("taskId")), named.get("status")
        if task not in self._tasks or status is None:
            return []
        self._tasks[task] = status == "completed"
        if status == "deleted":
            del self._tasks[task]
        return self._plan(time, line)

    def _todos_written(
        self, named: dict[str, Any], _details: ResultDetails, time: int, line: int
    ) -> list[Act]:
        if not isinstance(todos := named.get("todos"), list):
            return []
        done = sum(isinstance(todo, dict) and todo.get("status") == "completed" for todo in todos)
        return [acts.MetricsUpdated(time, line, plan=Share(done, len(todos)))]

    def _plan(self, time: int, line: int) -> list[Act]:
        return [acts.MetricsUpdated(time, line, plan=Share(sum(self._tasks.values()), len(self._tasks)))]


_NO_DETAILS, _BY_SETTINGS = ResultDetails(), Permission("config")
_BOOKKEEPING = {
    **dict.fromkeys(_JOB_POLLS, ClaudeCalls._polled),
    **dict.fromkeys(_JOB_STOPS, ClaudeCalls._stopped),
    "TaskCreate": ClaudeCalls._task_created,
    "TaskUpdate": ClaudeCalls._task_updated,
    "TodoWrite": ClaudeCalls._todos_written,
}


def _ended_badly(ended: acts.CallEnded, text: bytes, record: ClaudeLine) -> list[Act]:
    time, line, key = ended.time, ended.line, ended.key
    if record.tool_call_ended == "end_unknown":
        # Its time is that of the resume, and nothing ran until then.
        return [acts.CallEnded(0, line, key, Outcome.DROPPED, code=acts.LOST)]
    if record.tool_denial_kind in ("user-rejected", "interrupted") or _REFUSAL.match(text):
        return [acts.CallEnded(time, line, key, Outcome.DROPPED), acts.Prompted(time, line)]
    ended.outcome = Outcome.FAILED
    ended.exit_code = int(found[1]) if (found := _EXIT_CODE.match(text)) else None
    return [ended]
