"""A subject's sessions and subagents as rows: the whole tree to pick from, and those that count now."""

from collections.abc import Sequence

from msgspec.structs import replace
from rich.cells import cell_len

from diagtui.formatting import format_state, outlook_cell, short_name
from diagtui.ui.frame import GoalFrame
from diagtui.ui.selection import MAIN_FILE
from diagtui_core.activity import Activity, Outlook, State
from diagtui_core.evidence import SessionChoice
from diagtui_core.snapshot import Cell, Snapshot, Tone
from diagtui_core.subjects.names import session_names
from diagtui_core.tables import Column, Row, Table
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.redaction import screened
from diagtui_core.wording.text import age, amount

_DEEPEST_INDENT = 6


def entry_name(name: str, frame: GoalFrame) -> str:
    if name == MAIN_FILE:
        return _("the ledger") if frame.subject.main.evidence.goal else _("the file")
    return short_name(screened(name))


def session_tree(frame: GoalFrame) -> list[SessionChoice]:
    """Every session and subagent that can be picked, and the ledger if there are logs beside it."""
    subject, snapshot = frame.subject, frame.snapshot
    if snapshot is None:
        return []
    choices = subject.at(frame.view).choices()
    if snapshot.authority and subject.sessions and not snapshot.lacks_record:
        note = f"{snapshot.stage.word} · {snapshot.integrity.word}"
        choices.append(SessionChoice(MAIN_FILE, snapshot.last_seen, note))
    return choices


def current_sessions(snapshot: Snapshot, most: int) -> list[SessionChoice]:
    """The sessions that were read, each with its open subagents, and those not found."""
    choices = []
    for read in snapshot.sessions_read[:most]:
        own = read.activity
        choices.append(SessionChoice(read.id, own.last_event, read.host, 0, own, read.outlook))
        for below in own.subagents[:most]:
            troubled = read.worst_open and read.worst_open.subagent == below.agent
            outlook = read.outlook if troubled or read.outlook is Outlook.STOPPED else None
            choices.append(SessionChoice(below.agent, below.last_event, below.model or "", 1, below, outlook))
    return choices + [
        SessionChoice(name, None, _("not found")) for name in snapshot.sessions_not_found[:most]
    ]


def session_table(choices: Sequence[SessionChoice], frame: GoalFrame, note: str = "") -> Table:
    every = frame.subject.snapshot(replace(frame.view, session="")).sessions_read
    names = session_names(read for read in every if read.branch)

    def name(choice: SessionChoice) -> str:
        if choice.session in names:
            return names[choice.session]
        indent = "  " * (min(choice.depth, _DEEPEST_INDENT) - 1) + "└ " if choice.depth else ""
        return indent + (entry_name(choice.session, frame) if choice.session else _("Everything"))

    def row(index: int) -> Row:
        choice = choices[index]
        activity = choice.activity
        seen = activity.last_event if activity else choice.last_seen
        return Row(
            [
                Cell(name(choice), Tone.ACCENT if choice.session in ("", MAIN_FILE) else Tone.PLAIN),
                outlook_cell(choice.outlook) if choice.outlook else Cell(""),
                Cell(_doing(activity) if activity else choice.note, Tone.PLAIN if activity else Tone.MUTED),
                Cell("" if activity is None or activity.tokens is None else amount(activity.tokens)),
                Cell(age(frame.view.as_of.micros - seen, short=True) if seen else "", Tone.MUTED),
                Cell(choice.note if activity else "", Tone.MUTED),
            ]
        )

    widest = max((cell_len(name(choice)) for choice in choices), default=0)
    columns = (
        Column(N_("Session"), min(widest, 36)),
        Column(N_("State"), 11),
        Column(N_("Doing"), 14, grow=3),
        Column(N_("Tokens+cache"), 6, right=True, optional=2),
        Column(N_("Last event"), 11, right=True, optional=1),
        Column(N_("Run"), 22, grow=1, optional=3),
    )
    return Table(columns, len(choices), row, note)


def _doing(activity: Activity) -> str:
    return "" if activity.state is State.IDLE else format_state(activity)
