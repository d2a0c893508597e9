"""Draws a `Detail`: facts, a waterfall, and the code map's entry."""

from collections.abc import Sequence

from rich.cells import cell_len

from diagtui.ui.keymap import Keymap
from diagtui.ui.lines import StyledLine, TextSpan, fitted, gap, muted, styled, width_of, wrapped
from diagtui.ui.widgets.canvas import Canvas
from diagtui_core.formats import look_up
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.tables import Detail, Span
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.text import duration, labelled

_WIDEST_LABEL = 26


def detail_lines(detail: Detail, width: int, most: int | None = None) -> list[StyledLine]:
    lines = wrapped([styled(detail.text)], width) if detail.text not in ("", detail.code) else []
    if excerpt := _excerpt(detail, width, most and (most // 3 if detail.spans else most)):
        lines += excerpt + [[]] * bool(detail.output and detail.facts)
    lines += fact_lines(detail.facts[: most and most + 1], width)
    lines += _waterfall(detail.spans, width, None if most is None else max(most - len(lines), 2))
    if entry := look_up(detail.code or ""):
        name = [] if detail.title == entry.code else [styled(labelled(entry.code, ""), Tone.ACCENT)]
        lines += [[]] if lines else []
        lines += wrapped([*name, styled(entry.meaning)], width)
        lines += fact_lines([(label, Cell(text, Tone.MUTED)) for label, text in entry.whereabouts], width)
    return lines


def _excerpt(detail: Detail, width: int, most: int | None) -> list[StyledLine]:
    """Where room is short, commands get up to half of it, and an output keeps its end."""
    commands, output = (
        [line for cell in cells for line in wrapped([styled(*cell)], width, 2)]
        for cells in (detail.commands, detail.output)
    )
    if most is None or len(commands) + len(output) <= most:
        return commands + output
    room = max(most // 2, most - len(output), 1)
    commands = commands[:room] if len(detail.calls) == 1 else commands[-room:]
    output, room = [line for line in output if width_of(line)], max(most - len(commands), 1)
    return commands + (output[:room] if detail.answer_line else output[-room:])


def fact_lines(facts: Sequence[tuple[str, Cell]], width: int) -> list[StyledLine]:
    labels = [muted(label) for label, _value in facts]
    column = min(max((width_of([label]) for label in labels), default=0), _WIDEST_LABEL, width // 2)
    return [
        [*fitted([] if index else [label], column), gap(2), *line]
        for label, (_name, value) in zip(labels, facts, strict=True)
        for index, line in enumerate(wrapped([styled(*value)], max(width - column - 2, 4)))
    ]


def _waterfall(spans: Sequence[Span], width: int, most: int | None) -> list[StyledLine]:
    if not spans:
        return []
    origin = min(span.start for span in spans)
    length = max(max(span.end for span in spans) - origin, 1)
    label_width = min(max(cell_len(span.label) for span in spans), width * 2 // 5)
    note_width = min(max(cell_len(span.note) for span in spans), width // 5)
    bar_width = max(width - label_width - note_width - 10, 4)
    # The earliest rows are dropped: how a turn ends says more than how it began.
    left_out = len(spans) - most + 1 if most and len(spans) > most else 0
    message = ngettext("{count:,} earlier row", "{count:,} earlier rows", left_out)
    lines = [[muted(f"… {message.format(count=left_out)}")]] if left_out else []
    for span in spans[left_out:]:
        start = min((span.start - origin) * bar_width // length, bar_width - 1)
        end = max((span.end - origin) * bar_width // length, start + 1)
        took = "" if span.is_open else duration(max(span.end - span.start, 0))
        lines.append(
            [
                *fitted([styled(span.label)], label_width),
                *fitted([muted(took)], 8, right=True),
                *fitted([gap(start + 1), TextSpan("━" * (end - start), span.tone)], bar_width + 2),
                styled(span.note, span.tone),
            ]
        )
    return lines


class DetailPane(Canvas):
    """The selected row's detail, as much as fits. The explain key shows the rest."""

    def __init__(self, keymap: Keymap) -> None:
        super().__init__(classes="panel")
        self._keymap = keymap
        self._detail = Detail("")

    def show_detail(self, detail: Detail | None) -> None:
        self._detail = detail or Detail(_("Detail"))
        self.update()

    def height_needed(self, width: int, most: int) -> int:
        return len(detail_lines(self._detail, max(width, 4), most))

    def paint(self, width: int, height: int) -> list[StyledLine]:
        lines = detail_lines(self._detail, width, height)
        is_cut = self.height_needed(width, height + 1) > height
        more = _("{key} shows all").format(key=self._keymap.label("explain"))
        self.caption(self._detail.title, more if is_cut else "")
        return lines[:height]
