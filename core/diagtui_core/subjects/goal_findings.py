"""What a goal's own state adds to its snapshot: gates, a stop or a pause, and a store that cannot be read."""

from collections.abc import Iterator

from msgspec.structs import replace

from diagtui_core.activity import Outlook
from diagtui_core.snapshot import Finding, Gate, GoalState, Severity, Snapshot, View, in_reading_order
from diagtui_core.wording.phrases import Phrase, phrase

_QUIET = (Outlook.IDLE, Outlook.CANNOT_TELL)


def with_goal_state(snapshot: Snapshot, state: GoalState, view: View) -> Snapshot:
    # A cut that leaves no event out has no cursor, but a gate may have opened since.
    if (cut_time := view.until if view.cursor is None else view.cut_time) is not None:
        return _in_the_past(snapshot, state, cut_time)
    found, others = list(_findings(state)), snapshot.findings
    lead, outlook, cause = next(iter(found), None), snapshot.outlook, snapshot.cause
    if state.is_on_hold:
        # Nobody expects a log of a goal that does not run. The sessions that are here are judged as ever.
        others = tuple(replace(f, severity=Severity.INFO) if f.code == "log_not_found" else f for f in others)
        if snapshot.lacks_record and not snapshot.sessions_read:
            outlook, cause = Outlook.IDLE, lead
        elif outlook in _QUIET:
            cause = cause or lead
    elif lead and lead.code == "goal_blocked":
        if outlook.urgency < Outlook.NEEDS_YOU.urgency:
            outlook, cause = Outlook.NEEDS_YOU, lead
    elif lead and lead.is_open_problem and outlook in _QUIET:
        outlook, cause = Outlook.CANNOT_TELL, cause or lead
    findings = in_reading_order((*found, *others), snapshot.session, cause)
    return replace(snapshot, goal_state=state, outlook=outlook, cause=cause, findings=findings)


def may_still_hold(finding: Finding, state: GoalState | None) -> bool:
    """Whether a finding about a goal's state may be true although it is not raised, as during a pause."""
    if state is None:
        return True
    if finding.code == "goal_state_unknown":
        return bool(state.store_problem)
    return state.gates is None or any(wait.about == finding.about for wait in _waits(state))


def _in_the_past(snapshot: Snapshot, state: GoalState, cut_time: int) -> Snapshot:
    message = phrase(
        "Only the goal's present state is read, so its gates and todos at this time are unknown."
    )
    unknown = _finding("goal_state_unknown", Severity.INFO, message)
    snapshot = replace(snapshot, findings=(*snapshot.findings, unknown))
    may_have_waited = any(wait.time and wait.time <= cut_time for wait in _waits(state))
    if may_have_waited and snapshot.outlook is Outlook.IDLE:
        return replace(snapshot, outlook=Outlook.CANNOT_TELL, cause=unknown)
    return snapshot


def _findings(state: GoalState) -> Iterator[Finding]:
    """The one that matters most first."""
    if state.stopped:
        message = phrase("The goal's owner has stopped it. LoopX runs nothing, and asks nobody.")
        yield _finding("goal_stopped", Severity.INFO, message)
    elif state.paused:
        message = phrase("The goal's owner has paused it. LoopX runs nothing, and asks nobody.")
        yield _finding("goal_paused", Severity.INFO, message)
    else:
        yield from _waits(state)
    if state.store_problem:
        message = phrase("Cannot tell whether the goal waits for you: {cause}.", cause=state.store_problem)
        yield _finding("goal_state_unknown", Severity.INFO if state.is_on_hold else Severity.WARNING, message)
    elif state.gates is None:
        message = phrase("Cannot tell whether the goal waits for you: none of its todos' files is here.")
        yield _finding("goal_state_unknown", Severity.INFO, message)


def _waits(state: GoalState) -> Iterator[Finding]:
    for gate in state.gates or ():
        yield _finding("goal_blocked", Severity.WARNING, _gate_message(gate), gate.since, gate.id)
    if since := state.unapproved_since:
        message = phrase(
            "An operator gate was deferred or rejected at {since:time}, and LoopX waits for your approval.",
            since=since,
        )
        yield _finding("goal_blocked", Severity.WARNING, message, since, "operator_gate")


def _gate_message(gate: Gate) -> Phrase:
    whom = phrase("agent {name}", name=gate.agent) if gate.agent else phrase("every agent")
    if gate.since is None:
        return phrase("A gate for {whom} waits for your decision.", whom=whom)
    return phrase(
        "A gate for {whom} has waited for your decision since {since:time}.", whom=whom, since=gate.since
    )


def _finding(
    code: str, severity: Severity, message: Phrase, time: int | None = None, about: str = ""
) -> Finding:
    return Finding(code, severity, message, time=time, about=about, page="integrity")
