"""Codex's tool calls as acts. A script's own calls are logged only as they end, and joined by position."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import Raw, Struct

from diagtui_core.activity import Share
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Outcome, Role
from diagtui_core.agent.parsing import (
    DAMAGE,
    Pending,
    call_digest,
    command_role,
    decoder,
    result_digest,
    timeout_of,
)
from diagtui_core.formats.codex import records
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

_COMMAND, _PATCH, _TYPING, _SCRIPT = "exec_command", "apply_patch", "write_stdin", "exec"
_SHELLS = (_COMMAND, "shell", "shell_command")
_POLLS = frozenset({"wait", "wait_agent", "list_agents", "sleep"})
_SCRIPT_POLLS = _POLLS | {_TYPING}
_ROLES = {
    **dict.fromkeys(_POLLS, Role.WAIT),
    **dict.fromkeys(("view_image", "read_file", "list_dir", "grep_files"), Role.READ),
    _PATCH: Role.EDIT,
    "spawn_agent": Role.DELEGATE,
}
_TELL_NEWS = ("update_goal", "get_goal", "create_goal", "spawn_agent")
_COSMETIC = ("yield_time_ms", "max_output_tokens", "justification")
_TIMEOUTS = ("yield_time_ms", "timeout_ms", "duration_ms")
# A script or a command returns after this long, and runs on.
_YIELDS_AFTER = 30 * SECOND

_PRAGMA = re.compile(r"\s*// @exec:(?:.*?yield_time_ms\W+([0-9.e]{1,20}))?.*")
_INNER_TOOL = re.compile(r"tools\.(?:\w+__)?(\w+)\(")
_TIMER = re.compile(r"setTimeout\(\s*\w+\s*,")
_REPEATS = re.compile(r"\bwhile\s*\(|\bfor\s*\([^;)]*;")
_TYPES_SOMETHING = re.compile(r"""chars["']?\s*:\s*+(?!""|''|``)""")

# These search a result that is still encoded as JSON.
_HEADER = re.compile(
    rb"(?:(?:Chunk ID|Wall time|Process|Exit code|Script|Original token|Total output)[^\\]*\\n)+"
    rb"Output:(?:\\n)?"
)
_COMPLETED = re.compile(rb'[^\\]{0,60}"Script completed')
_EXIT_CODE = re.compile(rb'(?:exited with code|Exit code:|\\"exit_code\\": ?) ?(-?[0-9]{1,10})')
_PROCESS = re.compile(rb"running with session ID ([0-9]+)")
# What a script prints of a command's result, before the output itself.
_PRINTED_HEADER = re.compile(rb'\\"chunk_id\\":[^{}]{0,200}?\\"output\\":')
_REFUSED = re.compile(rb"aborted by user|rejected by (?:the )?user")
_FAILED = re.compile(rb"(?:\w+ (?:verification )?failed|failed to parse|unsupported (?:custom tool )?call)\b")
_SEARCHED = 300

_decode_arguments = decoder(dict[str, Any])
_decode_parts, _decode_text, _decode_news = (
    decoder(list[records.OutputPart]),
    decoder(str),
    decoder(records.News),
)


class _Open(Struct, frozen=True, gc=False):
    tool: str
    role: Role
    # The built-in tools that it uses: itself, or those that a script names.
    uses: frozenset[str]
    # The process that it types into or polls.
    process: str = ""


