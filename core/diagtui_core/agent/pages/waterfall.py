"""A turn as bars in time. Steps that repeat fold into one row with a count."""

from itertools import islice

from msgspec import Struct

from diagtui_core.agent.acts import Role
from diagtui_core.agent.calls import ToolCall
from diagtui_core.agent.state import AgentState, ModelWait, Turn
from diagtui_core.snapshot import Tone
from diagtui_core.tables import ListedCall, Span
from diagtui_core.wording.language import _

# A very long turn is drawn only so far.
_MOST_ROWS = 5_000
_LONGEST_CYCLE = 4
_LEAST_REPEATS = 3


class _Bar(Struct):
    # Empty for the model.
    tool: str
    start: int
    end: int | None = None
    failure: str = ""
    script: bool = False
    inner: bool = False
    call: ListedCall | None = None


def waterfall(state: AgentState, turn: Turn, end: int) -> list[Span]:
    steps = _steps(_rows_of(state, turn))
    # Calls that fail are not folded together with the sound work before them.
    shapes = [tuple((bar.tool, bool(bar.failure)) for bar in step if bar.tool) for step in steps]
    spans: list[Span] = []
    index = 0
    while index < len(steps):
        length, repeats = _repeats_at(shapes, index)
        bars = [bar for step in steps[index : index + length * repeats] for bar in step]
        spans += [_folded(bars, repeats, end)] if repeats > 1 else _one_step(bars, end)
        index += length * repeats
    return spans


def _rows_of(state: AgentState, turn: Turn) -> list[ModelWait | ToolCall]:
    """The turn's waits for the model and its calls, in the order in which they began."""
    first_call, first_wait = turn.first_rows
    last_call, last_wait = turn.last_rows or (len(state.calls.closed), len(state.model_waits))
    is_whole = turn.ended is None and last_call - first_call <= _MOST_ROWS
    rows: list[ModelWait | ToolCall] = [
        *state.calls.requested(first_call, None if is_whole else min(last_call, first_call + _MOST_ROWS)),
        *islice(state.model_waits.between(first_wait, last_wait), _MOST_ROWS),
        *([state.open_wait] if state.open_wait and is_whole else ()),
    ]
    rows.sort(key=lambda row: row.serial if isinstance(row, ModelWait) else row.began.serial)
    return rows[:_MOST_ROWS]


def _steps(rows: list[ModelWait | ToolCall]) -> list[list[_Bar]]:
    """A step is a wait for the model with the calls of its reply. Each call of a script is one too."""
    steps: list[list[_Bar]] = [[]]
    for row in rows:
        if isinstance(row, ModelWait):
            steps.append([_Bar("", row.start, row.end)])
            continue
        if row.inner and any(bar.inner for bar in steps[-1]):
            steps.append([])
        elif row.inner:
            # A script's own calls stand in its place.
            steps[-1] = [bar for bar in steps[-1] if not bar.script]
        failure = row.code or ("error" if row.exit_code is None else f"exit {row.exit_code}")
        end, script = row.ended_at if row.outcome else None, row.role is Role.SCRIPT
        call = ListedCall(row.place, row.tool, row.failed)
        steps[-1].append(_Bar(row.tool, row.began.time, end, failure * row.failed, script, row.inner, call))
    return [step for step in steps if step]


def _repeats_at(shapes: list[tuple[tuple[str, bool], ...]], index: int) -> tuple[int, int]:
    """The cycle of steps from here that covers the most, and how often it goes round."""
    best = (1, 1)
    for length in range(1, _LONGEST_CYCLE + 1):
        cycle, repeats = shapes[index : index + length], 1
        while all(cycle) and shapes[index + repeats * length : index + (repeats + 1) * length] == cycle:
            repeats += 1
        if repeats >= _LEAST_REPEATS and length * repeats > best[0] * best[1]:
            best = (length, repeats)
    return best


def _folded(bars: list[_Bar], repeats: int, end: int) -> Span:
    tools = " + ".join(dict.fromkeys(bar.tool for bar in bars if bar.tool))
    failures = sum(bool(bar.failure) for bar in bars)
    note = _("{count:,} failed").format(count=failures) if failures else ""
    last = max(end if bar.end is None else bar.end for bar in bars)
    tone, calls = Tone.WARNING if failures else Tone.ACCENT, [bar.call for bar in bars if bar.call]
    return Span(f"×{repeats:,} {tools}", bars[0].start, last, tone, note, calls=calls)


def _one_step(bars: list[_Bar], end: int) -> list[Span]:
    spans = []
    for bar in bars:
        tone = Tone.WARNING if bar.failure else Tone.ACCENT if bar.tool else Tone.ACTIVE
        label = f"  {bar.tool}" if bar.tool else _("model")
        calls = [bar.call] if bar.call else []
        if bar.end is None:
            note = _("no result") if bar.tool else _("open")
            spans.append(Span(label, bar.start, end, tone, note, True, calls))
        else:
            spans.append(Span(label, bar.start, bar.end, tone, bar.failure, calls=calls))
    return spans
