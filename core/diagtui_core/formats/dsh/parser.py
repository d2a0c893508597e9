"""Translates the harness's events into acts."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from diagtui_core.activity import Share
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending, Outcome, Role, Tokens
from diagtui_core.agent.parsing import (
    DAMAGE,
    Parser,
    Pending,
    any_of,
    call_digest,
    command_role,
    decoder,
    result_digest,
    tagged,
    timeout_of,
)
from diagtui_core.errors import InputError
from diagtui_core.formats.dsh import records
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import plain_name

_VERSIONS = (3, 4)
_ROLES = {
    **dict.fromkeys(("read", "glob", "grep"), Role.READ),
    **dict.fromkeys(("edit", "write"), Role.EDIT),
    **dict.fromkeys(("job_output", "job_list", "list_agents"), Role.WAIT),
    **dict.fromkeys(("subagent", "subagent_fork", "workflow"), Role.DELEGATE),
    "run_code": Role.SCRIPT,
}
_COSMETIC = dict.fromkeys(("bash", "run_code", "subagent"), ("description", "timeoutMs"))
_LONGEST_TIMEOUT = 600_000_000
# An open call of one of these waits for a person: for an approval, or not.
_ASKS = {"exit_plan_mode": True, "ask_user_question": False}
_ENDINGS = {
    "completed": Ending.COMPLETED,
    "error": Ending.FAILED,
    "aborted": Ending.CANCELLED,
    "max-tokens": Ending.CUT_SHORT,
    "blocked": Ending.UNFINISHED,
    # Written by the process that resumes, as a repair.
    "interrupted": Ending.KILLED,
}
REPAIRS = ("TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED")
_EXIT_CODE = re.compile(rb'exit code: (-?[0-9]{1,4})(?:\](?:\\n)*"[^"]*)?$')
_NO_ACT = frozenset(
    """
    step/end system/message agent/inbox/spliced request/header permission/preset sandbox/mode
    approval/policy plan/mode assistant/attempt llm/retry-started compaction/start compaction/end
    compaction/prune subagent/descriptor session-log-deepseek/delivery-accepted
    tool-workflow/run-start tool-workflow/run-end tool-workflow/agent-start tool-workflow/agent-end
    """.split()  # noqa: SIM905
)
_decode_line, _decode_header = decoder(records.HarnessLine), decoder(records.HarnessHeader)
_decode_arguments = decoder(dict[str, Any])


class DshParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self._next_seq: int | None = None
        # A fork opens with its parent's events, which end at a marker and are older than the fork.
        self._copying = False
        self._forked_at = 0
        self._calls: Pending[str, tuple[str, Role]] = Pending()
        # By call: its job while that runs, and the exit code once it has settled.
        self._jobs: Pending[str, str] = Pending()
        self._exit_codes: Pending[str, int] = Pending()
        self._approvals: Pending[str, str] = Pending()
        self._refused: Pending[str, bool] = Pending()

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        try:
            event = _usual_decoder()(line)
            kind = event.__struct_config__.tag
        except DAMAGE:
            event = self._decode_any(line)
            kind = event.type
        if event.seq is None:
            return self._header(line, kind)
        expected, self._next_seq = self._next_seq, event.seq + 1
        time = event.time * 1000
        found = self._translate(kind, event, time, number)
        if expected is None or event.seq == expected:
            return found
        return [
            acts.DamageFound(time, number, "sequence_gap" if event.seq > expected else "sequence_duplicate"),
            *found,
        ]

    def _decode_any(self, line: bytes) -> records.HarnessLine:
        try:
            return _decode_line(line)
        except DAMAGE:
            # Its number is lost with it, which is no second flaw.
            self._next_seq = None
            raise

    def _header(self, line: bytes, kind: str) -> Sequence[Act]:
        if kind != "session":
            raise ValueError
        header = _decode_header(line)
        if header.version not in _VERSIONS:
            raise InputError(
                _("the log has format version {version}; diagtui reads versions 3 and 4").format(
                    version=header.version
                )
            )
        self.info.id, self.info.version = header.id, f"v{header.version}"
        self.info.folder = header.cwd
        self.info.parent = header.parent_session if header.origin == "subagent" else None
        self._copying, self._forked_at = header.is_seeded, header.created_at * 1000 * header.is_seeded
        return ()

    def _translate(self, kind: str, event: Any, time: int, number: int) -> Sequence[Act]:
        if kind == "session/end-seed" and _data_of(event, records.Seed).inherited:
            self._copying = False
            return ()
        rewritten = isinstance(event.surface_op, records.Rewrite) and event.surface_op.op == "replace"
        if self._copying or time < self._forked_at or rewritten:
            return ()
        if handling := _HANDLERS.get(kind):
            shape, handle = handling
            return handle(self, _data_of(event, shape), time, number)
        self.unknown += kind not in _NO_ACT
        return ()

    def _turn_start(self, data: records.Placed, time: int, line: int) -> Sequence[Act]:
        return [acts.TurnStarted(time, line, data.turn)]

    def _turn_end(self, data: records.HarnessTurnEnd, time: int, line: int) -> Sequence[Act]:
        how = _ENDINGS.get(data.reason.kind, Ending.UNKNOWN)
        return [acts.TurnEnded(time, line, how, _error_kind(data.reason.error))]

    def _step_start(self, data: records.Placed, time: int, line: int) -> Sequence[Act]:
        return [acts.ModelAsked(time, line, data.step)]

    def _user_message(self, data: records.UserMessage, time: int, line: int) -> Sequence[Act]:
        match data.source:
            case records.Origin(kind="user"):
                return [acts.Prompted(time, line)]
            case records.Origin(kind="subagent-settled", sender_session_id=str(child)):
                return [acts.ChildEnded(time, line, child)]
        return ()

    def _reply(self, data: records.Reply, time: int, line: int) -> Sequence[Act]:
        return [acts.ModelAnswered(time, line, "", _tokens(data.usage) if data.usage else None)]

    def _summary(self, data: records.Reply, time: int, line: int) -> Sequence[Act]:
        charged = [acts.TokensUsed(time, line, _tokens(data.usage))] if data.usage else []
        return [*charged, acts.Compacted(time, line)]

    def _retry(self, data: records.Retry, time: int, line: int) -> Sequence[Act]:
        return [acts.Retried(time, line, _error_kind(data.failure))]

    def _call(self, data: records.HarnessCall, time: int, line: int) -> Sequence[Act]:
        call, tool, arguments = data.sub_call_id or data.call_id, plain_name(data.name), data.arguments
        if isinstance(arguments, str):
            # A model can write arguments that are not JSON.
            with suppress(*DAMAGE):
                arguments = _decode_arguments(arguments.encode())
        named = arguments if isinstance(arguments, dict) else {}
        role = command_role(named.get("command")) if tool == "bash" else _ROLES.get(tool, Role.OTHER)
        declared = named.get("timeout_ms") if named.get("wait") else named.get("timeoutMs")
        timeout = min(timeout_of(declared, 1000), _LONGEST_TIMEOUT) if declared else 0
        digest = call_digest(data.name, arguments, _COSMETIC.get(tool, ()))
        self._calls.put(call, (tool, role))
        began = acts.CallRequested(
            time, line, hash(call), tool, role, digest, timeout, bool(data.sub_call_id)
        )
        return (
            [began, acts.PersonAsked(time, line, began.key, _ASKS[tool], tool)] if tool in _ASKS else [began]
        )

    def _result(self, data: records.ToolResult, time: int, line: int) -> Sequence[Act]:
        return self._end_call(data.message.source.call_id, data.message, data.error, time, line)

    def _inner_result(self, data: records.InnerResult, time: int, line: int) -> Sequence[Act]:
        return self._end_call(data.sub_call_id, data, data.error, time, line)

    def _end_call(
        self,
        call: str,
        result: records.ResultMessage | records.InnerResult,
        error: records.HarnessError | None,
        time: int,
        line: int,
    ) -> Sequence[Act]:
        tool, role = self._calls.pop(call, ("", Role.OTHER))
        text = b"".join([part.text or part.content for part in result.content])
        exit_code, code = self._exit_codes.pop(call, None), _error_kind(error)
        if exit_code is None and tool == "bash":
            # A command that exits non-zero sets no error flag.
            exit_code = _exit_code_in(text[-80:])
        if code in REPAIRS:
            outcome, code = Outcome.DROPPED, acts.LOST
        elif self._refused.pop(call, False) or "ABORT" in code:
            outcome = Outcome.DROPPED
        else:
            failed = exit_code or result.is_error or any(part.is_error for part in result.content[:1])
            outcome = Outcome.FAILED if failed else Outcome.OK
        found: list[Act] = [
            acts.CallEnded(
                time, line, hash(call), outcome, result_digest(text, role), exit_code or None, code
            )
        ]
        if job := self._jobs.pop(call, None):
            found.append(acts.JobStarted(time, line, hash(job)))
        if tool == "ask_user_question" and b'{\\"pending\\":true' in text[:80]:
            found.append(acts.PersonAsked(time, line, hash(call), False, tool, blocking=False))
        return found

    def _job_registered(self, data: records.Job, _time: int, _line: int) -> Sequence[Act]:
        if data.tool_call:
            self._jobs.put(data.tool_call.call_id, data.job_id)
        return ()

    def _job_settled(self, data: records.Job, time: int, line: int) -> Sequence[Act]:
        call = data.tool_call.call_id if data.tool_call else ""
        if self._jobs.pop(call, None) is None:
            return [acts.JobEnded(time, line, hash(data.job_id))]
        # It ended within its call, as every foreground command does.
        if (exit_code := _exit_code_in((data.detail or "")[:80].encode())) is not None:
            self._exit_codes.put(call, exit_code)
        return ()

    def _approval_asked(self, data: records.Approval, time: int, line: int) -> Sequence[Act]:
        self._approvals.put(data.id, call := data.call_id or data.id)
        return [acts.PersonAsked(time, line, hash(call), True, plain_name(data.tool_name))]

    def _approval_decided(self, data: records.Approval, time: int, line: int) -> Sequence[Act]:
        call = self._approvals.pop(data.id, data.id)
        if data.outcome in ("rejected", "cancelled"):
            self._refused.put(call, True)
        return [acts.PersonAnswered(time, line, hash(call))]

    def _child(self, data: records.Child, time: int, line: int) -> Sequence[Act]:
        return [acts.ChildStarted(time, line, data.child_id)]

    def _resumed(self, _data: records.Seed, time: int, line: int) -> Sequence[Act]:
        return [acts.Resumed(time, line)]

    def _titled(self, _data: records.HarnessFields, _time: int, line: int) -> Sequence[Act]:
        self.info.title_line = line
        return ()

    def _moved(self, data: records.FolderChange, _time: int, _line: int) -> Sequence[Act]:
        self.info.folder = data.cwd or self.info.folder
        return ()

    def _context(self, data: records.Context, time: int, line: int) -> Sequence[Act]:
        return [acts.MetricsUpdated(time, line, plain_name(data.model), context_window=data.context_window)]

    def _todos(self, data: records.Todos, time: int, line: int) -> Sequence[Act]:
        done = sum(todo.status == "completed" for todo in data.todos)
        return [acts.MetricsUpdated(time, line, plan=Share(done, len(data.todos)))]

    def _goal(self, data: records.GoalChange, time: int, line: int) -> Sequence[Act]:
        return [acts.GoalChanged(time, line, data.goal is not None and data.goal.phase == "blocked")]


_HANDLERS: dict[str, tuple[type, Callable[[DshParser, Any, int, int], Sequence[Act]]]] = {
    "turn/start": (records.Placed, DshParser._turn_start),
    "turn/end": (records.HarnessTurnEnd, DshParser._turn_end),
    "step/start": (records.Placed, DshParser._step_start),
    "user/message": (records.UserMessage, DshParser._user_message),
    "assistant/message": (records.Reply, DshParser._reply),
    "compaction/summary": (records.Reply, DshParser._summary),
    "llm/retry": (records.Retry, DshParser._retry),
    "tool/call": (records.HarnessCall, DshParser._call),
    "tool/ptc-dispatch-start": (records.HarnessCall, DshParser._call),
    "tool/result": (records.ToolResult, DshParser._result),
    "tool/ptc-dispatch": (records.InnerResult, DshParser._inner_result),
    "job/registered": (records.Job, DshParser._job_registered),
    "job/settled": (records.Job, DshParser._job_settled),
    "approval/asked": (records.Approval, DshParser._approval_asked),
    "approval/decided": (records.Approval, DshParser._approval_decided),
    "subagent/catalog": (records.Child, DshParser._child),
    "session/end-seed": (records.Seed, DshParser._resumed),
    "session/title": (records.HarnessFields, DshParser._titled),
    "working-directory/change": (records.FolderChange, DshParser._moved),
    "request/context": (records.Context, DshParser._context),
    "todo/write": (records.Todos, DshParser._todos),
    "goal/change": (records.GoalChange, DshParser._goal),
}


@cache
def _usual_decoder() -> Callable[[bytes], Any]:
    """For an event of a known type, with the data that its handler takes."""
    handled = (tagged(kind, records.HarnessEnvelope, data=shape) for kind, (shape, _) in _HANDLERS.items())
    return decoder(any_of([*handled, *(tagged(kind, records.HarnessEnvelope) for kind in _NO_ACT)]))


def _data_of(event: Any, shape: type) -> Any:
    return decoder(shape)(event.data) if type(event) is records.HarnessLine else event.data


def _tokens(usage: records.HarnessUsage) -> Tokens:
    fresh = usage.input_tokens + usage.cache_write_tokens
    return Tokens(
        fresh or max(usage.total_tokens - usage.cache_read_tokens - usage.output_tokens, 0),
        usage.cache_read_tokens,
        usage.output_tokens,
    )


def _error_kind(failure: records.HarnessError | None) -> str:
    if failure is None:
        return ""
    return " ".join(plain_name(str(part)) for part in (failure.code, failure.status) if part)


def _exit_code_in(ending: bytes) -> int | None:
    found = _EXIT_CODE.search(ending)
    return int(found[1]) if found else None
