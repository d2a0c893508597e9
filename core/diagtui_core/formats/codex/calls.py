"""Codex's tool calls as acts. A script's own calls are logged only as they end, and joined by position."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import Raw, Struct

from diagtui_core.activity import Share
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Outcome, Role
from diagtui_core.agent.commands import CommandPurpose
from diagtui_core.agent.parsing import Pending, call_digest, call_key, decoder, result_digest
from diagtui_core.errors import DAMAGE
from diagtui_core.formats.codex import outputs, records, tools
from diagtui_core.formats.codex.outputs import PRINTED_HEADER, exit_code_in
from diagtui_core.formats.codex.scripts import read_script
from diagtui_core.formats.codex.tools import COMMAND, PATCH, SCRIPT, SHELLS, TYPING, settle
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

_QUESTION = "request_user_input"
_TELL_NEWS = ("update_goal", "get_goal", "create_goal", "spawn_agent")
_COSMETIC = ("yield_time_ms", "max_output_tokens", "justification")
# Once these are allowed to start, they return or yield in a known time.
_BOUNDED = SHELLS | {PATCH}
_PRINT = SHELLS | {TYPING, "wait"}
_RETURN_CONTENTS = (Role.READ, Role.WAIT_FOR_AGENT)
_ESCALATES = re.compile(r'require_escalated|with_additional_permissions|with_escalated_permissions": ?true')
_PATCH_TEXT = re.compile(r"\*\*\* Begin Patch.*?(?:\*\*\* End Patch|\Z)", re.DOTALL)
_THREAD_ID = re.compile(r"[0-9a-f-]{36}")

# These search a result that is still encoded as JSON.
_COMPLETED = re.compile(rb'[^\\]{0,60}"Script completed')
_PROCESS = re.compile(rb"running with session ID ([0-9]+)")
_PRINTED_SOMETHING = re.compile(PRINTED_HEADER.pattern + rb'\\"(?!\\")')
_REFUSED = re.compile(rb"aborted by user|rejected by (?:the )?user")
_SEARCHED = 300

_decode_arguments, _decode_news = decoder(dict[str, Any]), decoder(records.News)
_decode_changes = decoder(dict[str, records.ItemType])


class _Open(Struct, frozen=True, gc=False):
    key: int
    role: Role
    digest: int
    # The built-in tools that it uses: itself, or those that a script names.
    uses: frozenset[str]
    # The process that it types into or polls, or the subagent that it closes.
    subject: str


class CodexCalls:
    def __init__(self) -> None:
        # Whether Codex may ask a person before it runs a call. None until the log has said.
        self.may_ask: bool | None = None
        # The calls whose outputs do not show that they failed.
        self.failed: Pending[str, bool] = Pending()
        self._open: Pending[str, _Open] = Pending()
        # Direct commands that have yielded and run on, by their ids; and those ids by process.
        self._running: Pending[str, _Open] = Pending()
        self._processes: Pending[str, str] = Pending()
        # The latest script, and whether any call of its own was logged.
        self._script = read_script("")
        self._script_called = False
        self._last_time = 0

    @property
    def any_open(self) -> bool:
        return bool(self._open)

    def drop_open(self) -> None:
        self._open.clear()

    def begin(self, call: records.FunctionCall, time: int, line: int) -> list[Act]:
        tool, text, name = plain_name(call.name), call.input, f"{call.namespace}.{call.name}"
        builtin = "" if (call.namespace or "").startswith("mcp") else tool
        named = call.arguments if isinstance(call.arguments, dict) else {}
        if isinstance(call.arguments, str):
            text = call.arguments
            # A model can write arguments that are not JSON.
            with suppress(*DAMAGE):
                named = _decode_arguments(text.encode())
        if builtin == SCRIPT:
            script = self._script = read_script(text)
            self._script_called, text, uses, timeout = False, script.code, script.uses, script.timeout
            role, target, runner = script.role, 0, ""
        else:
            uses, timeout = frozenset({builtin}), tools.timeout_of_call(builtin, named)
            role, target, runner = tools.purpose_of_call(builtin, named, text)
        digest = call_digest(name, named, _COSMETIC) if named else hash((name, text))
        key = call_key(call.call_id, prints=builtin in _PRINT and role not in _RETURN_CONTENTS)
        subject = str(named.get("session_id") or named.get("id") or named.get("target"))
        self._open.put(call.call_id, _Open(key, role, digest, uses, subject))
        self._last_time = time

        request = acts.CallRequested(
            time, line, key, tool, role, digest, timeout, target=target, runner=runner
        )
        if self.may_ask and role not in acts.POLLS:
            request.gated = True
            request.returns_within = 0 if uses.isdisjoint(_BOUNDED) else timeout or tools.YIELDS_AFTER
        if builtin == _QUESTION:
            return [request, acts.PersonAsked(time, line, key, False, tool)]
        if self.may_ask is not False and _needs_approval(uses, text):
            return [request, acts.PersonAsked(time, line, key, True, tool)]
        if builtin == "update_plan" and isinstance(plan := named.get("plan"), list):
            done = sum(isinstance(step, dict) and step.get("status") == "completed" for step in plan)
            return [request, acts.MetricsUpdated(time, line, plan=Share(done, len(plan)))]
        return [request]

    def end(self, call_id: str, output: Raw, time: int, line: int) -> list[Act]:
        """Only a call's first output is its result."""
        if call_id not in self._open:
            return []
        call, self._last_time = self._open.pop(call_id), time
        ended, has_news = acts.CallEnded(time, line, call.key), not call.uses.isdisjoint(_TELL_NEWS)
        found: list[Act] = [ended]
        # The usual case: what a script printed adds nothing to its own calls' results.
        if self._script_called and call.role is Role.SCRIPT and not has_news and _COMPLETED.match(output):
            return found
        header, body = outputs.header_and_body(parts := outputs.parts_of(output))
        if header.startswith(b"Script"):
            found[:0] = self._settle_script(ended, call, header, body)
        elif TYPING in call.uses and header:
            ended.digest = line if body and call.role is Role.WAIT else result_digest(body)
            if (exit_code := exit_code_in(header)) is not None:
                found += self.end_process(self._processes.pop(call.subject, ""), exit_code, body, time, line)
        elif process := _PROCESS.search(header):
            ended.outcome = Outcome.YIELDED
            self._running.put(call_id, call)
            self._processes.put(process[1].decode(), call_id)
        else:
            _settle_direct(ended, call, header, body, failed=call_id in self.failed)
            found += _what_else_ended(ended, call, body)
        return found + _news_in(parts, time, line) if has_news else found

    def item_ended(self, item: records.EndedCall, time: int, line: int) -> Sequence[Act]:
        """The item of a direct call bears that call's id. Any other is of a script's call."""
        if item.id in self._open:
            if item.status == "failed" and not isinstance(item, records.CommandItem):
                self.failed.put(item.id, True)
            return ()
        ended = acts.CallEnded(time, line, hash((item.id, line)))
        if isinstance(item, records.CommandItem):
            output = bytes(item.aggregated_output)[1:-1]
            if item.id in self._running or item.source == "user_shell" or not self._script.code:
                return self.end_process(item.id, item.exit_code, output, time, line)
            tool, purpose = COMMAND, tools.purpose_of_command(tools.command_text(item.command))
            digest = hash((*item.command, bytes(item.cwd)))
            settle(ended, item.exit_code, output, purpose.role)
        elif isinstance(item, records.Edit):
            changes = bytes(item.changes)
            tool, purpose, digest = PATCH, CommandPurpose(Role.EDIT, _file_added(changes)), hash(changes)
            ended.digest = result_digest(bytes(item.stderr), Role.EDIT)
        else:
            assert isinstance(item, records.McpCall)
            tool, purpose = plain_name(item.tool), CommandPurpose(Role.OTHER)
            digest = hash((bytes(item.server), item.tool, bytes(item.arguments)))
            ended.digest = result_digest(bytes(item.result) + bytes(item.error))
        if item.status == "failed" and ended.exit_code is None:
            ended.outcome, ended.passed = Outcome.FAILED, None
        took = item.duration.secs * SECOND + item.duration.nanos // 1000 if item.duration else 0
        # It may have begun before the last act, but acts keep their order.
        began = min(max(time - took, self._last_time), time) if self._open else time
        role, target, runner = CommandPurpose(Role.WAIT) if self._script.sleeps else purpose
        request = acts.CallRequested(
            began, line, ended.key, tool, role, digest, inner=True, target=target, runner=runner
        )
        request.alongside = self._script.is_batch and self._script_called
        self._last_time, self._script_called = time, True
        if item.status != "declined":
            return [request, ended]
        ended.outcome, ended.passed = Outcome.DROPPED, None
        return [request, ended, acts.Prompted(time, line)] if self.may_ask else [request, ended]

    def end_process(
        self, call_id: str, exit_code: int | None, output: bytes, time: int, line: int
    ) -> list[Act]:
        """Ends a command that had yielded. An item tells of its exit, or a poll, or both."""
        if call_id not in self._running:
            return []
        call = self._running.pop(call_id)
        settle(ended := acts.CallEnded(time, line, call.key), exit_code, output, call.role)
        return [ended]

    def _settle_script(self, ended: acts.CallEnded, call: _Open, header: bytes, body: bytes) -> list[Act]:
        """A script completes whatever its commands' exit codes are. Returns a call that has no item."""
        if header.startswith(b"Script failed"):
            ended.outcome = Outcome.DROPPED if _REFUSED.search(body[-_SEARCHED:]) else Outcome.FAILED
            ended.digest, ended.code = _digest_of_printed(body), "threw"
            return _failed_patch(ended, call) if PATCH in call.uses and outputs.PATCH_ERROR in body else []
        if call.role in acts.POLLS:
            ended.digest = ended.line if _brought_output(call, body) else _digest_of_printed(body)
        if header.startswith(b"Script running"):
            ended.outcome = Outcome.YIELDED
        elif call.role is Role.SCRIPT and not self._script_called:
            printed = b"".join(PRINTED_HEADER.findall(body)) if COMMAND in call.uses else b""
            rest = PRINTED_HEADER.sub(b"", body)
            settle(ended, exit_code_in(printed), rest if rest.strip(b'{}\\"') else b"", Role.RUN)
            if b"session_id" in printed:
                ended.outcome = Outcome.YIELDED
        return []


