"""A ledger's events as copies of the harness's own, for checking it against the log."""

from collections.abc import Iterable

from diagtui_core.formats.loopx.contract.decoding import decode_lines
from diagtui_core.formats.loopx.contract.history import LedgerHistory
from diagtui_core.formats.loopx.contract.records import NO_SUMMARY, EventRecord, Stats
from diagtui_core.formats.loopx.contract.validation import Validator
from diagtui_core.formats.stamps import Copies, Stamp
from diagtui_core.sources.lines import LineBlock
from diagtui_core.wording.redaction import plain_name

# The observer names the harness's type only for an event that has no kind of its own.
_TYPES = {
    "turn_started": "turn/start",
    "turn_ended": "turn/end",
    "step_started": "step/start",
    "step_ended": "step/end",
    "user_message": "user/message",
    "tool_called": "tool/call",
    "tool_completed": "tool/result",
}
_LONGEST_SEQ = 18


def copies_in(blocks: Iterable[LineBlock], goal: str | None, session: str) -> Copies:
    """A line that the contract refuses is no copy."""
    copies, observers = Copies(), set()
    validator = Validator(LedgerHistory(), goal, lambda *_writer: 0)
    for block in blocks:
        records = list(enumerate(decode_lines(block.lines, explain=False), block.first))
        if events := {n: e for n, e in records if isinstance(e, EventRecord) and e.session_id == session}:
            validated = validator.validate(list(events.values()))
            for index, (line, event) in enumerate(events.items()):
                if index not in validated.refused:
                    observers.add(event.observer_id)
                    _add(copies, event, validated.times.micros[index], line)
        for _, stats in records:
            if isinstance(stats, Stats) and stats.observer_id in observers:
                copies.buffer = max(copies.buffer or 0, stats.buffer_bound)
    return copies


def _add(copies: Copies, event: EventRecord, time: int, line: int) -> None:
    seq = (event.source_refs or {}).get("event_seq", "")
    if seq.isdecimal() and len(seq) <= _LONGEST_SEQ:
        named = (event.summary or NO_SUMMARY).source_event_type or _TYPES.get(event.event_kind)
        copies.stamps.append(Stamp(int(seq), time, plain_name(named or event.event_kind), line))
    elif event.event_kind == "session_disposed":
        copies.closings.append(time)
