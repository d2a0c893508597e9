"""Translates Codex's records into acts. A record goes by its innermost type; those of items have capitals."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending
from diagtui_core.agent.parsing import DAMAGE, Parser, any_of, decoder, micros_at, tagged
from diagtui_core.errors import InputError
from diagtui_core.formats.codex import predates_envelopes, records
from diagtui_core.formats.codex.calls import CodexCalls
from diagtui_core.formats.codex.meter import TokenMeter
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import plain_name

_NO_ACT = frozenset(
    """
    world_state inter_agent_communication inter_agent_communication_metadata additional_tools
    thread_settings_applied thread_name_updated thread_rolled_back agent_message agent_reasoning
    agent_reasoning_raw_content context_compacted compaction compaction_summary ghost_snapshot error
    exec_command_end patch_apply_end web_search_end image_generation_end
    view_image_tool_call tool_search_output undo_completed
    collab_agent_spawn_end collab_agent_interaction_end collab_waiting_end collab_close_end collab_resume_end
    Reasoning ContextCompaction Plan WebSearch ImageView ImageGeneration HookPrompt Sleep DynamicToolCall
    Extension sub_agent_activity
    """.split()  # noqa: SIM905
)
_REVIEW = 1
_decode_line, _decode_opening = decoder(records.CodexLine), decoder(records.HeaderLine)


class CodexParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self._calls, self._meter = CodexCalls(), TokenMeter()
        # A fork or a subagent may open with its parent's records, under fresh timestamps.
        self._copying = False
        self._own_from: int | None = None
        # Older versions log no errors, and the oldest no turns.
        self._logs_errors = self._logs_turns = False
        self._in_turn = self._replying = False
        # A review has begun, and its prompt is yet to come.
        self._review_due = False
        # Of the open turn.
        self._of_goal = self._worked = self._compacted = self._owes_reply = False

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        decode, handlers = _decoding()
        try:
            record = decode(line)
        except DAMAGE:
            return self._without_handler(line)
        fields = getattr(record.payload, "item", record.payload)
        if self._copying and self._is_copied(fields, record.ordinal):
            return ()
        self._logs_errors |= record.ordinal is not None
        return handlers[type(fields)](self, fields, micros_at(record.timestamp), number)

    def _without_handler(self, line: bytes) -> Sequence[Act]:
        """It is a header, tells nothing, is unknown, or is damaged."""
        if self.info.id is None and predates_envelopes(line):
            raise InputError(
                _("this Codex log is too old to read: those of September 2025 and before have no times")
            )
        record = _decode_line(line)
        if record.type == "session_meta":
            return self._header(_decode_opening(line).payload)
        kind, item = record.payload.type or record.type, record.payload.item
        if kind == "item_completed" and isinstance(item, records.ItemType):
            kind = item.type
        if self._copying and self._is_copied(None, record.ordinal):
            return ()
        if record.type in _RECORDS or (record.type in _CARRIERS and (kind in _PAYLOADS or kind in _ITEMS)):
            raise ValueError
        self.unknown += kind not in _NO_ACT
        return ()

    def _header(self, header: records.SessionMeta) -> Sequence[Act]:
        if self.info.id is None:
            # A parent never names its reviewer, which is therefore a session of its own.
            reviews = header.source == {"subagent": "review"}
            self.info.id, self.info.parent = header.id, None if reviews else header.parent_thread_id
            self.info.version = plain_name(header.cli_version or "") or None
            self.info.folder, self.info.branch = header.cwd, header.git.branch if header.git else None
            self._logs_errors = header.history_mode is not None
            self._own_from = header.subagent_history_start_ordinal
            self._meter.inherits = bool(header.forked_from_id) or header.history_base is not None
        elif header.id != self.info.id and not (self._logs_turns or self._in_turn):
            self._copying = True
        return ()

    def _is_copied(self, fields: object, ordinal: int | None) -> bool:
        if self._own_from is not None and ordinal is not None:
            self._copying = ordinal < self._own_from
        elif isinstance(fields, records.TaskStarted):
            # Both ids sort by time.
            self._copying = (fields.turn_id or "") < (self.info.id or "")
        return self._copying

    def _turn_started(self, start: records.TaskStarted, time: int, line: int) -> Sequence[Act]:
        # A resume leaves no mark but this.
        killed = [acts.Resumed(time, line)] if self._in_turn and self._logs_turns else []
        self._logs_turns = self._in_turn = self._owes_reply = True
        self._replying = self._worked = self._compacted = False
        self._of_goal = start.turn_attribution is not None and start.turn_attribution.turn_trigger == "goal"
        self._calls.drop_open()
        return [*killed, acts.TurnStarted(time, line)]

    def _turn_completed(self, end: records.TaskComplete, time: int, line: int) -> Sequence[Act]:
        ended = acts.TurnEnded(time, line)
        if end.error and end.error.message.endswith("max_output_tokens"):
            ended.how = Ending.CUT_SHORT
        elif end.error:
            ended.how, ended.code = Ending.FAILED, _error_kind(end.error)
            if ended.code.startswith("usage_limit"):
                ended.resets_at = self._meter.limit_resets_at(time)
        elif not self._logs_errors and self._owes_reply and bytes(end.last_agent_message) == b"null":
            ended.how = Ending.FAILED
        # A turn that did nothing but compact was a person's doing.
        by_hand = self._compacted and not (self._worked or self._of_goal)
        return [*([acts.Prompted(time, line)] if by_hand else []), *self._close(ended)]

    def _turn_aborted(self, _payload: object, time: int, line: int) -> Sequence[Act]:
        return self._close(acts.TurnEnded(time, line, Ending.CANCELLED))

    def _close(self, ended: acts.TurnEnded) -> Sequence[Act]:
        self._in_turn = self._replying = False
        self._calls.drop_open()
        return [ended]

    def _settings(self, settings: records.TurnContext, time: int, line: int) -> Sequence[Act]:
        self.info.folder = settings.cwd or self.info.folder
        if settings.approval_policy is not None:
            self._calls.may_ask = settings.approval_policy != "never"
        return [acts.MetricsUpdated(time, line, plain_name(settings.model))] if settings.model else ()

    def _prompt(self, _payload: object, time: int, line: int) -> Sequence[Act]:
        self._worked = self._owes_reply = True
        if self._review_due:
            self._review_due = False
            away = acts.TurnEnded(time, line, Ending.UNKNOWN, tentative=True)
            return [acts.Prompted(time, line), acts.JobStarted(time, line, _REVIEW), away]
        if self._logs_turns:
            return [acts.Prompted(time, line)]
        self._in_turn, self._replying = True, False
        return [acts.TurnStarted(time, line), acts.Prompted(time, line)]

    def _review_began(self, _payload: object, _time: int, _line: int) -> Sequence[Act]:
        """Another thread does the work, so this one's silence is no stall."""
        self._review_due = True
        return ()

    def _review_ended(self, _payload: object, time: int, line: int) -> Sequence[Act]:
        self._review_due = False
        return [acts.JobEnded(time, line, _REVIEW)]

    def _part_of_reply(self, _payload: object, time: int, line: int) -> Sequence[Act]:
        return [acts.ModelWrote(time, line)] if self._replying else self._begin_reply(time, line)

    def _begin_reply(self, time: int, line: int) -> Sequence[Act]:
        """Nothing marks a reply's beginning but its first part."""
        if self._replying or (self._logs_turns and not self._in_turn):
            return ()
        self._replying = self._in_turn = True
        self._meter.inherits = False
        return [acts.ModelAnswered(time, line)]

    def _message(self, message: records.CodexMessage, time: int, line: int) -> Sequence[Act]:
        if message.role != "assistant":
            return ()
        self._owes_reply = False
        found = self._part_of_reply(message, time, line)
        if self._logs_turns or message.phase == "commentary":
            return found
        return [*found, acts.TurnEnded(time, line, tentative=True)]

    def _call(self, call: records.FunctionCall, time: int, line: int) -> Sequence[Act]:
        self._worked = self._owes_reply = True
        return [*self._begin_reply(time, line), *self._calls.begin(call, time, line)]

    def _output(self, output: records.Output, time: int, line: int) -> Sequence[Act]:
        if found := self._calls.end(output.call_id or "", output.output, time, line):
            self._replying = False
        return found

    def _usage(self, record: records.UsageRecord, time: int, line: int) -> Sequence[Act]:
        if not (charged := self._meter.charge(record, time, line)):
            return ()
        # A reply may be empty.
        found = [*(() if self._calls.any_open else self._begin_reply(time, line)), *charged]
        self._replying = False
        return found

    def _count(self, count: records.TokenCount, time: int, line: int) -> Sequence[Act]:
        return self._meter.read(count, time, line)

    def _compaction(self, _payload: object, time: int, line: int) -> Sequence[Act]:
        self._compacted, self._owes_reply, self._replying = True, self._worked, False
        return [acts.Compacted(time, line)]

    def _goal(self, news: records.News, time: int, line: int) -> Sequence[Act]:
        return [acts.GoalChanged(time, line, news.goal is not None and news.goal.status == "blocked")]

    def _call_ended(self, item: records.EndedCall, time: int, line: int) -> Sequence[Act]:
        # An interrupted command is reported after its turn.
        return self._calls.item_ended(item, time, line) if self._in_turn else ()

    def _mcp_ended(self, end: records.McpEnd, _time: int, _line: int) -> Sequence[Act]:
        if end.result and (end.result.ok is None or end.result.ok.is_error):
            self._calls.fail(end.call_id)
        return ()

    def _agent_message(self, item: records.AgentMessage, time: int, line: int) -> Sequence[Act]:
        if not item.questions:
            return ()
        return [
            acts.PersonAsked(time, line, hash(item.id), False, "request_user_input_async", blocking=False)
        ]

    def _subagent_activity(self, item: records.SubagentActivity, time: int, line: int) -> Sequence[Act]:
        act = _SUBAGENT_ACTS.get(item.kind)
        return [act(time, line, item.agent_thread_id)] if act and item.agent_thread_id else ()

    def _subagent_call(self, item: records.SubagentCall, time: int, line: int) -> Sequence[Act]:
        act = _SUBAGENT_ACTS.get(item.tool)
        return [act(time, line, child) for child in item.receiver_thread_ids] if act else ()


