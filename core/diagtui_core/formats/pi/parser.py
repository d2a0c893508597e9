"""Translates Pi's entries into acts."""

import re
from collections.abc import Sequence

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending, Outcome, Role, Tokens
from diagtui_core.agent.parsing import (
    Parser,
    Pending,
    call_digest,
    command_role,
    decoder,
    micros_at,
    result_digest,
    timeout_of,
)
from diagtui_core.formats.pi import records
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

_ROLES = {
    **dict.fromkeys(("read", "grep", "find", "ls"), Role.READ),
    **dict.fromkeys(("edit", "write"), Role.EDIT),
}
_ENDINGS = {"stop": Ending.COMPLETED, "length": Ending.CUT_SHORT, "aborted": Ending.CANCELLED}
_NO_ACT = frozenset({"thinking_level_change", "custom", "custom_message", "label"})
_NO_ACT_ROLES = frozenset(
    {"system", "bashExecution", "custom", "hookMessage", "branchSummary", "compactionSummary"}
)
_COMMAND_END = re.compile(
    rb'Command (?:exited with code (-?\d{1,4})|(timed out) after [\d.]+ seconds|aborted)(?:\\n)*"'
)
_HTTP_STATUS = re.compile(rb'"([1-5]\d\d)\b')
# Pi marks a retry at once. Before it did, only the next reply showed one, after a pause of up to 8 s.
_MARKED_RETRY, _UNMARKED_RETRY = SECOND, 15 * SECOND
_OTHER, _OK = Role.OTHER, Outcome.OK
_decode_entry, _decode_blocks = decoder(records.Entry), decoder(list[records.PiBlock])


class PiParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        # A fork opens with its parent's entries, which keep their older times.
        self._forked_at = 0
        self._calls: Pending[str, Role] = Pending()
        # The entry of a failed request that may yet be tried again, and the kind of its error.
        self._failed: tuple[str | None, str] | None = None

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        entry = _decode_entry(line)
        time = micros_at(entry.timestamp)
        if entry.type == "session":
            self.info.id, self.info.version = entry.id, f"v{entry.version}"
            self.info.folder = entry.cwd
            is_fork = bytes(entry.parent_session) != b"null" or bytes(entry.branched_from) != b"null"
            self._forked_at = time if is_fork else 0
            return ()
        if time < self._forked_at:
            return ()
        match entry.type:
            case "message" if entry.message:
                return self._message(entry, entry.message, time, number)
            case "message":
                raise ValueError
            case "context_edit":
                return (
                    self._retry(time, number) if self._failed and self._failed[0] == entry.target_id else ()
                )
            case "compaction":
                return [*_charged(entry.usage, time, number), acts.Compacted(time, number)]
            case "branch_summary" | "usage":
                return _charged(entry.usage, time, number)
            case "session_info":
                self.info.title_line = number
                return ()
            case "model_change":
                return [acts.MetricsUpdated(time, number, plain_name(entry.model_id or ""))]
        self.unknown += entry.type not in _NO_ACT
        return ()

    def _message(
        self, entry: records.Entry, message: records.PiMessage, time: int, line: int
    ) -> Sequence[Act]:
        if message.role == "toolResult":
            ended = self._result(message, time, line)
            return [ended, *_charged(message.usage, time, line)] if message.usage else [ended]
        if message.role == "assistant":
            if self._failed:
                return self._retry(time, line) + self._reply(entry, message, time, line)
            return self._reply(entry, message, time, line)
        if message.role != "user":
            self.unknown += message.role not in _NO_ACT_ROLES
            return ()
        # Calls that are still open never get results: their process was killed.
        resumed = [acts.Resumed(time, line)] if self._calls else []
        self._calls.clear()
        self._failed = None
        return [*resumed, acts.TurnStarted(time, line), acts.Prompted(time, line)]

    def _retry(self, time: int, line: int) -> list[Act]:
        failed, self._failed = self._failed, None
        return [acts.Retried(time, line, failed[1])] if failed else []

    def _reply(self, entry: records.Entry, message: records.PiMessage, time: int, line: int) -> list[Act]:
        self._calls.clear()
        model, reason = plain_name(message.model or ""), message.stop_reason
        if reason == "error":
            self._failed = (entry.id, kind := _error_kind(bytes(memoryview(message.error_message)[:40])))
            doubt = _UNMARKED_RETRY if message.duration_ms is None else _MARKED_RETRY
            failed = acts.TurnEnded(time, line, Ending.FAILED, kind, tentative=True, doubt=doubt)
            return [*_charged(message.usage, time, line, model), failed]
        found: list[Act] = [acts.ModelAnswered(time, line, model, _tokens(message.usage))]
        # The calls of a reply that was aborted or cut short are never run.
        for block in () if reason in ("aborted", "length") else _decode_blocks(message.content):
            if block.type == "toolCall":
                found.append(self._call(block, time, line))
        if reason in _ENDINGS and not self._calls:
            found.append(acts.TurnEnded(time, line, _ENDINGS[reason]))
        return found

    def _call(self, block: records.PiBlock, time: int, line: int) -> Act:
        role, timeout = _ROLES.get(block.name, _OTHER), 0
        if block.name == "bash" and isinstance(block.arguments, dict):
            role = command_role(block.arguments.get("command"))
            timeout = timeout_of(block.arguments.get("timeout"), SECOND)
        self._calls.put(block.id, role)
        digest = call_digest(block.name, block.arguments, ("timeout",))
        return acts.CallRequested(time, line, hash(block.id), plain_name(block.name), role, digest, timeout)

    def _result(self, message: records.PiMessage, time: int, line: int) -> Act:
        text, role = bytes(message.content), self._calls.pop(message.tool_call_id, _OTHER)
        ended = acts.CallEnded(time, line, hash(message.tool_call_id), _OK, result_digest(text, role))
        if message.is_error:
            how = _COMMAND_END.search(text[-120:])
            ended.outcome = Outcome.DROPPED if how and not how.lastindex else Outcome.FAILED
            ended.exit_code = int(how[1]) if how and how[1] else None
            ended.code = "timeout" if how and how[2] else ""
        return ended


def _tokens(usage: records.PiUsage | None) -> Tokens | None:
    tokens = usage and Tokens(usage.input + usage.cache_write, usage.cache_read, usage.output)
    return tokens if tokens and (tokens.input or tokens.cached or tokens.output) else None


def _charged(usage: records.PiUsage | None, time: int, line: int, model: str = "") -> list[Act]:
    tokens = _tokens(usage)
    return [acts.TokensUsed(time, line, tokens, model)] if tokens else []


def _error_kind(opening: bytes) -> str:
    """Of the private message, only an HTTP status at its start, or that it timed out."""
    if status := _HTTP_STATUS.match(opening):
        return f"HTTP {status[1].decode()}"
    return "timeout" if opening.startswith(b'"Request timed out') else ""
