"""Only a background job is left, and nothing has shown for long that it still runs."""

from collections.abc import Iterator

from diagtui_core.activity import Liveness
from diagtui_core.agent.family import Agent, Deadline, Moment
from diagtui_core.agent.rules.rule import Rule
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import phrase

CODE = "job_unseen"


def _now(agent: Agent, moment: Moment) -> Iterator[Finding | Deadline]:
    state = agent.state
    if (
        not state.jobs
        or agent.origin_line is not None
        or agent.over
        or agent.process.writer is Liveness.ALIVE
    ):
        return
    if any(member.working for member in agent.everyone()):
        return
    if moment.as_of < (deadline := state.last_time + state.stall_micros):
        yield Deadline(deadline)
    else:
        message = phrase(
            "A background job has no recorded end, and the log stopped at {since:time}. It may be long over.",
            since=state.last_time,
        )
        yield Finding(CODE, Severity.INFO, message, state.last_line, len(state.jobs), time=state.last_time)


RULE = Rule(now=_now)
