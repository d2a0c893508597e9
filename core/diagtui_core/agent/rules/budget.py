"""A limit that the user set is passed. It holds for all the sessions of a subject together."""

from collections.abc import Iterator, Sequence

from diagtui_core.activity import Liveness, UsageTotals
from diagtui_core.agent.family import Agent, Deadline, Moment
from diagtui_core.evidence import Budget
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import phrase
from diagtui_core.wording.text import dollars


def judge(agents: Sequence[Agent], budget: Budget, moment: Moment) -> Iterator[Finding | Deadline]:
    if budget.tokens is not None:
        yield from _tokens(agents, budget.tokens)
    if budget.cost is not None:
        yield from _cost(agents, budget.cost)
    if budget.micros is not None:
        yield from _time(agents, budget.micros, moment.as_of)


def _tokens(agents: Sequence[Agent], most: int) -> Iterator[Finding]:
    used = sum((spent := agent.spent()).input + spent.output for agent in agents)
    if used > most:
        message = phrase(
            "{used} tokens were used, without cache reads; the budget is {most}.", used=used, most=most
        )
        yield Finding("over_budget", Severity.ERROR, message, page="usage")
    elif _lacks_tokens(agents):
        message = phrase("The token budget cannot be checked: the source has no token counts.")
        yield Finding("budget_unchecked", Severity.INFO, message, page="usage")


def _cost(agents: Sequence[Agent], most: int) -> Iterator[Finding]:
    spent = sum((agent.spent() for agent in agents), UsageTotals())
    if spent.cost > most:
        message = phrase(
            "The run has cost about {cost} at list prices; the budget is {most}.",
            cost=dollars(spent.cost),
            most=dollars(most),
        )
        yield Finding("over_budget", Severity.ERROR, message, page="usage", about="cost")
    elif spent.unpriced:
        accounts = (member.state.accounts for agent in agents for member in agent.counted())
        models = {
            model for a in accounts for model, share in a.by_model().items() if model and share.unpriced
        }
        message = (
            phrase(
                "The cost budget cannot be checked: no price is known for {models}.",
                models=tuple(sorted(models)),
            )
            if models
            else phrase("The cost budget cannot be checked: the source names no model.")
        )
        yield Finding("budget_unchecked", Severity.INFO, message, page="usage")
    elif _lacks_tokens(agents):
        message = phrase("The cost budget cannot be checked: the source has no token counts.")
        yield Finding("budget_unchecked", Severity.INFO, message, page="usage")


def _lacks_tokens(agents: Sequence[Agent]) -> bool:
    return not agents or any(
        not a.state.accounts.counts_tokens and (a.state.last_turn or not a.state.capabilities.live)
        for a in agents
    )


def _time(agents: Sequence[Agent], most: int, as_of: int) -> Iterator[Finding | Deadline]:
    """Each session counts from its first event to its last, or to now while it works."""
    timed = [agent for agent in agents if agent.state.capabilities.times and agent.state.first_time]
    taken = running = 0
    for agent in timed:
        family = list(agent.everyone())
        job_runs = bool(agent.state.jobs) and agent.process.writer is Liveness.ALIVE and not agent.over
        working = job_runs or any(member.working for member in family)
        end = max(as_of if working else 0, *(member.state.last_time for member in family))
        taken += end - min(member.state.first_time or end for member in family)
        running += working
    if taken > most:
        message = phrase("The run has taken longer than its budget of {most:elapsed}.", most=most)
        yield Finding("over_budget", Severity.ERROR, message, page="usage")
    elif not timed:
        message = phrase("The time budget cannot be checked: the source has no times of an agent's work.")
        yield Finding("budget_unchecked", Severity.INFO, message, page="usage")
    elif running:
        yield Deadline(as_of + (most - taken) // running + 1)
