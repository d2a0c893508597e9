"""Translates Pi's entries into acts."""

from collections.abc import Sequence

from diagtui_core import limits
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Ending, Outcome, Role, Tokens
from diagtui_core.agent.parsing import Parser, Pending, TextKind, call_key, ends_in_call_markup, micros_at
from diagtui_core.formats.pi import calls, records, text
from diagtui_core.formats.pi.errors import error_kind, reset_time
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

_NO_ACT = frozenset({"thinking_level_change", "custom", "label"})
_NO_ACT_ROLES = frozenset({"system", "bashExecution", "branchSummary", "compactionSummary"})
# Pi marks a retry at once. Before it did, only the next reply showed one, after a pause of up to 8 s.
_MARKED_RETRY, _UNMARKED_RETRY = SECOND, 15 * SECOND
# Words typed in mid-turn are written right after the results that they waited for.
_QUEUED = 5 * SECOND
# An extension that goes on with a task does so as the turn ends. Later, a timer or an event woke it.
_WOKEN_AFTER = 60 * SECOND
_HIGHEST_COST = 1e6


class PiParser(Parser):
    def __init__(self) -> None:
        super().__init__()
        # A fork opens with its parent's entries, which keep their older times.
        self._forked_at = 0
        self._calls: Pending[str, acts.CallRequested] = Pending()
        # The times of the entry before this one, and of the latest prompt, reply or result.
        self._entry_time = self._message_time = 0
        self._in_turn = self._just_delegated = False
        # The entry of a reply that failed or was cut short, and may yet be asked for again; and its end.
        self._doubtful: tuple[str | None, acts.TurnEnded] | None = None
        # The kind of an extension's message that came between turns, and the kinds that have begun one.
        self._notice: int | None = None
        self._turn_starters: set[int] = set()

    def read(self, line: bytes, number: int) -> Sequence[Act]:
        entry = records.decode_entry(line)
        time = micros_at(entry.timestamp)
        if entry.type == "session":
            self.info.id, self.info.version = entry.id, f"v{entry.version}"
            self.info.folder = entry.cwd
            is_fork = bytes(entry.parent_session) != b"null" or bytes(entry.branched_from) != b"null"
            self._forked_at = time if is_fork else 0
            return ()
        if entry.type == "session_info":
            self.info.title_line = number
            return ()
        if time < self._forked_at:
            return ()
        found = self._translate(entry, time, number)
        self._entry_time = time
        return found

    def text_of(self, line: bytes, kind: TextKind, key: int = 0) -> str:
        return text.text_of(line, kind, key)

    def _translate(self, entry: records.Entry, time: int, line: int) -> Sequence[Act]:
        match entry.type:
            case "message" if entry.message:
                return self._message(entry, entry.message, time, line)
            case "message":
                raise ValueError
            case "custom_message":
                return self._extension_message(entry, time, line)
            case "context_edit":
                is_withdrawn = self._doubtful and self._doubtful[0] == entry.target_id
                return self._ask_again(time, line) if is_withdrawn else ()
            case "compaction":
                return [
                    *self._drop_calls(time, line),
                    *_charged(entry, time, line),
                    acts.Compacted(time, line),
                ]
            case "branch_summary" | "usage":
                return _charged(entry, time, line)
            case "model_change":
                return [acts.MetricsUpdated(time, line, plain_name(entry.model_id or ""))]
        self.unknown += entry.type not in _NO_ACT
        return ()

    def _message(
        self, entry: records.Entry, message: records.PiMessage, time: int, line: int
    ) -> Sequence[Act]:
        if message.role == "toolResult":
            found = self._result(message, time, line)
        elif message.role == "assistant":
            found = [] if self._in_turn else self._go_on_unprompted(time, line)
            found += self._reply(entry, message, time, line)
        elif message.role == "user":
            found = self._prompt(time, line)
        elif message.role in ("custom", "hookMessage"):
            return self._extension_message(message, time, line)
        else:
            self.unknown += message.role not in _NO_ACT_ROLES
            return ()
        self._message_time = time
        return found

    def _prompt(self, time: int, line: int) -> list[Act]:
        prompted = acts.Prompted(time, line)
        if self._in_turn and not self._calls and time - self._entry_time < _QUEUED:
            return [prompted]
        # Calls that are still open never get results: their process was killed.
        resumed = [acts.Resumed(time, line)] if self._calls else []
        self._calls.clear()
        return [*resumed, self._begin_turn(time, line), prompted]

    def _drop_calls(self, time: int, line: int) -> list[Act]:
        """Older versions give up the open calls to compact, and log no results for them."""
        dropped, self._calls = self._calls.values(), Pending()
        return [acts.CallEnded(time, line, call.key, Outcome.DROPPED) for call in dropped]

    def _begin_turn(self, time: int, line: int) -> Act:
        self._in_turn, self._doubtful, self._notice = True, None, None
        return acts.TurnStarted(time, line)

    def _extension_message(
        self, message: records.Entry | records.PiMessage, time: int, line: int
    ) -> list[Act]:
        """Only a reply shows that such a message began a turn. Its kind is then taken to do so again."""
        if self._in_turn:
            return []
        self._notice = hash((message.custom_type, message.display))
        return self._begin_for_extension(time, line) if self._notice in self._turn_starters else []

    def _begin_for_extension(self, time: int, line: int) -> list[Act]:
        began = self._begin_turn(time, line)
        return [began, acts.Scheduled(time, line)] if time - self._message_time >= _WOKEN_AFTER else [began]

    def _go_on_unprompted(self, time: int, line: int) -> list[Act]:
        """What a reply implies when no turn was open."""
        if self._notice is not None:
            if len(self._turn_starters) < limits.OPEN_CALLS:
                self._turn_starters.add(self._notice)
            return self._begin_for_extension(self._entry_time, line)
        return (
            self._ask_again(time, line) if self._doubtful and self._doubtful[1].how is Ending.FAILED else []
        )

    def _ask_again(self, time: int, line: int) -> list[Act]:
        assert self._doubtful is not None
        end, self._doubtful, self._in_turn = self._doubtful[1], None, True
        return [
            acts.Retried(time, line, end.code) if end.how is Ending.FAILED else acts.ModelAsked(time, line)
        ]

    def _reply(self, entry: records.Entry, message: records.PiMessage, time: int, line: int) -> list[Act]:
        self._calls.clear()
        self._in_turn, self._doubtful, reason = False, None, message.stop_reason
        delegated, self._just_delegated = self._just_delegated, False
        if reason == "error":
            self._doubtful = (entry.id, failed := _failure(message, time, line))
            return [*_charged(message, time, line), failed]
        found: list[Act] = [
            acts.ModelAnswered(time, line, plain_name(message.model or ""), _tokens(message.usage))
        ]
        if reason == "aborted":
            # Its calls are never run, and subagents that it was waiting for are stopped with it.
            stopped = [acts.ChildEnded(time, line, acts.ANY_CHILD)] if delegated else []
            return [*found, *stopped, acts.TurnEnded(time, line, Ending.CANCELLED, by_person=True)]
        blocks = records.blocks_of(message)
        for block in blocks:
            if block.type == "toolCall":
                found.append(began := calls.request(block, time, line))
                self._calls.put(block.id, began)
        if self._calls or reason not in ("stop", "length"):
            self._in_turn = True
        elif reason == "stop":
            found.append(_stop(records.text_in(blocks), time, line))
        else:
            cut = acts.TurnEnded(time, line, Ending.CUT_SHORT, tentative=True, doubt=_MARKED_RETRY)
            self._doubtful = (entry.id, cut)
            found.append(cut)
        return found

    def _result(self, message: records.PiMessage, time: int, line: int) -> list[Act]:
        began, printed = self._calls.pop(message.tool_call_id, None), bytes(message.content)
        key, role = (began.key, began.role) if began else (call_key(message.tool_call_id), Role.OTHER)
        found: list[Act] = []
        if message.nested_calls and role is Role.SCRIPT:
            found = calls.nested(message.nested_calls.calls, printed, self._entry_time, time, line)
        delegated = role is Role.DELEGATE or any(
            isinstance(act, acts.CallRequested) and act.role is Role.DELEGATE for act in found
        )
        self._just_delegated |= delegated
        found.append(calls.result(key, role, printed, time, line, failed=bool(message.is_error)))
        for charge in _charged(message, time, line):
            found.append(acts.InChild(time, line, acts.ANY_CHILD, charge) if delegated else charge)
        if delegated and message.is_error:
            found.append(acts.ChildEnded(time, line, acts.ANY_CHILD))
        return found


