"""The table of goals and sessions, which the live screen and `diagtui list` share."""

from collections.abc import Sequence
from pathlib import Path

from diagtui.formatting import counts_told, outlook_cell, outlook_since, outlook_word, state_told, tokens_in
from diagtui.glyphs import sparkline
from diagtui_core.activity import Outlook, State
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.subjects.summary import SPARKLINE_WIDTH, SubjectSummary
from diagtui_core.tables import Column
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import age, amount, elapsed

COLUMNS = (
    Column(N_("Name"), 12, grow=2),
    Column(N_("State"), 13),
    Column(N_("For"), 7, right=True, optional=1),
    Column(N_("Host"), 6, optional=2),
    Column(N_("Worst finding"), 16, grow=6),
    Column(N_("Doing"), 21, grow=1, optional=5),
    Column(N_("Tokens"), 6, right=True, optional=3),
    Column(N_("Stage"), 8, grow=1, optional=6),
    Column(N_("Integrity"), 9, grow=1, optional=4),
    Column(N_("Last seen"), 11, right=True, optional=7),
    Column(N_("Activity"), SPARKLINE_WIDTH, optional=8),
    Column(N_("Counts"), 44, grow=1, optional=9),
)
NAME, STATE, FINDING, DOING, INTEGRITY = 0, 1, 4, 5, 8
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


def cells_of(row: SubjectSummary, as_of: int, *, explained: bool = True) -> list[Cell]:
    snapshot, state = row.snapshot, state_of(row)
    if snapshot is None:
        return [
            Cell(row.name),
            state,
            _BLANK,
            _BLANK,
            Cell(row.explanation * explained, Tone.MUTED),
            *[_BLANK] * 7,
        ]
    worst, since, tokens = snapshot.worst_open, outlook_since(snapshot), tokens_of(row)
    doing = state_told(row.activity) if row.activity and row.activity.state is not State.IDLE else ""
    if not snapshot.authority:
        # A log has no stage, and its soundness is news only when it is lacking.
        flaw = Cell(snapshot.integrity.word, snapshot.integrity.tone) if snapshot.integrity.rank else _BLANK
        contract = [_BLANK, flaw]
    elif snapshot.lacks_record:
        contract = [_BLANK, Cell(_("no ledger"), Tone.MUTED)]
    else:
        contract = [Cell(badge.word, badge.tone) for badge in (snapshot.stage, snapshot.integrity)]
    return [
        Cell(row.name),
        state,
        Cell(elapsed(as_of - since, short=True) if since else ""),
        Cell("+".join(dict.fromkeys(read.host for read in snapshot.sessions_read)), Tone.MUTED),
        Cell(f"{worst.severity.mark} {worst.code}", worst.severity.tone) if worst else Cell("-", Tone.MUTED),
        Cell(doing, Tone.MUTED if snapshot.outlook is Outlook.STOPPED else Tone.PLAIN),
        Cell("" if tokens is None else amount(tokens)),
        *contract,
        Cell("" if row.last_seen is None else age(as_of - row.last_seen, short=True), Tone.MUTED),
        Cell(sparkline(row.sparkline)[0], Tone.ACTIVE),
        Cell(counts_of(row), Tone.MUTED),
    ]


def state_of(row: SubjectSummary) -> Cell:
    if row.condition is None:
        return outlook_cell(row.outlook)._replace(text=outlook_word(row.outlook))
    return Cell(
        _(_CONDITIONS.get(row.condition, row.condition)), Tone.WARNING if row.severity else Tone.MUTED
    )


def columns_in_use(rows: Sequence[SubjectSummary]) -> list[int]:
    """A table of ledgers has no use for a host, nor one of sessions for a stage."""
    snapshots = [row.snapshot for row in rows if row.snapshot]
    logs, records = any(s.sessions_read for s in snapshots), any(s.authority for s in snapshots)
    used = {
        "Host": logs,
        "Doing": logs,
        "Tokens": any(tokens_of(row) is not None for row in rows),
        "Stage": any(snapshot.authority and not snapshot.lacks_record for snapshot in snapshots),
        "Integrity": records or any(snapshot.integrity.rank for snapshot in snapshots),
    }
    return [index for index, column in enumerate(COLUMNS) if used.get(column.title, True)]


def counts_of(row: SubjectSummary) -> str:
    return "  ".join(counts_told(row.snapshot)) if row.snapshot and not row.snapshot.lacks_record else ""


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


def searchable(row: SubjectSummary, as_of: int) -> str:
    """The words of the columns that name something. Counts would match every row."""
    name, state, _lasted, host, finding, doing, _spent, stage, integrity, *_rest = cells_of(row, as_of)
    return " ".join(cell.text for cell in (name, state, host, finding, doing, stage, integrity))


def tokens_of(row: SubjectSummary) -> int | None:
    return tokens_in(row.snapshot) if row.snapshot else None
