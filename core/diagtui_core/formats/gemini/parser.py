"""Translates Gemini CLI's lines into acts. A message is written again, whole, each time that it changes."""

import re
from collections.abc import Sequence

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending, Role, Tokens
from diagtui_core.agent.parsing import Parser, Pending, TextKind, ends_in_call_markup, micros_at
from diagtui_core.errors import InputError
from diagtui_core.formats.gemini import OLD_LAYOUT, calls, text
from diagtui_core.formats.gemini.records import GeminiLine, HeaderChange, decode_line
from diagtui_core.instants import SECOND
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import plain_name

# The host's own messages in the user's role, to which the model does not reply.
_NO_PROMPT = ("<session_context>", "<state_snapshot>", "I ran the following shell command")
_HTTP_STATUS = re.compile(r'(?:"code\\?": ?|[Ss]tatus:? )([45]\d\d)\b')
# A reply's calls follow it in a moment. An empty reply may be asked for again, which is not logged.
_CALLS_FOLLOW, _UNLOGGED_RETRY = SECOND, 60 * SECOND
# Words typed in mid-turn are written right after what they waited for.
_QUEUED = 5 * SECOND


class GeminiParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self._is_subagent = self._logs_calls_late = False
        self._time = 0
        self._in_turn = self._cancelled = False
        # The messages that were read, with whether their tokens are counted.
        self._seen: Pending[str, bool] = Pending()
        # The role of each call that is open, and None for one that has ended.
        self._calls: Pending[str, Role | None] = Pending()
        # A resume and a compaction begin with the same line. A prompt and a summary after it look alike
        # too, so the time of such a message is held until the next line tells which it was.
        self._reopened = self._copying = False
        self._held: int | None = None

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        if OLD_LAYOUT.match(line) or (record := decode_line(line)).messages:
            raise InputError(
                _("the log is too old to read; diagtui reads those of Gemini CLI 0.61 and later")
            )
        time = micros_at(record.timestamp)
        found = [] if self._held is None else self._release(self._held, record, number)
        if record.type is None:
            return found + self._bookkeeping(record, number)
        self._copying &= not record.is_reply and record.type in ("user", "gemini")
        if record.is_reply:
            found += self._reply(record, time, number)
        elif record.type != "gemini" and not self._copying and record.id not in self._seen:
            self._seen.put(record.id, True)
            found += self._message(record, time, number)
        self._time = max(self._time, found[-1].time) if found else self._time
        return found

    def text_of(self, line: bytes, kind: TextKind, key: int = 0) -> str:
        return text.text_of(line, kind, key)

    def _bookkeeping(self, record: GeminiLine, line: int) -> list[Act]:
        self._copying = False
        if record.change:
            self._note_change(record.change, line)
        elif record.session_id:
            self.info.id, self._is_subagent = record.session_id, record.kind == "subagent"
        elif record.patch:
            return self._resume(self._time, line)
        elif not record.rewind_to:
            self.unknown += 1
        return []

    def _note_change(self, change: HeaderChange, line: int) -> None:
        self._reopened |= change.session_id is not None
        self._logs_calls_late |= bool(change.messages)
        # A subagent's summary is its reply.
        if change.summary and not self._is_subagent:
            self.info.title_line = line

    def _release(self, time: int, following: GeminiLine, line: int) -> list[Act]:
        """The host makes up a reply to a summary, and then copies the messages that it keeps."""
        self._held = None
        if following.type == "gemini" and not following.is_reply:
            self._reopened, self._copying = False, True
            return [acts.Compacted(time, line)]
        return self._resume(time, line) + self._prompt(time, line)

    def _resume(self, time: int, line: int) -> list[Act]:
        if not self._reopened:
            return []
        self._reopened = self._in_turn = False
        return [acts.Resumed(time, line)]

    def _prompt(self, time: int, line: int) -> list[Act]:
        is_queued = self._in_turn and time - self._time < _QUEUED
        self._in_turn, self._cancelled, self._time = True, False, time
        prompted = acts.Prompted(time, line)
        return [prompted] if is_queued else [acts.TurnStarted(time, line), prompted]

    def _message(self, record: GeminiLine, time: int, line: int) -> list[Act]:
        said = record.text
        match record.type:
            case "user" if self._reopened and said and not said.startswith("<session_context>"):
                self._held = time
            case "user" if not said or said.startswith(_NO_PROMPT):
                return self._resume(time, line) if not said else []
            case "user" if said.startswith("System: "):
                self._in_turn = True
                return [acts.ModelAsked(time, line)]
            case "user":
                return self._prompt(time, line)
            case "info" if said == "Request cancelled.":
                self._in_turn, self._cancelled = False, True
                return [acts.TurnEnded(time, line, Ending.CANCELLED, by_person=True)]
            case "info" if "Response truncated due to token limits" in said[:60]:
                return [acts.TurnEnded(time, line, Ending.CUT_SHORT, tentative=True)]
            case "error" if said.startswith("[API Error:"):
                self._in_turn, status = False, _HTTP_STATUS.search(said, 0, 400)
                return [acts.TurnEnded(time, line, Ending.FAILED, f"HTTP {status[1]}" if status else "")]
            case other:
                self.unknown += other not in ("info", "warning", "error")
        return []

    def _reply(self, record: GeminiLine, time: int, line: int) -> list[Act]:
        counted, model, tokens = self._seen.get(record.id), plain_name(record.model or ""), _tokens(record)
        found: list[Act] = []
        self._reopened = False
        if counted is None and not self._cancelled:
            found.append(acts.ModelAnswered(time, line, model, tokens))
            self._time = time
            if not record.tool_calls:
                found.append(self._without_calls(record.text, time, line))
        elif tokens and not counted:
            found.append(acts.TokensUsed(max(time, self._time), line, tokens, model))
        self._seen.put(record.id, bool(counted or tokens))
        return found + self._calls_of(record, line) if record.tool_calls and not self._cancelled else found

    def _without_calls(self, answer: str, time: int, line: int) -> Act:
        """Nothing marks a turn's end, so each of these holds only until calls follow."""
        if not answer and self._logs_calls_late:
            return acts.CallsHidden(time, line)
        self._in_turn = False
        if not answer:
            return acts.TurnEnded(time, line, Ending.EMPTY, tentative=True, doubt=_UNLOGGED_RETRY)
        end = acts.TurnEnded(time, line, tentative=True, doubt=_CALLS_FOLLOW, answer_line=line)
        if ends_in_call_markup(answer):
            end.how, end.code, end.answer_line = Ending.UNFINISHED, acts.CALL_AS_TEXT, None
        return end

    def _calls_of(self, record: GeminiLine, line: int) -> list[Act]:
        batch, found = record.tool_calls or [], []
        gated = calls.may_be_gated(batch)
        for call in batch:
            if call.id not in self._calls:
                self._in_turn, self._logs_calls_late = True, call.status in calls.ENDED
                time = self._time if self._logs_calls_late else micros_at(call.timestamp)
                found += (began := calls.request(call, time, line, gated=gated))
                assert isinstance(began[0], acts.CallRequested)
                self._calls.put(call.id, began[0].role)
        for call in batch:
            if call.status in calls.ENDED and (role := self._calls.get(call.id)):
                self._calls[call.id] = None
                found += calls.result(call, role, micros_at(call.timestamp), line)
        return found


def _tokens(record: GeminiLine) -> Tokens | None:
    if (used := record.tokens) is None:
        return None
    return Tokens(max(used.input - used.cached, 0), used.cached, used.output + used.thoughts)
