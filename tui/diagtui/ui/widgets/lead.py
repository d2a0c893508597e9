"""The summary above a table: a few sentences and a chart."""

from diagtui.glyphs import sparkline
from diagtui.ui.lines import (
    StyledLine,
    TextSpan,
    at_most,
    first_that_fits,
    gap,
    muted,
    styled,
    width_of,
    wrapped,
)
from diagtui_core.tables import Chart, Table

_TALL, _MIDDLING = 34, 24


def lead_lines(table: Table, width: int, screen_height: int) -> list[StyledLine]:
    rows = 5 if screen_height >= _TALL else 2 if screen_height >= _MIDDLING else 1
    lines = []
    for index, cell in enumerate(filter(lambda cell: cell.text, table.lead)):
        message = wrapped([styled(*cell, bold=not index)], width)
        lines += at_most(message, max(rows - 1, 1) if index else 2, width)
    return lines + (_chart_lines(table.chart, width, rows) if table.chart else [])


def _chart_lines(chart: Chart, width: int, rows: int) -> list[StyledLine]:
    bars = chart.bars[-width:]
    each = min(width // len(bars), 8)
    lines = [
        [
            TextSpan((block * max(each - 1, 1)).ljust(each), tone)
            for block, (_n, tone) in zip(row, bars, strict=True)
        ]
        for row in sparkline([count for count, _tone in bars], rows)
    ]
    first, title, last = muted(chart.first), muted(chart.title), muted(chart.last)
    spare = each * len(bars) - 1 - width_of([first, title, last])
    under = [first, gap(max(spare // 2, 2)), title, gap(max(spare - spare // 2, 2)), last]
    return [*lines, first_that_fits(width, under, [first, gap(2), title], [title])]
