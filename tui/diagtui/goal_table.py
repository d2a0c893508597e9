"""The goal table's content, which the live screen and `diagtui list` share."""

from pathlib import Path

from diagtui.glyphs import sparkline
from diagtui.telling import counts_told
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Column
from diagtui_core.watch.standing import SPARKLINE_WIDTH, Standing
from diagtui_core.wording.text import age

COLUMNS = (
    Column("Goal", 14, grow=2),
    Column("Stage", 12, grow=2),
    Column("Last seen", 11, right=True, optional=2),
    Column("Integrity", 11),
    # The finding's severity, which stays where there is no room for its code.
    Column("", 2, right=True),
    Column("Worst finding", 16, grow=2, optional=1),
    Column("Counts", 44, grow=1, optional=4),
    Column("Activity", SPARKLINE_WIDTH, optional=3),
)
_OBSERVER_SETTINGS = {
    "GOAL_ID": "the goal's id",
    "SESSION_ID": "the session's exact id",
    "RUN_IDENTITY_JSON": "the run's identity, as JSON",
}
_NONE, _BLANK = Cell("-", Tone.MUTED), Cell("")


def cells_of(row: Standing, as_of: int) -> list[Cell]:
    snapshot = row.snapshot
    name = Cell(row.name, Tone.PLAIN)
    condition = Cell((row.condition or "").replace("_", " "), Tone.WARNING if row.severity else Tone.MUTED)
    if snapshot is None:
        return [name, condition, _NONE, _NONE, _BLANK, Cell(row.explanation, Tone.MUTED), _NONE, _BLANK]
    worst = snapshot.worst_open
    return [
        name,
        condition
        if row.condition
        else Cell(row.activity.state if row.activity else snapshot.stage.word, snapshot.stage.tone),
        _NONE if row.last_seen is None else Cell(age(as_of - row.last_seen)),
        Cell(snapshot.integrity.word, snapshot.integrity.tone),
        Cell(worst.severity.mark, worst.severity.tone) if worst else _BLANK,
        Cell(worst.code, worst.severity.tone) if worst else _NONE,
        Cell(counts_of(row), Tone.MUTED),
        Cell(sparkline(row.sparkline)[0], Tone.ACTIVE),
    ]


def counts_of(row: Standing) -> str:
    return counts_told(row.snapshot, "  ") if row.snapshot else ""


def nothing_found(places: list[Path]) -> list[Cell]:
    return [
        Cell("No ledger was found in", Tone.WARNING),
        *(Cell(f"  {place}") for place in places),
        Cell(""),
        Cell("LoopX's observer is switched on by setting these for the harness:", Tone.MUTED),
        *(
            Cell(f"  LOOPX_DSH_SHADOW_OBSERVER_{name:<18} {text}")
            for name, text in _OBSERVER_SETTINGS.items()
        ),
        Cell(""),
        Cell("It first writes when a turn ends. `diagtui --demo` needs no ledger.", Tone.MUTED),
    ]


def searchable(row: Standing, as_of: int) -> str:
    """The words of the columns that name something. Counts would match every row."""
    goal, stage, _, integrity, _, finding, *_ = cells_of(row, as_of)
    return " ".join(cell.text for cell in (goal, stage, integrity, finding))
