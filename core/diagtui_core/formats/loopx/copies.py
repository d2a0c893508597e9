"""A ledger's events as copies of the harness's own, for checking it against the log."""

from collections.abc import Iterable

from diagtui_core.formats.loopx.decoding import decode_lines
from diagtui_core.formats.loopx.records import NO_SUMMARY, Envelope, Stats
from diagtui_core.formats.loopx.rules import event_fault
from diagtui_core.formats.stamps import Copies, Stamp
from diagtui_core.instants import parse_instant
from diagtui_core.sources.lines import Block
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


def copies_in(blocks: Iterable[Block], goal: str | None, session: str) -> Copies:
    """A line that the contract refuses is no copy."""
    copies, observers = Copies(), set()
    for block in blocks:
        for number, record in enumerate(decode_lines(block.lines, explain=False), block.first):
            if isinstance(record, Stats) and record.observer_id in observers:
                copies.buffer = max(copies.buffer or 0, record.buffer_bound)
            elif isinstance(record, Envelope) and (record.goal_id, record.session_id) == (goal, session):
                observers.add(record.observer_id)
                _add(copies, record, number)
    return copies


def _add(copies: Copies, event: Envelope, line: int) -> None:
    instant, seq = parse_instant(event.observed_at), (event.source_refs or {}).get("event_seq", "")
    if instant is None or event_fault(event):
        return
    if seq.isdecimal() and len(seq) <= _LONGEST_SEQ:
        named = (event.summary or NO_SUMMARY).source_event_type or _TYPES.get(event.event_kind)
        copies.add(Stamp(int(seq), instant.micros, plain_name(named or event.event_kind), line))
    elif event.event_kind == "session_disposed":
        copies.closings.append(instant.micros)
