"""The table of goals and sessions, which the live screen and `diagtui list` share.

A column is one function under `@_column`, which makes its cell. Columns stand in the order written here.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import asdict, replace

from diagtui.finding_words import finding_words
from diagtui.formatting import (
    activity_cell,
    format_counts,
    format_state,
    outlook_since,
    short_name,
    state_cell,
    tokens_in,
)
from diagtui.glyphs import sparkline
from diagtui_core.activity import Outlook
from diagtui_core.agent.commands import gist_of
from diagtui_core.agent.rules import endings
from diagtui_core.snapshot import Cell, Finding, Severity, Snapshot, Tone
from diagtui_core.subjects.names import short_id
from diagtui_core.subjects.summary import SPARKLINE_WIDTH, SubjectSummary
from diagtui_core.subjects.texts import Texts
from diagtui_core.tables import Column
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.masking import masked
from diagtui_core.wording.text import age, amount, elapsed, labelled

_CONDITIONS = {
    "loading": N_("loading"),
    "missing": N_("missing"),
    "unreadable": N_("unreadable"),
    "no_evidence": N_("no evidence"),
    "empty": N_("empty"),
    "stats_only": N_("stats only"),
    "junk": N_("not a log"),
}
_OBSERVER_SETTINGS = {
    "GOAL_ID": N_("the goal's id"),
    "SESSION_ID": N_("the session's exact id"),
    "RUN_IDENTITY_JSON": N_("the run's identity, as JSON"),
}
_CALL_LENGTH = 72
_BLANK = Cell("")
_WAITS = ("waiting_for_approval", "waiting_for_answer")


class GoalRow(SubjectSummary, frozen=True):
    """A summary, with what the table knows besides."""

    # The project of a plain session, or else the goal's or the file's name.
    label: str = ""
    branch: str = ""
    # Only where it is wanted, as when the other names do not tell the row from another.
    id: str = ""
    # On request only: the session's title, and its open call or its gate's question on one line.
    title: str = ""
    call: str = ""
    # Its turn has ended, and nobody has looked yet.
    done: bool = False


def goal_row(summary: SubjectSummary, texts: Texts | None, *, done: bool = False) -> GoalRow:
    snapshot, activity, call = summary.snapshot, summary.activity, ""
    if texts and snapshot and snapshot.gate_of(snapshot.cause):
        call = texts.finding(snapshot.cause).call
    elif texts and activity:
        call = gist_of(texts.open_call(activity).call)
    return GoalRow(
        **asdict(summary),
        label=label_of(snapshot, summary.name),
        branch=(snapshot and snapshot.branch) or "",
        title=texts.title(activity.agent) if texts and activity else "",
        call=call and masked(call, _CALL_LENGTH, one_line=True),
        done=done,
    )


def label_of(snapshot: Snapshot | None, name: str) -> str:
    return (snapshot and snapshot.plain_session and snapshot.project) or short_name(name)


def with_twin_ids(rows: Sequence[GoalRow]) -> list[GoalRow]:
    uses = Counter((row.label, row.title or row.branch) for row in rows)
    return [
        replace(row, id=short_id(row.name))
        if uses[row.label, row.title or row.branch] > 1 and row.label != short_name(row.name)
        else row
        for row in rows
    ]


def as_printed(row: GoalRow) -> GoalRow:
    """With its whole id, to be copied into other commands. Why it was not read stands under the table."""
    row = row if row.snapshot else replace(row, explanation="")
    return replace(row, label=row.name) if row.label == short_name(row.name) else replace(row, id=row.name)


def count_hidden_gates(rows: Sequence[SubjectSummary]) -> int:
    """The goals that need a person, although their outlook is a session's trouble."""
    others = (row.snapshot for row in rows if row.outlook is not Outlook.NEEDS_YOU)
    return sum(bool(snapshot and snapshot.gate_behind_cause) for snapshot in others)


def past_trouble(findings: Sequence[Finding]) -> Finding | None:
    """The latest trouble that is over. A question that was answered is none."""
    past = (f for f in findings if f.resolved and f.severity is not Severity.INFO and f.code not in _WAITS)
    return max(past, key=lambda finding: finding.end_time or 0, default=None)


# Takes the row and the as-of time.
CellMaker = Callable[[GoalRow, int], Cell]


class GoalColumn(NamedTuple):
    layout: Column
    cell: CellMaker
    # Whether the filter looks at it. Numbers would match every row.
    searched: bool
    # The column is left out unless this holds for some row.
    needed_by: Callable[[GoalRow], object]


COLUMNS: list[GoalColumn] = []


