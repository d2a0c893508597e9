"""Translates Claude Code's lines into acts.

Requests are written at once and messages a moment later, so a request can overtake a prompt, reply or result.
"""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta

from msgspec import ValidationError
from msgspec.structs import replace

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending
from diagtui_core.agent.parsing import Parser, TextKind, decoder, ends_in_call_markup
from diagtui_core.formats.claude import text
from diagtui_core.formats.claude.calls import ClaudeCalls, is_refusal
from diagtui_core.formats.claude.failures import failure_of
from diagtui_core.formats.claude.jobs import notification_in
from diagtui_core.formats.claude.progress import ClaudeProgress
from diagtui_core.formats.claude.queue import ClaudeQueue
from diagtui_core.formats.claude.records import ApiFailure, ClaudeLine, ClaudeMessage, LineType
from diagtui_core.formats.claude.tokens import ReplyTokens
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

# Who or what began a turn. None for the host itself.
Cause = type[acts.Prompted] | type[acts.Scheduled] | None

_NO_ACT = frozenset(
    """
    summary mode tag last-prompt tools-used task-summary saved_hook_context speculation-accept
    atis-latch agent-name agent-color agent-setting pr-link worktree-state content-replacement
    file-history-snapshot file-history-delta attribution-snapshot declined-call bridge-session
    api-request-shape api-request-blob fork-context-ref marble-origami-commit marble-origami-snapshot
    """.split()  # noqa: SIM905
)
# These come in ever new shapes, and one that does not fit is no damage.
_LOOSE = ("attachment", "progress")
# What a person ran without the model, and what that printed.
_LOCAL = ("<command-name>", "<local-command-", "<bash-input>", "<bash-stdout>", "<user-memory-input>")
_EXITS = ("<command-name>/exit<", "<command-name>/quit<")
_MODES_THAT_NEVER_ASK = ("bypassPermissions", "dontAsk")
_SYNTHETIC = "<synthetic>"
# After a reply with no text, its text or the host's second request comes within this time.
_NEXT_LINE = 5 * SECOND
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_decode_line, _decode_kind, _decode_text = decoder(ClaudeLine), decoder(LineType), decoder(str)


class ClaudeParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self._calls, self._tokens = ClaudeCalls(), ReplyTokens()
        self._queue, self._progress = ClaudeQueue(self._calls.jobs), ClaudeProgress(self._calls, _subagent)
        # The time of the latest line that had one.
        self._time = 0
        self._written_by: str | None = None
        self._written_for: str | None = None
        # Whether this is a subagent's log, once its first message has said.
        self._sidechain: bool | None = None
        # When the open turn began.
        self._turn: int | None = None
        # How it ended, if nothing more is written.
        self._likely_end: acts.TurnEnded | None = None
        # The open turn was begun by a request, and its prompt is yet to come.
        self._prompt_due = False
        # When the request that has had no reply was made; 0 if there is none.
        self._asked = 0
        self._first_request: int | None = None
        # Without a terminal, a log opens with the queueing of its own first prompt. What is older is a copy.
        self._opened_at = 0
        self._copying = self._forked = self._warming_up = self._logs_requests = False
        # What a line that is no prompt has said of the next turn's cause.
        self._announced: Cause = None
        # A prompt that is a copy unless a request follows: its time, line and cause.
        self._held: tuple[int, int, Cause] | None = None
        # The open turn's latest reply, whether that has made a call, and the line of its text.
        self._reply: str | None = None
        self._reply_called = False
        self._answer_line: int | None = None
        self._titled_by_person = False

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        try:
            record = _decode_line(line)
        except ValidationError:
            # Other types of line may use the same names for other things.
            if (kind := _decode_kind(line).type) in _LOOSE:
                return ()
            if kind in _HANDLERS:
                raise
            record = ClaudeLine(type=kind)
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
            message = record.message
            return (
                self._tokens.revise(message, time, number) if message and message.model != _SYNTHETIC else ()
            )
        found = handle(self, record, time, number)
        if found and time:
            self._time = time
        if self._progress.children and found:
            return [*found, *self._progress.end_children(0, number)]
        return found

    def text_of(self, line: bytes, kind: TextKind, key: int = 0) -> str:
        return text.text_of(line, kind, key)

    def _identify(self, record: ClaudeLine) -> None:
        """The latest counts, since copied lines may bear another session's id."""
        self._written_by, self._written_for = record.version, record.session_id
        if record.version and (version := plain_name(record.version)) != self.info.version:
            self.info.version = version
            self._calls.start_signs.clear()
        if record.agent_id and self._sidechain is not False:
            self.info.id, self.info.parent = record.agent_id, record.session_id
        elif record.session_id and not self.info.parent:
            self.info.id = record.session_id

    def _begin(self, time: int, line: int, cause: Cause) -> list[Act]:
        self._turn, self._prompt_due, self._asked = time, False, 0
        self._announced = self._likely_end = self._reply = None
        self._calls.open.clear()
        began = acts.TurnStarted(time, line)
        return [began, cause(time, line)] if cause else [began]

    def _go_on(self, time: int, line: int) -> list[Act]:
        """The model is at work, so a turn is open, whether or not a prompt was seen."""
        held, self._held, self._copying, self._likely_end = self._held, None, False, None
        if self._turn is not None:
            return []
        found = self._begin(*held or (time, line, self._announced))
        self._prompt_due = not held
        return found

    def _end(self, ending: acts.TurnEnded | acts.Resumed | acts.Closed) -> list[Act]:
        was_open, self._turn, self._asked, self._prompt_due = self._turn is not None, None, 0, False
        self._likely_end = None
        self._calls.open.clear()
        return [ending] if was_open or isinstance(ending, acts.Closed) else []

    def _may_end(self, ending: acts.TurnEnded) -> list[Act]:
        """The turn is over unless the work goes on."""
        if self._turn is None or self._calls.open:
            return []
        self._likely_end = ending
        return [replace(ending, tentative=True, doubt=_NEXT_LINE * (ending.how is Ending.EMPTY))]

    def _ending(self, time: int, line: int) -> acts.TurnEnded:
        """For a record which says that the turn is over, but not how."""
        if self._likely_end:
            return replace(self._likely_end, time=time, line=line)
        was_silent = self._reply is not None and not (self._reply_called or self._answer_line)
        return acts.TurnEnded(time, line, Ending.EMPTY if was_silent else Ending.COMPLETED)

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
        if self._forked:
            # A forked subagent logs no requests. It copies one reply, and this line briefs it.
            self._copying, self._forked, self._first_request = False, False, 0
            return self._begin(time, line, acts.Prompted)
        if record.permission_mode:
            self._mode_set(record, time, line)
        content, calls = record.message.content, self._calls
        found: list[Act] = []
        is_prompt, stops = True, False
        for block in () if isinstance(content, str) else content:
            if block.type == "tool_result":
                is_prompt = False
                if block.tool_use_id in calls.open:
                    found += calls.end(block, record, time, line)
                    if block.is_error and is_refusal(said := bytes(block.content), record):
                        # A person who gives a reason lets the turn go on.
                        stops = b"the user said" not in said
        if is_prompt:
            return self._prompt(record, _opening_of(record.message), time, line)
        if not found:
            return found
        if self._queue.holds_notice and self._first_request is None:
            # Older versions hand a notification over with the results, and do not always log that.
            found += self._queue.take_notice(time, line)
        if record.tool_call_ended == "end_unknown":
            found += self._end(acts.Resumed(time, line))
        elif stops and not self._asked:
            found += self._may_end(acts.TurnEnded(time, line, Ending.CANCELLED, by_person=True))
        elif record.tool_ends_turn and not self._asked:
            found += self._may_end(acts.TurnEnded(time, line))
        return found

    def _prompt(self, record: ClaudeLine, said: str, time: int, line: int) -> Sequence[Act]:
        if said.startswith("[Request interrupted by user"):
            return (
                ()
                if self._copying
                else self._end(acts.TurnEnded(time, line, Ending.CANCELLED, by_person=True))
            )
        if record.turn_companion:
            asks_again = self._likely_end and self._likely_end.how is Ending.EMPTY and not self._announced
            return [*self._go_on(time, line), acts.ModelWrote(time, line)] if asks_again else ()
        forced = said.startswith("Stop hook feedback:")
        scheduled = record.turn_origin == "scheduled" or self._announced is acts.Scheduled
        if record.is_compact_summary or (record.is_meta and not (forced or scheduled)):
            return ()
        if said.startswith(_LOCAL) and not scheduled:
            return self._local_command(said, time, line)
        if self._sidechain and said == "Warmup":
            self._warming_up = True
            return ()
        found: list[Act] = []
        cause: Cause = acts.Scheduled if scheduled else acts.Prompted
        if said.startswith("<") and (notification := notification_in(said.encode())):
            found = self._calls.jobs.notify(notification, time, line)
            cause = None if notification.status else acts.Scheduled
        elif forced or record.turn_origin == "task_notification":
            cause = None
        if self._prompt_due and self._asked and time <= (self._turn or 0):
            self._announced = None
            return [*found, cause(self._turn or 0, line)] if cause else found
        if self._copying or (self._logs_requests and self._first_request is None):
            self._held, self._announced = (time, line, cause), None
            return ()
        return found + self._begin(time, line, cause)

    def _local_command(self, said: str, time: int, line: int) -> Sequence[Act]:
        self._announced = acts.Prompted
        if self._copying:
            return ()
        if said.startswith(_EXITS):
            return self._close(time, line)
        # Such a command waits for the turn's end. A prompt that was taken back has left no other mark.
        unmarked = self._first_request is None and not self._likely_end
        return self._may_end(acts.TurnEnded(self._time, line, Ending.UNKNOWN)) if unmarked else ()

    def _assistant(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        message = record.message
        if message is None:
            raise ValueError
        if record.is_api_error_message or message.model == _SYNTHETIC:
            return self._synthetic(record, message, time, line)
        # A copy keeps its time, so it is older than any request that this file has logged.
        if record.request_ref and self._first_request != 0:
            if self._first_request is None or time < self._first_request:
                self._forked = bool(self._sidechain)
                return self._copied(line)
            # Copies come first. From here on, an older time is only a clock that was set back.
            self._first_request = 0
        id = message.id
        if id and id == self._reply:
            found = self._tokens.revise(message, time, line)
        elif id in self.replies:
            return self._tokens.revise(message, time, line) if id in self._tokens.counted else ()
        elif id in self.inherited:
            return self._copied(line)
        else:
            found = self._answer(message, time, line)
        said = message.content if isinstance(message.content, str) else None
        for block in () if isinstance(message.content, str) else message.content:
            if block.type == "tool_use":
                if self._turn is None:
                    found += self._go_on(time, line)
                self._reply, self._reply_called, self._likely_end = id, True, None
                found += self._calls.begin(block, time, line)
            elif block.type == "text" and message.stop_reason != "tool_use":
                said = _decode_text(block.text) if block.text else ""
        return found if self._reply_called else found + self._after_words(message, said, time, line)

    def _copied(self, line: int) -> Sequence[Act]:
        """A reply that is another log's. So was the prompt before it."""
        self._copying, self._held = True, None
        return () if self._asked else self._end(acts.TurnEnded(self._turn or 0, line, Ending.UNKNOWN))

    def _answer(self, message: ClaudeMessage, time: int, line: int) -> list[Act]:
        found = self._go_on(time, line)
        self._reply, self._reply_called, self._answer_line, self._prompt_due = message.id, False, None, False
        if message.id:
            self.replies.add(message.id)
        if time >= self._asked:
            self._asked = 0
        if self._calls.open:
            self._calls.open.clear()
        return found + self._tokens.answer(message, time, line)

    def _after_words(self, message: ClaudeMessage, said: str | None, time: int, line: int) -> list[Act]:
        """For a line of a reply that has made no call so far. `said` is its text, if it has any."""
        stopped = message.stop_reason in ("end_turn", "stop_sequence")
        if said and not said.isspace():
            self._answer_line = line
        elif not self._answer_line:
            # Its text may be yet to come, or the host may ask again.
            return self._may_end(acts.TurnEnded(time, line, Ending.EMPTY)) if stopped else []
        elif not stopped:
            return []
        if said and ends_in_call_markup(said):
            ending = acts.TurnEnded(time, line, Ending.UNFINISHED, acts.CALL_AS_TEXT)
        else:
            ending = acts.TurnEnded(time, line, answer_line=self._answer_line)
        # In older versions, a call may be yet to come.
        return self._end(ending) if stopped else [] if message.stop_reason else self._may_end(ending)

    def _was_overtaken(self, time: int) -> bool:
        """It is of the turn before. In any other case an older time is the fault of the clock."""
        return self._prompt_due and time < (self._turn or 0)

    def _synthetic(self, record: ClaudeLine, message: ClaudeMessage, time: int, line: int) -> Sequence[Act]:
        if self._copying or self._was_overtaken(time):
            return ()
        if not record.is_api_error_message:
            # Whoever resumes a session answers its last open message in the model's place.
            return self._end(acts.Resumed(time, line))
        return self._go_on(time, line) + self._end(failure_of(record, _opening_of(message), time, line))

    def _system(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if self._copying:
            return ()
        if record.subtype == "api_error" and self._turn is not None and self._first_request is None:
            status = record.error.status if isinstance(record.error, ApiFailure) else None
            return [acts.Retried(time, line, str(status or ""))]
        if record.subtype == "turn_duration" and not self._asked and not self._was_overtaken(time):
            return self._end(self._ending(time, line))
        if record.subtype == "stop_hook_summary":
            return self._stop_hooks_ran(time, line)
        if record.subtype == "scheduled_task_fire":
            self._announced = acts.Scheduled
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

    def _stop_hooks_ran(self, time: int, line: int) -> Sequence[Act]:
        """They run when a turn is over. One may have begun the next, which then has no reply yet."""
        unmarked = self._reply is not None and not (self._likely_end or self._asked)
        return self._may_end(self._ending(time, line)) if unmarked else ()

    def _call_started(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        self._calls.start_signs.add(record.type)
        return self._calls.start(record.tool_use_id or "", time, line)

    def _progressed(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if record.data is None or self._copying:
            return ()
        if record.data.hook_event == "Stop":
            return self._stop_hooks_ran(time, line)
        return self._progress.report(record.progress_of or "", record.data, time, line)

    def _mode_set(self, record: ClaudeLine, _time: int, _line: int) -> Sequence[Act]:
        self._calls.may_ask = record.permission_mode not in _MODES_THAT_NEVER_ASK
        return ()

    def _queued(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if self._sidechain is None and not self._opened_at:
            self._opened_at = time
        return (
            () if self._copying else self._queue.operate(record.operation, bytes(record.content), time, line)
        )

    def _attached(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if record.attachment is None or self._copying:
            return ()
        # A queued command bears the time at which it was queued.
        return self._queue.attach(record.attachment, max(time, self._time), line)

    def _titled(self, record: ClaudeLine, _time: int, line: int) -> Sequence[Act]:
        """A title that a person gave outranks a later automatic one."""
        by_person = record.type == "custom-title"
        if by_person or not self._titled_by_person:
            self.info.title_line, self._titled_by_person = line, by_person
        return ()

    def _left(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        """The line has no time of its own, but says when the process began and how long it ran."""
        ran_until = (record.start_time + (record.total_duration or 0)) * 1000 if record.start_time else 0
        return self._close(time or max(ran_until, self._time), line)

    def _close(self, time: int, line: int) -> list[Act]:
        was_cut = self._calls.open or self._asked
        found = self._end(acts.TurnEnded(time, line, Ending.KILLED, acts.CLOSED)) if was_cut else []
        return found + self._end(acts.Closed(time, line))

    def _moved(self, _record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        """The work goes on in another session's log."""
        return self._end(acts.Closed(time or self._time, line))


_HANDLERS: dict[str, Callable[[ClaudeParser, ClaudeLine, int, int], Sequence[Act]]] = {
    "user": ClaudeParser._user,
    "assistant": ClaudeParser._assistant,
    "system": ClaudeParser._system,
    "api-request": ClaudeParser._request,
    "api-request-route": ClaudeParser._routed,
    "call-started": ClaudeParser._call_started,
    "queue-operation": ClaudeParser._queued,
    "attachment": ClaudeParser._attached,
    "progress": ClaudeParser._progressed,
    "permission-mode": ClaudeParser._mode_set,
    "cost-state": ClaudeParser._left,
    "continued-in": ClaudeParser._moved,
    **dict.fromkeys(("ai-title", "custom-title"), ClaudeParser._titled),
}


def _subagent() -> tuple[Parser, ClaudeCalls]:
    parser = ClaudeParser()
    return parser, parser._calls


def _opening_of(message: ClaudeMessage) -> str:
    """Enough of its text to tell what kind of message it is."""
    if isinstance(message.content, str):
        return message.content[:1_000].lstrip()
    said = next((block.text for block in message.content if block.type == "text"), b"")
    return str(memoryview(said)[1:1_000], "utf-8", "replace").removesuffix('"')
