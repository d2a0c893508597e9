"""What one agent spent inside a window of time, by day, model and tool, and how much of it in trouble.

It is cut from the agent's journal, so two windows that adjoin add up to the one that spans them.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from msgspec.structs import astuple, replace

from diagtui_core.activity import UsageTotals
from diagtui_core.agent.accounts import JournalEntry
from diagtui_core.agent.episodes import WastedSpan
from diagtui_core.agent.usage import AgentUsage
from diagtui_core.instants import SECOND, micros_of, moment_of

# How far the times in one log may be out of order.
_DISORDER = 60 * SECOND
NOTHING = UsageTotals()


class Window(NamedTuple):
    """What happened at `until` is inside, and what happened at `since` is not."""

    since: int
    until: int
    zone: tzinfo | None

    def day_of(self, micros: int) -> date:
        return moment_of(micros, self.zone).date()

    def end_of(self, day: date) -> int:
        """A day need not have 24 hours."""
        return micros_of(datetime.combine(day + timedelta(1), time(), self.zone).astimezone())


class Spending(NamedTuple):
    """A journal's entry with its tool settled, and the part of it that went into trouble."""

    time: int
    model: str
    tool: str
    spent: UsageTotals
    in_trouble: UsageTotals

    def between(self, since: int, until: int) -> tuple[UsageTotals, UsageTotals]:
        """The parts of `spent` and `in_trouble`."""
        if since < self.time - self.spent.time and self.time <= until:
            return self.spent, self.in_trouble
        spent, in_trouble = (
            self._up_to(until, p) - self._up_to(since, p) for p in (self.spent, self.in_trouble)
        )
        return spent, in_trouble

    def by_day(self, window: Window) -> Iterator[tuple[date, UsageTotals, UsageTotals]]:
        since, until = max(self.time - self.spent.time, window.since), min(self.time, window.until)
        if self.time <= window.since or since > until:
            return
        start, day = window.since, window.day_of(since)
        while since < until and (midnight := window.end_of(day)) < until:
            yield day, *self.between(start, midnight)
            start, day = midnight, day + timedelta(1)
        yield day, *self.between(start, window.until)

    def _up_to(self, until: int, part: UsageTotals) -> UsageTotals:
        """Counts fall at the entry's time. Before it lie the model's time, the tool's, and last a wait."""
        if (late := self.time - until) <= 0:
            return part
        whole = self.spent
        return UsageTotals(
            waiting_time=max(part.waiting_time - late, 0),
            tool_time=max(part.tool_time - max(late - whole.waiting_time, 0), 0),
            model_time=max(part.model_time - max(late - whole.waiting_time - whole.tool_time, 0), 0),
        )


def spending_of(agent: AgentUsage, undated_at: int) -> Iterator[Spending]:
    """All of it, in order. What the log gives no time for is put at `undated_at`."""
    spans, before = agent.wasted_spans(), NOTHING
    # Tokens that are logged before any model is named are the first model's.
    first_model = next(iter(agent.state.accounts.by_model()))
    for entry in _entries(agent):
        after, in_trouble = before + entry.spent, NOTHING
        for span in spans:
            is_near = (
                span.start.time - _DISORDER <= entry.time <= span.end.time + entry.spent.time + _DISORDER
            )
            if is_near or not entry.time:
                in_trouble += _clamped(after, span) - _clamped(before, span)
        before = after
        # A call that was open when a sum of tokens came did not take it.
        tool = "" if entry.spent.tokens and agent.state.accounts.has_only_sums else entry.tool or ""
        yield Spending(entry.time or undated_at, entry.model or first_model, tool, entry.spent, in_trouble)


def each_figure(pick: Callable[..., int], *totals: UsageTotals) -> UsageTotals:
    return UsageTotals(*map(pick, *map(astuple, totals)))


def _clamped(totals: UsageTotals, span: WastedSpan) -> UsageTotals:
    return each_figure(max, span.start.spent, each_figure(min, totals, span.end.spent - span.spared))


def _entries(agent: AgentUsage) -> Iterator[JournalEntry]:
    """The journal with a tool for every entry, and then what an open turn has taken since."""
    state, journal, entered = agent.state, agent.journal, NOTHING
    last_time = state.busy_until or state.last_time
    entries: Iterable[JournalEntry]
    if journal is None:
        entries = [JournalEntry(last_time, "", s.name, s.spent, True) for s in state.accounts.tools.values()]
    else:
        entries = journal.between(0, len(journal))
    uncharged: list[JournalEntry] = []
    for entry in entries:
        entered += entry.spent
        uncharged.append(entry)
        if entry.charges:
            yield from _charged(uncharged, entry.tool)
            uncharged = []
    uncharged.append(JournalEntry(last_time, state.model, None, state.spent - entered))
    yield from _charged(
        uncharged, next((call.tool for call in state.calls.open.values() if not call.inner), "")
    )


def _charged(entries: list[JournalEntry], tool: str | None) -> Iterator[JournalEntry]:
    return (replace(e, tool=tool) if e.tool is None else e for e in entries if e.spent != NOTHING)