def _column(
    layout: Column,
    *,
    searched: bool = False,
    needed_by: Callable[[GoalRow], object] = lambda _row: True,
) -> Callable[[CellMaker], GoalColumn]:
    def add(cell: CellMaker) -> GoalColumn:
        COLUMNS.append(GoalColumn(layout, cell, searched, needed_by))
        return COLUMNS[-1]

    return add


def tokens_of(row: SubjectSummary) -> int | None:
    return tokens_in(row.snapshot) if row.snapshot else None


def _is_earlier_ending(finding: Finding) -> bool:
    """A bad ending stays open while the next turn runs, but is not what is going on."""
    return finding.code in endings.CODES.values() and not finding.subagent


def _has_stage(row: SubjectSummary) -> bool:
    return bool(row.snapshot and row.snapshot.authority and not row.snapshot.lacks_record)


def _shows_integrity(row: SubjectSummary) -> bool:
    """A session log's integrity is shown only when something is wrong with it."""
    return _has_stage(row) or bool(row.integrity and row.integrity.rank)


@_column(Column(N_("State"), 6), searched=True)
def state_column(row: GoalRow, _as_of: int) -> Cell:
    if row.condition or row.snapshot is None:
        word = _(_CONDITIONS[row.condition or "missing"])
        return Cell(f"  {word}", Tone.WARNING if row.severity else Tone.MUTED)
    text, tone = state_cell(row.snapshot, done=row.done)
    mark = " ↺" if past_trouble(row.findings) else ""
    return Cell(text + mark, Tone.MUTED if row.closed and not row.done else tone)


@_column(Column(N_("For"), 3, right=True, optional=2))
def duration_column(row: SubjectSummary, as_of: int) -> Cell:
    since = row.snapshot and outlook_since(row.snapshot)
    return Cell(elapsed(as_of - since, short=True).split()[0] if since else "", Tone.MUTED)


@_column(Column(N_("Name"), 8), searched=True)
def name_column(row: GoalRow, _as_of: int) -> Cell:
    return Cell(row.label, Tone.MUTED if row.closed and not row.done else Tone.PLAIN)


@_column(Column(N_("Branch"), 8, optional=3), searched=True, needed_by=lambda row: row.branch)
def branch_column(row: GoalRow, _as_of: int) -> Cell:
    return Cell(row.branch, Tone.MUTED)


@_column(Column(N_("Title"), 12, optional=3), searched=True, needed_by=lambda row: row.title)
def title_column(row: GoalRow, as_of: int) -> Cell:
    return (
        name_column.cell(row, as_of)._replace(text=row.title) if row.title else Cell(row.branch, Tone.MUTED)
    )


@_column(Column(N_("Id"), 6, optional=3), needed_by=lambda row: row.id)
def id_column(row: GoalRow, _as_of: int) -> Cell:
    return Cell(row.id, Tone.MUTED)


@_column(Column(N_("What is going on"), 16, grow=1), searched=True)
def reason_column(row: GoalRow, _as_of: int) -> Cell:
    snapshot, activity = row.snapshot, row.activity
    if snapshot is None:
        return Cell(row.explanation, Tone.MUTED)
    finding = snapshot.cause or snapshot.worst_open
    if gate := snapshot.gate_of(snapshot.cause):
        whom = _("gate for {agent}").format(agent=gate.agent) if gate.agent else _("gate for every agent")
        cell = Cell(labelled(whom, row.call) if row.call else whom, Tone.WARNING)
    elif activity and (finding is None or (finding.code in _WAITS and row.outlook is Outlook.NEEDS_YOU)):
        cell = activity_cell(activity, row.call)
    elif activity and finding and row.outlook is Outlook.WORKING and _is_earlier_ending(finding):
        cell = activity_cell(activity, row.call)._replace(tone=Tone.WARNING)
    elif finding:
        cell = Cell(finding_words(finding, activity), finding.severity.tone)
    elif snapshot.activity and not row.condition:
        cell = Cell("" if snapshot.activity.closed else format_state(snapshot.activity), Tone.MUTED)
    else:
        cell = Cell(
            _("no ledger or log read") if snapshot.has_only_goal_state else row.explanation, Tone.MUTED
        )
    if snapshot.gate_behind_cause:
        return cell._replace(text=_("gate + {trouble}").format(trouble=cell.text))
    is_quiet = (row.closed or cell.tone is Tone.OK) and not row.done
    return cell._replace(tone=Tone.MUTED) if is_quiet else cell


