"""Events as table rows, for the event list and the overview."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from rich.cells import cell_len

from diagtui.formatting import short_name
from diagtui.ui.excerpts import calls_of, row_name, shows_texts
from diagtui.ui.frame import GoalFrame
from diagtui_core.instants import SECOND, clock_time, moment_of
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Column, Detail
from diagtui_core.timeline.history import NO_NUMBER, Event, Label, Mark
from diagtui_core.timeline.outline import OutlineRow, is_one_call
from diagtui_core.timeline.selection import Filter, Query
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import clauses, duration

_LABELS_MEASURED = 200
_NAME_WITH_TEXT = 30
# Left out of brief lists, where each row has its step number.
_BRACKETS = ("step_started", "step_ended")


def event_query(frame: GoalFrame, text: str = "", *, brief: bool, with_routine: bool = False) -> Query:
    wanted = Filter.parse(text)
    session = frame.snapshot.session if frame.snapshot and frame.selection.hides_other_sessions else None
    return Query(wanted._replace(excluded=_BRACKETS) if brief else wanted, with_routine, session)


def event_columns(frame: GoalFrame, *, brief: bool, with_routine: bool = False) -> list[Column]:
    evidence, timed = frame.evidence, frame.evidence.history.timed
    several = evidence.history.has_several_sessions and not frame.selection.hides_other_sessions
    digits = len(f"{evidence.history.line_at(frame.count - 1):,}") if frame.count else 0
    labels = evidence.history.first_labels(_LABELS_MEASURED)
    arrived = frame.snapshot is not None and frame.snapshot.last_seen is not None
    listed = [label for label in labels if with_routine or not label.routine]
    # Leave room for a repeat count before `model_retried`, the longest kind that often has one.
    kinds = ["×9 " * (brief and "model_retried" in (x.kind, x.reads_as)) + _kind(x) for x in listed]
    names = [_name(label) for label in listed]
    # A cycle shows the names of its events side by side.
    names.append(" + ".join(list(dict.fromkeys(filter(None, names)))[:2]) * brief)
    return [
        Column(N_("Line"), max(digits, 4), right=True, optional=3),
        Column(
            N_("Time") if timed else N_("Arrived"),
            7 if not (arrived or timed) else 8 if brief else 12,
            optional=2,
        ),
        _text_column(N_("Event"), 14 + 2 * brief, kinds),
        Column(N_("Name"), _NAME_WITH_TEXT, grow=60)
        if shows_texts(frame)
        else _text_column(N_("Name"), 10, names),
        _text_column(
            N_("Note"),
            9,
            [_("{count:,} failed").format(count=10), *(label.note for label in labels)],
            optional=1,
        ),
        *([Column(N_("Took"), 7, right=True, optional=4)] if brief and timed else []),
        Column(_(evidence.turn_word).capitalize(), 6, optional=5),
        *([Column(N_("Session"), 9, grow=2, optional=2)] if several else []),
    ]


def _text_column(title: str, most_needed: int, texts: list[str], optional: int = 0) -> Column:
    """A column that grows in proportion to how much of its longest text would be cut."""
    longest = max(map(cell_len, [_(title), *texts]))
    least = min(longest, most_needed)
    return Column(title, least, grow=1 + min(longest - least, 20), optional=optional)


def event_cells(row: OutlineRow, frame: GoalFrame, *, brief: bool, in_part: bool = False) -> Sequence[Cell]:
    event, last = frame.evidence.event(row.round[0]), frame.evidence.event(row.last)
    where = ".".join(str(number) for number in (event.turn, event.step) if number != NO_NUMBER)
    time = "-" if event.time is None else clock_time(event.time, frame.view.zone, ms=not brief)
    text = row_name(row, frame)
    kind, name, note = _summary(
        list(_units(row, frame)), row.rounds, "+" * in_part, by_tool=brief and bool(text)
    )
    return (
        Cell(f"{event.line:,}", Tone.MUTED),
        Cell(time, Tone.MUTED),
        kind,
        name._replace(text=text or name.text),
        note,
        *([Cell(_took(event, last), Tone.MUTED)] if brief and frame.evidence.history.timed else []),
        Cell(where, Tone.MUTED),
        Cell(short_name(event.session), Tone.MUTED),
    )


def _kind(label: Label) -> str:
    return label.reads_as or label.kind


def _name(label: Label) -> str:
    return f"↳ {label.name}" if label.inner else label.name


def _took(first: Event, last: Event) -> str:
    """The time between two events. Blank under a millisecond: they were written together."""
    micros = last.time - first.time if first.time and last.time else 0
    return duration(micros) if micros >= SECOND // 1000 else ""


def _units(row: OutlineRow, frame: GoalFrame) -> Iterator[Label]:
    """The labels of one round of a repeat. A call and its result count as one."""
    labels = [frame.evidence.event(position).label for position in row.round]
    while labels:
        label = labels.pop(0)
        if labels and is_one_call(label, labels[0]):
            label = replace(labels.pop(0), reads_as=_("call"))
        yield label


def _summary(
    units: list[Label], rounds: int, more: str = "", *, by_tool: bool = False
) -> tuple[Cell, Cell, Cell]:
    """The Event, Name and Note cells. `by_tool` calls a call by its tool, which leaves Name to its text."""
    marked = [label for label in units if label.mark not in (Mark.NONE, Mark.TURN)]
    lead, cycle = (marked or units)[0], len(units) > 1
    kind = _("cycle") if cycle else _kind(lead)
    names = " + ".join(dict.fromkeys(_name(label) or _kind(label) * cycle for label in units))
    note = clauses(dict.fromkeys(label.note for label in marked or units if label.note))
    if by_tool and not cycle and lead.kind in ("tool_called", "tool_completed"):
        kind, note = lead.name, _("called") if lead.kind == "tool_called" else note
    if cycle and (failed := sum(label.kind == "tool_completed" for label in marked)):
        note = _("{count:,} failed").format(count=failed * rounds)
    return (
        Cell(f"×{rounds:,}{more} {kind}" if rounds > 1 else kind, lead.tone),
        Cell(names.replace("+ ↳", "+"), Tone.MUTED if lead.routine else Tone.PLAIN),
        Cell(note, lead.tone if lead.mark else Tone.MUTED),
    )


def row_detail(row: OutlineRow, frame: GoalFrame) -> Detail:
    event = frame.evidence.event(row.last)
    has_error = event.label.kind == "turn_ended" and event.label.mark is Mark.ERROR
    return replace(
        _row_facts(row, frame), calls=calls_of(row, frame), error_line=event.line if has_error else None
    )


def _row_facts(row: OutlineRow, frame: GoalFrame) -> Detail:
    first, last = frame.evidence.event(row.round[0]), frame.evidence.event(row.last)
    if row.round[0] == row.last:
        return _event_detail(first, row.last, frame)
    units = list(_units(row, frame))
    message = (
        _("Line {line:,}: {event}") if first.line == last.line else _("Lines {line:,} to {last:,}: {event}")
    )
    kind, name, _note = _summary(units, row.rounds)
    title = message.format(line=first.line, last=last.line, event=f"{kind.text} {name.text}".strip())
    if row.rounds == 1:
        # The call's own facts, with the outcome that its result brought.
        call = _event_detail(replace(first, label=replace(last.label, reads_as="")), row.round[0], frame)
        return Detail(title, call.facts)
    each = clauses(f"{_name(label) or _kind(label)} {label.note}".strip() for label in units)
    facts = [(_("each round"), each), (_("from"), _place(first, frame)), (_("to"), _place(last, frame))]
    return Detail(title, [(label, Cell(value)) for label, value in facts])


def _place(event: Event, frame: GoalFrame) -> str:
    time = "" if event.time is None else frame.format_time(event.time)
    return clauses((time, _turn_and_step(event, frame)))


def _turn_and_step(event: Event, frame: GoalFrame) -> str:
    numbers = ((frame.evidence.turn_word, event.turn), (frame.evidence.step_word, event.step))
    return " ".join(f"{_(word)} {number}" for word, number in numbers if number != NO_NUMBER)


def _event_detail(event: Event, position: int, frame: GoalFrame) -> Detail:
    evidence, label = frame.evidence, event.label
    moment = (
        "" if event.time is None else moment_of(event.time, frame.view.zone).isoformat(" ", "milliseconds")
    )
    known = {
        _("time") if evidence.history.timed else _("arrived"): moment,
        _("outcome"): label.note,
        _("recorded kind"): label.reads_as and label.kind,
        _("in"): _turn_and_step(event, frame),
        _("session"): event.session,
    }
    facts = [(name, Cell(value)) for name, value in known.items() if value]
    title = f"{_kind(label)} {_name(label)}".strip()
    line = frame.read_line(evidence.history.offset_at(position)) if evidence.reads_back else b""
    facts += evidence.event_facts(position, line)
    return Detail(_("Line {line:,}: {event}").format(line=event.line, event=title), facts)
