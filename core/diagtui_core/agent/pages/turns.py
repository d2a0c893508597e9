"""The Turns page: one row a turn, and a waterfall of its steps and calls."""

from datetime import tzinfo

from diagtui_core.agent.acts import Ending
from diagtui_core.agent.pages.waterfall import waterfall
from diagtui_core.agent.state import AgentState
from diagtui_core.instants import clock_time
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Column, Detail, Row, Table
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.phrases import counted
from diagtui_core.wording.text import duration

_COLUMNS = (
    Column(N_("Turn"), 5, right=True),
    Column(N_("Started"), 8, optional=3),
    Column(N_("Outcome"), 15, grow=1),
    Column(N_("Took"), 8, right=True),
    Column(N_("Model"), 7, right=True, optional=1),
    Column(N_("Tools"), 7, right=True, optional=1),
    Column(N_("Steps"), 5, right=True, optional=4),
    Column(N_("Calls"), 5, right=True, optional=2),
    Column(N_("Errors"), 6, right=True, optional=2),
)
OUTCOMES = {
    None: (N_("open"), Tone.ACTIVE),
    Ending.COMPLETED: (N_("completed"), Tone.OK),
    Ending.FAILED: (N_("failed"), Tone.ERROR),
    Ending.CANCELLED: (N_("cancelled"), Tone.WARNING),
    Ending.CUT_SHORT: (N_("cut short"), Tone.WARNING),
    Ending.UNFINISHED: (N_("unfinished"), Tone.WARNING),
    Ending.EMPTY: (N_("no reply"), Tone.WARNING),
    Ending.KILLED: (N_("process died"), Tone.ERROR),
    Ending.UNKNOWN: (N_("no end recorded"), Tone.WARNING),
}
_INTERRUPTED = (N_("interrupted"), Tone.PLAIN)


def turns_table(state: AgentState | None, zone: tzinfo | None) -> Table:
    empty = _("No turn is recorded.")
    if state is None:
        return Table.of(_COLUMNS, (), empty=empty)
    state = state.copy()

    def row(index: int) -> Row:
        turn = state.turn if state.turn and index == len(state.turns) else state.turns[index]
        end = turn.ended or state.point(state.last_line, state.last_time)
        spent, (word, tone) = (
            end.spent - turn.began.spent,
            _INTERRUPTED if turn.by_person else OUTCOMES[turn.how],
        )
        began = turn.began.time
        # An open turn is known only up to its last event.
        took = duration(max(end.time - began, 0)) + "+" * (turn.ended is None)
        durations = (took, duration(spent.model_time), duration(spent.tool_time)) if began else ("-",) * 3
        cells = (
            Cell(str(turn.number)),
            Cell(clock_time(began, zone) if began else "-", Tone.MUTED),
            Cell(_(word), tone),
            *map(Cell, durations),
            Cell(f"{turn.steps:,}"),
            Cell(f"{max(spent.calls, turn.tries):,}"),
            Cell(f"{turn.failures:,}", Tone.WARNING if turn.failures else Tone.MUTED),
        )

        def detail() -> Detail:
            text = counted(
                "{start:time}, {count} step: {model:duration} in the model, {tools:duration} in tools.",
                "{start:time}, {count} steps: {model:duration} in the model, {tools:duration} in tools.",
                turn.steps,
                start=began,
                model=spent.model_time,
                tools=spent.tool_time,
            )
            title = _("Turn {number}: {outcome}").format(number=turn.number, outcome=_(word))
            return Detail(
                title,
                text=text.words(zone, 0) if began else "",
                spans=waterfall(state, turn, end.time) if began else (),
                error_line=end.line if turn.how is Ending.FAILED else None,
                # Earlier replies are never shown.
                answer_line=turn.answer_line if index == len(state.turns) - 1 and not state.turn else None,
            )

        return Row(cells, turn.began.line, detail)

    return Table(_COLUMNS, len(state.turns) + bool(state.turn), row, state.name, empty, chronological=True)
