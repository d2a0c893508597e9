"""Translates a session's rows into acts. A row comes again, whole, each time that it changes."""

from collections.abc import Sequence

from msgspec import Struct

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending, Tokens
from diagtui_core.agent.parsing import Parser, TextKind, ends_in_call_markup
from diagtui_core.formats.opencode import calls, records, text
from diagtui_core.formats.opencode.records import OpenCodeMessage, OpenCodePart, RowData
from diagtui_core.formats.opencode.server_log import ASKING, CLOSING, RETRIED
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

# Where the host goes on by itself, the next reply begins within this time.
_GOES_ON_WITHIN = 10 * SECOND
# A request for approval is logged about as its call begins.
_ASKED_BEFORE, _ASKED_AFTER = SECOND // 4, 5 * SECOND
_CLOSES_WITHIN = 5 * SECOND
# `opencode run` refuses every approval at once. A person who has taken its session up is slower.
_REFUSES_WITHIN = 2 * SECOND
_ABORTED = "MessageAbortedError"


class _OpenCall(Struct):
    began: acts.CallRequested
    started: bool = False
    asked: bool = False
    # A digest of its output so far.
    output: int = 0


class _OpenReply(Struct):
    id: str
    model: str
    # None for a call that has ended.
    calls: dict[str, _OpenCall | None] = {}
    steps_counted: set[str] = set()
    attempts: int = 0
    retries: int = 0
    answered: bool = False
    refused: bool = False
    refused_by_host: bool = False
    answer_line: int | None = None
    call_as_text: bool = False


class OpenCodeParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self._created = self._time = 0
        self._seen: set[str] = set()
        # The user's messages that have yet to show whether a person spoke, with their times.
        self._unspoken: dict[str, int] = {}
        # Words typed in mid-turn look like a prompt after a kill, until the next reply tells which.
        self._queued_at: int | None = None
        self._in_turn = self._compacts_by_itself = self._headless = False
        self._reply: _OpenReply | None = None
        # The time and the permission of a request for approval whose call is not known yet.
        self._asking: tuple[int, str] | None = None
        # Closing aborts a reply just as a person's key does. Either of the two may be read first.
        self._closing_at = self._aborted_at = 0

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        record = records.decode_line(line)
        if record.kind == records.HEADER:
            header, info = records.decode_header(record.data), self.info
            info.id, info.parent, info.folder = header.id, header.parent or None, header.folder
            info.version, self._created = plain_name(header.version), header.created
            self._headless = header.headless
            return ()
        data, found = records.decode_data(record.data), []
        if data.info:
            found = self._message(data.info, data, number)
        elif data.part:
            data.part.id, data.part.message_id = data.row or data.part.id, data.of or data.part.message_id
            found = self._part(data.part, data.time * 1000, number, only_began=data.began)
        elif record.kind == ASKING:
            self._asking = (data.time * 1000, data.permission)
            found = self._approval(number)
        elif record.kind == CLOSING:
            self._closing_at = data.time * 1000
            found = self._cut_by_closing(number)
        elif record.kind != RETRIED:
            self.unknown += 1
        elif self._reply:
            self._reply.retries += 1
            found = [acts.Retried(data.time * 1000, number)]
        self._time = found[-1].time if found else self._time
        return found

    def text_of(self, line: bytes, kind: TextKind, key: int = 0) -> str:
        return text.text_of(line, kind)

    def _message(self, message: OpenCodeMessage, data: RowData, line: int) -> list[Act]:
        id, time, found = data.row or message.id, message.time.created * 1000, []
        # A fork copies its origin's messages, with their times.
        if id not in self._seen and message.time.created >= self._created:
            self._seen.add(id)
            if message.role == "assistant":
                found = [*self._take_queued(time, line), acts.ModelAsked(time, line)]
                self._in_turn, self._reply = True, _OpenReply(id, plain_name(message.model_id))
            else:
                self._unspoken[id] = time
        if (reply := self._reply) and reply.id == id and message.time.completed and not data.began:
            self._reply, time = None, message.time.completed * 1000
            if bytes(message.summary) == b"true" and not message.error:
                found.append(acts.Compacted(time, line))
            if end := self._end_of(message, reply, acts.TurnEnded(time, line)):
                self._in_turn = False
                found.append(end)
            if message.error and message.error.name == _ABORTED:
                self._aborted_at = time
                found += self._cut_by_closing(line)
        return found

    def _cut_by_closing(self, line: int) -> list[Act]:
        time = self._aborted_at
        if self._in_turn or not 0 <= time - self._closing_at < _CLOSES_WITHIN:
            return []
        self._aborted_at = 0
        return [acts.TurnEnded(time, line, Ending.KILLED, acts.CLOSED), acts.Closed(time, line)]

    def _prompt(self, time: int, line: int) -> list[Act]:
        # Tables give a prompt only after the reply during which it was typed.
        if self._reply or time < self._time + _GOES_ON_WITHIN * self._in_turn:
            self._queued_at = time
            return []
        self._in_turn, self._queued_at = True, None
        return [acts.TurnStarted(time, line), acts.Prompted(time, line)]

    def _take_queued(self, time: int, line: int) -> list[Act]:
        """As a reply begins. If the one before is still open, its process died."""
        queued_at, self._queued_at = self._queued_at, None
        time = time if queued_at is None else max(queued_at, self._time)
        found: list[Act] = [acts.Resumed(time, line)] if self._reply else []
        if queued_at is None:
            return found
        if self._reply or not self._in_turn:
            found.append(acts.TurnStarted(time, line))
        return [*found, acts.Prompted(time, line)]

    def _end_of(self, message: OpenCodeMessage, reply: _OpenReply, end: acts.TurnEnded) -> Act | None:
        """The turn's end, if this reply is its last."""
        error, finish = message.error, message.finish
        if reply.refused_by_host:
            end.how, end.code, end.tentative = Ending.CANCELLED, "permission_denied", True
        elif (error and error.name == _ABORTED) or reply.refused:
            end.how, end.by_person, end.tentative = Ending.CANCELLED, True, True
        elif finish == "length" or (error and error.name == "MessageOutputLengthError"):
            end.how = Ending.CUT_SHORT
        elif error:
            status = error.data.status_code
            end.how = Ending.FAILED
            end.code = f"HTTP {status}" if status and 100 <= status < 600 else plain_name(error.name)
            end.tentative = error.name == "ContextOverflowError"
        elif finish in ("content-filter", "error"):
            end.how, end.code = Ending.FAILED, finish
        elif bytes(message.summary) == b"true":
            end.tentative = self._compacts_by_itself
        elif finish == "tool-calls" or (finish and reply.calls):
            return None
        elif finish != "stop":
            # A command that the person ran has a reply that no model wrote.
            end.how, end.tentative = Ending.COMPLETED if reply.calls else Ending.UNKNOWN, True
        elif reply.call_as_text:
            end.how, end.code = Ending.UNFINISHED, acts.CALL_AS_TEXT
        else:
            end.how, end.answer_line = (
                Ending.COMPLETED if reply.answer_line else Ending.EMPTY,
                reply.answer_line,
            )
        end.doubt = _GOES_ON_WITHIN if end.tentative and not end.by_person else 0
        return end

    def _part(self, part: OpenCodePart, time: int, line: int, *, only_began: bool) -> list[Act]:
        if part.message_id in self._unspoken and not (part.synthetic or part.ignored):
            time, self._compacts_by_itself = self._unspoken.pop(part.message_id), part.auto
            return [] if part.auto else self._prompt(time, line)
        if not ((reply := self._reply) and reply.id == part.message_id):
            return []
        match part.type:
            case "tool" if part.state.status != "pending":
                return self._call(reply, part, time, line, only_began=only_began)
            case "step-finish" if part.tokens and part.id not in reply.steps_counted:
                reply.steps_counted.add(part.id)
                return self._step_end(reply, part.tokens, part.cost, time, line)
            case "step-start":
                reply.attempts += 1
                # The server's log may have told of the broken stream already.
                if reply.attempts > reply.retries + 1:
                    reply.retries += 1
                    return [acts.Retried(time, line)]
            case "text" if part.text.strip():
                reply.answer_line, reply.call_as_text = line, ends_in_call_markup(part.text)
        return (
            [acts.ModelWrote(time, line)] if part.type in ("step-start", "text", "reasoning", "tool") else []
        )

    def _step_end(
        self, reply: _OpenReply, used: records.StepTokens, cost: float | None, time: int, line: int
    ) -> list[Act]:
        written, output = used.cache.write, used.output + used.reasoning
        tokens = Tokens(used.input + written, used.cache.read, output, written=written, cost=cost or None)
        if not reply.answered:
            reply.answered = True
            return [acts.ModelAnswered(time, line, reply.model, tokens)]
        context = acts.MetricsUpdated(time, line, context=tokens.input + tokens.cached + output)
        return [acts.TokensUsed(time, line, tokens, reply.model), context]

    def _call(
        self, reply: _OpenReply, part: OpenCodePart, time: int, line: int, *, only_began: bool
    ) -> list[Act]:
        found: list[Act] = [] if reply.answered else [acts.ModelAnswered(time, line, reply.model)]
        reply.answered, state = True, part.state
        if part.id not in reply.calls:
            reply.calls[part.id] = _OpenCall(began := calls.request(part, time, line))
            found += [began, *self._approval(line)]
            if began.tool in calls.QUESTIONS:
                found.append(acts.PersonAsked(time, line, began.key, False, calls.QUESTIONS[began.tool]))
        if only_began or not (call := reply.calls[part.id]):
            return found
        key, has_ended = call.began.key, state.status in records.ENDED
        if (shown := state.metadata) and not has_ended:
            if not call.started and call.began.tool not in calls.QUESTIONS:
                call.started = True
                found += [acts.CallRunning(time, line, key)] * (call.began.gated or call.asked)
            if isinstance(shown.output, str) and (output := hash(shown.output)) != call.output:
                call.output = output
                found.append(acts.Progressed(time, line))
        if has_ended:
            reply.calls[part.id] = None
            # With the person's own words, the model goes on.
            reply.refused |= calls.is_refused(state) and "feedback" not in state.error[:100]
            at_once = time - call.began.time < _REFUSES_WITHIN
            reply.refused_by_host |= self._headless and at_once and calls.is_refused(state)
            found += calls.result(state, call.began, time, line, alongside=any(reply.calls.values()))
        if call.began.role is acts.Role.DELEGATE and shown and isinstance(child := shown.session_id, str):
            is_over = has_ended and not shown.background
            found.append((acts.ChildEnded if is_over else acts.ChildStarted)(time, line, child))
        return found

    def _approval(self, line: int) -> list[Act]:
        """The request names no call, and may be another session's."""
        if not (self._asking and self._reply):
            return []
        time, permission = self._asking
        for call in filter(None, reversed(self._reply.calls.values())):
            is_free = (
                not (call.started or call.asked) and -_ASKED_BEFORE < time - call.began.time < _ASKED_AFTER
            )
            if is_free and calls.needs(call.began, permission):
                self._asking, call.asked = None, True
                return [acts.PersonAsked(max(time, call.began.time), line, call.began.key, True)]
        return []
