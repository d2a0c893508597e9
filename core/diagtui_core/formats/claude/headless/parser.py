"""Translates the stream's lines into acts: its runs and turns, and whose each message is."""

from collections.abc import Sequence

from msgspec import ValidationError
from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending
from diagtui_core.agent.parsing import Parser, Pending, TextKind, decoder
from diagtui_core.formats.claude import text
from diagtui_core.formats.claude.headless.messages import AgentMessages
from diagtui_core.formats.claude.headless.records import OutputLine, ReplyEvent
from diagtui_core.formats.claude.headless.totals import RunTotals
from diagtui_core.formats.claude.jobs import TaskNotification
from diagtui_core.formats.claude.records import ClaudeMessage, LineType, micros_of
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

_MESSAGES = ("assistant", "user")
_NO_ACT = frozenset(
    """
    system stream_event tool_use_summary rate_limit_event auth_status prompt_suggestion keep_alive
    control_request control_response control_cancel_request
    """.split()  # noqa: SIM905
)
_TASK_ENDINGS = {"completed": Ending.COMPLETED, "failed": Ending.FAILED, "stopped": Ending.CANCELLED}
_decode_line, _decode_kind = decoder(OutputLine), decoder(LineType)


class ClaudeStreamParser(Parser):
    headless = True

    def __init__(self) -> None:
        super().__init__()
        self._main, self._totals = AgentMessages(), RunTotals()
        # By the call that started each.
        self._subagents: Pending[str, AgentMessages] = Pending()
        # The turns of this run that have had no result. Those of a run with jobs all come at its end.
        self._unreported = 0
        self._socket: str | None = None
        self._model = ""
        self._had_job = False
        self._wrote_at = 0

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        try:
            record = _decode_line(line)
        except ValidationError:
            # Other types of line may use the same names for other things.
            if (kind := _decode_kind(line)).type in (*_MESSAGES, "result") or kind.subtype == "init":
                raise
            record = OutputLine(kind.type)
        time = micros_of(record.timestamp or record.written_at)
        match record.type, record.subtype:
            case ("assistant" | "user" | "stream_event", _) | ("system", "thinking_tokens"):
                return self._in_agent(record, time, number)
            case "result", _:
                return self._result(record, time, number)
            case "system", "init":
                return self._init(record, time, number)
            case "system", "task_notification":
                return self._notified(record, time, number)
            # While the main agent waits, these are about some subagent, which they do not name.
            case "system", "api_retry" if self._asks_model:
                return [acts.Retried(time, number, str(record.error_status or ""))]
            case "system", "compact_boundary" if self._asks_model:
                return [acts.Compacted(time, number)]
            case "tool_progress", _:
                # A heartbeat shows a live process, and no progress.
                return [acts.Ignored(time, number)]
        self.unknown += record.type not in _NO_ACT
        return ()

    def text_of(self, line: bytes, kind: TextKind, key: int = 0) -> str:
        return text.text_of(line, kind, key)

    @property
    def _asks_model(self) -> bool:
        return self._unreported > 0 and not (self._main.calls.open or self._waits_for_jobs)

    @property
    def _waits_for_jobs(self) -> bool:
        return self._main.ending is not None and self._main.calls.jobs.are_running

    def _init(self, record: OutputLine, time: int, line: int) -> list[Act]:
        found: list[Act] = []
        is_same = (record.session_id, record.messaging_socket_path) == (self.info.id, self._socket)
        goes_on = bool(self._unreported and is_same and self._had_job and self._main.ending)
        if goes_on and self._main.ending:
            found.append(replace(self._main.ending, time=time, line=line))
        elif self._unreported:
            found += [*self._totals.lose_run(line), acts.TurnEnded(0, line, Ending.KILLED)]
            found.append(acts.Resumed(time, line))
        if not goes_on:
            self._main, self._subagents, self._had_job, self._unreported = (
                AgentMessages(),
                Pending(),
                False,
                0,
            )
        if record.session_id != self.info.id:
            self._totals.forget_session()
        self.info.id, self.info.folder = record.session_id, record.cwd
        self.info.version = plain_name(record.claude_code_version or "") or None
        self._socket, self._main.ending = record.messaging_socket_path, None
        self._unreported += 1
        began = acts.TurnStarted(time, line)
        return [*found, began] if goes_on else [*found, began, acts.Prompted(time, line)]

    def _in_agent(self, record: OutputLine, time: int, line: int) -> list[Act]:
        agent = self._agent_of(record)
        found = self._translate(agent, record, time, line)
        self._totals.note(found)
        if agent is not self._main:
            return _told_of(agent, found)
        for act in found:
            if isinstance(act, acts.ModelAnswered):
                self._model, self._unreported = act.model, self._unreported or 1
            self._had_job |= isinstance(act, acts.JobStarted)
        # A turn that leaves a job running gets its result only when the whole run ends.
        if record.type == "assistant" and agent.ending and self._waits_for_jobs:
            found.append(replace(agent.ending, tentative=True))
        return found

    def _translate(self, agent: AgentMessages, record: OutputLine, time: int, line: int) -> list[Act]:
        message = record.message
        if record.type not in _MESSAGES:
            found = agent.piece(record.event, time, line) if isinstance(record.event, ReplyEvent) else []
            if time - self._wrote_at >= SECOND and (agent is not self._main or self._asks_model):
                self._wrote_at = time
                found.append(acts.ModelWrote(time, line))
            return found
        if not isinstance(message, ClaudeMessage):
            raise ValueError
        if record.type == "assistant":
            return agent.reply(record, message, time, line)
        found = []
        for call, ended in agent.results(record, message, time, line).items():
            if call in self._subagents and not any(isinstance(act, acts.JobStarted) for act in ended):
                found += self._end_subagent(call, Ending.UNKNOWN, time, line)
                # The result may call it by a name that its own lines did not bear.
                ended = [act for act in ended if not isinstance(act, acts.ChildEnded)]
            found += ended
        return found

    def _agent_of(self, record: OutputLine) -> AgentMessages:
        if not (call := record.parent_tool_use_id):
            return self._main
        if call not in self._subagents:
            parent = next((agent for agent in self._subagents.values() if call in agent.calls.open), None)
            self._subagents.put(call, AgentMessages(record.agent_id or call, parent))
        return self._subagents[call]

    def _notified(self, record: OutputLine, time: int, line: int) -> list[Act]:
        notification = TaskNotification(record.task_id, record.tool_use_id, record.status)
        found = self._main.calls.jobs.notify(notification, time, line)
        if (call := record.tool_use_id or "") in self._subagents and record.status in _TASK_ENDINGS:
            found += self._end_subagent(call, _TASK_ENDINGS[record.status], time, line)
        return found

    def _end_subagent(self, call: str, how: Ending, time: int, line: int) -> list[Act]:
        agent = self._subagents.pop(call)
        failure = agent.ending if agent.ending and agent.ending.how is Ending.FAILED else None
        ending = failure or acts.TurnEnded(time, line, how)
        return [acts.InChild(time, line, agent.name, replace(ending, time=time))]

    def _result(self, record: OutputLine, time: int, line: int) -> list[Act]:
        found = self._totals.settle(record, self._model, time, line)
        ending = _ending_of(record, self._main.ending, time, line)
        if self._unreported > 1:
            # It is an earlier turn's, whose end has been told.
            self._unreported -= 1
            return found
        if not self._unreported and ending.how is Ending.COMPLETED:
            return found
        self._unreported = 0
        return [*found, ending, acts.Closed(time, line)]


