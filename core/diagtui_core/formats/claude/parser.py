"""Translates Claude Code's lines into acts.

Requests are written at once and messages a moment later, so a request can overtake a prompt, reply or result.
"""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from msgspec import ValidationError

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending, Tokens
from diagtui_core.agent.parsing import Parser, Pending, decoder
from diagtui_core.formats.claude.calls import ClaudeCalls
from diagtui_core.formats.claude.records import ApiFailure, ClaudeLine, ClaudeMessage, ContentBlock, LineType
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

_NO_ACT = frozenset(
    """
    summary attachment progress mode permission-mode tag last-prompt tools-used
    atis-latch agent-name agent-color agent-setting pr-link worktree-state content-replacement
    file-history-snapshot file-history-delta attribution-snapshot declined-call
    api-request-shape api-request-blob fork-context-ref
    """.split()  # noqa: SIM905
)
# What a person ran without the model, and what that printed.
_LOCAL = ("<command-name>", "<local-command-", "<bash-input>", "<bash-stdout>", "<user-memory-input>")
_NOTIFICATION = "<task-notification>"
_SYNTHETIC = "<synthetic>"
_RESETS_AT = re.compile(r"usage limit reached\|([0-9]{10})\b")
_STATUS = re.compile(r"API Error: ([45][0-9]{2})\b")
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_A_TEXT = [ContentBlock("text")]
_NO_TOKENS = Tokens(0, 0, 0)
_decode_line, _decode_kind = decoder(ClaudeLine), decoder(LineType)


class ClaudeParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self._calls = ClaudeCalls()
        self._written_by: str | None = None
        self._written_for: str | None = None
        # Whether this is a subagent's log, once its first message has said.
        self._sidechain: bool | None = None
        # When the open turn began.
        self._turn: int | None = None
        # The open turn was begun by a request, and its prompt is yet to come.
        self._prompt_due = False
        # When the request that has had no reply was made; 0 if there is none.
        self._asked = 0
        self._first_request: int | None = None
        # Without a terminal, a log opens with the queueing of its own first prompt. What is older is a copy.
        self._opened_at = 0
        self._copying = self._warming_up = self._commanded = self._logs_requests = False
        # A prompt that is a copy unless a request follows: its time and line.
        self._held: tuple[int, int] | None = None
        # The reply whose lines are being written, whether it has made a call, and what each reply cost.
        self._reply, self._reply_called = "", False
        self._charged: Pending[str, Tokens] = Pending()
        self._titled_by_person = False

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        try:
            record = _decode_line(line)
        except ValidationError:
            # Other types of line may use the same names for other things.
            if (kind := _decode_kind(line).type) in _HANDLERS:
                raise
            record = ClaudeLine(kind)
        if record.version != self._written_by or record.session_id != self._written_for:
            self._identify(record)
        handle = _HANDLERS.get(record.type)
        if handle is None:
            self.unknown += record.type not in _NO_ACT
            return ()
        if self._sidechain is None and record.message:
            self._sidechain = record.is_sidechain
        if record.cwd:
            # The agent may move about, but the session belongs to the folder in which it was started.
            self.info.folder = self.info.folder or record.cwd
            self.info.branch = None if record.git_branch == "HEAD" else record.git_branch or None
        if record.forked_from:
            return ()
        time = (record.timestamp - _EPOCH) // _MICROSECOND if record.timestamp is not None else 0
        if self._opened_at:
            if 0 < time < self._opened_at:
                return ()
            if record.message:
                self._opened_at = 0
        if self._warming_up or (record.is_sidechain and not self._sidechain):
            # Nobody waits for a warm-up, and version 1 wrote its subagents into their parent's log.
            return self._charge(record.message, time, number) if record.message else ()
        return handle(self, record, time, number)

    def _identify(self, record: ClaudeLine) -> None:
        """The latest counts, since copied lines may bear another session's id."""
        self._written_by, self._written_for = record.version, record.session_id
        if record.version:
            self.info.version = plain_name(record.version)
        if record.agent_id and self._sidechain is not False:
            self.info.id, self.info.parent = record.agent_id, record.session_id
        elif record.session_id and not self.info.parent:
            self.info.id = record.session_id

    def _begin(self, time: int, line: int, *, prompted: bool) -> list[Act]:
        self._turn, self._prompt_due, self._asked, self._commanded = time, False, 0, False
        self._calls.open.clear()
        began = acts.TurnStarted(time, line)
        return [began, acts.Prompted(time, line)] if prompted else [began]

    def _go_on(self, time: int, line: int) -> list[Act]:
        """The model is at work, so a turn is open, whether or not a prompt was seen."""
        held, self._held, self._copying = self._held, None, False
        if self._turn is not None:
            return []
        found = self._begin(*held or (time, line), prompted=bool(held) or self._commanded)
        self._prompt_due = not held
        return found

    def _end(self, ending: acts.TurnEnded | acts.Resumed | acts.Closed) -> list[Act]:
        was_open, self._turn, self._asked, self._prompt_due = self._turn is not None, None, 0, False
        self._calls.open.clear()
        return [ending] if was_open or isinstance(ending, acts.Closed) else []

    def _request(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if self._first_request is None or time < self._first_request:
            self._first_request = time
        busy = self._asked or self._calls.open
        if busy and (record.base or record.keep != 0):
            if self._asked and not record.tail:
                return [acts.Retried(time, line)]
            self._asked = time
            return ()
        # A request that builds on no other, while one is open, comes from a new process.
        found = self._end(acts.Resumed(time, line)) if busy else []
        found += self._go_on(time, line)
        self._asked = time
        return [*found, acts.ModelAsked(time, line)]

    def _routed(self, _record: ClaudeLine, _time: int, _line: int) -> Sequence[Act]:
        """Written before the first prompt, by versions that log their requests."""
        self._logs_requests = True
        return ()

    def _user(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if record.message is None:
            raise ValueError
        if self._copying and self._sidechain:
            # A forked subagent logs no requests. It copies one reply, and this line briefs it.
            self._copying, self._first_request = False, 0
            return self._begin(time, line, prompted=True)
        content, calls = record.message.content, self._calls
        found: list[Act] = []
        is_prompt = True
        for block in () if isinstance(content, str) else content:
            if block.type == "tool_result":
                is_prompt = False
                if block.tool_use_id in calls.open:
                    found += calls.end(block, record, time, line)
        if is_prompt:
            return self._prompt(record, _opening_of(record.message), time, line)
        if record.tool_call_ended == "end_unknown" and found:
            found += self._end(acts.Resumed(time, line))
        return found

    def _prompt(self, record: ClaudeLine, text: str, time: int, line: int) -> Sequence[Act]:
        if text.startswith("[Request interrupted by user"):
            return () if self._copying else self._end(acts.TurnEnded(time, line, Ending.CANCELLED))
        forced = text.startswith("Stop hook feedback:")
        if record.is_compact_summary or (record.is_meta and not forced):
            return ()
        if text.startswith(_LOCAL):
            self._commanded = True
            return ()
        if self._sidechain and text == "Warmup":
            self._warming_up = True
            return ()
        notified = text.startswith(_NOTIFICATION)
        found = self._calls.notice(text.encode(), time, line) if notified else []
        prompted = not (forced or notified or record.turn_origin == "task_notification")
        if self._prompt_due and self._asked and time <= (self._turn or 0):
            return [*found, acts.Prompted(self._turn or 0, line)] if prompted else found
        if self._copying or (self._logs_requests and self._first_request is None):
            self._held = (time, line)
            return ()
        return found + self._begin(time, line, prompted=prompted)

    def _assistant(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        message = record.message
        if message is None:
            raise ValueError
        if record.is_api_error_message or message.model == _SYNTHETIC:
            return self._synthetic(record, message, time, line)
        # A copy keeps its time, so it is older than any request that this file has logged.
        if record.request_ref and self._first_request != 0:
            if self._first_request is None or time < self._first_request:
                self._copying, self._held = True, None
                return () if self._asked else self._end(acts.TurnEnded(self._turn or 0, line, Ending.UNKNOWN))
            # Copies come first. From here on, an older time is only a clock that was set back.
            self._first_request = 0
        is_new = message.id not in self._charged
        if not is_new and message.id != self._reply:
            return self._charge(message, time, line)
        found = self._answer(message, time, line) if is_new else []
        spoke = False
        for block in _A_TEXT if isinstance(message.content, str) else message.content:
            if block.type == "tool_use":
                if self._turn is None:
                    found += self._go_on(time, line)
                self._reply_called = True
                found += self._calls.begin(block, time, line)
            elif block.type == "text":
                spoke = True
        if not is_new:
            found += self._charge(message, time, line)
        if self._reply_called:
            return found
        stopped = message.stop_reason in ("end_turn", "stop_sequence")
        if stopped and spoke:
            found += self._end(acts.TurnEnded(time, line))
        elif self._turn is not None and (stopped or (spoke and message.stop_reason is None)):
            # Its text may be yet to come. In older versions, a call may be.
            found.append(acts.TurnEnded(time, line, tentative=True))
        return found

    def _answer(self, message: ClaudeMessage, time: int, line: int) -> list[Act]:
        found = self._go_on(time, line) if self._turn is None or self._copying else []
        self._reply, self._reply_called, self._prompt_due = message.id, False, False
        if time >= self._asked:
            self._asked = 0
        if self._calls.open:
            self._calls.open.clear()
        tokens = _tokens(message)
        self._charged.put(message.id or str(line), _NO_TOKENS if tokens is None else tokens)
        found.append(acts.ModelAnswered(time, line, plain_name(message.model), tokens))
        return found

    def _charge(self, message: ClaudeMessage, time: int, line: int) -> list[Act]:
        """Whatever this line's usage has beyond the largest yet seen for its reply."""
        tokens, before = _tokens(message), self._charged.get(message.id)
        if tokens is None or tokens == before or message.model == _SYNTHETIC:
            return []
        known = before or _NO_TOKENS
        most = Tokens(
            max(tokens.input, known.input), max(tokens.cached, known.cached), max(tokens.output, known.output)
        )
        self._charged.put(message.id, most)
        more = Tokens(
            most.input - known.input, most.cached - known.cached, most.output - known.output, int(not before)
        )
        return [acts.TokensUsed(time, line, more, plain_name(message.model))] if most != before else []

    def _was_overtaken(self, time: int) -> bool:
        """It is of the turn before. In any other case an older time is the fault of the clock."""
        return self._prompt_due and time < (self._turn or 0)

    def _synthetic(self, record: ClaudeLine, message: ClaudeMessage, time: int, line: int) -> Sequence[Act]:
        if self._copying or self._was_overtaken(time):
            return ()
        if not record.is_api_error_message:
            # Whoever resumes a session answers its last open message in the model's place.
            return self._end(acts.Resumed(time, line))
        kind = record.api_error or (record.error if isinstance(record.error, str) else "")
        said, status = _opening_of(message), record.api_error_status
        # Older versions tell the kind only in the text.
        if kind in ("", "unknown") and (known := _STATUS.match(said)):
            kind, status = "HTTP", int(known[1])
        if kind == "max_output_tokens" or (not kind and "output token maximum" in said):
            ending = acts.TurnEnded(time, line, Ending.CUT_SHORT)
        else:
            code = acts.THRASHING if kind == "autocompact_thrashing" else plain_name(kind)
            resets_at = int(at[1]) * SECOND if (at := _RESETS_AT.search(said)) else None
            code = f"{code} {status or ''}".strip()
            ending = acts.TurnEnded(time, line, Ending.FAILED, code, resets_at)
        return self._go_on(time, line) + self._end(ending)

    def _system(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if self._copying:
            return ()
        if record.subtype == "api_error" and self._turn is not None and self._first_request is None:
            status = record.error.status if isinstance(record.error, ApiFailure) else None
            return [acts.Retried(time, line, str(status or ""))]
        if record.subtype == "turn_duration" and not self._asked and not self._was_overtaken(time):
            return self._end(acts.TurnEnded(time, line))
        if record.subtype != "compact_boundary":
            return ()
        found: list[Act] = [acts.Compacted(time, line)]
        self._asked = 0
        if about := record.compact_metadata:
            if about.trigger == "manual":
                ended = self._end(acts.TurnEnded(time, line, Ending.UNKNOWN))
                found = [acts.Prompted(time, line), *found, *ended]
            found.append(acts.MetricsUpdated(time, line, context=about.post_tokens))
        return found

    def _call_started(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        return self._calls.start(record.tool_use_id or "", time, line)

    def _queued(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if self._sidechain is None and not self._opened_at:
            self._opened_at = time
        text = bytes(record.content)
        return self._calls.notice(text, time, line) if _NOTIFICATION.encode() in text[:80] else ()

    def _titled(self, record: ClaudeLine, _time: int, line: int) -> Sequence[Act]:
        """A title that a person gave outranks a later automatic one."""
        by_person = record.type == "custom-title"
        if by_person or not self._titled_by_person:
            self.info.title_line, self._titled_by_person = line, by_person
        return ()

    def _left(self, _record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        return self._end(acts.Closed(time, line))


_HANDLERS: dict[str, Callable[[ClaudeParser, ClaudeLine, int, int], Sequence[Act]]] = {
    "user": ClaudeParser._user,
    "assistant": ClaudeParser._assistant,
    "system": ClaudeParser._system,
    "api-request": ClaudeParser._request,
    "api-request-route": ClaudeParser._routed,
    "call-started": ClaudeParser._call_started,
    "queue-operation": ClaudeParser._queued,
    "cost-state": ClaudeParser._left,
    **dict.fromkeys(("ai-title", "custom-title"), ClaudeParser._titled),
}


def _tokens(message: ClaudeMessage) -> Tokens | None:
    if (usage := message.usage) is None:
        return None
    fresh = (usage.input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    return Tokens(fresh, usage.cache_read_input_tokens or 0, usage.output_tokens or 0)


def _opening_of(message: ClaudeMessage) -> str:
    """Enough of its text to tell what kind of message it is."""
    if isinstance(message.content, str):
        return message.content[:1_000].lstrip()
    text = next((block.text for block in message.content if block.type == "text"), b"")
    return str(memoryview(text)[1:1_000], "utf-8", "replace").removesuffix('"')
