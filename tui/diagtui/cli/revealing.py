"""What `--reveal` adds to a plain command. Only the flag counts here, and never the config's setting."""

from argparse import Namespace
from collections.abc import Iterator

from diagtui.cli.output import Section
from diagtui_core.snapshot import Snapshot, View
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.texts import Excerpt, Texts
from diagtui_core.wording.language import _
from diagtui_core.wording.text import clauses


def texts_if_asked(args: Namespace, subject: Subject, view: View) -> Texts | None:
    return Texts(subject, view) if args.reveal else None


def excerpt_lines(excerpt: Excerpt) -> list[str]:
    return [*(f"> {line}" for line in excerpt.call.splitlines()), *excerpt.output.splitlines()]


def revealed_sections(snapshot: Snapshot, texts: Texts) -> Iterator[Section]:
    """The title, the calls and errors behind what is open, and the last answer. Each is given once."""
    activity, first = snapshot.activity, snapshot.first_problem
    headings = {Excerpt(output=texts.title(snapshot.session)): _("Title")}
    for finding in snapshot.findings:
        if not finding.resolved or finding is first:
            headings.setdefault(texts.finding(finding), clauses((finding.code, finding.where)))
    if activity:
        if all(excerpt.call != texts.open_call(activity).call for excerpt in headings):
            headings.setdefault(texts.open_call(activity), _("Open call"))
        if activity.last_check == "failed":
            headings.setdefault(texts.last_check(activity), _("Last check"))
        headings.setdefault(Excerpt(output=texts.last_answer(activity)), _("Last answer"))
    for excerpt, heading in headings.items():
        yield Section(heading, [(line,) for line in excerpt_lines(excerpt)], verbatim=True)
