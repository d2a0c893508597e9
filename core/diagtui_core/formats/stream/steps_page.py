"""The Steps page: one row for each model call and its tools."""

from copy import copy

from diagtui_core.formats.stream.labels import Cue
from diagtui_core.formats.stream.recorder import FrameHistory
from diagtui_core.formats.stream.response import OPEN, ModelStep, Response
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Column, Detail, Row, Table
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import duration, size

_COLUMNS = (
    Column(N_("Step"), 5, right=True),
    Column(N_("Outcome"), 10),
    Column(N_("Tools"), 12, grow=1),
    Column(N_("Errors"), 6, right=True),
    Column(N_("Text"), 9, right=True, optional=1),
    Column(N_("Reasoning"), 9, right=True, optional=2),
    Column(N_("Events"), 7, right=True, optional=3),
)
_OUTCOME_TONES = {"finished": Tone.OK, OPEN: Tone.ACTIVE, "errored": Tone.ERROR}
_CALL_STATES = {
    Cue.TOOL_INPUT_ERROR: Cell(N_("invalid call on line {line:,}"), Tone.WARNING),
    **dict.fromkeys((Cue.TOOL_RESULT, Cue.TOOL_ANSWER), Cell(N_("result on line {line:,}"), Tone.OK)),
    Cue.TOOL_ERROR: Cell(N_("failed on line {line:,}"), Tone.WARNING),
    Cue.TOOL_DENIED: Cell(N_("denied on line {line:,}"), Tone.WARNING),
    Cue.APPROVAL_REQUEST: Cell(N_("approval requested on line {line:,}"), Tone.WARNING),
}
_FRAMES_SEARCHED = 20_000
_CALLS_LISTED = 200


def steps_table(history: FrameHistory, response: Response, *, under_way: bool) -> Table:
    past, current = response.steps.copy(), copy(response.step)
    if current and current.outcome == OPEN and not under_way:
        current.outcome = "unfinished"

    def row(index: int) -> Row:
        step = current if current and index == len(past) else past[index]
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

    note = _("a step is one model call and its tools")
    return Table(_COLUMNS, response.step_count, row, note, _("No step is recorded."), chronological=True)


def _size_cell(byte_count: int) -> Cell:
    return Cell(size(byte_count)) if byte_count else Cell("-", Tone.MUTED)


def _step_detail(history: FrameHistory, step: ModelStep) -> Detail:
    facts = [
        (
            _("events"),
            Cell(_("{count:,}, from line {line:,}").format(count=step.last - step.first + 1, line=step.line)),
        ),
        (_("text"), _size_cell(step.text_bytes)),
        (_("reasoning"), _size_cell(step.reasoning_bytes)),
    ]
    title = _("Step {step:,}: {outcome}").format(step=step.number, outcome=step.outcome)
    began, ended = history.arrivals[step.first], history.arrivals[step.last]
    if began and ended:
        facts.append((_("arrived over"), Cell(duration(max(ended - began, 0)))))
    calls = _calls_in(history, step)
    cut = _("Only the first {listed:,} of {calls:,} calls are listed.").format(
        listed=len(calls), calls=step.calls
    )
    return Detail(title, [*facts, *calls], cut if len(calls) < step.calls else "")


def _calls_in(history: FrameHistory, step: ModelStep) -> list[tuple[str, Cell]]:
    stop = min(step.last + 1, step.first + _FRAMES_SEARCHED)
    unanswered = _("called on line {line:,}, no result in the events searched")
    if stop > step.last:
        unanswered = _("called on line {line:,}, no result in this step")
    calls: list[tuple[str, Cell]] = []
    places: dict[int, int] = {}
    for position in range(step.first, stop):
        label, key, line = history.label_at(position), history.keys[position], history.lines[position]
        if label.begins_call and len(calls) < _CALLS_LISTED:
            places[key] = len(calls)
            calls.append((label.name, Cell(unanswered.format(line=line))))
        if (state := _CALL_STATES.get(label.cue)) and key in places:
            calls[places[key]] = (calls[places[key]][0], Cell(_(state.text).format(line=line), state.tone))
    return calls
