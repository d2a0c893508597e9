"""Events as table rows, for the event list and the overview."""

from collections.abc import Sequence

from rich.cells import cell_len

from diagtui.telling import short_name
from diagtui.ui.frame import GoalFrame
from diagtui_core.instants import clock_time, moment_of
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Column, Detail
from diagtui_core.timeline.history import NO_NUMBER, Event
from diagtui_core.wording.language import N_, _

_LABELS_MEASURED = 200


def event_columns(frame: GoalFrame, *, with_routine: bool = False) -> list[Column]:
    evidence = frame.evidence
    several = evidence.history.has_several_sessions and evidence.picked is None
    digits = len(f"{evidence.history.line_at(frame.count - 1):,}") if frame.count else 0
    labels = evidence.history.first_labels(_LABELS_MEASURED)
    arrived = frame.snapshot is not None and frame.snapshot.last_seen is not None
    return [
        Column(N_("Line"), max(digits, 4), right=True, optional=3),
        Column(
            N_("Time") if evidence.history.timed else N_("Arrived"),
            12 if arrived or evidence.history.timed else 7,
            optional=2 if not arrived else 0,
        ),
        _text_column(N_("Event"), 14, [label.reads_as or label.kind for label in labels]),
        _text_column(N_("Name"), 10, [label.name for label in labels if with_routine or not label.routine]),
        _text_column(N_("Note"), 9, [label.note for label in labels], optional=1),
        Column(_(evidence.turn_word).capitalize(), 6, optional=4),
        *([Column(N_("Session"), 9, grow=2, optional=2)] if several else []),
    ]


def _text_column(title: str, most_needed: int, texts: list[str], optional: int = 0) -> Column:
    """Spare room goes to the columns whose texts would be cut."""
    longest = max(map(cell_len, [_(title), *texts]))
    least = min(longest, most_needed)
    return Column(title, least, grow=1 + min(longest - least, 20), optional=optional)


def event_cells(event: Event, frame: GoalFrame) -> Sequence[Cell]:
    label = event.label
    plain = Tone.MUTED if label.routine else Tone.PLAIN
    where = ".".join(str(number) for number in (event.turn, event.step) if number != NO_NUMBER)
    return (
        Cell(f"{event.line:,}", Tone.MUTED),
        Cell("-" if event.time is None else clock_time(event.time, frame.view.zone, ms=True), Tone.MUTED),
        Cell(label.reads_as or label.kind, label.tone),
        Cell(label.name, plain),
        Cell(label.note, label.tone if label.mark else Tone.MUTED),
        Cell(where, Tone.MUTED),
        Cell(short_name(event.session), Tone.MUTED),
    )


def event_detail(event: Event, position: int, frame: GoalFrame) -> Detail:
    evidence, label = frame.evidence, event.label
    numbers = ((evidence.turn_word, event.turn), (evidence.step_word, event.step))
    moment = (
        "" if event.time is None else moment_of(event.time, frame.view.zone).isoformat(" ", "milliseconds")
    )
    known = {
        _("time") if evidence.history.timed else _("arrived"): moment,
        _("outcome"): label.note,
        _("recorded kind"): label.reads_as and label.kind,
        _("in"): " ".join(
            [*(f"{_(word)} {n}" for word, n in numbers if n != NO_NUMBER), event.session]
        ).strip(),
    }
    facts = [(name, Cell(value)) for name, value in known.items() if value]
    title = f"{label.reads_as or label.kind} {label.name}".strip()
    line = frame.read_line(evidence.history.offset_at(position)) if evidence.reads_back else b""
    facts += evidence.event_facts(position, line)
    return Detail(_("Line {line:,}: {event}").format(line=event.line, event=title), facts)
