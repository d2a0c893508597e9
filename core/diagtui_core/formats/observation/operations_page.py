"""The Operations page: each begin paired with its end, and each failure beside the operation before it."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from diagtui_core.formats.observation.redaction import as_facts
from diagtui_core.formats.observation.run_history import NOWHERE, RunHistory
from diagtui_core.formats.observation.scope import blamed_end
from diagtui_core.formats.observation.shapes import short_name
from diagtui_core.instants import SECOND, clock_time
from diagtui_core.snapshot import Cell, Tone, View
from diagtui_core.tables import Column, Detail, Row, Span, Table
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import duration, elapsed, on_line, sentences

_COLUMNS = (
    Column(N_("Op"), 5, right=True, optional=1),
    Column(N_("Began"), 12, optional=2),
    Column(N_("Operation"), 22, grow=3),
    Column(N_("Outcome"), 13, grow=1),
    Column(N_("Took"), 7, right=True),
    Column(N_("Timeout"), 7, right=True, optional=3),
)
# A waterfall draws the operations, among so many rows each way, that come this close to the chosen one.
_ROWS_SEARCHED = 200
_MARGIN = SECOND // 20
_BARS_EACH_WAY = 8


class Operation(NamedTuple):
    position: int
    name: str
    outcome: Cell
    start: int
    # None when nothing tells.
    took: int | None
    timeout: int = 0
    end: int | None = None
    code: str | None = None

    @property
    def stop(self) -> int:
        return self.start + (self.took or 0)


class OperationsPage(Struct):
    history: RunHistory
    # The positions of its rows, among the first `count` events.
    rows: Sequence[int]
    count: int
    view: View
    # An operation that is open at this point may still end.
    goes_on: bool

    def table(self, note: str) -> Table:
        return Table(_COLUMNS, len(self.rows), self._row, note, _("No operation is recorded."), True)

    def _row(self, index: int) -> Row:
        history, position = self.history, self.rows[index]
        if history.label_at(position).kind == "failure":
            return self._failure_row(index, position)
        operation = self._operation(position)
        cells = (
            Cell(str(history.steps[position]), Tone.MUTED),
            Cell(clock_time(operation.start, self.view.zone, ms=True), Tone.MUTED),
            Cell(
                short_name(operation.name), Tone.MUTED if operation.outcome.tone is Tone.MUTED else Tone.PLAIN
            ),
            operation.outcome,
            Cell("-" if operation.took is None else duration(operation.took)),
            Cell(duration(operation.timeout) if operation.timeout else "", Tone.MUTED),
        )
        return Row(cells, history.lines[position], lambda: self._detail(index, operation))

    def _failure_row(self, index: int, position: int) -> Row:
        history = self.history
        shape, end = history.label_at(position), history.earlier[position]
        cells = (
            Cell("" if end == NOWHERE else str(history.steps[end]), Tone.MUTED),
            Cell(clock_time(history.times[position], self.view.zone, ms=True), Tone.MUTED),
            Cell("  " + _("then {name}").format(name=shape.name), shape.tone),
            Cell(shape.outcome, shape.tone),
            Cell(""),
            Cell(""),
        )
        return Row(cells, history.lines[position], lambda: self._failure_detail(index, position, end))

    def _operation(self, position: int) -> Operation:
        """`position` is that of a begin, or of an end that has none."""
        history = self.history
        shape, time, amount = history.label_at(position), history.times[position], history.amounts[position]
        if shape.kind == "end":
            outcome = Cell(shape.note, shape.tone)
            return Operation(position, shape.name, outcome, time - amount, amount, 0, position, shape.problem)
        begun = Operation(position, shape.name, Cell(_("unfinished"), Tone.ERROR), time, None, amount)
        end = history.later[position]
        if end == NOWHERE or end >= self.count:
            if self.goes_on:
                waited = max(self.view.as_of.micros - time, 0)
                return begun._replace(outcome=Cell(_("in flight"), Tone.ACTIVE), took=waited)
            return begun._replace(code="operation_unfinished")
        last = history.label_at(end)
        if last.kind != "end":
            words = _("begun again") if last.kind == "begin" else _("end refused")
            return begun._replace(outcome=Cell(words, Tone.ERROR))
        outcome = Cell(last.note, last.tone)
        return begun._replace(outcome=outcome, took=history.amounts[end], end=end, code=last.problem)

    def _detail(self, index: int, operation: Operation) -> Detail:
        history, position = self.history, operation.position
        fields = {"stage": history.label_at(position).stage}
        if operation.end != position:
            fields[_("begin")] = on_line(history.lines[position])
        if operation.timeout:
            fields[_("timeout")] = duration(operation.timeout)
        if operation.end is not None:
            fields[_("end")] = on_line(history.lines[operation.end])
            fields |= history.fields_at(operation.end)
            fields.pop("phase", None)
            if usual := history.label_at(operation.end).usual:
                fields[_("usually")] = usual
        elif operation.took is not None:
            fields[_("in flight for")] = elapsed(operation.took)
        return Detail(
            _("Op {op}: {name}, {outcome}").format(
                op=history.steps[position], name=operation.name, outcome=operation.outcome.text
            ),
            as_facts(fields),
            spans=self._waterfall(index, operation.start, operation.stop),
            code=operation.code or None,
        )

    def _failure_detail(self, index: int, position: int, end: int) -> Detail:
        history = self.history
        shape, time = history.label_at(position), history.times[position]
        text = _("No operation ended before it.")
        if end != NOWHERE:
            before = history.label_at(end)
            text = _("It follows op {op}, {name}: {note} after {time}, on line {line:,}.").format(
                op=history.steps[end],
                name=before.name,
                note=before.note,
                time=duration(history.amounts[end]),
                line=history.lines[end],
            )
            if not blamed_end(history, position):
                text = sentences((text, _("Nothing shows that it was the cause.")))
        facts = as_facts(history.fields_at(position))
        return Detail(shape.name, facts, text, self._waterfall(index, time, time), shape.problem)

    def _waterfall(self, index: int, start: int, stop: int) -> list[Span]:
        def near(indexes: range) -> list[Span]:
            spans = map(self._span, indexes)
            return [span for span in spans if span.start <= stop + _MARGIN and span.end >= start - _MARGIN]

        before = near(range(max(index - _ROWS_SEARCHED, 0), index))[-_BARS_EACH_WAY:]
        after = near(range(index + 1, min(index + _ROWS_SEARCHED, len(self.rows))))[:_BARS_EACH_WAY]
        chosen = self._span(index)
        return [*before, chosen._replace(label=f"> {chosen.label}"), *after]

    def _span(self, index: int) -> Span:
        history, position = self.history, self.rows[index]
        shape, time = history.label_at(position), history.times[position]
        if shape.kind == "failure":
            return Span(shape.name, time, time, shape.tone, shape.outcome)
        operation = self._operation(position)
        # An unfinished operation lasted at least until the last record.
        stop = history.times[self.count - 1] if operation.code == "operation_unfinished" else operation.stop
        text, tone = operation.outcome
        return Span(short_name(operation.name), operation.start, stop, tone, text)
