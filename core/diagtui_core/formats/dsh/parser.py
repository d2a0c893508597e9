"""Translates the harness's events into acts."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from diagtui_core.activity import Share
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending, Tokens
from diagtui_core.agent.parsing import Parser, TextKind, any_of, decoder, ends_in_call_markup, tagged
from diagtui_core.errors import DAMAGE, InputError
from diagtui_core.formats.dsh import records, text
from diagtui_core.formats.dsh.calls import HarnessCalls
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import plain_name

_VERSIONS = (3, 4)
_ENDINGS = {
    "completed": Ending.COMPLETED,
    "error": Ending.FAILED,
    "aborted": Ending.CANCELLED,
    "max-tokens": Ending.CUT_SHORT,
    "blocked": Ending.UNFINISHED,
    # Written by the process that resumes, as a repair.
    "interrupted": Ending.KILLED,
}
_NO_ACT = frozenset(
    """
    step/end system/message agent/inbox/spliced request/header permission/preset sandbox/mode
    approval/policy plan/mode assistant/attempt llm/retry-started compaction/start compaction/end
    compaction/prune subagent/descriptor session-log-deepseek/delivery-accepted
    tool-workflow/run-start tool-workflow/run-end tool-workflow/agent-start tool-workflow/agent-end
    agent-preset/selected command/run command/done deliverables/presented developer/message
    feedback/message-put feedback/message-delete feedback/record hook/invoked hook/result image/offload
    model/selection schedule/change session/title-llm-request subagent/model-selection-policy
    team/member team/task team/message/queued team/message/delivered
    web/deepseek-search-llm-request workspace/changes
    """.split()  # noqa: SIM905
)
_decode_header = decoder(records.HarnessHeader)


class DshParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self._next_seq: int | None = None
        # A fork opens with its parent's events, which end at a marker and are older than the fork.
        self._copying = False
        self._forked_at = 0
        self._calls = HarnessCalls()
        # The open turn's latest reply, and its line.
        self._last_reply: tuple[records.ReplyMessage, int] | None = None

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

    def text_of(self, line: bytes, kind: TextKind, key: int = 0) -> str:
        return text.text_of(line, kind, key)

    def _decode_any(self, line: bytes) -> records.HarnessLine:
        try:
            return records.decode_line(line)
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
            # In a fork of a fork, the marker before this one was copied too.
            was_taken_for_own, self._copying = not self._copying and time >= self._forked_at, False
            return [acts.Inherited(time, number)] if was_taken_for_own else ()
        rewritten = isinstance(event.surface_op, records.Rewrite) and event.surface_op.op == "replace"
        if self._copying or time < self._forked_at or rewritten:
            return ()
        if handling := _HANDLERS.get(kind):
            shape, handle = handling
            return handle(self, _data_of(event, shape), time, number)
        if call_handling := _CALL_HANDLERS.get(kind):
            shape, handle_call = call_handling
            return handle_call(self._calls, _data_of(event, shape), time, number)
        self.unknown += kind not in _NO_ACT
        return ()

    def _turn_start(self, data: records.Placed, time: int, line: int) -> Sequence[Act]:
        self._last_reply = None
        return [acts.TurnStarted(time, line, data.turn)]

    def _turn_end(self, data: records.HarnessTurnEnd, time: int, line: int) -> Sequence[Act]:
        reason, last, self._last_reply = data.reason, self._last_reply, None
        how = _ENDINGS.get(reason.kind, Ending.UNKNOWN)
        end = acts.TurnEnded(time, line, how, reason.error.kind if reason.error else "")
        end.by_person = how is Ending.CANCELLED and reason.reason == records.AbortCause("user")
        if how is Ending.COMPLETED and last and not any(p.type == "tool-call" for p in last[0].content):
            if not (answer := last[0].text):
                end.how = Ending.EMPTY
            elif ends_in_call_markup(answer):
                end.how, end.code = Ending.UNFINISHED, acts.CALL_AS_TEXT
            else:
                end.answer_line = last[1]
        return [end]

    def _step_start(self, data: records.Placed, time: int, line: int) -> Sequence[Act]:
        return [acts.ModelAsked(time, line, data.step)]

    def _user_message(self, data: records.UserMessage, time: int, line: int) -> Sequence[Act]:
        match data.source:
            case records.Origin(kind="user"):
                return self._calls.prompted(time, line)
            case records.Origin(kind="user-question-reply", call_id=call):
                return self._calls.answered_late(call, time, line)
            case records.Origin(kind="schedule" | "webhook"):
                return [acts.Scheduled(time, line)]
            case records.Origin(kind="subagent-settled", sender_session_id=str(child)):
                return [acts.ChildEnded(time, line, child)]
        return ()

    def _reply(self, data: records.Reply, time: int, line: int) -> Sequence[Act]:
        message = data.message
        self._last_reply = (message, line) if message else None
        model = plain_name(message.source.model) if message and message.source else ""
        return [acts.ModelAnswered(time, line, model, _tokens(data.usage) if data.usage else None)]

    def _summary(self, data: records.CompactionSummary, time: int, line: int) -> Sequence[Act]:
        charged = [acts.TokensUsed(time, line, _tokens(data.usage))] if data.usage else []
        return [*charged, acts.Compacted(time, line)]

    def _retry(self, data: records.Retry, time: int, line: int) -> Sequence[Act]:
        return [acts.Retried(time, line, data.failure.kind if data.failure else "")]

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
    "compaction/summary": (records.CompactionSummary, DshParser._summary),
    "llm/retry": (records.Retry, DshParser._retry),
    "subagent/catalog": (records.Child, DshParser._child),
    "session/end-seed": (records.Seed, DshParser._resumed),
    "session/title": (records.HarnessFields, DshParser._titled),
    "working-directory/change": (records.FolderChange, DshParser._moved),
    "request/context": (records.Context, DshParser._context),
    "todo/write": (records.Todos, DshParser._todos),
    "goal/change": (records.GoalChange, DshParser._goal),
}
_CALL_HANDLERS: dict[str, tuple[type, Callable[[HarnessCalls, Any, int, int], Sequence[Act]]]] = {
    "tool/call": (records.HarnessCall, HarnessCalls.request),
    "tool/ptc-dispatch-start": (records.HarnessCall, HarnessCalls.request),
    "tool/result": (records.ToolResult, HarnessCalls.result),
    "tool/ptc-dispatch": (records.InnerResult, HarnessCalls.inner_result),
    "job/registered": (records.Job, HarnessCalls.job_registered),
    "job/settled": (records.Job, HarnessCalls.job_settled),
    "approval/asked": (records.Approval, HarnessCalls.approval_asked),
    "approval/decided": (records.Approval, HarnessCalls.approval_decided),
}


@cache
def _usual_decoder() -> Callable[[bytes], Any]:
    """For an event of a known type, with the data that its handler takes."""
    shapes = {kind: shape for table in (_HANDLERS, _CALL_HANDLERS) for kind, (shape, _) in table.items()}
    handled = (tagged(kind, records.HarnessEnvelope, data=shape) for kind, shape in shapes.items())
    return decoder(any_of([*handled, *(tagged(kind, records.HarnessEnvelope) for kind in _NO_ACT)]))


def _data_of(event: Any, shape: type) -> Any:
    return decoder(shape)(event.data) if type(event) is records.HarnessLine else event.data


def _tokens(usage: records.HarnessUsage) -> Tokens:
    fresh = usage.input_tokens + usage.cache_write_tokens
    return Tokens(
        fresh or max(usage.total_tokens - usage.cache_read_tokens - usage.output_tokens, 0),
        usage.cache_read_tokens,
        usage.output_tokens,
        written=usage.cache_write_tokens,
    )
