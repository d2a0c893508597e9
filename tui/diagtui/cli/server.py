"""`diagtui server URL`: one round of a run server's readiness, attention list and metrics."""

from argparse import Namespace

from diagtui.cli.as_json import finding_json
from diagtui.cli.explain import findings_section, format_as_of
from diagtui.cli.output import Section, say_json, say_sections, sections_of
from diagtui.cli.request import Request
from diagtui_core.instants import iso
from diagtui_core.tables import Table
from diagtui_core.wording.language import _
from diagtui_core.wording.text import noted


def run(args: Namespace) -> int:
    request = Request(args)
    subject = request.read(request.server(args.url))
    view = request.view_of(subject)
    snapshot, as_of, source = subject.snapshot(view), view.as_of.micros, subject.main.source.name
    if args.format == "json":
        findings = [finding_json(finding, view) for finding in snapshot.findings]
        say_json({"source": source, "as_of": iso(as_of), **snapshot.extra, "findings": findings})
        return 0
    about = [
        (_("as of"), format_as_of(view)),
        (_("integrity"), noted(snapshot.integrity.word, snapshot.integrity.note)),
    ]
    sections = [
        Section(source, about),
        findings_section(_("Findings"), snapshot.findings, view, with_session=False),
        *sections_of(subject.main.evidence.table("health", view)),
        _metrics(subject.main.evidence.table("metrics", view)),
    ]
    say_sections(sections, args.format)
    return 0


def _metrics(table: Table) -> Section:
    if not table.count:
        return Section(_("Metrics"), [("/metrics", table.empty)])
    rows = [[cell.text for cell in table.row(index).cells] for index in range(table.count)]
    return Section(
        _("Metrics: {note}").format(note=table.note), rows, [column.title for column in table.columns]
    )
