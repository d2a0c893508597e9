"""Translates Codex's records into acts. A record goes by its innermost type; those of items have capitals."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending
from diagtui_core.agent.parsing import Parser, TextKind, any_of, decoder, micros_at, tagged
from diagtui_core.errors import DAMAGE, InputError
from diagtui_core.formats.codex import records, text
from diagtui_core.formats.codex.calls import CodexCalls
from diagtui_core.formats.codex.copies import CopiedHistory
from diagtui_core.formats.codex.meter import REVIEWER, TokenMeter
from diagtui_core.formats.codex.recognition import predates_envelopes
from diagtui_core.formats.codex.turns import CodexTurn
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import plain_name

_NO_ACT = frozenset(
    """
    world_state inter_agent_communication inter_agent_communication_metadata additional_tools
    thread_settings_applied thread_rolled_back agent_message agent_reasoning agent_reasoning_raw_content
    context_compacted context_compaction compaction compaction_summary ghost_snapshot undo_completed
    patch_apply_end web_search_end image_generation_end view_image_tool_call tool_search_output
    dynamic_tool_call_request dynamic_tool_call_response guardian_assessment hook_started hook_completed
    collab_agent_spawn_end collab_agent_interaction_end collab_waiting_end collab_close_end collab_resume_end
    Reasoning ContextCompaction WebSearch ImageView ImageGeneration HookPrompt Sleep DynamicToolCall
    Extension FunctionCallOutput
    """.split()  # noqa: SIM905
)
# The keys of the job that a review is, and of the question that a plan is.
_REVIEW, _PLAN = 1, 2
_MODEL_REVIEWERS = ("auto_review", "guardian_subagent")
# A turn is replaced when a person starts something else, such as a review.
_ABORTED_BY_PERSON = ("interrupted", "replaced", "review_ended", None)
_SCHEDULED = re.compile(r"automation|heartbeat|scheduled")
_BLANK = re.compile(rb'\[(?:\{(?:"type": ?"\w+", ?)?"text": ?"(?: |\\n)*"[^{}]{0,60}\})?\]')
_decode_line, _decode_opening = decoder(records.CodexLine), decoder(records.HeaderLine)


class CodexParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self._calls, self._meter = CodexCalls(), TokenMeter()
        self._header = records.SessionMeta("")
        # Set while what is read may be a copy of the parent's records.
        self._copy: CopiedHistory | None = None
        # Older versions log no errors, and the oldest no turns.
        self._logs_errors = self._logs_turns = False
        self._in_turn = self._replying = False
        # Under `codex exec` nobody is there to ask. It may resume a terminal's thread, and the reverse.
        self._headless = False
        # A review has begun, and its prompt is yet to come.
        self._review_due = False
        self._plan_waits = False
        self._turn = CodexTurn()

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        decode, handlers = _decoding()
        try:
            record = decode(line)
        except DAMAGE:
            return self._without_handler(line)
        fields, time = getattr(record.payload, "item", record.payload), micros_at(record.timestamp)
        if self._copy and self._is_copied(self._copy, fields, record.ordinal, time):
            return ()
        self._logs_errors |= record.ordinal is not None
        return handlers[type(fields)](self, fields, time, number)

    def text_of(self, line: bytes, kind: TextKind, key: int = 0) -> str:
        return text.text_of(line, kind, key, self._calls.failed)

    def _without_handler(self, line: bytes) -> Sequence[Act]:
        """It is a header, tells nothing, is unknown, or is damaged."""
        if self.info.id is None and predates_envelopes(line):
            raise InputError(
                _("this Codex log is too old to read: those of September 2025 and before have no times")
            )
        record = _decode_line(line)
        if record.type == "session_meta":
            return self._session_meta(_decode_opening(line).payload)
        kind, item = record.payload.type or record.type, record.payload.item
        if kind == "item_completed" and isinstance(item, records.ItemType):
            kind = item.type
        if self._copy and self._is_copied(self._copy, None, record.ordinal, micros_at(record.timestamp)):
            return ()
        if record.type in _RECORDS or (record.type in _CARRIERS and (kind in _PAYLOADS or kind in _ITEMS)):
            raise ValueError
        self.unknown += kind not in _NO_ACT
        return ()

    def _session_meta(self, header: records.SessionMeta) -> Sequence[Act]:
        if self.info.id is None:
            self._header, self.info.id, self.info.parent = header, header.id, header.parent
            self.info.alias = REVIEWER if header.is_reviewer else None
            self.info.version = plain_name(header.cli_version or "") or None
            self.info.folder, self.info.branch = header.cwd, header.git.branch if header.git else None
            self._logs_errors, self._headless = header.history_mode is not None, header.source == "exec"
            self._meter.inherits = bool(header.forked_from_id or header.parent or header.history_base)
            self._copy = CopiedHistory(header) if self._meter.inherits else None
        elif not (self._logs_turns or self._in_turn):
            self._copy = self._copy or CopiedHistory(self._header)
            self._copy.note_header(header)
        return ()

    def _is_copied(self, copy: CopiedHistory, fields: object, ordinal: int | None, time: int) -> bool:
        is_copied = copy.holds(fields, ordinal, time)
        self._copy = None if copy.is_over else copy
        return is_copied

    def _turn_started(self, start: records.TaskStarted, time: int, line: int) -> Sequence[Act]:
        if self._in_turn and start.turn_id and start.turn_id == self._turn.id:
            return ()
        # A resume leaves no mark but this.
        killed = [acts.Resumed(time, line)] if self._in_turn and self._logs_turns else []
        trigger = (start.turn_attribution and start.turn_attribution.turn_trigger) or ""
        # Each request to a reviewer is a fresh task, as a heartbeat is.
        is_scheduled = self._header.is_reviewer or _SCHEDULED.search(trigger) is not None
        self._headless = {"exec": True, "user": False}.get(trigger, self._headless)
        self._logs_turns = self._in_turn = True
        self._replying, self._turn = False, CodexTurn(start.turn_id, is_scheduled or trigger == "goal")
        self._calls.drop_open()
        started = [*killed, *self._drop_plan(time, line), acts.TurnStarted(time, line)]
        return [*started, acts.Scheduled(time, line)] if is_scheduled else started

    def _turn_completed(self, end: records.TaskComplete, time: int, line: int) -> Sequence[Act]:
        if self._logs_turns and not (self._in_turn or end.error):
            return ()
        ended = self._turn.ending(end, time, line, logs_errors=self._logs_errors)
        if ended.code.startswith("usage_limit"):
            ended.resets_at = self._meter.limit_resets_at(time)
        is_chore = self._turn.is_chore and not end.last_agent_message
        return [*([acts.Prompted(time, line)] if is_chore else []), *self._close(ended)]

    def _turn_aborted(self, abort: records.TurnAborted, time: int, line: int) -> Sequence[Act]:
        # Only a signal can interrupt `codex exec`.
        by_person = abort.reason in _ABORTED_BY_PERSON and not self._headless
        return self._close(acts.TurnEnded(time, line, Ending.CANCELLED, by_person=by_person))

    def _close(self, ended: acts.TurnEnded) -> Sequence[Act]:
        self._in_turn = self._replying = False
        self._calls.drop_open()
        return [ended] if ended.how is Ending.COMPLETED else [*self._drop_plan(ended.time, ended.line), ended]

    def _error(self, error: records.TurnError, _time: int, _line: int) -> Sequence[Act]:
        self._turn.error = error
        return ()

    def _settings(self, settings: records.TurnContext, time: int, line: int) -> Sequence[Act]:
        """These are logged when the model is about to be asked."""
        self._turn.owes_reply |= not self._turn.message_line
        self.info.folder = settings.cwd or self.info.folder
        if self._headless or settings.approvals_reviewer in _MODEL_REVIEWERS:
            self._calls.may_ask = False
        elif settings.approval_policy is not None:
            self._calls.may_ask = settings.approval_policy != "never"
        return [acts.MetricsUpdated(time, line, plain_name(settings.model))] if settings.model else ()

    def _named(self, _payload: object, _time: int, line: int) -> Sequence[Act]:
        self.info.title_line = line
        return ()

    def _prompt(self, _payload: object, time: int, line: int) -> Sequence[Act]:
        self._expect_reply()
        if self._review_due:
            self._review_due = False
            away = acts.TurnEnded(time, line, Ending.UNKNOWN, tentative=True)
            return [acts.Prompted(time, line), acts.JobStarted(time, line, _REVIEW), away]
        if self._logs_turns:
            return () if self._header.is_reviewer else [acts.Prompted(time, line)]
        self._in_turn, self._replying = True, False
        return [acts.TurnStarted(time, line), acts.Prompted(time, line)]

    def _expect_reply(self) -> None:
        turn = self._turn
        turn.worked, turn.owes_reply, turn.message_line = True, True, None

    def _plan(self, _item: object, time: int, line: int) -> Sequence[Act]:
        """Its turn ends by asking whether to carry it out, where a person is there to ask."""
        self._turn.asked_person = True
        if self.info.parent or self._headless:
            return ()
        self._plan_waits = True
        return [acts.PersonAsked(time, line, _PLAN, False, acts.PLAN, blocking=False)]

    def _drop_plan(self, time: int, line: int) -> Sequence[Act]:
        waited, self._plan_waits = self._plan_waits, False
        return [acts.PersonAnswered(time, line, _PLAN)] if waited else ()

    def _review_began(self, _payload: object, _time: int, _line: int) -> Sequence[Act]:
        """Another thread does the work, so this one's silence is no stall."""
        self._review_due = True
        return ()

    def _review_ended(self, _payload: object, time: int, line: int) -> Sequence[Act]:
        self._review_due = self._turn.owes_reply = False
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
        self._turn.message_line = line
        self._turn.owes_reply &= _BLANK.fullmatch(message.content) is not None
        found = self._part_of_reply(message, time, line)
        if self._logs_turns or message.phase == "commentary":
            return found
        return [*found, acts.TurnEnded(time, line, tentative=True, answer_line=line)]

    def _call(self, call: records.FunctionCall, time: int, line: int) -> Sequence[Act]:
        self._expect_reply()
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

    def _raw_response(self, response: records.RawResponse, time: int, line: int) -> Sequence[Act]:
        return self._meter.charge_reviewer(response, time, line)

    def _count(self, count: records.TokenCount, time: int, line: int) -> Sequence[Act]:
        return self._meter.read(count, time, line)

    def _compaction(self, _payload: object, time: int, line: int) -> Sequence[Act]:
        self._turn.compacted, self._replying = True, False
        return [acts.Compacted(time, line)]

    def _goal(self, news: records.News, time: int, line: int) -> Sequence[Act]:
        return [acts.GoalChanged(time, line, news.goal is not None and news.goal.status == "blocked")]

    def _call_ended(self, item: records.EndedCall, time: int, line: int) -> Sequence[Act]:
        # An interrupted command is reported after its turn.
        return self._calls.item_ended(item, time, line) if self._in_turn else ()

    def _command_ended(self, end: records.CommandEnd, time: int, line: int) -> Sequence[Act]:
        output = bytes(end.aggregated_output)[1:-1]
        return (
            self._calls.end_process(end.call_id, end.exit_code, output, time, line) if self._in_turn else ()
        )

    def _mcp_ended(self, end: records.McpEnd, _time: int, _line: int) -> Sequence[Act]:
        if end.result and (end.result.ok is None or end.result.ok.is_error):
            self._calls.failed.put(end.call_id, True)
        return ()

    def _agent_message(self, item: records.AgentMessage, time: int, line: int) -> Sequence[Act]:
        if not item.questions:
            return ()
        self._turn.asked_person = True
        return [
            acts.PersonAsked(time, line, hash(item.id), False, "request_user_input_async", blocking=False)
        ]

    def _subagent_activity(self, item: records.SubagentActivity, time: int, line: int) -> Sequence[Act]:
        act = _SUBAGENT_ACTS.get(item.kind)
        return [act(time, line, item.agent_thread_id)] if act and item.agent_thread_id else ()

    def _subagent_call(self, item: records.SubagentCall, time: int, line: int) -> Sequence[Act]:
        act = _SUBAGENT_ACTS.get(item.tool)
        return [act(time, line, child) for child in item.receiver_thread_ids] if act else ()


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
    "turn_aborted": (records.TurnAborted, CodexParser._turn_aborted),
    "error": (records.TurnError, CodexParser._error),
    "thread_name_updated": (records.CodexFields, CodexParser._named),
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
    "exec_command_end": (records.CommandEnd, CodexParser._command_ended),
    "sub_agent_activity": (records.SubagentActivity, CodexParser._subagent_activity),
    "raw_response_completed": (records.RawResponse, CodexParser._raw_response),
    "mcp_tool_call_end": (records.McpEnd, CodexParser._mcp_ended),
    "entered_review_mode": (records.CodexFields, CodexParser._review_began),
    "exited_review_mode": (records.CodexFields, CodexParser._review_ended),
    "token_count": (records.TokenCount, CodexParser._count),
    "thread_goal_updated": (records.News, CodexParser._goal),
}
_ITEMS: _Handling = {
    "UserMessage": (records.CodexFields, CodexParser._prompt),
    "Plan": (records.CodexFields, CodexParser._plan),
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
