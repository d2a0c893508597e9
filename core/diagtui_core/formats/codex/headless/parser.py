"""Translates the stream's lines into acts. No line has a time, and none marks a request to the model."""

import re
from collections.abc import Sequence

from msgspec import ValidationError
from msgspec.structs import astuple

from diagtui_core.activity import Share
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending, Outcome, Role, Tokens
from diagtui_core.agent.commands import CommandPurpose
from diagtui_core.agent.parsing import Parser, Pending, TextKind, decoder, ends_in_call_markup, result_digest
from diagtui_core.formats.codex import text, tools
from diagtui_core.formats.codex.headless.records import EventType, ExecEvent, ExecItem
from diagtui_core.formats.codex.meter import tokens_of
from diagtui_core.wording.redaction import plain_name

_COMMAND, _EDIT, _COLLAB = "command_execution", "file_change", "collab_tool_call"
_CALLS = (_COMMAND, _EDIT, _COLLAB, "mcp_tool_call", "web_search")
_EVENTS = ("thread.", "turn.", "item.", "error")
_THROUGH_SHELL = re.compile(r"\S*sh -l?c ")
# `shlex.split` would do, but takes time by the square of a word's length, and a command may hold a file.
_QUOTED = re.compile(r"""'([^']*+)'?|"((?:[^"\\]++|\\.)*+)"?|\\(.)""", re.DOTALL)
_ESCAPE = re.compile(r'\\([$`"\\])')
_STATUS = re.compile(r"\bstatus:? ([45][0-9]{2})\b")
_NOTHING = Tokens(0, 0, 0)
_decode_event, _decode_kind = decoder(ExecEvent), decoder(EventType)


class CodexStreamParser(Parser):
    headless, timed = True, False

    def __init__(self) -> None:
        super().__init__()
        self._in_turn = False
        # By the item's id: the key and role of each call that has not ended, and of those that are awaited.
        self._running: Pending[str, tuple[int, Role]] = Pending()
        self._awaited: Pending[str, int] = Pending()
        # The latest line began a call, so a further one may be of the same reply.
        self._replying = False
        self._ending = acts.TurnEnded(0, 0)
        self._total = _NOTHING

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        try:
            event = _decode_event(line)
        except ValidationError:
            if (kind := _decode_kind(line).type).startswith(_EVENTS):
                raise
            event = ExecEvent(kind)
        match event.type:
            case "thread.started":
                return self._thread_started(event, number)
            case "turn.started":
                return self._begin_turn(number)
            case "item.started" | "item.updated" | "item.completed" if event.item:
                return self._item(event.item, number, is_over=event.type == "item.completed")
            case "turn.completed":
                return [*self._charge(event, number), *self._end_turn(self._ending, number)]
            case "turn.failed":
                return self._end_turn(_failure(event.error.message if event.error else ""), number)
            case "error":
                is_retry = self._in_turn and event.message.startswith("Reconnecting")
                return [acts.Retried(0, number, _status_in(event.message))] if is_retry else ()
        self.unknown += 1
        return ()

    def text_of(self, line: bytes, kind: TextKind, key: int = 0) -> str:
        event = _decode_event(line)
        if kind is TextKind.ERROR:
            return event.error.message if event.error else ""
        item = event.item
        if item is None or kind is TextKind.TITLE:
            return ""
        if kind is TextKind.ANSWER:
            return item.text if item.type == "agent_message" else ""
        if item.type == _EDIT:
            return ", ".join(change.path for change in item.changes) if kind is TextKind.CALL else ""
        return text.text_of_item(line, kind, _as_written(item.command))

    def _thread_started(self, event: ExecEvent, line: int) -> list[Act]:
        found: list[Act] = [acts.Resumed(0, line)] if self._in_turn else []
        if event.thread_id != self.info.id:
            self.info.id, self._total = event.thread_id, _NOTHING
        # The turn begins here, so that a run which dies before its first request has not ended well.
        self._in_turn = False
        return found + self._begin_turn(line)

    def _begin_turn(self, line: int) -> list[Act]:
        if self._in_turn:
            return []
        self._in_turn, self._replying, self._ending = True, False, acts.TurnEnded(0, 0, Ending.EMPTY)
        self._running, self._awaited = Pending(), Pending()
        return [acts.TurnStarted(0, line), acts.Prompted(0, line)]

    def _end_turn(self, how: acts.TurnEnded, line: int) -> list[Act]:
        self._in_turn = False
        return [acts.TurnEnded(0, line, how.how, how.code, answer_line=how.answer_line), acts.Closed(0, line)]

    def _item(self, item: ExecItem, line: int, *, is_over: bool) -> list[Act]:
        if item.type == "todo_list":
            plan = Share(sum(entry.completed for entry in item.items), len(item.items))
            return [acts.MetricsUpdated(0, line, plan=plan)]
        if item.type not in (*_CALLS, "agent_message", "reasoning"):
            # An item of type `error` is a warning, after which the run goes on.
            self.unknown += item.type != "error"
            return []
        found: list[Act] = []
        if item.type not in _CALLS:
            found += self._reply(line)
            if ends_in_call_markup(item.text) and item.type == "agent_message":
                self._ending = acts.TurnEnded(0, line, Ending.UNFINISHED, acts.CALL_AS_TEXT)
            elif item.text.strip() and item.type == "agent_message":
                self._ending = acts.TurnEnded(0, line, answer_line=line)
        elif item.id not in self._running:
            found += [*self._reply(line), self._request(item, line)]
        return found + self._result(item, line) if is_over and item.type in _CALLS else found

    def _reply(self, line: int) -> list[Act]:
        """The model went on, so any command that is still open was left running."""
        found = self._begin_turn(line)
        if self._replying:
            return found or [acts.ModelWrote(0, line)]
        found += [acts.CallEnded(0, line, key, Outcome.YIELDED) for key in self._awaited.values()]
        self._awaited.clear()
        self._replying = True
        return [*found, acts.ModelAnswered(0, line)]

    def _request(self, item: ExecItem, line: int) -> Act:
        # Ids restart with each run.
        key = hash((item.id, line))
        tool, (role, target, runner), digest = _described(item, key)
        self._running.put(item.id, (key, role))
        self._awaited.put(item.id, key)
        self._ending = acts.TurnEnded(0, line, Ending.EMPTY)
        return acts.CallRequested(0, line, key, tool, role, digest, target=target, runner=runner)

    def _result(self, item: ExecItem, line: int) -> list[Act]:
        key, role = self._running.pop(item.id)
        self._awaited.pop(item.id, None)
        self._replying = False
        ended = acts.CallEnded(0, line, key)
        if item.type == _COMMAND:
            tools.settle(ended, item.exit_code, bytes(item.aggregated_output)[1:-1], role)
        else:
            ended.digest = (
                key if item.type == _EDIT else result_digest(bytes(item.result) + bytes(item.error))
            )
        if item.status in ("failed", "declined") and not item.exit_code:
            ended.outcome, ended.passed = Outcome.FAILED, None
        children = item.receiver_thread_ids if role is Role.DELEGATE else ()
        return [ended, *(acts.ChildStarted(0, line, child) for child in children)]

    def _charge(self, event: ExecEvent, line: int) -> list[Act]:
        """The usage is the thread's total, earlier runs included. One that has shrunk is this run's alone."""
        if event.usage is None:
            return []
        now, before = tokens_of(event.usage), self._total
        if any(new < old for new, old in zip(astuple(now)[:3], astuple(before)[:3], strict=True)):
            before = _NOTHING
        self._total = now
        more = (now.input - before.input, now.cached - before.cached, now.output - before.output)
        return [acts.TokensUsed(0, line, Tokens(*more, requests=0))]