class CodexCalls:
    def __init__(self) -> None:
        # Whether Codex may ask a person before it runs a call. None until the log has said.
        self.may_ask: bool | None = None
        self._open: Pending[str, _Open] = Pending()
        self._failed: Pending[str, bool] = Pending()
        # Direct commands that have yielded and run on: their roles by call, and their calls by process.
        self._running: Pending[str, Role] = Pending()
        self._processes: Pending[str, str] = Pending()
        # Of the latest script: whether it sleeps between its calls, and whether any of them was logged.
        self._script_sleeps = self._script_called = False
        self._has_scripts = self._script_is_batch = False
        self._last_time = 0

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def drop_open(self) -> None:
        self._open.clear()

    def begin(self, call: records.FunctionCall, time: int, line: int) -> list[Act]:
        tool, key, text = plain_name(call.name), hash(call.call_id), call.input
        builtin = "" if (call.namespace or "").startswith("mcp") else tool
        arguments, named, uses = call.arguments or text, {}, frozenset({builtin})
        if isinstance(call.arguments, str):
            text = call.arguments
            # A model can write arguments that are not JSON.
            with suppress(*DAMAGE):
                arguments = named = _decode_arguments(text.encode())
        if builtin == _SCRIPT:
            arguments, timeout = _without_pragma(text)
            uses = frozenset(_INNER_TOOL.findall(text))
            sleeps = _PATCH not in uses and ("sleep" in uses or bool(_TIMER.search(text)))
            polls = uses and uses <= _SCRIPT_POLLS and not _TYPES_SOMETHING.search(text)
            role = Role.WAIT if sleeps or polls else Role.SCRIPT
            self._has_scripts, self._script_sleeps, self._script_called = True, sleeps, False
            self._script_is_batch = "Promise.all" in text and not _REPEATS.search(text)
        else:
            role, timeout = _role_of(builtin, named), _timeout_of(builtin, named)
        self._open.put(call.call_id, _Open(tool, role, uses, str(named.get("session_id", ""))))
        self._last_time = time
        name = f"{call.namespace}.{call.name}"
        digest = (
            hash((name, arguments)) if isinstance(arguments, str) else call_digest(name, arguments, _COSMETIC)
        )
        gated = bool(self.may_ask) and role is not Role.WAIT
        found: list[Act] = [acts.CallRequested(time, line, key, tool, role, digest, timeout, gated=gated)]
        if builtin == "request_user_input":
            found.append(acts.PersonAsked(time, line, key, False, tool))
        elif self.may_ask is not False and role is not Role.EDIT and "require_escalated" in text:
            found.append(acts.PersonAsked(time, line, key, True, tool))
        elif builtin == "update_plan" and isinstance(plan := named.get("plan"), list):
            done = sum(isinstance(step, dict) and step.get("status") == "completed" for step in plan)
            found.append(acts.MetricsUpdated(time, line, plan=Share(done, len(plan))))
        return found

    def end(self, call_id: str, output: Raw, time: int, line: int) -> list[Act]:
        """Only a call's first output is its result."""
        if call_id not in self._open:
            return []
        call, self._last_time = self._open.pop(call_id), time
        ended, has_news = acts.CallEnded(time, line, hash(call_id)), not call.uses.isdisjoint(_TELL_NEWS)
        found: list[Act] = [ended]
        # The usual case: what a script printed adds nothing to its own calls' results.
        if self._script_called and call.role is Role.SCRIPT and not has_news and _COMPLETED.match(output):
            return found
        text = b"".join(parts := _parts_of(output))
        cut = match.end() if (match := _HEADER.match(text, 0, _SEARCHED)) else 0
        header, body = text[:cut], text[cut:]
        if header.startswith(b"Script"):
            self._settle_script(ended, call, header, body)
        elif _TYPING in call.uses and header:
            ended.digest = result_digest(body)
            if (exit_code := _exit_code_in(header)) is not None:
                found += self._end_process(self._processes.pop(call.process, ""), exit_code, body, time, line)
        elif process := _PROCESS.search(header):
            ended.outcome = Outcome.YIELDED
            self._running.put(call_id, call.role)
            self._processes.put(process[1].decode(), call_id)
        else:
            # The oldest versions wrap a command's output in JSON, with its exit code last.
            wrapped = not header and not call.uses.isdisjoint((*_SHELLS, _PATCH))
            _settle(ended, _exit_code_in(body[-80:] if wrapped else header), body, call.role)
            if not header and _REFUSED.search(body, 0, _SEARCHED):
                ended.outcome = Outcome.DROPPED
            elif self._failed.pop(call_id, False) or (not header and _FAILED.match(body)):
                ended.outcome = Outcome.FAILED
        return found + _news_in(parts, time, line) if has_news else found

    def fail(self, call_id: str) -> None:
        """Its output is yet to come, and will not show that."""
        self._failed.put(call_id, True)

    def item_ended(self, item: records.EndedCall, time: int, line: int) -> Sequence[Act]:
        """The item of a direct call bears that call's id. Any other is of a script's call."""
        if item.id in self._open:
            if item.status == "failed" and not isinstance(item, records.CommandItem):
                self.fail(item.id)
            return ()
        ended = acts.CallEnded(time, line, hash((item.id, line)))
        if isinstance(item, records.CommandItem):
            output = bytes(item.aggregated_output)[1:-1]
            if item.id in self._running or item.source == "user_shell" or not self._has_scripts:
                return self._end_process(item.id, item.exit_code, output, time, line)
            tool, role = _COMMAND, _command_role(item.command)
            digest = hash((*item.command, bytes(item.cwd)))
            _settle(ended, item.exit_code, output, role)
        elif isinstance(item, records.Edit):
            tool, role, digest = _PATCH, Role.EDIT, hash(bytes(item.changes))
            ended.digest = result_digest(bytes(item.stderr), role)
        else:
            assert isinstance(item, records.McpCall)
            tool, role = plain_name(item.tool), Role.OTHER
            digest = hash((bytes(item.server), item.tool, bytes(item.arguments)))
            ended.digest = result_digest(bytes(item.result) + bytes(item.error))
        if item.status == "declined":
            ended.outcome = Outcome.DROPPED
        elif item.status == "failed" and ended.exit_code is None:
            ended.outcome = Outcome.FAILED
        took = item.duration.secs * SECOND + item.duration.nanos // 1000 if item.duration else 0
        # It may have begun before the last act, but acts keep their order.
        began = min(max(time - took, self._last_time), time) if self._open else time
        alongside = self._script_is_batch and self._script_called
        self._last_time, self._script_called = time, True
        role = Role.WAIT if self._script_sleeps else role
        return [
            acts.CallRequested(began, line, ended.key, tool, role, digest, inner=True, alongside=alongside),
            ended,
        ]

    def _end_process(
        self, call: str, exit_code: int | None, output: bytes, time: int, line: int
    ) -> list[Act]:
        """An item tells of it, or a poll, or both."""
        if call not in self._running:
            return []
        ended = acts.CallEnded(time, line, hash(call))
        _settle(ended, exit_code, output, self._running.pop(call))
        return [ended]

    def _settle_script(self, ended: acts.CallEnded, call: _Open, header: bytes, body: bytes) -> None:
        """A script completes whatever its commands' exit codes are."""
        if header.startswith(b"Script running"):
            ended.outcome = Outcome.YIELDED
        elif header.startswith(b"Script failed"):
            ended.outcome = Outcome.DROPPED if _REFUSED.search(body[-_SEARCHED:]) else Outcome.FAILED
            ended.digest, ended.code = result_digest(_PRINTED_HEADER.sub(b"", body)), "threw"
        elif call.role is Role.SCRIPT and not self._script_called:
            printed = b"".join(_PRINTED_HEADER.findall(body)) if _COMMAND in call.uses else b""
            _settle(ended, _exit_code_in(printed), _PRINTED_HEADER.sub(b"", body), Role.RUN)
            if b"session_id" in printed:
                ended.outcome = Outcome.YIELDED


