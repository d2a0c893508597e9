"""The table of goals and sessions, which the live screen and `diagtui list` share.

A column is one function under `@_column`, which makes its cell. Columns stand in the order written here.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from diagtui.formatting import (
    format_counts,
    format_state,
    outlook_cell,
    outlook_since,
    outlook_word,
    tokens_in,
)
from diagtui.glyphs import sparkline
from diagtui_core.activity import Outlook, State
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.subjects.summary import SPARKLINE_WIDTH, SubjectSummary
from diagtui_core.tables import Column
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import age, amount, elapsed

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
_BLANK = Cell("")
# Takes the row and the as-of time.
CellMaker = Callable[[SubjectSummary, int], Cell]


class GoalColumn(NamedTuple):
    layout: Column
    cell: CellMaker
    # Whether the filter looks at it. Numbers would match every row.
    searched: bool
    # The column is left out unless this holds for some row.
    needed_by: Callable[[SubjectSummary], object]


COLUMNS: list[GoalColumn] = []


def _column(
    layout: Column,
    *,
    searched: bool = False,
    needed_by: Callable[[SubjectSummary], object] = lambda _row: True,
) -> Callable[[CellMaker], GoalColumn]:
    def add(cell: CellMaker) -> GoalColumn:
        COLUMNS.append(GoalColumn(layout, cell, searched, needed_by))
        return COLUMNS[-1]

    return add


def tokens_of(row: SubjectSummary) -> int | None:
    return tokens_in(row.snapshot) if row.snapshot else None


def _has_stage(row: SubjectSummary) -> bool:
    return bool(row.snapshot and row.snapshot.authority and not row.snapshot.lacks_record)


def _shows_integrity(row: SubjectSummary) -> bool:
    """A session log's integrity is shown only when something is wrong with it."""
    return bool(row.snapshot and (row.snapshot.authority or row.snapshot.integrity.rank))


@_column(Column(N_("Name"), 12, grow=2), searched=True)
def name_column(row: SubjectSummary, _as_of: int) -> Cell:
    return Cell(row.name)


@_column(Column(N_("State"), 13), searched=True)
def state_column(row: SubjectSummary, _as_of: int) -> Cell:
    if row.condition is None:
        return outlook_cell(row.outlook)._replace(text=outlook_word(row.outlook))
    word = _(_CONDITIONS.get(row.condition, row.condition))
    return Cell(word, Tone.WARNING if row.severity else Tone.MUTED)


@_column(Column(N_("For"), 7, right=True, optional=1))
def duration_column(row: SubjectSummary, as_of: int) -> Cell:
    since = row.snapshot and outlook_since(row.snapshot)
    return Cell(elapsed(as_of - since, short=True) if since else "")


@_column(Column(N_("Host"), 6, optional=2), searched=True, needed_by=lambda row: row.activity)
def host_column(row: SubjectSummary, _as_of: int) -> Cell:
    logs = row.snapshot.sessions_read if row.snapshot else ()
    return Cell("+".join(dict.fromkeys(log.host for log in logs)), Tone.MUTED)


@_column(Column(N_("Worst finding"), 16, grow=6), searched=True)
def finding_column(row: SubjectSummary, _as_of: int) -> Cell:
    if row.snapshot and (worst := row.snapshot.worst_open):
        return Cell(f"{worst.severity.mark} {worst.code}", worst.severity.tone)
    return Cell("-" if row.snapshot else "", Tone.MUTED)


@_column(Column(N_("Doing"), 21, grow=1, optional=5), searched=True, needed_by=lambda row: row.activity)
def doing_column(row: SubjectSummary, _as_of: int) -> Cell:
    doing = format_state(row.activity) if row.activity and row.activity.state is not State.IDLE else ""
    return Cell(doing, Tone.MUTED if row.outlook is Outlook.STOPPED else Tone.PLAIN)


@_column(Column(N_("Tokens"), 6, right=True, optional=3), needed_by=lambda row: tokens_of(row) is not None)
def tokens_column(row: SubjectSummary, _as_of: int) -> Cell:
    tokens = tokens_of(row)
    return Cell("" if tokens is None else amount(tokens))


@_column(Column(N_("Stage"), 8, grow=1, optional=6), searched=True, needed_by=_has_stage)
def stage_column(row: SubjectSummary, _as_of: int) -> Cell:
    if row.snapshot is None or not _has_stage(row):
        return _BLANK
    return Cell(row.snapshot.stage.word, row.snapshot.stage.tone)


@_column(Column(N_("Integrity"), 9, grow=1, optional=4), searched=True, needed_by=_shows_integrity)
def integrity_column(row: SubjectSummary, _as_of: int) -> Cell:
    if row.snapshot is None or not _shows_integrity(row):
        return _BLANK
    if row.snapshot.authority and row.snapshot.lacks_record:
        return Cell(_("no ledger"), Tone.MUTED)
    return Cell(row.snapshot.integrity.word, row.snapshot.integrity.tone)


@_column(Column(N_("Last seen"), 11, right=True, optional=7))
def last_seen_column(row: SubjectSummary, as_of: int) -> Cell:
    return Cell("" if row.last_seen is None else age(as_of - row.last_seen, short=True), Tone.MUTED)


@_column(Column(N_("Activity"), SPARKLINE_WIDTH, optional=8))
def activity_column(row: SubjectSummary, _as_of: int) -> Cell:
    return Cell(sparkline(row.sparkline)[0], Tone.ACTIVE) if row.snapshot else _BLANK


@_column(Column(N_("Counts"), 44, grow=1, optional=9))
def counts_column(row: SubjectSummary, _as_of: int) -> Cell:
    counts = format_counts(row.snapshot) if row.snapshot and not row.snapshot.lacks_record else ()
    return Cell("  ".join(counts), Tone.MUTED)


def columns_in_use(rows: Sequence[SubjectSummary]) -> list[GoalColumn]:
    return [column for column in COLUMNS if any(map(column.needed_by, rows))]


def searchable(row: SubjectSummary, as_of: int) -> str:
    """The text that the filter matches a row by."""
    cells = [column.cell(row, as_of).text for column in COLUMNS if column.searched]
    return " ".join(cells if row.snapshot else [*cells, row.explanation])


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