def _described(item: ExecItem, key: int) -> tuple[str, CommandPurpose, int]:
    """A call's tool, by the name that Codex's own log gives it, with its purpose and its digest."""
    if item.type == _COMMAND:
        return tools.COMMAND, tools.purpose_of_command(_as_written(item.command)), hash(item.command)
    if item.type == _EDIT:
        added = next((hash(change.path) for change in item.changes if change.kind == "add"), 0)
        # An edit shows only its paths, so no two may pass for the same.
        return tools.PATCH, CommandPurpose(Role.EDIT, added), key
    tool = plain_name(item.tool or item.type)
    digest = hash((item.server, tool, bytes(item.arguments), bytes(item.query)))
    if item.type != _COLLAB:
        return tool, CommandPurpose(Role.OTHER), digest
    tool = "wait_agent" if tool == "wait" else tool
    return tool, tools.purpose_of_call(tool, {}, ""), key


def _as_written(command: str) -> str:
    """Without the shell and the quotes that Codex puts round it."""
    if not (shell := _THROUGH_SHELL.match(command)):
        return command
    return _QUOTED.sub(_unquoted, command[shell.end() :])


def _unquoted(part: re.Match[str]) -> str:
    single, double, escaped = part.groups("")
    return single + _ESCAPE.sub(r"\1", double) + escaped


def _failure(message: str) -> acts.TurnEnded:
    if message.endswith("max_output_tokens"):
        return acts.TurnEnded(0, 0, Ending.CUT_SHORT)
    status = _status_in(message)
    return acts.TurnEnded(0, 0, Ending.FAILED, status and f"HTTP {status}")


def _status_in(message: str) -> str:
    return found[1] if (found := _STATUS.search(message)) else ""