def _error_kind(error: records.TurnError) -> str:
    if not isinstance(info := error.codex_error_info, dict):
        return plain_name(info or "")
    kind, status = next(iter(info.items()), ("", None))
    code = status.http_status_code if isinstance(status, records.Status) else None
    return f"{plain_name(kind)} {code or ''}".strip()


_SUBAGENT_ACTS: dict[str, type[acts.ChildStarted | acts.ChildEnded]] = {
    **dict.fromkeys(("started", "spawn_agent"), acts.ChildStarted),
    **dict.fromkeys(("completed", "close_agent"), acts.ChildEnded),
}
_Handler = Callable[[CodexParser, Any, int, int], Sequence[Act]]
_Handling = dict[str, tuple[type, _Handler]]
# By the type of the record; of the payload, where the record is only a carrier; and of a completed item.
_RECORDS: _Handling = {
    "turn_context": (records.TurnContext, CodexParser._settings),
    "token_usage_record": (records.UsageRecord, CodexParser._usage),
    "compacted": (records.CodexFields, CodexParser._compaction),
}
_CARRIERS = ("event_msg", "response_item")
_PAYLOADS: _Handling = {
    "task_started": (records.TaskStarted, CodexParser._turn_started),
    "task_complete": (records.TaskComplete, CodexParser._turn_completed),
    "turn_aborted": (records.CodexFields, CodexParser._turn_aborted),
    "user_message": (records.CodexFields, CodexParser._prompt),
    "message": (records.CodexMessage, CodexParser._message),
    **dict.fromkeys(
        ("reasoning", "web_search_call", "tool_search_call", "image_generation_call", "local_shell_call"),
        (records.CodexFields, CodexParser._part_of_reply),
    ),
    **dict.fromkeys(("function_call", "custom_tool_call"), (records.FunctionCall, CodexParser._call)),
    **dict.fromkeys(
        ("function_call_output", "custom_tool_call_output"), (records.Output, CodexParser._output)
    ),
    "mcp_tool_call_end": (records.McpEnd, CodexParser._mcp_ended),
    "entered_review_mode": (records.CodexFields, CodexParser._review_began),
    "exited_review_mode": (records.CodexFields, CodexParser._review_ended),
    "token_count": (records.TokenCount, CodexParser._count),
    "thread_goal_updated": (records.News, CodexParser._goal),
}
_ITEMS: _Handling = {
    "UserMessage": (records.CodexFields, CodexParser._prompt),
    "CommandExecution": (records.CommandItem, CodexParser._call_ended),
    "FileChange": (records.Edit, CodexParser._call_ended),
    "McpToolCall": (records.McpCall, CodexParser._call_ended),
    "EnteredReviewMode": (records.CodexFields, CodexParser._review_began),
    "ExitedReviewMode": (records.CodexFields, CodexParser._review_ended),
    "AgentMessage": (records.AgentMessage, CodexParser._agent_message),
    "SubAgentActivity": (records.SubagentActivity, CodexParser._subagent_activity),
    "CollabAgentToolCall": (records.SubagentCall, CodexParser._subagent_call),
}


@cache
def _decoding() -> tuple[Callable[[bytes], Any], dict[type, _Handler]]:
    """One decoder for every record that has a handler, and those handlers by the shape that they take."""
    payloads, items = (
        {tagged(kind, shape): handle for kind, (shape, handle) in table.items()}
        for table in (_PAYLOADS, _ITEMS)
    )
    carried = any_of([*payloads, tagged("item_completed", records.CodexFields, item=any_of(items))])
    shapes = {kind: shape for kind, (shape, _handle) in _RECORDS.items()} | dict.fromkeys(_CARRIERS, carried)
    lines = any_of(tagged(kind, records.CodexEnvelope, payload=shape) for kind, shape in shapes.items())
    return decoder(lines), dict(_RECORDS.values()) | payloads | items
