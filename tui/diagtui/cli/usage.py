"""`diagtui usage`: where time and tokens went."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from heapq import nlargest
from typing import Any

from diagtui.cli.as_json import as_of_json, breakdown_json, spent_json, time_json
from diagtui.cli.explain import format_as_of
from diagtui.cli.output import Section, say_json, say_sections
from diagtui.cli.request import Request
from diagtui.glyphs import in_ascii
from diagtui_core.agent import figures
from diagtui_core.agent.figures import Figure
from diagtui_core.agent.usage import KnownFigures, Usage, UsageRow, sum_of, unpriced_models
from diagtui_core.instants import dated_time
from diagtui_core.snapshot import View
from diagtui_core.subjects.names import subject_name
from diagtui_core.tables import bar, scaled
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.text import amount, elapsed, listing, noted

# Draws a part of a whole.
_Bar = Callable[[int, int], str]
_BAR_WIDTH, _MOST_ROWS = 14, 12
# Tokens and time have tables of their own, so that each fits 80 columns. The first figure gets the bar.
_TOKENS = (figures.TOKENS, figures.INPUT, figures.CACHED, figures.OUTPUT, figures.REQUESTS, figures.COST)
_CALLS = (figures.CALLS, figures.FAILURES)
_TIME = (figures.TIME, figures.MODEL, figures.TOOLS, figures.WAITING, *_CALLS)


def run(args: Namespace) -> int:
    request = Request(args)
    subject = request.read_single(keep_history=True)
    view = request.view_of(subject)
    snapshot, usage = subject.snapshot(view), subject.at(view).usage()
    notes = [*figures.caveats(usage, snapshot, view)]
    notes += [view.words(finding) for finding in snapshot.findings if finding.page == "usage"]
    if args.format == "json":
        about = {"format": snapshot.format, "goal_id": snapshot.name, "source": subject.main.source.name}
        when = {"as_of": as_of_json(args, view.as_of), "until": args.until}
        say_json({**about, **when, **usage_json(usage), "notes": notes})
        return 0
    facts = [
        (_("as of"), format_as_of(view)),
        (_("events until"), "" if view.until is None else dated_time(view.until, view.zone)),
        (_("model"), listing(map(figures.name_of, usage.by_model))),
        (_("trouble"), figures.format_trouble(usage)),
        *((_("note"), note) for note in notes),
        (_("hint"), "" if KnownFigures.TOKENS in usage.totals.known else snapshot.hint),
    ]
    heading = Section(
        noted(subject_name(snapshot, subject.name), snapshot.format), [fact for fact in facts if fact[1]]
    )
    spell = in_ascii if request.config.ascii else str
    tables = _tables(usage, view, lambda part, whole: spell(scaled(bar(part, whole), _BAR_WIDTH).text))
    say_sections([heading, *tables], args.format)
    return 0


def usage_json(usage: Usage) -> dict[str, Any]:
    slices = [
        {"from": time_json(s.start or None), "until": time_json(s.end or None), "tokens": s.tokens}
        for s in usage.over_time
    ]
    return {
        "totals": spent_json(usage.totals),
        "in_trouble": spent_json(usage.in_trouble),
        "unpriced_models": unpriced_models(usage.by_model),
        "trouble_goes_on": usage.ongoing is not None if usage.in_trouble.known else None,
        "from_progress_records": spent_json(usage.from_progress) if usage.from_progress else None,
        "by_turn": breakdown_json(usage.by_turn),
        "by_tool": breakdown_json(usage.by_tool),
        "by_model": breakdown_json(usage.by_model),
        "by_agent": breakdown_json(usage.by_agent),
        "over_time": slices if KnownFigures.TOKENS in usage.totals.known else None,
    }


def _tables(usage: Usage, view: View, draw: _Bar) -> Iterator[Section]:
    known = usage.totals.known
    if KnownFigures.TOKENS in known:
        yield from _breakdowns(usage, _TOKENS, draw)
        yield _over_time(usage, view, draw)
    if known:
        yield from _breakdowns(usage, _TIME if KnownFigures.TIMES in known else _CALLS, draw)


def _breakdowns(usage: Usage, shown: Sequence[Figure], draw: _Bar) -> Iterator[Section]:
    lead = shown[0]
    in_all = [usage.totals._replace(name=_("total")), usage.in_trouble._replace(name=_("in trouble"))]
    by_tool = sorted(usage.by_tool, key=lambda part: -lead.of(part.spent))
    breakdowns = {
        _("{figure} in all"): in_all,
        _("{figure} by tool"): by_tool,
        _("{figure} by model"): sorted(usage.by_model, key=lambda part: -lead.of(part.spent)),
        _("{figure} by agent"): list(figures.agents_of(usage)),
        _("{figure} by turn"): list(usage.by_turn),
    }
    for title, parts in breakdowns.items():
        # A breakdown into one part would only repeat the total.
        if len(parts) > 1:
            yield _table(title.format(figure=_(lead.title)), parts, shown, draw)


def _table(title: str, parts: list[UsageRow], shown: Sequence[Figure], draw: _Bar) -> Section:
    """Of many parts the largest are shown, in their order, and one row sums up the others."""
    lead = shown[0]
    kept: Sequence[int] = range(len(parts))
    if len(parts) > _MOST_ROWS + 1:
        kept = sorted(nlargest(_MOST_ROWS, kept, key=lambda index: lead.of(parts[index].spent)))
    most = max(lead.of(parts[index].spent) for index in kept)

    def row(part: UsageRow, *, barred: bool = True) -> list[str]:
        drawn = draw(lead.of(part.spent), most) if barred and lead.needs in part.known else ""
        return [figures.name_of(part), drawn, *(figure.text_for(part) for figure in shown)]

    rows = [row(parts[index]) for index in kept]
    if others := [part for index, part in enumerate(parts) if index not in kept]:
        name = ngettext("{count:,} smaller", "{count:,} smaller", len(others)).format(count=len(others))
        rows.append(row(sum_of(name, others), barred=False))
    return Section(title, rows, ("", "", *(_(figure.title) for figure in shown)), numbers_from=2)


def _over_time(usage: Usage, view: View, draw: _Bar) -> Section:
    slices = usage.over_time
    most = max((stretch.tokens for stretch in slices), default=0)
    rows = [(figures.start_of(s, slices, view), draw(s.tokens, most), amount(s.tokens)) for s in slices]
    title = _("Tokens over time, every {width}").format(width=elapsed(slices.width))
    return Section(title, rows, (_("From"), "", _("Tokens")), numbers_from=2)
