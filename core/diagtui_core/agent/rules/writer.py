"""The process has gone while its turn was open."""

from collections.abc import Iterator

from diagtui_core.activity import Liveness
from diagtui_core.agent.family import Agent, Deadline, Moment
from diagtui_core.agent.rules.rule import Rule
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import phrase

# A log that grew more recently than this has a writer, visible or not.
_STILL_GROWING = 5 * SECOND


def is_gone(agent: Agent, moment: Moment) -> bool:
    return any(isinstance(found, Finding) for found in _now(agent, moment))


def _now(agent: Agent, moment: Moment) -> Iterator[Finding | Deadline]:
    state, process = agent.state, agent.process
    if process.exited and state.turn:
        message = phrase(
            "The process seems to have exited during turn {turn}: the ledger's last write came early.",
            turn=state.turn.number,
        )
        yield Finding("exited_mid_turn", Severity.ERROR, message, state.last_line, time=state.last_time)
    elif moment.live and process.original and process.writer is Liveness.NOT_VISIBLE:
        family = list(agent.everyone())
        if not any(member.working for member in family):
            return
        last = max(member.state.last_time for member in family)
        if moment.as_of < last + _STILL_GROWING:
            yield Deadline(last + _STILL_GROWING)
        else:
            message = phrase(
                "A turn is open, but the log stopped at {since:time} and its process cannot be seen."
                " It has died, or runs in another container.",
                since=last,
            )
            yield Finding("writer_gone", Severity.ERROR, message, state.last_line, time=last)


RULE = Rule(now=_now)