def _needs_approval(uses: frozenset[str], text: str) -> bool:
    if "request_permissions" in uses:
        return True
    # A patch may only quote those words.
    return not uses.isdisjoint(SHELLS) and _ESCALATES.search(_PATCH_TEXT.sub("", text)) is not None


def _settle_direct(ended: acts.CallEnded, call: _Open, header: bytes, body: bytes, *, failed: bool) -> None:
    # The oldest versions wrap a command's output in JSON, with its exit code last.
    if not header and not call.uses.isdisjoint(_BOUNDED):
        is_silent = body.startswith(b'{\\"output\\":\\"\\",')
        settle(ended, exit_code_in(body[-80:]), b"" if is_silent else body, call.role)
    else:
        settle(ended, exit_code_in(header), body, call.role)
    if not header and _REFUSED.search(body, 0, _SEARCHED):
        ended.outcome, ended.passed = Outcome.DROPPED, None
    elif failed or (not header and outputs.TOOL_ERROR.match(body)):
        ended.outcome = Outcome.FAILED
    elif call.role is Role.WAIT_FOR_AGENT and b"Wait completed" in body:
        # It is worded alike for each message that arrives.
        ended.digest = ended.line


def _what_else_ended(ended: acts.CallEnded, call: _Open, body: bytes) -> list[Act]:
    """A subagent that the call closed, or a wait for a person who has refused or answered."""
    if "close_agent" in call.uses and ended.outcome is Outcome.OK and _THREAD_ID.fullmatch(call.subject):
        return [acts.ChildEnded(ended.time, ended.line, call.subject)]
    refused = ended.outcome is Outcome.DROPPED and b"rejected" in body
    answered = _QUESTION in call.uses and b"answers" in body
    return [acts.Prompted(ended.time, ended.line)] if refused or answered else []


