"""Translates the harness's tool calls, with their jobs, approvals and questions."""

import re
from contextlib import suppress
from typing import Any

from diagtui_core.agent import acts
from diagtui_core.agent.acts import CHECKS, Act, CallEnded, CallRequested, Outcome, Role
from diagtui_core.agent.commands import check_passed, purpose_of
from diagtui_core.agent.parsing import Pending, call_digest, call_key, decoder, result_digest, timeout_of
from diagtui_core.errors import DAMAGE
from diagtui_core.formats.dsh import records
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

REPAIRS = ("TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED")
SCRIPT, QUESTION, PLAN = "run_code", "ask_user_question", "exit_plan_mode"
_SHELLS = ("bash", "pwsh")
_ROLES = {
    **dict.fromkeys(("read", "read_image", "glob", "grep"), Role.READ),
    **dict.fromkeys(("edit", "write"), Role.EDIT),
    **dict.fromkeys(("job_output", "job_list", "terminal_read"), Role.WAIT),
    **dict.fromkeys(("wait_agent", "list_agents"), Role.WAIT_FOR_AGENT),
    **dict.fromkeys(("subagent", "subagent_fork", "workflow", "ralph", "spawn_teammate"), Role.DELEGATE),
    SCRIPT: Role.SCRIPT,
}
_COSMETIC = dict.fromkeys((*_SHELLS, SCRIPT, "subagent"), ("description", "timeoutMs"))
_LONGEST_TIMEOUT, _LONGEST_AGENT_WAIT = 600 * SECOND, 3600 * SECOND
_EXIT_CODE = re.compile(rb"exit code: (-?[0-9]{1,4})")
# The last marker of a command's result, which is still encoded as JSON.
_COMMAND_END = re.compile(
    rb"\[(?:exit code: (-?[0-9]{1,4})|killed by signal: (SIG[A-Z0-9]{1,8})|timed out after [0-9]+ms)\]"
    rb'(?:\\n)*"[^"]*$'
)
_NO_OUTPUT = re.compile(rb'"(?:\(no output\))?(?:\\n)*\[exit code: 1\]')
_REJECTED_PLAN = b"The user chose to keep planning"
_decode_arguments = decoder(dict[str, Any])


def arguments_of(call: records.HarnessCall) -> Any:
    if isinstance(call.arguments, str):
        # A model can write arguments that are not JSON.
        with suppress(*DAMAGE):
            return _decode_arguments(call.arguments.encode())
    return call.arguments