def _stop(answer: str, time: int, line: int) -> Act:
    if not answer:
        return acts.TurnEnded(time, line, Ending.EMPTY)
    if ends_in_call_markup(answer):
        return acts.TurnEnded(time, line, Ending.UNFINISHED, acts.CALL_AS_TEXT)
    return acts.TurnEnded(time, line, answer_line=line)


def _failure(message: records.PiMessage, time: int, line: int) -> acts.TurnEnded:
    error = message.error_message or ""
    doubt = _UNMARKED_RETRY if message.duration_ms is None else _MARKED_RETRY
    return acts.TurnEnded(
        time, line, Ending.FAILED, error_kind(error), reset_time(error, time), tentative=True, doubt=doubt
    )


def _tokens(usage: records.PiUsage | None) -> Tokens | None:
    if usage is None or not (usage.input or usage.cache_write or usage.cache_read or usage.output):
        return None
    cost = usage.cost.total if isinstance(usage.cost, records.PiCost) else usage.cost
    return Tokens(
        usage.input + usage.cache_write,
        usage.cache_read,
        usage.output,
        written=usage.cache_write,
        written_for_hour=usage.cache_write_for_hour,
        # Pi logs 0 for a model whose price it does not know.
        cost=cost if cost and 0 < cost < _HIGHEST_COST else None,
    )


def _charged(record: records.Entry | records.PiMessage, time: int, line: int) -> list[Act]:
    tokens = _tokens(record.usage)
    return [acts.TokensUsed(time, line, tokens, plain_name(record.model or ""))] if tokens else []