def _brought_output(poll: _Open, body: bytes) -> bool:
    """A process's output, and a waiting script's, is handed over once: even the same words are news."""
    if PRINTED_HEADER.search(body):
        return poll.uses.isdisjoint(SHELLS) and _PRINTED_SOMETHING.search(body) is not None
    return "wait" in poll.uses and bool(body)


def _digest_of_printed(body: bytes) -> int:
    return result_digest(PRINTED_HEADER.sub(b"", body))


def _failed_patch(script_end: acts.CallEnded, script: _Open) -> list[Act]:
    time, line, key = script_end.time, script_end.line, hash((script.key, PATCH))
    return [
        acts.CallRequested(time, line, key, PATCH, Role.EDIT, script.digest, inner=True),
        acts.CallEnded(time, line, key, Outcome.FAILED, script_end.digest),
    ]


def _file_added(changes: bytes) -> int:
    """A digest of the first file that an edit writes whole, or 0."""
    if b'"add"' not in changes:
        return 0
    return next((hash(path) for path, change in _decode_changes(changes).items() if change.type == "add"), 0)


def _news_in(parts: list[bytes], time: int, line: int) -> list[Act]:
    found: list[Act] = []
    for part in parts:
        with suppress(*DAMAGE):
            news = _decode_news(outputs.decoded(part).encode())
            if news.goal:
                found.append(acts.GoalChanged(time, line, news.goal.status == "blocked"))
            if news.agent_id:
                found.append(acts.ChildStarted(time, line, news.agent_id))
    return found
