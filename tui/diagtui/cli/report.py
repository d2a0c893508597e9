"""`diagtui report`: over all agents, who needs a person, what went wrong, and what was spent."""

import csv
import io
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

from diagtui import report_words as words
from diagtui.cli.as_json import breakdown_json, finding_json, spent_json
from diagtui.cli.many import Answers
from diagtui.cli.output import Section, say_json, say_sections, say_verbatim
from diagtui.cli.projects import project_names
from diagtui.cli.request import Request
from diagtui.config.values import duration_named
from diagtui.formatting import outlook_word
from diagtui.glyphs import in_ascii
from diagtui_core.agent import figures
from diagtui_core.agent.usage import sum_of, unpriced_models
from diagtui_core.instants import Instant, iso
from diagtui_core.reports.report import (
    Item,
    Report,
    ReportRow,
    SubjectReport,
    forks_among,
    orphaned_logs,
    report_of,
    subject_report,
)
from diagtui_core.reports.spending import Window
from diagtui_core.snapshot import View
from diagtui_core.subjects.subject import Subject
from diagtui_core.tables import bar, scaled
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.text import labelled, visible

_BAR_WIDTH, _MOST_ROWS = 8, 12
# A spreadsheet takes a cell that begins so for a formula.
_FORMULA_MARKS = tuple("=+-@＝＋－＠")
_CSV_FIRST = (
    "part",
    "name",
    "project",
    "host",
    "session_id",
    "outlook",
    "code",
    "message",
    "resolved",
    "time",
)


def run(args: Namespace) -> int:
    request = Request(args)
    until = request.clock.as_of().micros
    window = Window(until - duration_named(request.config.since), until, request.clock.zone)

    def report_on(subject: Subject) -> SubjectReport:
        steps = subject_report(subject, request.view_of(subject), window, reveal=bool(args.reveal))
        return next(filter(None, steps))

    read = Answers(request, report_on, keep_history=True)
    read.read_again(forks_among(read.answers))
    report = report_of(read.answers, window, project_names(args.project))
    report.not_read.extend([("", read.scheduler.remark)] if read.scheduler.remark else [])
    if not (args.sources or args.goal_id):
        report.not_read.extend(orphaned_logs(request.logs, window))
    notes = list(words.caveats(report))
    if not (request.logs.agents or args.sources):
        notes.append(_("`diagtui report --agents` reads the agents' own session logs too."))
    if args.format == "json":
        say_json(_as_json(report, args) | {"notes": notes})
    elif args.format == "csv":
        _say_csv(report, args, notes)
    else:
        say_sections(
            _sections(report, notes, args.format, in_ascii if request.config.ascii else str), args.format
        )
    return 0


def _sections(
    report: Report, notes: list[str], style: str | None, spell: Callable[[str], str]
) -> Iterator[Section]:
    window = report.window
    yield Section(
        _("Agents from {window}").format(window=words.format_window(window)),
        [(s,) for s in words.gist(report)],
    )
    needs = [
        (outlook_word(item.outlook), words.how_long(item, window), words.what(item), spell(words.where(item)))
        for item in report.needs
        if item.outlook
    ]
    titles = (_("State"), _("For"), _("What"), _("Where"))
    yield Section(_(words.NEEDS), needs, titles) if needs else Section(_(words.NEEDS), [(_(words.NO_NEEDS),)])
    incidents = [
        (
            words.when(item, window),
            words.how_long(item, window),
            words.cost(item),
            words.what(item),
            spell(words.where(item)),
        )
        for item in report.incidents
    ]
    titles_of_incidents = (_("When"), _("For"), _("Cost"), _("What"), _("Where")) if incidents else ()
    yield Section(_(words.INCIDENTS), incidents or [(_(words.NO_INCIDENTS),)], titles_of_incidents)
    for item in report.incidents:
        title = labelled(f"{words.when(item, window)} {spell(words.where(item))}", words.what(item))
        yield Section(title, list(words.texts(item, item.incident.detail, each_labelled=style == "markdown")))
    yield from _breakdown_sections(report, spell)
    yield Section(
        _(words.NOT_READ), [(labelled(spell(name), why) if name else why,) for name, why in report.not_read]
    )
    yield Section(_("Notes"), [(note,) for note in notes])