def _told_of(agent: AgentMessages, found: list[Act]) -> list[Act]:
    """A subagent's acts as the stream's own. They are a sign of life for the subagent that waits for it."""
    told: list[Act] = [
        act if isinstance(act, acts.InChild) else acts.InChild(act.time, act.line, agent.name, act)
        for act in found
    ]
    if told and agent.parent:
        told += _told_of(agent.parent, [acts.Progressed(told[-1].time, told[-1].line)])
    return told


def _ending_of(result: OutputLine, by_reply: acts.TurnEnded | None, time: int, line: int) -> acts.TurnEnded:
    """The `subtype` of an API error is `success`, so that alone says nothing."""
    reason, subtype = result.terminal_reason or "", result.subtype or ""
    failed = result.is_error or subtype.startswith("error")
    if reason.startswith("aborted"):
        return acts.TurnEnded(time, line, Ending.CANCELLED)
    if failed and by_reply and by_reply.how in (Ending.FAILED, Ending.CUT_SHORT):
        return replace(by_reply, time=time, line=line)
    if failed:
        kind = plain_name(reason or (subtype if subtype != "success" else ""))
        return acts.TurnEnded(time, line, Ending.FAILED, f"{kind} {result.api_error_status or ''}".strip())
    if reason not in ("", "completed"):
        return acts.TurnEnded(time, line, Ending.UNFINISHED, plain_name(reason))
    return replace(by_reply, time=time, line=line) if by_reply else acts.TurnEnded(time, line)