class HarnessCalls:
    """The calls that are open, each by its id."""

    def __init__(self) -> None:
        self._open: Pending[str, CallRequested] = Pending()
        # A call's job while that runs, and its exit code once it has settled.
        self._jobs: Pending[str, str] = Pending()
        self._exit_codes: Pending[str, int] = Pending()
        # By its own id, the call that an approval is for.
        self._approvals: Pending[str, str] = Pending()
        self._refused: Pending[str, bool] = Pending()
        # Questions that returned without an answer.
        self._unanswered: Pending[str, bool] = Pending()

    def request(self, data: records.HarnessCall, time: int, line: int) -> list[Act]:
        call, tool, arguments = data.sub_call_id or data.call_id, plain_name(data.name), arguments_of(data)
        named = arguments if isinstance(arguments, dict) else {}
        role, target, runner = _purpose(tool, named)
        prints = tool == "job_output" or (tool in _SHELLS and role is not Role.READ)
        began = CallRequested(
            time, line, call_key(call, prints=prints), tool, role,
            call_digest(data.name, arguments, _COSMETIC.get(tool, ())), _timeout(tool, named),
            bool(data.sub_call_id), target=target, runner=runner,
        )  # fmt: skip
        self._open.put(call, began)
        if tool in (QUESTION, PLAN):
            return [began, acts.PersonAsked(time, line, began.key, tool == PLAN, tool)]
        return [began]

    def result(self, data: records.ToolResult, time: int, line: int) -> list[Act]:
        return self._end(data.message.source.call_id, data.message, data.error, time, line)

    def inner_result(self, data: records.InnerResult, time: int, line: int) -> list[Act]:
        return self._end(data.sub_call_id, data, data.error, time, line)

    def job_registered(self, data: records.Job, _time: int, _line: int) -> list[Act]:
        if data.tool_call:
            self._jobs.put(data.tool_call.call_id, data.job_id)
        return []

    def job_settled(self, data: records.Job, time: int, line: int) -> list[Act]:
        call = data.tool_call.call_id if data.tool_call else ""
        if self._jobs.pop(call, None) is None:
            return [acts.JobEnded(time, line, hash(data.job_id))]
        # It ended within its call, as every foreground command does.
        if exited := _EXIT_CODE.match((data.detail or "")[:80].encode()):
            self._exit_codes.put(call, int(exited[1]))
        return []

    def approval_asked(self, data: records.Approval, time: int, line: int) -> list[Act]:
        self._approvals.put(data.id, call := data.call_id or data.id)
        return [acts.PersonAsked(time, line, self._key_of(call), True, plain_name(data.tool_name))]

    def approval_decided(self, data: records.Approval, time: int, line: int) -> list[Act]:
        call = self._approvals.pop(data.id, data.id)
        if data.outcome in ("rejected", "cancelled"):
            self._refused.put(call, True)
        answered = acts.PersonAnswered(time, line, self._key_of(call))
        return [answered, *self._person_spoke(time, line)] if data.outcome == "rejected" else [answered]

    def answered_late(self, call: str, time: int, line: int) -> list[Act]:
        self._unanswered.pop(call, None)
        return [acts.PersonAnswered(time, line, call_key(call)), *self._person_spoke(time, line)]

    def prompted(self, time: int, line: int) -> list[Act]:
        """A prompt stands for the answer to whatever was asked."""
        self._approvals.clear()
        self._unanswered.clear()
        return [acts.Prompted(time, line)]

    def _person_spoke(self, time: int, line: int) -> list[Act]:
        """`Prompted` would also end the waits that are still open."""
        return [] if self._approvals or self._unanswered else [acts.Prompted(time, line)]

    def _key_of(self, call: str) -> int:
        began = self._open.get(call)
        return began.key if began else call_key(call)

    def _end(
        self,
        call: str,
        result: records.ResultMessage | records.InnerResult,
        error: records.HarnessError | None,
        time: int,
        line: int,
    ) -> list[Act]:
        began = self._open.pop(call, None) or CallRequested(time, line, call_key(call), "")
        text = b"".join([part.text or part.content for part in result.content])
        is_error = result.is_error or any(part.is_error for part in result.content[:1])
        outcome = Outcome.FAILED if is_error else Outcome.OK
        ended = CallEnded(
            time, line, began.key, outcome, result_digest(text, began.role),
            self._exit_codes.pop(call, None) or None, error.kind if error else "",
        )  # fmt: skip
        job = self._jobs.pop(call, None)
        if began.tool in _SHELLS:
            _note_command_end(ended, text)
        elif ended.exit_code:
            ended.outcome = Outcome.FAILED
        if ended.code in REPAIRS:
            ended.outcome, ended.code = Outcome.DROPPED, acts.LOST
        elif self._refused.pop(call, False) or "ABORT" in ended.code:
            ended.outcome = Outcome.DROPPED
        elif began.tool in (QUESTION, PLAN):
            return self._end_asking(call, began.tool, ended, text)
        elif began.role in CHECKS and not job:
            failed = ended.outcome is Outcome.FAILED
            ended.passed = check_passed(began.role, text, failed=failed, exit_code=ended.exit_code)
        elif began.tool == "job_output" and not is_error and b"(no new output)" not in text[:80]:
            # It returns only what is new, even where that reads like the last time.
            ended.digest = hash((ended.digest, line))
        return [ended, acts.JobStarted(time, line, hash(job))] if job else [ended]

    def _end_asking(self, call: str, tool: str, ended: CallEnded, text: bytes) -> list[Act]:
        if b'{\\"pending\\":true' in text[:80]:
            self._unanswered.put(call, True)
            return [ended, acts.PersonAsked(ended.time, ended.line, ended.key, False, tool, blocking=False)]
        if ended.outcome is Outcome.FAILED:
            if tool != PLAN or _REJECTED_PLAN not in text[:200]:
                return [ended]
            ended.outcome = Outcome.DROPPED
        return [ended, *self._person_spoke(ended.time, ended.line)]


def _purpose(tool: str, arguments: dict[str, Any]) -> tuple[Role, int, str]:
    if tool in _SHELLS:
        return purpose_of(arguments.get("command"))
    if tool == "str_replace_editor":
        return Role.READ if arguments.get("command") == "view" else Role.EDIT, 0, ""
    path = arguments.get("file_path") if tool == "write" else None
    return _ROLES.get(tool, Role.OTHER), hash(path) if isinstance(path, str) else 0, ""


def _timeout(tool: str, arguments: dict[str, Any]) -> int:
    if tool == "wait_agent":
        return min(timeout_of(arguments.get("timeout_ms"), 1000), _LONGEST_AGENT_WAIT)
    declared = arguments.get("timeout_ms") if arguments.get("wait") else arguments.get("timeoutMs")
    return min(timeout_of(declared, 1000), _LONGEST_TIMEOUT) if declared else 0


def _note_command_end(ended: CallEnded, text: bytes) -> None:
    """A command that exits non-zero, times out or is killed sets no error flag."""
    if how := _COMMAND_END.search(ending := text[-120:]):
        ended.exit_code = int(how[1]) or None if how[1] else None
        if b"[timed out after" in ending:
            ended.code = "timeout"
        elif how[2]:
            ended.code = how[2].decode()
    if ended.exit_code or (how and ended.code):
        ended.outcome = Outcome.FAILED
    if ended.exit_code == 1 and _NO_OUTPUT.search(text[:80]):
        ended.digest = 0
