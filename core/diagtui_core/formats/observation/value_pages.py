"""The Decisions and State pages: which way the extension went, and what it held at the time."""

from collections.abc import Sequence

from diagtui_core.formats.observation.redaction import as_facts
from diagtui_core.formats.observation.run_history import RunHistory
from diagtui_core.instants import clock_time
from diagtui_core.snapshot import Cell, Tone, View
from diagtui_core.tables import Column, Detail, Row, Table
from diagtui_core.wording.language import N_, _

_DECISION_COLUMNS = (
    Column(N_("Time"), 12, optional=2),
    Column(N_("Decision"), 24),
    Column(N_("Branch"), 19),
    Column(N_("Inputs"), 16, grow=1, optional=1),
)
_STATE_COLUMNS = (
    Column(N_("Time"), 12, optional=1),
    Column(N_("State"), 20),
    Column(N_("Mode"), 8, optional=2),
    Column(N_("Values"), 22, grow=1),
)


def decisions_table(history: RunHistory, rows: Sequence[int], view: View, note: str) -> Table:
    def row(index: int) -> Row:
        position = rows[index]
        shape, fields = history.label_at(position), history.fields_at(position)
        cells = (
            Cell(clock_time(history.times[position], view.zone, ms=True), Tone.MUTED),
            Cell(shape.stage),
            Cell(shape.note, shape.tone if shape.problem else Tone.ACCENT),
            Cell(
                ", ".join(f"{name} {value}" for name, value in fields.items() if name != "branch"), Tone.MUTED
            ),
        )
        detail = Detail(f"{shape.stage}: {shape.note}", as_facts(fields), code=shape.problem or None)
        return Row(cells, history.lines[position], lambda: detail)

    return Table(_DECISION_COLUMNS, len(rows), row, note, _("No decision is recorded."), chronological=True)


def state_table(history: RunHistory, rows: Sequence[int], view: View, note: str) -> Table:
    def row(index: int) -> Row:
        position = rows[index]
        shape, fields = history.label_at(position), history.fields_at(position)
        values = _transitions(fields)
        tone = Tone.PLAIN if shape.note == "change" else Tone.MUTED
        cells = (
            Cell(clock_time(history.times[position], view.zone, ms=True), Tone.MUTED),
            Cell(shape.stage),
            Cell(shape.note, tone),
            Cell(", ".join(f"{name} {value}".lstrip() for name, value in values.items()), tone),
        )
        facts = as_facts({name or _("value"): value for name, value in values.items()})
        return Row(cells, history.lines[position], lambda: Detail(f"{shape.stage}: {shape.note}", facts))

    return Table(_STATE_COLUMNS, len(rows), row, note, _("No state is recorded."), chronological=True)


def _transitions(fields: dict[str, str]) -> dict[str, str]:
    """Joins each `fromX` to its `toX`. What changed comes first; the stage's own value has no name."""
    changed, steady = {}, {}
    for name, value in fields.items():
        if name.startswith("from") and (after := fields.get("to" + name[4:])) is not None:
            subject = name[4:5].lower() + name[5:]
            if after == value:
                steady[subject] = value
            else:
                changed[subject] = f"{value} → {after}"
        elif name != "mode" and not (name.startswith("to") and "from" + name[2:] in fields):
            steady["" if name == "current" else name] = value
    # A hash says less than the counts beside it, and is long.
    return dict(sorted(changed.items(), key=_nameless)) | dict(sorted(steady.items(), key=_nameless))


def _nameless(item: tuple[str, str]) -> bool:
    return not item[0]
