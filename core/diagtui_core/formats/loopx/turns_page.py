"""The Turns page: one row a turn, and a waterfall of its steps and calls."""

from diagtui_core.agent.tools import UNNAMED
from diagtui_core.formats.loopx.ordering import LedgerHistory
from diagtui_core.formats.loopx.session import OPEN, Session, Turn
from diagtui_core.formats.loopx.shapes import CANCELLED, FAILED
from diagtui_core.instants import clock_time, dated_time
from diagtui_core.snapshot import Cell, Tone, View
from diagtui_core.tables import Column, Detail, Row, Span, Table
from diagtui_core.timeline.history import NO_NUMBER
from diagtui_core.wording.text import duration, plural

_COLUMNS = (
    Column("Turn", 5, right=True),
    Column("Started", 8, optional=3),
    Column("Outcome", 15, grow=1),
    Column("Took", 7, right=True),
    Column("Model", 7, right=True, optional=1),
    Column("Tools", 7, right=True, optional=1),
    Column("Steps", 5, right=True, optional=4),
    Column("Calls", 5, right=True, optional=2),
    Column("Errors", 6, right=True, optional=2),
)
_WATERFALL_EVENTS = 5_000


def turns_table(history: LedgerHistory, session: Session | None, view: View) -> Table:
    if session is None:
        return Table.of(_COLUMNS, (), empty="No turn is recorded.")
    session = session.copy()
    if session.turn:
        # An open step has been in the model for as long as the ledger shows.
        session.end_model_call(session.turn, session.turn.end)

    def row(index: int) -> Row:
        turn = session.turn if session.turn and index == len(session.turns) else session.turns[index]
        cells = (
            Cell("-" if turn.number == NO_NUMBER else str(turn.number)),
            Cell(clock_time(turn.start, view.zone), Tone.MUTED),
            Cell(turn.outcome, _outcome_tone(turn.outcome)),
            *(Cell(duration(taken)) for taken in (turn.end - turn.start, turn.model_time, turn.tool_time)),
            Cell(f"{turn.steps:,}"),
            Cell(f"{turn.calls:,}"),
            Cell(f"{turn.errors:,}", Tone.WARNING if turn.errors else Tone.MUTED),
        )
        return Row(cells, turn.line, lambda: _turn_detail(history, session.name, turn, view))

    count = len(session.turns) + bool(session.turn)
    return Table(_COLUMNS, count, row, session.name, "No turn is recorded.", chronological=True)


def _outcome_tone(outcome: str) -> Tone:
    if outcome in FAILED - CANCELLED:
        return Tone.ERROR
    return {"completed": Tone.OK, OPEN: Tone.ACTIVE}.get(outcome, Tone.WARNING)


def _turn_detail(history: LedgerHistory, session: str, turn: Turn, view: View) -> Detail:
    title = "Turn" if turn.number == NO_NUMBER else f"Turn {turn.number}"
    stop = min(turn.last_position + 1, turn.first_position + _WATERFALL_EVENTS, len(history))
    cut = f" Only its first {_WATERFALL_EVENTS:,} events are drawn." if stop <= turn.last_position else ""
    text = (
        f"{dated_time(turn.start, view.zone)}, {plural(turn.steps, 'step')}:"
        f" {duration(turn.model_time)} in the model, {duration(turn.tool_time)} in tools.{cut}"
    )
    positions = [
        p for p in range(turn.first_position, stop) if history.sessions[history.owners[p]] == session
    ]
    return Detail(f"{title}: {turn.outcome}", text=text, spans=_waterfall(history, positions, turn.end))


def _waterfall(history: LedgerHistory, positions: list[int], end: int) -> list[Span]:
    spans: list[Span] = []
    # Where the unfinished spans stand in the list: the model's under None, each call's under its id.
    unfinished: dict[int | None, int] = {}

    def finish(key: int | None, time: int, note: str = "", tone: Tone | None = None) -> None:
        if key in unfinished:
            index = unfinished.pop(key)
            spans[index] = spans[index]._replace(end=time, note=note, tone=tone or spans[index].tone)

    for position in positions:
        shape, time, call = history.label_at(position), history.times[position], history.calls[position]
        if shape.kind in ("step_started", "step_ended", "tool_called", "turn_ended"):
            finish(None, time)
        if shape.kind == "step_started":
            step = history.steps[position]
            unfinished[None] = len(spans)
            spans.append(Span("model" if step == NO_NUMBER else f"step {step} model", time, end, note="open"))
        elif shape.kind == "tool_called":
            unfinished[call] = len(spans)
            spans.append(Span(f"  {shape.tool_name or UNNAMED}", time, end, Tone.ACCENT, "no result"))
        elif shape.kind == "tool_completed" and shape.failed:
            finish(call, time, shape.error_class or "error", Tone.WARNING)
        elif shape.kind == "tool_completed":
            finish(call, time)
    return spans
