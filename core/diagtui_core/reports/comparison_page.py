"""A comparison as a table, for the screen and the command alike. Its headings give the verdicts."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from diagtui_core.activity import UsageTotals
from diagtui_core.agent import figures
from diagtui_core.agent.calls import ToolCall
from diagtui_core.agent.figures import Figure
from diagtui_core.agent.pages.turns import OUTCOMES
from diagtui_core.agent.usage import NO_TOOL, KnownFigures, UsageRow, by_name, sum_of
from diagtui_core.formats.stamps import Stamp
from diagtui_core.instants import clock_time
from diagtui_core.reports.comparison import CallComparison, Comparison, Side
from diagtui_core.reports.fidelity import Fidelity
from diagtui_core.snapshot import Cell, Finding, Tone, View
from diagtui_core.tables import Column, Detail, Row, Table, heading
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.text import listing, sentences

_MOST_TOOLS, _MOST_EVENTS, _MOST_UNCOMPARED = 20, 10, 2
_NONE = Cell("-", Tone.MUTED)


def comparison_table(comparison: Comparison, view: View) -> Table:
    """`view` gives the zone for times."""
    a, b = comparison.a, comparison.b
    rows = [*_likeness(comparison)]
    # Two records of one session can differ only in what each has kept.
    if comparison.fidelity:
        rows += _fidelity(comparison.fidelity, view, log_is_a=comparison.log_is_a)
    elif comparison.session:
        rows += [_verdict(_("The ledger cannot be checked against the log")), _row(_("a pipe is read once"))]
    else:
        rows += _divergence(comparison.calls)
    rows += [*_totals(a, b), *_tools(a, b), *_outcomes(a, b), *_findings(a, b, view)]
    columns = (Column("", 14, grow=2), Column(f"A {a.name}", 12, grow=3), Column(f"B {b.name}", 12, grow=3))
    table = Table.of((*columns, Column(_("Difference"), 15, optional=1)), rows)
    caveats = sentences(money_caveats_of(comparison))
    return replace(table, lead=[Cell(caveats, Tone.MUTED)] if caveats else ())


def money_caveats_of(comparison: Comparison) -> Iterator[str]:
    a, b = comparison.a.usage, comparison.b.usage
    return figures.money_caveats(sum_of("", (a.totals, b.totals)), by_name([*a.by_model, *b.by_model]))


def _verdict(message: str, tone: Tone = Tone.MUTED) -> Row:
    return Row((Cell(message, tone),), heading=True)


def _row(label: str, a: Cell = _NONE, b: Cell = _NONE, difference: str = "", code: str | None = None) -> Row:
    cells = (Cell(label, Tone.MUTED), a, b, Cell(difference))
    return Row(cells, detail=lambda: Detail(label, [("A", a), ("B", b)], difference, code=code), code=code)


def _unknown() -> Cell:
    return Cell(_("unknown"), Tone.MUTED)


def _likeness(comparison: Comparison) -> Iterator[Row]:
    keys, differs = comparison.identity_keys, comparison.identity_differs
    unknown = comparison.identity_unknown
    if differs:
        yield _verdict(_("Not alike: they differ in {keys}").format(keys=listing(differs)), Tone.WARNING)
    elif comparison.session:
        yield _verdict(_("Two records of one session"), Tone.OK)
        yield _row(_("session"), Cell(comparison.session), Cell(comparison.session))
        return
    elif len(unknown) == len(keys):
        yield _verdict(_("Whether they are alike cannot be told"))
    elif unknown:
        yield _verdict(_("Alike as far as can be told; not compared: {keys}").format(keys=listing(unknown)))
    else:
        yield _verdict(_("Alike in {keys}").format(keys=listing(keys)), Tone.OK)
    sides = (comparison.a, comparison.b)
    # Between a ledger and a log most keys are known to one side only, and would push the rest out of sight.
    summed_up = unknown if len(keys) > len(unknown) > _MOST_UNCOMPARED else ()
    for key in (key for key in keys or ("model", "host_version") if key not in summed_up):
        tone = Tone.WARNING if key in differs else Tone.PLAIN
        a, b = (Cell(side.identity[key], tone) if key in side.identity else _unknown() for side in sides)
        message = _("differs") if key in differs else "" if keys and key not in unknown else _("not compared")
        yield _row(key, a, b, message)
    if summed_up:
        a, b = (Cell(listing(key for key in summed_up if key in side.identity) or "-") for side in sides)
        yield _row(_("known of one only"), a, b, _("not compared"))


def _divergence(calls: CallComparison | None) -> Iterator[Row]:
    if calls is None:
        yield _verdict(_("Where they part cannot be told: a record shows no agent"))
        yield _row(_("calls alike"), _unknown(), _unknown())
        return
    divergence, alike = calls.divergence, Cell(f"{calls.alike:,}")
    if divergence:
        yield _verdict(_("They part at call {call:,}").format(call=divergence.call), Tone.WARNING)
    else:
        yield _verdict(_("They never part"), Tone.OK)
    yield _row(_("calls alike"), alike, alike, _("by name only") * calls.by_name)
    if divergence:
        a, b = divergence.a, divergence.b
        message = "" if not (a and b) else _("other arguments") if a.tool == b.tool else _("other tool")
        yield _row(_("call {call:,}").format(call=divergence.call), _call(a), _call(b), message)


def _call(call: ToolCall | None) -> Cell:
    if call is None:
        return Cell(_("no more calls"), Tone.MUTED)
    return Cell(_("{tool}, line {line:,}").format(tool=call.tool, line=call.began.line), Tone.ACCENT)


def _totals(a: Side, b: Side) -> Iterator[Row]:
    yield heading(_("Totals"))
    for figure in figures.FIGURES:
        yield _figure_row(_(figure.label), figure, a.usage.totals, b.usage.totals)
    in_trouble = {
        _("cost in trouble"): figures.COST,
        _("tokens in trouble"): figures.TOKENS,
        _("time in trouble"): figures.TIME,
    }
    for label, figure in in_trouble.items():
        yield _figure_row(label, figure, a.usage.in_trouble, b.usage.in_trouble)


def _figure_row(label: str, figure: Figure, a: UsageRow, b: UsageRow) -> Row:
    cells = [Cell(figure.text_for(part)) if figure.is_known(part) else _unknown() for part in (a, b)]
    unpriced = figure is figures.COST and (a.spent.unpriced or b.spent.unpriced)
    more = (
        figure.of(b.spent) - figure.of(a.spent) if figure.needs in a.known & b.known and not unpriced else 0
    )
    return _row(label, cells[0], cells[1], _signed(more, figure.format))


def _signed(more: int, spelled: Callable[[int], str] = "{:,}".format) -> str:
    return ("+" if more > 0 else "-") + spelled(abs(more)) if more else ""


def _tools(a: Side, b: Side) -> Iterator[Row]:
    used = [{p.name: p for p in side.usage.by_tool if p.name != NO_TOOL} for side in (a, b)]

    def spent(names: list[str]) -> list[UsageTotals]:
        return [sum_of("", (tools[name] for name in names if name in tools)).spent for tools in used]

    names = sorted(used[0] | used[1], key=lambda name: (-sum(s.calls for s in spent([name])), name))
    groups = {name: [name] for name in names[:_MOST_TOOLS]}
    if others := names[_MOST_TOOLS:]:
        groups[ngettext("{count:,} more", "{count:,} more", len(others)).format(count=len(others))] = others
    if groups:
        yield heading(_("Calls by tool"))
    for label, group in groups.items():
        in_a, in_b = spent(group)
        more = in_b.calls - in_a.calls if a.sessions and b.sessions else 0
        yield _row(label, _calls(a, in_a), _calls(b, in_b), _signed(more))


def _calls(side: Side, spent: UsageTotals) -> Cell:
    if KnownFigures.CALLS not in side.usage.totals.known:
        return _unknown()
    if spent.failures:
        message = _("{calls:,}, {failed:,} failed").format(calls=spent.calls, failed=spent.failures)
        return Cell(message, Tone.WARNING)
    return Cell(f"{spent.calls:,}")


def _outcomes(a: Side, b: Side) -> Iterator[Row]:
    def both(label: str, cell: Callable[[Side], Cell]) -> Row:
        return _row(label, cell(a), cell(b))

    def counts(label: str, in_a: int, in_b: int) -> Row:
        cells = [Cell(f"{n:,}") if side.sessions else _unknown() for side, n in ((a, in_a), (b, in_b))]
        return _row(label, cells[0], cells[1], _signed(in_b - in_a) if a.sessions and b.sessions else "")

    yield heading(_("Outcomes"))
    yield both(_("state"), lambda side: Cell(_(side.snapshot.outlook.value.replace("_", " "))))
    yield both(_("stage"), lambda side: Cell(side.snapshot.stage.word, side.snapshot.stage.tone))
    yield both(_("integrity"), lambda side: Cell(side.snapshot.integrity.word, side.snapshot.integrity.tone))
    if max(a.sessions, b.sessions) > 1:
        yield counts(_("sessions"), a.sessions, b.sessions)
    for how, (word, _tone) in OUTCOMES.items():
        if a.endings[how] or b.endings[how]:
            yield counts(_("turns: {outcome}").format(outcome=_(word)), a.endings[how], b.endings[how])


def _findings(a: Side, b: Side, view: View) -> Iterator[Row]:
    yield heading(_("Findings"))
    # A snapshot's findings stand in order of weight.
    found = sorted((*a.snapshot.findings, *b.snapshot.findings), key=lambda finding: -finding.severity.rank)
    for code in dict.fromkeys(finding.code for finding in found):
        in_a, in_b = (next((f for f in side.snapshot.findings if f.code == code), None) for side in (a, b))
        yield _finding_row(code, in_a, in_b, view)
    if not found:
        yield _row(_("none"))


def _finding_row(code: str, a: Finding | None, b: Finding | None, view: View) -> Row:
    def cell(finding: Finding | None) -> Cell:
        if finding is None:
            return _NONE
        if finding.resolved:
            return Cell(_("{severity}, resolved").format(severity=finding.severity.word), Tone.MUTED)
        return Cell(finding.severity.word, finding.severity.tone)

    facts = [(side, Cell(view.words(finding))) for side, finding in (("A", a), ("B", b)) if finding]
    only = "" if a and b else _("only in {side}").format(side="A" if a else "B")
    cells = _row(code, cell(a), cell(b), only).cells
    return Row(cells, detail=lambda: Detail(code, facts, code=code), code=code)


def _fidelity(fidelity: Fidelity, view: View, *, log_is_a: bool) -> Iterator[Row]:
    def row(label: str, log: Cell, ledger: Cell) -> Row:
        return _row(label, log, ledger) if log_is_a else _row(label, ledger, log)

    def count(stamps: list[Stamp], tone: Tone = Tone.PLAIN) -> Cell:
        return Cell(f"{len(stamps):,}", tone if stamps else Tone.PLAIN)

    def event(stamp: Stamp) -> Cell:
        return Cell(f"{stamp.type} {clock_time(stamp.time, view.zone, ms=True)}")

    lost, surplus, matched = fidelity.lost, fidelity.surplus, Cell(f"{fidelity.matched:,}")
    if lost or surplus:
        yield _verdict(_("The ledger is not true to the log"), Tone.ERROR)
    else:
        yield _verdict(_("The ledger is true to the log"), Tone.OK)
    yield row(_("events in both"), matched, matched)
    yield row(_("missing from the ledger"), count(lost, Tone.ERROR), _NONE)
    yield row(_("not written to it yet"), count(fidelity.unflushed), _NONE)
    yield row(_("not expected in it"), count(fidelity.never_due), _NONE)
    yield row(_("missing from the log"), _NONE, count(surplus, Tone.ERROR))
    lists = (
        (lost, _("Events that the ledger should hold and does not")),
        (surplus, _("Events of the ledger that the log does not hold")),
    )
    for stamps, title in lists:
        if stamps:
            yield heading(title)
        for stamp in stamps[:_MOST_EVENTS]:
            cells = (event(stamp), _NONE) if stamps is lost else (_NONE, event(stamp))
            yield row(f"seq {stamp.seq}", *cells)
        if (more := len(stamps) - _MOST_EVENTS) > 0:
            yield row(ngettext("{count:,} more", "{count:,} more", more).format(count=more), _NONE, _NONE)
