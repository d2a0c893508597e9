"""A report in the words that the command and the screen share."""

from collections.abc import Iterator
from typing import NamedTuple

from diagtui.finding_words import finding_words
from diagtui.formatting import short_name
from diagtui_core.agent import figures
from diagtui_core.agent.usage import KnownFigures, UsageRow
from diagtui_core.instants import SECOND, moment_of, zone_label
from diagtui_core.reports.report import Item, Report, ReportRow
from diagtui_core.reports.spending import NOTHING, Window
from diagtui_core.subjects.texts import Excerpt
from diagtui_core.wording.language import N_, _, ngettext
from diagtui_core.wording.text import amount, elapsed, noted

_BREAKDOWNS = {
    "project": N_("By project"),
    "day": N_("By day"),
    "model": N_("By model"),
    "host": N_("By host"),
    "tool": N_("By tool"),
}
NEEDS, INCIDENTS, NOT_READ = N_("Needs you now"), N_("What went wrong"), N_("Not read")
NO_NEEDS, NO_INCIDENTS = N_("No agent that was read needs you."), N_("No problem was found in this window.")
_ERROR_LINES = 8


class ReportColumn(NamedTuple):
    title: str
    figure: figures.Figure
    of_trouble: bool = False
    # As in `Column`.
    optional: int = 0

    def part_of(self, row: ReportRow) -> UsageRow:
        return row.in_trouble if self.of_trouble else row.whole

    def text_for(self, row: ReportRow) -> str:
        return self.figure.text_for(self.part_of(row))


_COLUMNS = (
    ReportColumn(figures.TOKENS.title, figures.TOKENS, optional=5),
    ReportColumn(figures.COST.title, figures.COST),
    ReportColumn(N_("$ in trouble"), figures.COST, of_trouble=True, optional=2),
    ReportColumn(figures.TIME.title, figures.TIME, optional=1),
    ReportColumn(N_("In trouble"), figures.TIME, of_trouble=True, optional=4),
    ReportColumn(figures.WAITING.title, figures.WAITING, optional=3),
)


def format_window(window: Window) -> str:
    since, until = (f"{moment_of(t, window.zone):%Y-%m-%d %H:%M}" for t in (window.since, window.until))
    return noted(
        _("{since} to {until}").format(since=since, until=until), zone_label(window.until, window.zone)
    )


def gist(report: Report) -> Iterator[str]:
    """What was spent, and how much of it in trouble and in waiting."""
    (whole, in_trouble), count = report.totals, len(report.sessions)
    if report.not_read:
        yield _("Not everything could be read.")
    if not count:
        yield _("No session that was read did anything in this window.")
        return
    message = ngettext("{count:,} session took {spent}.", "{count:,} sessions took {spent}.", count)
    yield message.format(count=count, spent=figures.format_row(whole))
    if not in_trouble.known:
        yield _("What went into trouble is unknown: only the agent's own log shows it.")
    elif in_trouble.spent != NOTHING:
        yield _("Of that, {spent} went into trouble.").format(spent=figures.format_row(in_trouble))
    if whole.spent.waiting_time:
        yield _("Agents waited {time} for a person.").format(time=elapsed(whole.spent.waiting_time))


def caveats(report: Report) -> Iterator[str]:
    sessions = report.sessions
    if sessions:
        yield from figures.money_caveats(
            report.totals.whole, [row.whole for row in report.breakdowns["model"]]
        )
    if count := sum(KnownFigures.TOKENS not in session.known for session in sessions):
        yield figures.format_uncounted(count)
    if tokens := sum(session.tokens_from_progress for session in sessions):
        yield figures.format_from_progress(tokens)
    if count := sum(KnownFigures.TIMES not in session.known for session in sessions):
        yield ngettext(
            "{count:,} source has no times, and counts where it was last written.",
            "{count:,} sources have no times, and count where they were last written.",
            count,
        ).format(count=count)
    if (micros := sum(session.unrecorded for session in sessions)) >= 60 * SECOND:
        yield _(
            "Turns that are still open count up to now: {time} of the time is since their last events."
        ).format(time=elapsed(micros))
    if len(sessions) > 1:
        yield _("The times of agents that work side by side add up.")


def columns_of(report: Report) -> list[ReportColumn]:
    """A figure that no source knows gets no column. Calls stand in where neither tokens nor time is known."""
    known = [column for column in _COLUMNS if column.figure.needs in column.part_of(report.totals).known]
    return known or [ReportColumn(figures.CALLS.title, figures.CALLS)]


def breakdowns_of(report: Report) -> Iterator[tuple[str, str, list[ReportRow]]]:
    """With their kinds and titles. One of a single row would only repeat what stands under the project."""
    for kind, rows in report.breakdowns.items():
        if len(rows) > 1 or (rows and kind == "project"):
            yield kind, _(_BREAKDOWNS[kind]), rows


def bar_figure(report: Report) -> figures.Figure:
    """The first that can stand for all that was spent."""
    spent = report.totals.whole.spent
    if spent.cost and not spent.unpriced:
        return figures.COST
    return figures.TOKENS if spent.tokens else figures.CALLS


def where(item: Item) -> str:
    return " · ".join(filter(None, (short_name(item.session.name), item.session.title)))


def what(item: Item) -> str:
    finding = item.incident.finding
    return noted(finding_words(finding, item.incident.activity), _("resolved") if finding.resolved else None)


def when(item: Item, window: Window) -> str:
    return f"{moment_of(item.incident.finding.time or item.session.last_time, window.zone):%m-%d %H:%M}"


def how_long(item: Item, window: Window) -> str:
    """What needs a person has done so since it began, even before the window."""
    finding = item.incident.finding
    if not (finding.time or item.session.first_time):
        return ""
    began = finding.time or item.session.last_time
    micros = window.until - began if item.outlook else item.incident.micros
    return elapsed(micros, short=True) if micros >= SECOND else ""


def cost(item: Item) -> str:
    """Tokens stand in for a cost that is unknown."""
    row = item.incident.spent
    if not row.spent.tokens:
        return ""
    if figures.COST.is_known(row):
        return figures.COST.text_for(row)
    return _("{count} tokens").format(count=amount(row.spent.tokens))


def texts(item: Item, detail: Excerpt, *, each_labelled: bool = False) -> Iterator[tuple[str, str]]:
    """The command and the end of its error, a line each."""
    call, output = detail
    asks = item.incident.finding.code in ("goal_blocked", "waiting_for_answer")
    for label, text in (
        (_("question") if asks else _("command"), call.splitlines()[:_ERROR_LINES]),
        (_("error"), output.splitlines()),
    ):
        lines = [line for line in text if any(map(str.isalnum, line))][-_ERROR_LINES:]
        yield from ((label if each_labelled or not index else "", line) for index, line in enumerate(lines))
