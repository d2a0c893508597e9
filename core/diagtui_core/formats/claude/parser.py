"""Translates Claude Code's lines into acts.

Requests are written at once and messages a moment later, so a request can overtake a prompt, reply or result.
"""

from collections.abc import Callable, Sequence

from msgspec import ValidationError

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending
from diagtui_core.agent.parsing import Parser, TextKind, decoder
from diagtui_core.formats.claude import text
from diagtui_core.formats.claude.calls import ClaudeCalls, is_refusal
from diagtui_core.formats.claude.failures import failure_of
from diagtui_core.formats.claude.jobs import notification_in
from diagtui_core.formats.claude.progress import ClaudeProgress
from diagtui_core.formats.claude.queue import ClaudeQueue
from diagtui_core.formats.claude.records import (
    SYNTHETIC,
    ApiFailure,
    ClaudeLine,
    ClaudeMessage,
    LineType,
    micros_of,
)
from diagtui_core.formats.claude.tokens import ReplyTokens
from diagtui_core.formats.claude.turn import Cause, ClaudeTurn
from diagtui_core.wording.redaction import plain_name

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
_decode_line, _decode_kind = decoder(ClaudeLine), decoder(LineType)


class ClaudeParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        self._calls, self._tokens = ClaudeCalls(), ReplyTokens()
        self._queue, self._progress = ClaudeQueue(self._calls.jobs), ClaudeProgress(self._calls, _subagent)
        self._turn = ClaudeTurn(self._calls)
        # The time of the latest line that told something.
        self._time = 0
        self._written_by: str | None = None
        self._written_for: str | None = None
        # Whether this is a subagent's log, once its first message has said.
        self._sidechain: bool | None = None
        self._first_request: int | None = None
        # Without a terminal, a log opens with the queueing of its own first prompt. What is older is a copy.
        self._opened_at = 0
        # A forked subagent's log has copied its parent's reply, and its brief is yet to come.
        self._forked = False
        self._warming_up = self._logs_requests = False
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
        time = micros_of(record.timestamp)
        if self._opened_at:
            if 0 < time < self._opened_at:
                return ()
            if record.message:
                self._opened_at = 0
        if self._warming_up or (record.is_sidechain and not self._sidechain):
            # Nobody waits for a warm-up, and version 1 wrote its subagents into their parent's log.
            message = record.message
            return (
                self._tokens.revise(message, time, number) if message and message.model != SYNTHETIC else ()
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

    def _request(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        turn = self._turn
        if self._first_request is None or time < self._first_request:
            self._first_request = time
        busy = turn.asked or self._calls.open
        if busy and (record.base or record.keep != 0):
            if turn.asked and not record.tail:
                return [acts.Retried(time, line)]
            turn.asked = time
            return ()
        # A request that builds on no other, while one is open, comes from a new process.
        found = turn.end(acts.Resumed(time, line)) if busy else []
        found += turn.go_on(time, line)
        turn.asked = time
        return [*found, acts.ModelAsked(time, line)]

    def _routed(self, _record: ClaudeLine, _time: int, _line: int) -> Sequence[Act]:
        """Written before the first prompt, by versions that log their requests."""
        self._logs_requests = True
        return ()

    def _user(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        turn = self._turn
        if record.message is None:
            raise ValueError
        if self._forked:
            # A forked subagent logs no requests. It copies one reply, and this line briefs it.
            turn.copying, self._forked, self._first_request = False, False, 0
            return turn.begin(time, line, acts.Prompted)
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
            return self._prompt(record, text.opening_of(record.message), time, line)
        if not found:
            return found
        if self._queue.holds_notice and self._first_request is None:
            # Older versions hand a notification over with the results, and do not always log that.
            found += self._queue.take_notice(time, line)
        if record.tool_call_ended == "end_unknown":
            found += turn.end(acts.Resumed(time, line))
        elif stops and not turn.asked:
            found += turn.may_end(_interrupted(time, line))
        elif record.tool_ends_turn and not turn.asked:
            found += turn.may_end(acts.TurnEnded(time, line))
        return found

    def _prompt(self, record: ClaudeLine, said: str, time: int, line: int) -> Sequence[Act]:
        turn = self._turn
        if said.startswith("[Request interrupted by user"):
            return () if turn.copying else turn.end(_interrupted(time, line))
        origin = record.turn_origin
        scheduled = origin == "scheduled" if origin else turn.announced is acts.Scheduled
        if record.turn_companion:
            # After a reply with no text, this is the note with which the host asks again.
            asks_again = turn.likely_end and turn.likely_end.how is Ending.EMPTY and not scheduled
            return [*turn.go_on(time, line), acts.ModelWrote(time, line)] if asks_again else ()
        forced = said.startswith("Stop hook feedback:")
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
            if notification.status and not found:
                # The job's end was seen earlier. Notices can pile up, and each then gets a turn.
                found = [acts.JobEnded(time, line, hash(notification.call))]
        elif forced or origin == "task_notification":
            cause = None
        if turn.prompt_due and turn.asked and time <= (turn.began or 0):
            turn.announced = None
            return [*found, cause(turn.began or 0, line)] if cause else found
        if turn.copying or (self._logs_requests and self._first_request is None):
            turn.held, turn.announced = (time, line, cause), None
            return ()
        return found + turn.begin(time, line, cause)

    def _local_command(self, said: str, time: int, line: int) -> Sequence[Act]:
        turn = self._turn
        turn.announced = acts.Prompted
        if turn.copying:
            return ()
        if said.startswith(_EXITS):
            return turn.close(time, line)
        # Such a command waits for the turn's end. A prompt that was taken back has left no other mark.
        unmarked = self._first_request is None and not turn.likely_end
        return turn.may_end(acts.TurnEnded(self._time, line, Ending.UNKNOWN)) if unmarked else ()

    def _assistant(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        message, turn = record.message, self._turn
        if message is None:
            raise ValueError
        if record.is_api_error_message or message.model == SYNTHETIC:
            return self._synthetic(record, message, time, line)
        # A copy keeps its time, so it is older than any request that this file has logged.
        if record.request_ref and self._first_request != 0:
            if self._first_request is None or time < self._first_request:
                self._forked = bool(self._sidechain)
                return turn.copied(line)
            # Copies come first. From here on, an older time is only a clock that was set back.
            self._first_request = 0
        if message.id and message.id == turn.reply:
            found = self._tokens.revise(message, time, line)
        elif message.id in self.replies:
            return self._tokens.revise(message, time, line) if message.id in self._tokens.counted else ()
        elif message.id in self.inherited:
            return turn.copied(line)
        else:
            found = turn.answered(message.id, time, line) + self._tokens.answer(message, time, line)
            if message.id:
                self.replies.add(message.id)
        return found + self._blocks(message, time, line)

    def _blocks(self, message: ClaudeMessage, time: int, line: int) -> list[Act]:
        turn, content = self._turn, message.content
        found: list[Act] = []
        for block in () if isinstance(content, str) else content:
            if block.type == "tool_use":
                found += turn.go_on(time, line)
                found += self._calls.begin(block, time, line)
        if found or message.stop_reason == "tool_use":
            turn.reply, turn.reply_calls = message.id, True
        if turn.reply_calls:
            return found
        marks_ends = self._tokens.unfinished == 1 and len(self.replies) > 1
        return turn.spoke(text.text_in(message), message.stop_reason, time, line, marks_ends=marks_ends)

    def _synthetic(self, record: ClaudeLine, message: ClaudeMessage, time: int, line: int) -> Sequence[Act]:
        turn = self._turn
        if turn.copying or turn.overtook(time):
            return ()
        if not record.is_api_error_message:
            # Whoever resumes a session answers its last open message in the model's place.
            return turn.end(acts.Resumed(time, line))
        return turn.go_on(time, line) + turn.end(failure_of(record, text.opening_of(message), time, line))

    def _system(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        turn = self._turn
        if turn.copying:
            return ()
        if record.subtype == "api_error" and turn.began is not None and self._first_request is None:
            status = record.error.status if isinstance(record.error, ApiFailure) else None
            return [acts.Retried(time, line, str(status or ""))]
        if record.subtype == "turn_duration" and not turn.asked and not turn.overtook(time):
            return turn.end(turn.ending(time, line))
        if record.subtype == "stop_hook_summary":
            return turn.stop_hooks_ran(time, line)
        if record.subtype == "scheduled_task_fire":
            turn.announced = acts.Scheduled
        if record.subtype != "compact_boundary":
            return ()
        found: list[Act] = [acts.Compacted(time, line)]
        turn.asked = 0
        if about := record.compact_metadata:
            if about.trigger == "manual":
                ended = turn.end(acts.TurnEnded(time, line, Ending.UNKNOWN))
                found = [acts.Prompted(time, line), *found, *ended]
            found.append(acts.MetricsUpdated(time, line, context=about.post_tokens))
        return found

    def _call_started(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        self._calls.start_signs.add(record.type)
        return self._calls.start(record.tool_use_id or "", time, line)

    def _progressed(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if record.data is None or self._turn.copying:
            return ()
        if record.data.hook_event == "Stop":
            return self._turn.stop_hooks_ran(time, line)
        return self._progress.report(record.progress_of or "", record.data, time, line)

    def _mode_set(self, record: ClaudeLine, _time: int, _line: int) -> Sequence[Act]:
        self.info.never_asks = record.permission_mode in _MODES_THAT_NEVER_ASK
        self._calls.may_ask = not self.info.never_asks
        return ()

    def _queued(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if self._sidechain is None and not self._opened_at:
            self._opened_at = time
        return (
            ()
            if self._turn.copying
            else self._queue.operate(record.operation, bytes(record.content), time, line)
        )

    def _attached(self, record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        if record.attachment is None or self._turn.copying:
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
        return self._turn.close(time or max(ran_until, self._time), line)

    def _moved(self, _record: ClaudeLine, time: int, line: int) -> Sequence[Act]:
        """The work goes on in another session's log."""
        return self._turn.end(acts.Closed(time or self._time, line))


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


def _interrupted(time: int, line: int) -> acts.TurnEnded:
    return acts.TurnEnded(time, line, Ending.CANCELLED, by_person=True)
