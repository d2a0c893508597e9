"""The Steps page: one row for each model call and its tools."""

from diagtui_core.formats.stream.intake import FrameHistory
from diagtui_core.formats.stream.run import OPEN, Run, Step
from diagtui_core.formats.stream.shapes import Role
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Column, Detail, Row, Table
from diagtui_core.wording.text import duration, size

_COLUMNS = (
    Column("Step", 5, right=True),
    Column("Outcome", 10),
    Column("Tools", 12, grow=1),
    Column("Errors", 6, right=True),
    Column("Text", 9, right=True, optional=1),
    Column("Reasoning", 9, right=True, optional=2),
    Column("Frames", 7, right=True, optional=3),
)
_OUTCOME_TONES = {"finished": Tone.OK, OPEN: Tone.ACTIVE, "errored": Tone.ERROR}
_CALL_STATES = {
    Role.TOOL_INPUT_ERROR: Cell("invalid call", Tone.WARNING),
    Role.TOOL_RESULT: Cell("result", Tone.OK),
    Role.TOOL_ERROR: Cell("failed", Tone.WARNING),
    Role.TOOL_DENIED: Cell("denied", Tone.WARNING),
    Role.APPROVAL_REQUEST: Cell("approval requested", Tone.WARNING),
}
_FRAMES_SEARCHED = 20_000
_CALLS_LISTED = 200


def steps_table(history: FrameHistory, run: Run, *, under_way: bool) -> Table:
    if history.shed_count:
        return Table.of(_COLUMNS, (), empty="Steps are not kept for a source in the background.")
    run = run.copy()
    if run.step and run.step.outcome == OPEN and not under_way:
        run.step.outcome = "unfinished"

    def row(index: int) -> Row:
        step = run.step if run.step and index == len(run.steps) else run.steps[index]
        cells = (
            Cell(f"{step.number:,}"),
            Cell(step.outcome, _OUTCOME_TONES.get(step.outcome, Tone.WARNING)),
            Cell(step.first_tool + (f" +{step.calls - 1:,}" if step.calls > 1 else ""), Tone.ACCENT),
            Cell(f"{step.errors:,}", Tone.WARNING if step.errors else Tone.MUTED),
            _size_cell(step.text_bytes),
            _size_cell(step.reasoning_bytes),
            Cell(f"{step.last - step.first + 1:,}", Tone.MUTED),
        )
        return Row(cells, step.line, lambda: _step_detail(history, step))

    note = "a step is one model call and its tools"
    return Table(_COLUMNS, run.step_count, row, note, "No step is recorded.", chronological=True)


def _size_cell(byte_count: int) -> Cell:
    return Cell(size(byte_count)) if byte_count else Cell("-", Tone.MUTED)


def _step_detail(history: FrameHistory, step: Step) -> Detail:
    facts = [
        ("frames", Cell(f"{step.last - step.first + 1:,}, from line {step.line:,}")),
        ("text", _size_cell(step.text_bytes)),
        ("reasoning", _size_cell(step.reasoning_bytes)),
    ]
    title = f"Step {step.number:,}: {step.outcome}"
    # The table may have outlived the frames that it was made from.
    if history.shed_count:
        return Detail(title, facts)
    began, ended = history.arrival(step.first), history.arrival(step.last)
    if began is not None and ended is not None:
        facts.append(("arrived over", Cell(duration(max(ended - began, 0)))))
    calls = _calls_in(history, step)
    cut = (
        f"Only the first {len(calls):,} of {step.calls:,} calls are listed."
        if len(calls) < step.calls
        else ""
    )
    return Detail(title, [*facts, *calls], cut)


def _calls_in(history: FrameHistory, step: Step) -> list[tuple[str, Cell]]:
    stop = min(step.last + 1, step.first + _FRAMES_SEARCHED)
    unanswered = "no result in this step" if stop > step.last else "no result in the frames searched"
    calls: list[tuple[str, Cell]] = []
    places: dict[int, int] = {}
    for position in range(step.first, stop):
        shape, key, line = history.label_at(position), history.calls[position], history.lines[position]
        if shape.begins_call and len(calls) < _CALLS_LISTED:
            places[key] = len(calls)
            calls.append((shape.name, Cell(f"called on line {line:,}, {unanswered}")))
        if (state := _CALL_STATES.get(shape.role)) and key in places:
            calls[places[key]] = (shape.name, state._replace(text=f"{state.text} on line {line:,}"))
    return calls
