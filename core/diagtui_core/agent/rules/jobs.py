"""Only a background job is left, and nothing has shown for long that it still runs."""

from collections.abc import Iterator

from diagtui_core.activity import Liveness
from diagtui_core.agent.family import Agent, Due, Moment
from diagtui_core.agent.rules.rule import Rule
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import phrase

CODE = "job_unseen"


def _now(agent: Agent, moment: Moment) -> Iterator[Finding | Due]:
    track = agent.track
    if (
        not track.jobs
        or agent.origin_line is not None
        or agent.over
        or agent.presence.writer is Liveness.ALIVE
    ):
        return
    if any(member.working for member in agent.everyone()):
        return
    if moment.as_of < (deadline := track.last_time + track.stall_micros):
        yield Due(deadline)
    else:
        said = phrase(
            "A background job has no recorded end, and the log stopped at {since:time}. It may be long over.",
            since=track.last_time,
        )
        yield Finding(CODE, Severity.INFO, said, track.last_line, len(track.jobs), time=track.last_time)


RULE = Rule(now=_now)