def _settle(ended: acts.CallEnded, exit_code: int | None, result: bytes, role: Role) -> None:
    ended.digest, ended.exit_code = result_digest(result, role), exit_code or None
    if exit_code:
        # Codex writes -1 for a process that it killed.
        ended.outcome = Outcome.DROPPED if exit_code == -1 else Outcome.FAILED


def _without_pragma(script: str) -> tuple[str, int]:
    """With the timeout that a script's first line may declare."""
    pragma = _PRAGMA.match(script)
    if pragma is None:
        return script.strip(), _YIELDS_AFTER
    declared = 0
    with suppress(ValueError):
        declared = timeout_of(float(pragma[1] or 0), 1000)
    return script[pragma.end() :].strip(), declared or _YIELDS_AFTER


def _role_of(tool: str, arguments: dict[str, Any]) -> Role:
    if tool in _SHELLS:
        return _command_role(arguments.get("cmd") or arguments.get("command"))
    if tool == _TYPING:
        return Role.RUN if arguments.get("chars") else Role.WAIT
    return _ROLES.get(tool, Role.OTHER)


def _command_role(command: object) -> Role:
    if isinstance(command, list):
        through_shell = len(command) > 2 and command[-2] in ("-lc", "-c")
        command = command[-1] if through_shell else " ".join(map(str, command))
    return Role.EDIT if isinstance(command, str) and command.startswith(_PATCH) else command_role(command)


def _timeout_of(tool: str, arguments: dict[str, Any]) -> int:
    if tool == _COMMAND:
        return _YIELDS_AFTER
    if tool in _POLLS or tool in _SHELLS or tool == _TYPING:
        return max(timeout_of(arguments.get(name), 1000) for name in _TIMEOUTS)
    return 0


def _parts_of(output: Raw) -> list[bytes]:
    """Each still encoded, less its quotes."""
    if (whole := bytes(output)).startswith(b"["):
        return [bytes(part.text or part.image_url)[1:-1] for part in _decode_parts(whole)]
    return [whole[1:-1]]


def _exit_code_in(text: bytes) -> int | None:
    found = _EXIT_CODE.search(text)
    return int(found[1]) if found else None


def _news_in(parts: list[bytes], time: int, line: int) -> list[Act]:
    found: list[Act] = []
    for part in parts:
        with suppress(*DAMAGE):
            news = _decode_news(_decode_text(b'"%b"' % part).encode())
            if news.goal:
                found.append(acts.GoalChanged(time, line, news.goal.status == "blocked"))
            if news.agent_id:
                found.append(acts.ChildStarted(time, line, news.agent_id))
    return found
