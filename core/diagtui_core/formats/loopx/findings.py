"""Puts what went wrong within one session into words."""

from collections.abc import Callable, Iterator

from diagtui_core.agent.tallies import Tally
from diagtui_core.formats.loopx.session import Session
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.timeline.history import NO_NUMBER
from diagtui_core.wording.text import elapsed, plural

Wording = Callable[[Session, Tally], str]


def session_findings(session: Session, visibility: str, as_of: int, stall: int) -> Iterator[Finding]:
    tallies = session.tallies
    if visibility == "exited_mid_turn":
        tallies = tallies.copy()
        tallies.add("exited_mid_turn", session.last_line, session.last_time, session.turn_number, "last")
    for code, tally in tallies.items():
        severity, wording = _WORDINGS[code]
        if code == "tool_errors" and tally.total == 1:
            severity = Severity.INFO
        count, resolved = tally.total or session.reminders, not tally.standing
        yield Finding(
            code, severity, wording(session, tally), tally.line, count, resolved, session.name, tally.time
        )
    if visibility == "mid_turn" and as_of - session.last_time >= stall:
        message = (
            f"No event for {elapsed(as_of - session.last_time)} with {_turn(session.turn_number)} open."
            " Unconfirmed: a ledger cannot tell a hung agent from a busy one."
        )
        yield Finding(
            "silent", Severity.WARNING, message, session.last_line, 1, False, session.name, session.last_time
        )


def _turn(number: int) -> str:
    return "a turn" if number == NO_NUMBER else f"turn {number}"


def _turns(tally: Tally) -> str:
    first, last = tally.first_turn, tally.last_turn
    return _turn(last) if first == last or NO_NUMBER in (first, last) else f"turns {first} to {last}"


def _ended(singular: str, several: str) -> Wording:
    """For a way in which turns end, which only a later completed turn resolves."""

    def wording(_session: Session, tally: Tally) -> str:
        count = tally.standing or tally.total
        if count == 1:
            subject = f"{_turn(tally.last_turn)} {singular}"
        elif tally.last_turn - tally.first_turn + 1 == count:
            subject = f"{_turns(tally)} {several}"
        else:
            subject = f"{count:,} turns {several} (the last was {_turn(tally.last_turn)})"
        subject = subject[0].upper() + subject[1:]
        if not tally.standing:
            return f"{subject}; a later turn completed."
        earlier = tally.total - tally.standing
        recovered = f"; {earlier:,} before that recovered" if earlier else ""
        return f"{subject} and no turn has completed since{recovered}."

    return wording


def _tool_loop(session: Session, tally: Tally) -> str:
    steps, tool = session.longest_loop
    reminded = f"sent its repeat-tool reminder {plural(session.reminders, 'time')}"
    if not steps:
        return f"The harness {reminded}, after calls of {tool}. A hint: the ledger has no arguments."
    also = f", and the harness {reminded}" if session.reminders else ""
    return f"{tool} was called in {steps:,} consecutive steps{also}. A hint: the ledger has no arguments."


def _tool_errors(session: Session, tally: Tally) -> str:
    return f"{plural(tally.total, 'tool error')} reported: {session.tools.error_summary()}."


def _model_retries(_session: Session, tally: Tally) -> str:
    retried = f"Model requests were retried {plural(tally.total, 'time')}, last in {_turn(tally.last_turn)}"
    return (
        f"{retried}; no turn has completed since." if tally.standing else f"{retried}; a turn then completed."
    )


def _agent_error(_session: Session, tally: Tally) -> str:
    reported = f"The agent reported {plural(tally.total, 'error')}" + (
        f" ({tally.note})" if tally.note else ""
    )
    return f"{reported} and has ended no step since." if tally.standing else f"{reported}, then went on."


def _turn_missing(_session: Session, tally: Tally) -> str:
    which = f"Turn {tally.note} is" if tally.total == 1 else f"{tally.total:,} turns (last: {tally.note}) are"
    return f"{which} missing: turn numbers jump, as they do when a process dies before writing its events."


def _exited(_session: Session, tally: Tally) -> str:
    if tally.note == "last":
        return (
            f"The process seems to have exited during {_turn(tally.last_turn)}: it wrote a short last batch."
        )
    return f"The process ended during {_turn(tally.last_turn)}, and a new one took the session up."


_WORDINGS: dict[str, tuple[Severity, Wording]] = {
    "turn_failed": (Severity.ERROR, _ended("failed", "failed")),
    "turn_cancelled": (Severity.WARNING, _ended("was cancelled", "were cancelled")),
    "turn_cut_short": (Severity.WARNING, _ended("hit the token limit", "hit the token limit")),
    "turn_unfinished": (Severity.WARNING, _ended("did not finish", "did not finish")),
    "turn_missing": (Severity.WARNING, _turn_missing),
    "tool_loop": (Severity.WARNING, _tool_loop),
    "tool_errors": (Severity.WARNING, _tool_errors),
    "model_retries": (Severity.WARNING, _model_retries),
    "agent_error": (Severity.ERROR, _agent_error),
    "exited_mid_turn": (Severity.ERROR, _exited),
}
