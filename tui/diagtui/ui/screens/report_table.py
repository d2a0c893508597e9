"""A report as one table with bars, under its gist and a chart by day."""

from collections.abc import Callable
from datetime import timedelta

from msgspec.structs import replace

from diagtui import report_words as words
from diagtui.formatting import outlook_cell
from diagtui_core.agent import figures
from diagtui_core.reports.report import Item, Report, ReportRow
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.subjects.texts import Excerpt
from diagtui_core.tables import Chart, Column, Detail, Row, Table, bar, heading
from diagtui_core.wording.language import _
from diagtui_core.wording.text import labelled, sentences

_DAYS_CHARTED = 62


def report_table(report: Report, text_of: Callable[[Item], Excerpt]) -> tuple[Table, dict[int, Item]]:
    """With the incidents by the index of their rows."""
    figure, columns, rows, items = words.bar_figure(report), words.columns_of(report), [], {}
    for title, none, listed in (
        (words.NEEDS, words.NO_NEEDS, report.needs),
        (words.INCIDENTS, words.NO_INCIDENTS, report.incidents),
    ):
        rows += [heading(_(title)), *([] if listed else [_remark(_(none))])]
        most = max((figure.of(item.incident.spent.spent) for item in listed), default=0)
        for item in listed:
            items[len(rows)] = item
            drawn = bar(0 if item.outlook else figure.of(item.incident.spent.spent), most, Tone.WARNING)
            rows.append(_item_row(item, report, drawn, text_of))
    for _kind, title, parts in words.breakdowns_of(report):
        most = max(figure.of(part.whole.spent) for part in parts)
        rows.append(heading(title))
        rows += [_spending_row(part, bar(figure.of(part.whole.spent), most), columns) for part in parts]
    rows += [heading(_(words.NOT_READ))] if report.not_read else []
    rows += [_remark(labelled(name, why), Tone.WARNING) for name, why in report.not_read]
    # The lead has room for only the first of these on a small screen.
    caveats = list(words.caveats(report))
    rows += [heading(_("Notes")), *map(_remark, caveats)] if caveats else []
    numbers = (Column(column.title, 7, right=True, optional=column.optional) for column in columns)
    table = Table.of([Column("", 35, grow=4), Column("", 5, grow=1, bars=True), *numbers], rows)
    lead = (Cell(sentences(words.gist(report))), Cell(sentences(caveats), Tone.MUTED))
    return replace(table, lead=lead, chart=_by_day(report, figure)), items


def _remark(text: str, tone: Tone = Tone.MUTED) -> Row:
    return Row([Cell(text, tone)], detail=lambda: Detail("", text=text))


def _item_row(item: Item, report: Report, drawn: Cell, text_of: Callable[[Item], Excerpt]) -> Row:
    finding, window, spent = item.incident.finding, report.window, item.incident.spent
    sign = f"{outlook_cell(item.outlook).text[0]} " if item.outlook else ""
    name = sign + labelled(item.session.project or words.where(item), words.what(item))
    how_long = words.how_long(item, window)
    own = {figures.TIME: how_long}
    if spent.spent.tokens and not item.outlook:
        own |= {figure: figure.text_for(spent) for figure in (figures.TOKENS, figures.COST)}

    def detail() -> Detail:
        facts = [
            (_("began"), words.when(item, window)),
            (_("lasted"), how_long),
            (_("cost"), words.cost(item)),
        ]
        facts += words.texts(item, text_of(item))
        message = finding.phrase.words(window.zone, window.until)
        return Detail(words.where(item), [(label, Cell(text)) for label, text in facts if text], message)

    cells = [Cell(name, Tone.MUTED if finding.resolved else finding.severity.tone), drawn]
    cells += [
        Cell("" if column.of_trouble else own.get(column.figure, "")) for column in words.columns_of(report)
    ]
    return Row(cells, detail=detail)


def _spending_row(part: ReportRow, drawn: Cell, columns: list[words.ReportColumn]) -> Row:
    name = figures.name_of(part.whole)
    texts = (column.text_for(part) for column in columns)
    cells = [Cell(text, Tone.MUTED if text == "0" else Tone.PLAIN) for text in texts]

    def detail() -> Detail:
        facts = [(_(figure.label), Cell(figure.text_for(part.whole))) for figure in figures.FIGURES]
        in_trouble = figures.format_row(part.in_trouble) if part.in_trouble.known else _("unknown")
        return Detail(name, [*facts, (_("in trouble"), Cell(in_trouble))])

    return Row([Cell(name), drawn, *cells], detail=detail)


def _by_day(report: Report, figure: figures.Figure) -> Chart | None:
    window = report.window
    spent = {row.whole.name: figure.of(row.whole.spent) for row in report.breakdowns["day"]}
    if not any(spent.values()):
        return None
    first, last = window.day_of(window.since), window.day_of(window.until)
    days = [
        str(last - timedelta(back)) for back in reversed(range(min((last - first).days + 1, _DAYS_CHARTED)))
    ]
    title = _("{figure} by day, at most {most}").format(
        figure=_(figure.label), most=figure.format(max(spent.values()))
    )
    return Chart(title, [(spent.get(day, 0), Tone.ACTIVE) for day in days], days[0][5:], days[-1][5:])
