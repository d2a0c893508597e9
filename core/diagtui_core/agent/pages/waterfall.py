"""A turn as bars in time. Steps that repeat fold into one row with a count."""

from collections.abc import Iterable

from msgspec import Struct

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, Outcome, Role
from diagtui_core.snapshot import Tone
from diagtui_core.tables import Span
from diagtui_core.wording.language import _

# A very long turn is drawn only so far.
MOST_EVENTS = 10_000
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


def waterfall(turn: Iterable[Act], end: int) -> list[Span]:
    steps = _steps(turn)
    shapes = [tuple(bar.tool for bar in step if bar.tool) for step in steps]
    spans: list[Span] = []
    index = 0
    while index < len(steps):
        length, repeats = _repeats_at(shapes, index)
        bars = [bar for step in steps[index : index + length * repeats] for bar in step]
        spans += [_folded(bars, repeats, end)] if repeats > 1 else _one_step(bars, end)
        index += length * repeats
    return spans


def _steps(turn: Iterable[Act]) -> list[list[_Bar]]:
    """A step is a wait for the model with the calls of its reply. Each call of a script is one too."""
    steps: list[list[_Bar]] = [[]]
    running: dict[int, _Bar] = {}
    model: _Bar | None = None
    idle_since, asked = 0, False
    for act in turn:
        if model and isinstance(
            act, acts.ModelAnswered | acts.CallRequested | acts.TurnEnded | acts.ModelAsked
        ):
            model.end, model = act.time, None
        if isinstance(act, acts.ModelAsked):
            steps.append([model := _Bar("", act.time)])
            asked = True
        elif isinstance(act, acts.ModelAnswered):
            if not asked:
                steps.append([_Bar("", idle_since or act.time, act.time)])
            asked = False
        elif isinstance(act, acts.CallRequested):
            if act.inner and any(bar.inner for bar in steps[-1]):
                steps.append([])
            elif act.inner:
                # A script's own calls stand in its place.
                steps[-1] = [bar for bar in steps[-1] if not bar.script]
            running[act.key] = _Bar(act.tool, act.time, script=act.role is Role.SCRIPT, inner=act.inner)
            steps[-1].append(running[act.key])
        elif isinstance(act, acts.CallEnded) and (bar := running.pop(act.key, None)):
            bar.end = act.time
            if act.outcome is Outcome.FAILED:
                bar.failure = act.code or ("error" if act.exit_code is None else f"exit {act.exit_code}")
        if isinstance(act, acts.TurnStarted | acts.CallEnded | acts.ModelAnswered):
            idle_since = act.time
    return [step for step in steps if step]


def _repeats_at(shapes: list[tuple[str, ...]], index: int) -> tuple[int, int]:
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
    return Span(f"×{repeats:,} {tools}", bars[0].start, last, Tone.WARNING if failures else Tone.ACCENT, note)


def _one_step(bars: list[_Bar], end: int) -> list[Span]:
    spans = []
    for bar in bars:
        tone = Tone.WARNING if bar.failure else Tone.ACCENT if bar.tool else Tone.ACTIVE
        label = f"  {bar.tool}" if bar.tool else _("model")
        if bar.end is None:
            spans.append(Span(label, bar.start, end, tone, _("no result") if bar.tool else _("open"), True))
        else:
            spans.append(Span(label, bar.start, bar.end, tone, bar.failure))
    return spans