def _breakdown_sections(report: Report, spell: Callable[[str], str]) -> Iterator[Section]:
    figure, columns = words.bar_figure(report), words.columns_of(report)
    for kind, title, rows in words.breakdowns_of(report):
        most, lines = max(figure.of(row.whole.spent) for row in rows), []
        for row in rows if kind in ("day", "project") else _with_rest_summed(rows):
            drawn = spell(scaled(bar(figure.of(row.whole.spent), most), _BAR_WIDTH).text)
            lines.append([figures.name_of(row.whole), drawn, *(column.text_for(row) for column in columns)])
        if kind == "project" and len(rows) > 1:
            lines.append([_("total"), "", *(column.text_for(report.totals) for column in columns)])
        yield Section(title, lines, ("", "", *(_(column.title) for column in columns)), numbers_from=2)


def _with_rest_summed(rows: list[ReportRow]) -> list[ReportRow]:
    if len(rest := rows[_MOST_ROWS:]) < 2:
        return rows
    name = ngettext("{count:,} smaller", "{count:,} smaller", len(rest)).format(count=len(rest))
    return [*rows[:_MOST_ROWS], ReportRow(*(sum_of(name, parts) for parts in zip(*rest, strict=True)))]


def _as_json(report: Report, args: Namespace) -> dict[str, Any]:
    window = report.window
    return {
        "since": iso(window.since),
        "as_of": args.as_of or args.until or iso(window.until),
        "sessions": len(report.sessions),
        "needs_you": [_item_json(item, window, args) for item in report.needs],
        "incidents": [_item_json(item, window, args) for item in report.incidents],
        "totals": spent_json(report.totals.whole),
        "in_trouble": spent_json(report.totals.in_trouble),
        "unpriced_models": unpriced_models(row.whole for row in report.breakdowns["model"]),
        **{f"by_{kind}": _rows_json(rows) for kind, rows in report.breakdowns.items()},
        "not_read": [{"name": name or None, "message": why} for name, why in report.not_read],
    }


def _rows_json(rows: list[ReportRow]) -> list[dict[str, Any]]:
    wholes, troubles = (breakdown_json(row[side] for row in rows) for side in (0, 1))
    for trouble in troubles:
        del trouble["name"]
    return [whole | {"in_trouble": trouble} for whole, trouble in zip(wholes, troubles, strict=True)]


def _item_json(item: Item, window: Window, args: Namespace) -> dict[str, Any]:
    session, incident = item.session, item.incident
    call, output = incident.detail
    return {
        **({"outlook": item.outlook.value} if item.outlook else {}),
        **(finding_json(incident.finding, View(Instant(window.until), zone=window.zone)) or {}),
        "session_id": session.id or incident.finding.session,
        "name": session.name,
        "project": session.project or None,
        "host": session.host,
        "duration_ms": incident.micros // 1000,
        "spent": spent_json(incident.spent),
        **(
            {"title": session.title or None, "detail": {"call": call or None, "output": output or None}}
            if args.reveal
            else {}
        ),
    }


def _say_csv(report: Report, args: Namespace, notes: list[str]) -> None:
    """One table, whose first column says which part of the report a row is of."""
    answer = _as_json(report, args)
    answer["total"] = [answer["totals"] | {"in_trouble": answer["in_trouble"]}]
    answer["notes"] = [{"message": note} for note in notes]
    parts = (
        "needs_you",
        "incidents",
        "total",
        *(f"by_{kind}" for kind in report.breakdowns),
        "not_read",
        "notes",
    )
    columns = [*_CSV_FIRST, "duration_ms", *answer["totals"], *(f"trouble_{key}" for key in answer["totals"])]
    text = io.StringIO()
    writer = csv.DictWriter(
        text,
        columns + ["title", "call", "output"] * bool(args.reveal),
        extrasaction="ignore",
        lineterminator="\n",
    )
    writer.writeheader()
    for part in parts:
        for entry in answer[part]:
            trouble = {f"trouble_{key}": value for key, value in entry.get("in_trouble", {}).items()}
            row = {"part": part, **entry, **entry.get("spent", {}), **entry.get("detail", {}), **trouble}
            writer.writerow(
                {key: _as_text(value) if isinstance(value, str) else value for key, value in row.items()}
            )
    say_verbatim(text.getvalue().removesuffix("\n"))


def _as_text(cell: str) -> str:
    """Spreadsheets of some countries begin a new cell at a semicolon."""
    parts = visible(cell).split(";")
    return ";".join("'" * part.lstrip(' "').startswith(_FORMULA_MARKS) + part for part in parts)
