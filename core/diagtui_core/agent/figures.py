"""The figures of a usage, in the words that pages and commands share."""

from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from diagtui_core.activity import UsageTotals
from diagtui_core.agent.slices import TimeSlice, TokensOverTime
from diagtui_core.agent.usage import (
    NO_MODEL,
    NO_TOOL,
    NO_TURN,
    KnownFigures,
    Usage,
    UsageRow,
    short_name,
    unpriced_models,
)
from diagtui_core.instants import SECOND, moment_of
from diagtui_core.prices import DOLLAR
from diagtui_core.snapshot import Snapshot, View
from diagtui_core.wording.language import N_, _, ngettext
from diagtui_core.wording.text import amount, dollars, duration, elapsed, listing

# Each says that some of the work was not read.
GAPS = ("log_not_found", "source_unreadable", "line_unreadable", "format_unknown", "records_unknown")


class Figure(NamedTuple):
    # Where there is room for a few words, and above a column.
    label: str
    title: str
    needs: KnownFigures
    of: Callable[[UsageTotals], int]
    format: Callable[[int], str]
    # Above 0 where the figure is only a lower bound.
    shortfall: Callable[[UsageTotals], int] = lambda _spent: 0

    def is_known(self, part: UsageRow) -> bool:
        all_unpriced = self is COST and 0 < part.spent.unpriced >= part.spent.tokens
        return self.needs in part.known and not all_unpriced

    def text_for(self, part: UsageRow, format: Callable[[int], str] | None = None) -> str:
        if not self.is_known(part):
            return _("unknown")
        return (format or self.format)(self.of(part.spent)) + "+" * (self.shortfall(part.spent) > 0)


def _time(micros: int) -> str:
    return duration(micros) if micros else "0"


def _cost_shortfall(spent: UsageTotals) -> int:
    return spent.unpriced or spent.provisional


_count, _provisional = "{:,}".format, attrgetter("provisional")
COST = Figure(N_("cost"), N_("Cost"), KnownFigures.COST, attrgetter("cost"), dollars, _cost_shortfall)
TOKENS = Figure(N_("tokens"), N_("Tokens"), KnownFigures.TOKENS, attrgetter("tokens"), amount, _provisional)
INPUT = Figure(N_("input tokens"), N_("Input"), KnownFigures.TOKENS, attrgetter("input"), amount)
CACHED = Figure(N_("cached tokens"), N_("Cached"), KnownFigures.TOKENS, attrgetter("cached"), amount)
OUTPUT = Figure(
    N_("output tokens"), N_("Output"), KnownFigures.TOKENS, attrgetter("output"), amount, _provisional
)
REQUESTS = Figure(N_("requests"), N_("Requests"), KnownFigures.REQUESTS, attrgetter("requests"), _count)
TIME = Figure(N_("time"), N_("Time"), KnownFigures.TIMES, attrgetter("time"), _time)
MODEL = Figure(N_("in the model"), N_("Model"), KnownFigures.TIMES, attrgetter("model_time"), _time)
TOOLS = Figure(N_("in tools"), N_("Tools"), KnownFigures.TIMES, attrgetter("tool_time"), _time)
WAITING = Figure(
    N_("waiting for a person"), N_("Waiting"), KnownFigures.WAITS, attrgetter("waiting_time"), _time
)
CALLS = Figure(N_("tool calls"), N_("Calls"), KnownFigures.CALLS, attrgetter("calls"), _count)
FAILURES = Figure(N_("failed calls"), N_("Failed"), KnownFigures.CALLS, attrgetter("failures"), _count)
FIGURES = (COST, TOKENS, INPUT, CACHED, OUTPUT, REQUESTS, TIME, MODEL, TOOLS, WAITING, CALLS, FAILURES)


def name_of(part: UsageRow) -> str:
    return _(part.name) if part.name in (NO_TOOL, NO_TURN, NO_MODEL) else part.name


def agents_of(usage: Usage) -> list[UsageRow]:
    return [part._replace(name=short_name(part.name)) for part in usage.by_agent]


def start_of(stretch: TimeSlice, slices: TokensOverTime, view: View) -> str:
    """Short enough for a narrow column."""
    pattern = "%H:%M:%S" if slices.width < 60 * SECOND else "%m-%d %H:%M"
    return moment_of(stretch.start, view.zone).strftime(pattern) if stretch.start else _("(no time)")


