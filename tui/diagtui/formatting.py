"""What an agent is doing, in the words that the screens and the plain commands share."""

import re

from diagtui_core.activity import Activity, LastCheck, Outlook, State
from diagtui_core.snapshot import Cell, GoalState, Snapshot, Tone
from diagtui_core.wording.language import N_, _, ngettext
from diagtui_core.wording.text import age, labelled, noted

# Each has a sign of its own, for a terminal without colour.
_OUTLOOKS = {
    Outlook.STUCK: ("▲", N_("stuck"), Tone.ERROR),
    Outlook.NEEDS_YOU: ("◆", N_("needs you"), Tone.WARNING),
    Outlook.STOPPED: ("■", N_("stopped"), Tone.ERROR),
    Outlook.WORKING: ("●", N_("working"), Tone.OK),
    Outlook.CANNOT_TELL: ("?", N_("cannot tell"), Tone.INFO),
    Outlook.IDLE: ("○", N_("idle"), Tone.MUTED),
}
_STATES = {
    State.IDLE: N_("between turns"),
    State.MODEL_RUNNING: N_("waiting for the model"),
    State.TOOL_RUNNING: N_("running {tool}"),
    State.RETRYING: N_("retrying the model"),
    State.WAITING_FOR_APPROVAL: N_("asking to run {tool}"),
    State.WAITING_FOR_ANSWER: N_("asking a question"),
    State.BACKGROUND_RUNNING: N_("working in the background"),
}
_CHECK_TONES = {LastCheck.PASSED: Tone.OK, LastCheck.FAILED: Tone.ERROR, LastCheck.STALE: Tone.WARNING}
_LAST_CHECKS = {
    LastCheck.PASSED: N_("last check passed"),
    LastCheck.FAILED: N_("last check failed"),
    LastCheck.STALE: N_("edited since check"),
    None: N_("no check was run"),
}
# A count's label is also its key in JSON, which cannot change.
_COUNT_NAMES = {
    "frames": N_("events"),
    **{label: label for label in (N_("turns"), N_("steps"), N_("tool calls"), N_("errors"))},
}
_LONG_ID = re.compile(r"(?<!\S)[\w-]*([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32})$")


def outlook_word(outlook: Outlook) -> str:
    return _(_OUTLOOKS[outlook][1])


def outlook_cell(outlook: Outlook) -> Cell:
    sign, word, tone = _OUTLOOKS[outlook]
    return Cell(f"{sign} {_(word)}", tone)


def state_cell(snapshot: Snapshot, *, done: bool) -> Cell:
    """The outlook with its sign. "Done" and "closed" are kinds of idle."""
    if done:
        return Cell("✓ " + _("done"), Tone.ACCENT)
    if snapshot.outlook is Outlook.IDLE and snapshot.activity and snapshot.activity.closed:
        return Cell("□ " + _("closed"), Tone.MUTED)
    return outlook_cell(snapshot.outlook)


def check_cell(activity: Activity) -> Cell:
    tone = _CHECK_TONES[activity.last_check] if activity.last_check else Tone.MUTED
    return Cell(format_last_check(activity), tone)


def activity_cell(activity: Activity, call: str) -> Cell:
    """What an agent does or waits for, or how its turn ended. `call` is its open call's text, if revealed."""
    what, probably = call or activity.tool or _("a tool"), activity.probably_waits
    if activity.state is State.WAITING_FOR_APPROVAL:
        message = _("probably asks: {what}") if probably else _("approve: {what}")
    elif activity.state is State.WAITING_FOR_ANSWER:
        message = _("probably asks: {what}") if probably else _("asks: {what}")
        message = message if call or probably else _("asks a question")
    elif activity.state is not State.IDLE:
        return Cell(labelled(activity.tool, call) if call and activity.tool else format_state(activity))
    elif activity.wakes_at:
        return Cell(_("will wake by itself"), Tone.MUTED)
    elif activity.interrupted:
        return Cell(_("interrupted"), Tone.MUTED)
    else:
        return check_cell(activity) if activity.turn else Cell("")
    return Cell(message.format(what=what), Tone.WARNING)


def outlook_since(snapshot: Snapshot) -> int | None:
    """When the present outlook began. For a stopped agent that is the stop, not its cause."""
    activity, cause = snapshot.activity, snapshot.cause
    at_rest = activity is not None and activity.state is State.IDLE
    if cause and cause.time and not (at_rest and snapshot.outlook is Outlook.STOPPED):
        return cause.time
    return (activity and activity.since) or snapshot.last_seen


def format_state(activity: Activity) -> str:
    return _(_STATES[activity.state]).format(tool=activity.tool or _("a tool"))


def format_last_check(activity: Activity) -> str:
    return _(_LAST_CHECKS[activity.last_check])


def goal_state_cells(state: GoalState | None, as_of: int) -> list[Cell]:
    """A goal's gates, todos and last run."""
    if state is None:
        return []
    cells = [
        Cell(_("stopped by its owner") if state.stopped else _("paused by its owner"))
    ] * state.is_on_hold
    if gates := len(state.gates or ()):
        message = ngettext("{count:,} gate open", "{count:,} gates open", gates).format(count=gates)
        cells.append(Cell(message, Tone.MUTED if state.is_on_hold else Tone.WARNING))
    if state.todos_done is None:
        cells.append(Cell(_("todos: cannot tell"), Tone.MUTED))
    elif state.todos_done and not (state.todos_open or state.todos_deferred):
        cells.append(Cell(_("all todos done ({done:,})").format(done=state.todos_done), Tone.OK))
    else:
        todos = _("todos: {done:,} done, {open:,} open").format(done=state.todos_done, open=state.todos_open)
        deferred = state.todos_deferred and _("{count:,} deferred").format(count=state.todos_deferred)
        cells.append(Cell(noted(todos, deferred or "")))
    if state.last_run:
        cells.append(Cell(_("last run {age}").format(age=age(as_of - state.last_run)), Tone.MUTED))
    return cells


def format_position(activity: Activity) -> str:
    if activity.turn and activity.step:
        return _("turn {turn} step {step}").format(turn=activity.turn, step=activity.step)
    return _("turn {turn}").format(turn=activity.turn) if activity.turn else ""


def short_name(name: str) -> str:
    """The name, with a generated id cut to its last 8 characters: ids may begin with the time."""
    return _LONG_ID.sub(lambda id: f"…{id[0][-8:]}", name)


def format_counts(snapshot: Snapshot) -> list[str]:
    return [f"{count_name(label)} {format_count(value)}" for label, value in snapshot.counts]


def count_name(label: str) -> str:
    return _(_COUNT_NAMES.get(label, label))


def format_count(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


def shows_integrity(snapshot: Snapshot) -> bool:
    """A plain session's integrity is shown only when it is not sound."""
    return bool(snapshot.authority or snapshot.worst_integrity.rank)


def tokens_in(snapshot: Snapshot) -> int | None:
    """The tokens of all the snapshot's sessions, or None if no log records them."""
    activities = [read.activity for read in snapshot.sessions_read] or filter(None, [snapshot.activity])
    known = [activity.tokens for activity in activities if activity.tokens is not None]
    return sum(known) if known else None
