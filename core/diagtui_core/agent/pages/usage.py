"""The Usage page: tokens and time in total and over time, and by tool, model, agent and turn."""

from collections.abc import Sequence

from diagtui_core.activity import Size, UsageTotals, peak_of
from diagtui_core.agent import figures
from diagtui_core.agent.figures import Figure
from diagtui_core.agent.usage import KnownFigures, Usage, UsageRow
from diagtui_core.snapshot import Cell, Snapshot, Tone, View
from diagtui_core.tables import Chart, Column, Detail, Row, Table, bar, heading
from diagtui_core.wording.language import _
from diagtui_core.wording.text import amount, elapsed, listing, sentences

# In the order of the columns, each with how optional it is. The page's details have them all.
_SHOWN = {
    figures.COST: 0,
    figures.TOKENS: 0,
    figures.TIME: 0,
    figures.INPUT: 1,
    figures.CACHED: 1,
    figures.OUTPUT: 1,
    figures.MODEL: 2,
    figures.TOOLS: 2,
    figures.WAITING: 2,
    figures.CALLS: 3,
    figures.FAILURES: 3,
}
_BAR_TONES = {figures.TOKENS: Tone.ACTIVE, figures.TIME: Tone.ACCENT, figures.CALLS: Tone.ACCENT}


def usage_table(usage: Usage, snapshot: Snapshot, view: View) -> Table:
    """Costs the same for any number of turns."""
    totals, turns, layout = usage.totals, usage.by_turn, _Layout(usage.totals.known)
    message, caveats = figures.format_trouble(usage), sentences(figures.caveats(usage, snapshot, view))
    if not totals.known:
        return Table.of((), (), empty=sentences((message, caveats)))
    troubled = usage.in_trouble.spent != UsageTotals()
    tone = Tone.ERROR if usage.ongoing else Tone.WARNING if troubled else Tone.MUTED
    parts: list[Row | tuple[UsageRow, Size]] = [
        layout.row(totals._replace(name=_("total")), totals.spent.size, text=caveats),
        layout.row(usage.in_trouble._replace(name=_("in trouble")), totals.spent.size, tone, message),
        *_budget_rows(snapshot, view),
    ]
    breakdowns = {
        _("By tool"): usage.by_tool,
        _("By model"): usage.by_model,
        _("By agent"): figures.agents_of(usage),
    }
    for title, breakdown in breakdowns.items():
        # A breakdown into one part would only repeat the total.
        if len(breakdown) > 1:
            peak = peak_of(part.spent.size for part in breakdown)
            parts += [heading(title), *((part, peak) for part in breakdown)]
    listed_turns = len(turns) if len(turns) > 1 else 0
    parts += [heading(_("By turn"))] if listed_turns else []

    def row(index: int) -> Row:
        entry = parts[index] if index < len(parts) else (turns[index - len(parts)], turns.peak)
        return entry if isinstance(entry, Row) else layout.row(*entry)

    unknown = [_(f.label) for f in (figures.TOKENS, figures.TIME) if f.needs not in totals.known]
    note = _("unknown: {figures}").format(figures=listing(unknown)) if unknown else ""
    lead = (Cell(message, tone), Cell(caveats, Tone.MUTED))
    chart = _over_time(usage, snapshot, view)
    return Table(layout.columns(), len(parts) + listed_turns, row, note, lead=lead, chart=chart)


class _Layout:
    """A figure that no source knows gets no column."""

    def __init__(self, known: KnownFigures) -> None:
        self._figures = [figure for figure in _SHOWN if figure.needs in known]
        self._barred = [figure for figure in self._figures if figure in (figures.TOKENS, figures.TIME)] or [
            figures.CALLS
        ]

    def columns(self) -> list[Column]:
        columns = [Column("", 15, grow=2)]
        for figure in self._figures:
            barred = figure in self._barred
            columns.append(Column(_(figure.title), 7, right=True, optional=0 if barred else _SHOWN[figure]))
            columns += [Column("", 5, grow=2, bars=True)] * barred
        return columns

    def row(self, part: UsageRow, peak: Size, tone: Tone = Tone.PLAIN, text: str = "") -> Row:
        name, most = figures.name_of(part), dict(zip(_BAR_TONES, peak, strict=True))
        cells = [Cell(name, tone)]
        for figure in self._figures:
            value = figure.of(part.spent) * (figure.needs in part.known)
            cells.append(Cell(figure.text_for(part), tone if value else Tone.MUTED))
            if figure in self._barred:
                cells.append(bar(value, most[figure], _BAR_TONES[figure] if tone is Tone.PLAIN else tone))
        return Row(cells, part.line, lambda: Detail(name, [_fact(f, part) for f in figures.FIGURES], text))


def _fact(figure: Figure, part: UsageRow) -> tuple[str, Cell]:
    if not figure.is_known(part):
        return _(figure.label), Cell(figure.text_for(part), Tone.MUTED)
    exact = figure.needs is KnownFigures.TOKENS
    return _(figure.label), Cell(figure.text_for(part, "{:,}".format if exact else None))


def _budget_rows(snapshot: Snapshot, view: View) -> Sequence[Row]:
    def row(code: str, message: str, tone: Tone) -> Row:
        return Row((Cell(code, tone),), detail=lambda: Detail(code, text=message, code=code), code=code)

    return [row(f.code, view.words(f), f.severity.tone) for f in snapshot.findings if f.page == "usage"]


def _over_time(usage: Usage, snapshot: Snapshot, view: View) -> Chart | None:
    if not (slices := list(usage.over_time)):
        return None
    began = snapshot.cause.time if usage.ongoing and snapshot.cause else None
    title = _("tokens every {width}, at most {most}").format(
        width=elapsed(usage.over_time.width), most=amount(max(stretch.tokens for stretch in slices))
    )
    bars = [(s.tokens, Tone.ERROR if began and s.end > began else Tone.ACTIVE) for s in slices]
    return Chart(title, bars, *(figures.start_of(slices[end], usage.over_time, view) for end in (0, -1)))