def format_trouble(usage: Usage) -> str:
    whole, ongoing = usage.in_trouble, usage.ongoing
    if not usage.totals.known:
        return _("The source shows no agent's work.")
    if not whole.known:
        return _("What went into trouble is unknown: only the agent's own log shows it")
    if ongoing is None and whole.spent == UsageTotals():
        return _("Nothing was spent on loops, repeated failures or stalls")
    if ongoing is None:
        return _("{spent} went into trouble that is over").format(spent=format_row(whole))
    if format_row(ongoing) == format_row(whole):
        return _("{spent} since it went wrong").format(spent=format_row(whole))
    message = _("{spent} since it went wrong again; {in_all} in all")
    return message.format(spent=format_row(ongoing), in_all=format_row(whole))


def caveats(usage: Usage, snapshot: Snapshot, view: View) -> Iterator[str]:
    """What the totals leave out, and what they hold that nobody would expect."""
    known, agents = usage.totals.known, usage.by_agent
    uncounted = sum(
        KnownFigures.TOKENS not in agent.known and agent.spent != UsageTotals() for agent in agents
    )
    if known and KnownFigures.TOKENS not in known and view.cursor is not None:
        yield _("Tokens are unknown: the source has no token counts up to this point.")
    elif known and KnownFigures.TOKENS not in known:
        yield _("Tokens are unknown: the source has no token counts.")
    elif uncounted:
        yield format_uncounted(uncounted)
    yield from money_caveats(usage.totals, usage.by_model)
    if usage.from_progress:
        yield format_from_progress(usage.from_progress.spent.tokens)
    if known and KnownFigures.TIMES not in known:
        yield _("Time is unknown: the source has no times.")
    elif known and KnownFigures.WAITS not in known:
        yield _("Waiting for a person is unknown: the source shows it as time in a tool.")
    elif usage.hides_approvals:
        yield _("A wait for approval that the log does not show counts as time in a tool.")
    if usage.unrecorded >= 60 * SECOND:
        yield _("A turn is open, so {time} since its last event is counted.").format(
            time=elapsed(usage.unrecorded)
        )
    if len(agents) > 1 and KnownFigures.TIMES in known:
        yield _("The times of agents that work side by side add up.")
    yield from (view.words(finding) for finding in snapshot.findings if finding.code in GAPS)


def format_uncounted(agents: int) -> str:
    return ngettext(
        "The tokens of {count:,} agent are unknown, and not in the total.",
        "The tokens of {count:,} agents are unknown, and not in the total.",
        agents,
    ).format(count=agents)


def format_from_progress(tokens: int) -> str:
    message = _("Subagents whose logs are missing used at least {tokens} more tokens.")
    return message.format(tokens=amount(tokens))


def money_caveats(totals: UsageRow, by_model: Sequence[UsageRow]) -> Iterator[str]:
    """What the cost is, and why a figure has a plus."""
    if COST.is_known(totals):
        yield _("Cost is estimated at list prices, which a subscription does not pay.")
    if (unpriced := unpriced_models(by_model)) == [NO_MODEL]:
        message = _("The source names no model for {tokens} tokens, so the cost leaves them out.")
        yield message.format(tokens=amount(totals.spent.unpriced))
    elif unpriced:
        message = _(
            "No price is known for {models}, so the cost leaves out {tokens} tokens."
            " Add one under [prices] in the config."
        )
        names = (_(name) if name == NO_MODEL else name for name in unpriced)
        yield message.format(models=listing(names, None), tokens=amount(totals.spent.unpriced))
    if (count := totals.spent.provisional) > 0:
        yield ngettext(
            "+ marks a lower bound: the output of {count:,} reply was logged before it was finished.",
            "+ marks a lower bound: the output of {count:,} replies was logged before they were finished.",
            count,
        ).format(count=count)


def format_price(spent: UsageTotals) -> str:
    """Such as "about $0.61". Tokens stand in for a cost that is unknown."""
    if spent.cost >= DOLLAR // 200:
        return (_("at least {cost}") if spent.unpriced else _("about {cost}")).format(
            cost=dollars(spent.cost)
        )
    return _("{count} tokens").format(count=amount(spent.tokens))


def format_spent(spent: UsageTotals) -> str:
    """Such as "about $0.61 and 5 minutes"."""
    time = _time_in_words(spent.time)
    if not (spent.tokens or spent.cost):
        return time
    return _("{price} and {time}").format(price=format_price(spent), time=time)


def format_row(part: UsageRow) -> str:
    if KnownFigures.TIMES in part.known:
        return format_spent(part.spent)
    return ngettext("{count:,} call", "{count:,} calls", part.spent.calls).format(count=part.spent.calls)


def _time_in_words(micros: int) -> str:
    seconds = micros // SECOND
    if seconds < 120:
        return ngettext("{count} second", "{count} seconds", seconds).format(count=seconds)
    if (minutes := seconds // 60) < 120:
        return ngettext("{count} minute", "{count} minutes", minutes).format(count=minutes)
    return elapsed(micros)
