"""Visibility: how much of a session a ledger shows, given when its observer flushes."""

from diagtui_core.agent.acts import Ending
from diagtui_core.agent.state import AgentState
from diagtui_core.formats.loopx.contract.observers import Batch, Writer
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Badge, Tone
from diagtui_core.wording.language import _

# A flush that was asked for while another was under way follows it within this time.
_QUEUED_FLUSH = SECOND


def unbuffered() -> Badge:
    return Badge("mid_turn", Tone.ACTIVE, _("A turn is open; events are written one by one"))


def visibility_of(session: AgentState | None, writer: Writer | None, until: int | None) -> Badge:
    """`until` is the replay cursor's time: a stats line written later has not happened yet."""
    if session is None or writer is None:
        return Badge("nothing", Tone.WARNING, _("No event yet; a first turn shows only when it ends"))
    if session.closed:
        return Badge("closed", Tone.MUTED, _("The session was closed"))
    if session.turn is None:
        return Badge(
            "between_turns", Tone.INFO, _("The last turn has ended; a newer one would not show until it ends")
        )
    if flushed_at_exit(session, writer, until):
        return Badge("exited_mid_turn", Tone.ERROR, _("The process seems to have exited inside a turn"))
    stats = writer.observer.stats
    if stats and stats.buffer_bound == 1:
        return unbuffered()
    if stats is None:
        return Badge("mid_turn", Tone.ACTIVE, _("A turn is open; newer events may be unwritten"))
    message = _("A turn is open; up to {count:,} newer events may be unwritten")
    return Badge("mid_turn", Tone.ACTIVE, message.format(count=stats.buffer_bound - 1))


def flushed_at_exit(session: AgentState, writer: Writer, until: int | None) -> bool:
    """An observer writes a short batch at a turn's end and at exit. This rules out the former."""
    observer = writer.observer
    if not observer.batches or observer.uncovered or writer is not observer.furthest:
        return False
    last, before, earlier = [*reversed(observer.batches), None, None][:3]
    assert last is not None
    if until is not None and max(last.time, writer.last_time) > until:
        return False
    size, rejected, dropped = _growth(before, last)
    if size >= last.stats.buffer_bound:
        return False
    # A subagent's turn end is rejected, and one's own can be dropped; either still causes a flush.
    if (
        rejected
        or dropped
        or last.stats.observed_event_count - last.stats.rejected_event_count > (writer.sequences.highest + 1)
    ):
        return False
    turn = session.last_turn
    turn_end_line = turn.ended.line if turn and turn.ended and turn.how is not Ending.UNKNOWN else 0
    if turn_end_line > (before.line if before else 0):
        return False
    if before and last.time - before.time < _QUEUED_FLUSH:
        was_full = _growth(earlier, before)[0] >= before.stats.buffer_bound
        return not (was_full and turn_end_line > (earlier.line if earlier else 0))
    return True


def _growth(before: Batch | None, after: Batch) -> tuple[int, ...]:
    """The events accepted, rejected and dropped between two stats lines."""
    return tuple(
        getattr(after.stats, counter) - (getattr(before.stats, counter) if before else 0)
        for counter in ("accepted_event_count", "rejected_event_count", "backpressure_drop_count")
    )