@_column(Column(N_("Todos done"), 10, right=True, optional=4), needed_by=lambda row: row.goal_state)
def todos_column(row: SubjectSummary, _as_of: int) -> Cell:
    if (state := row.goal_state) is None or state.todos_done is None:
        return Cell("?" if state else "", Tone.MUTED)
    total = state.todos_done + (state.todos_open or 0) + (state.todos_deferred or 0)
    return Cell(f"{state.todos_done:,}/{total:,}")


@_column(
    Column(N_("Last run"), 11, right=True, optional=9),
    needed_by=lambda row: row.goal_state and row.goal_state.last_run,
)
def last_run_column(row: SubjectSummary, as_of: int) -> Cell:
    last_run = row.goal_state and row.goal_state.last_run
    return Cell(age(as_of - last_run, short=True) if last_run else "", Tone.MUTED)


@_column(Column(N_("Host"), 6, optional=6), searched=True, needed_by=lambda row: row.activity)
def host_column(row: SubjectSummary, _as_of: int) -> Cell:
    logs = row.snapshot.sessions_read if row.snapshot else ()
    return Cell("+".join(dict.fromkeys(log.host for log in logs)), Tone.MUTED)


@_column(
    Column(N_("Tokens+cache"), 6, right=True, optional=7), needed_by=lambda row: tokens_of(row) is not None
)
def tokens_column(row: SubjectSummary, _as_of: int) -> Cell:
    tokens = tokens_of(row)
    return Cell("" if tokens is None else amount(tokens))


@_column(Column(N_("Stage"), 8, optional=5), searched=True, needed_by=_has_stage)
def stage_column(row: SubjectSummary, _as_of: int) -> Cell:
    if row.snapshot is None or not _has_stage(row):
        return _BLANK
    return Cell(row.snapshot.stage.word, row.snapshot.stage.tone)


@_column(Column(N_("Integrity"), 9, optional=4), searched=True, needed_by=_shows_integrity)
def integrity_column(row: SubjectSummary, _as_of: int) -> Cell:
    if row.snapshot is None or not _shows_integrity(row):
        return _BLANK
    if row.snapshot.lacks_record and not row.snapshot.sessions_read:
        return Cell(_("no ledger"), Tone.MUTED)
    integrity = row.snapshot.integrity if _has_stage(row) else row.snapshot.worst_integrity
    return Cell(integrity.word, integrity.tone)


@_column(Column(N_("Last seen"), 11, right=True, optional=10))
def last_seen_column(row: SubjectSummary, as_of: int) -> Cell:
    return Cell("" if row.last_seen is None else age(as_of - row.last_seen, short=True), Tone.MUTED)


@_column(Column(N_("Activity"), SPARKLINE_WIDTH, optional=8))
def activity_column(row: SubjectSummary, _as_of: int) -> Cell:
    return Cell(sparkline(row.sparkline)[0], Tone.ACTIVE) if row.snapshot else _BLANK


@_column(Column(N_("Counts"), 44, optional=11), needed_by=_has_stage)
def counts_column(row: SubjectSummary, _as_of: int) -> Cell:
    counts = format_counts(row.snapshot) if row.snapshot and _has_stage(row) else ()
    return Cell("  ".join(counts), Tone.MUTED)


def columns_in_use(rows: Sequence[GoalRow]) -> list[GoalColumn]:
    return [column for column in COLUMNS if any(map(column.needed_by, rows))]


def searchable(row: GoalRow, as_of: int) -> str:
    """The text that the filter matches a row by: its words, its id, its project and its worst code."""
    cells = [column.cell(row, as_of).text for column in COLUMNS if column.searched]
    project, worst = row.snapshot.project if row.snapshot else None, row.worst_open
    return " ".join([*cells, row.name, project or "", worst.code if worst else ""])


def nothing_found(places: list[Path], *, agents: bool) -> list[Cell]:
    searched = [*(Cell(f"  {place}") for place in places), Cell("")]
    if agents:
        return [
            Cell(_("No ledger and no recent session was found in"), Tone.WARNING),
            *searched,
            Cell(_("--since 30d looks further back. `diagtui doctor` says what is missing."), Tone.MUTED),
        ]
    return [
        Cell(_("No ledger was found in"), Tone.WARNING),
        *searched,
        Cell(_("LoopX's observer is switched on by setting these for the harness:"), Tone.MUTED),
        *(
            Cell(f"  LOOPX_DSH_SHADOW_OBSERVER_{name:<18} {_(text)}")
            for name, text in _OBSERVER_SETTINGS.items()
        ),
        Cell(""),
        Cell(_("It first writes when a turn ends. `diagtui --demo` needs no ledger."), Tone.MUTED),
    ]
