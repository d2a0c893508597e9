"""The Steps page: one row for each model call and its tools."""

from copy import copy

from diagtui_core.agent.acts import Outcome
from diagtui_core.agent.calls import ToolCall
from diagtui_core.agent.state import AgentState
from diagtui_core.formats.stream.recorder import FrameHistory
from diagtui_core.formats.stream.response import DENIED, INVALID, OPEN, ModelStep, Response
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
# By a call's outcome and code.
_RESULTS: dict[tuple[Outcome | None, str], Cell] = {
    (Outcome.OK, ""): Cell(N_("result on line {line:,}"), Tone.OK),
    (Outcome.FAILED, ""): Cell(N_("failed on line {line:,}"), Tone.WARNING),
    (Outcome.FAILED, INVALID): Cell(N_("invalid call on line {line:,}"), Tone.WARNING),
    (Outcome.DROPPED, DENIED): Cell(N_("denied on line {line:,}"), Tone.WARNING),
}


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
        return Row(cells, step.line, lambda: _step_detail(history, response.state, step))

    note = _("a step is one model call and its tools")
    return Table(_COLUMNS, response.step_count, row, note, _("No step is recorded."), chronological=True)


def _size_cell(byte_count: int) -> Cell:
    return Cell(size(byte_count)) if byte_count else Cell("-", Tone.MUTED)


def _step_detail(history: FrameHistory, state: AgentState, step: ModelStep) -> Detail:
    events = _("{count:,}, from line {line:,}").format(count=step.last - step.first + 1, line=step.line)
    facts = [
        (_("events"), Cell(events)),
        (_("text"), _size_cell(step.text_bytes)),
        (_("reasoning"), _size_cell(step.reasoning_bytes)),
    ]
    began, ended = history.arrivals[step.first], history.arrivals[step.last]
    if began and ended:
        facts.append((_("arrived over"), Cell(duration(max(ended - began, 0)))))
    for call in state.calls.requested():
        if step.line < call.began.line <= history.lines[step.last]:
            facts.append((call.tool, _result_cell(state, call)))
    return Detail(_("Step {step:,}: {outcome}").format(step=step.number, outcome=step.outcome), facts)


def _result_cell(state: AgentState, call: ToolCall) -> Cell:
    if result := _RESULTS.get((call.outcome, call.code)):
        return Cell(_(result.text).format(line=call.result_line), result.tone)
    if question := state.questions.get(call.key):
        return Cell(_("approval requested on line {line:,}").format(line=question.act.line), Tone.WARNING)
    return Cell(_("called on line {line:,}, no result").format(line=call.began.line))
