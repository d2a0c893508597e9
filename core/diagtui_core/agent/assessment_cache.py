"""Keeps each session's assessment until the session writes again, or one of its deadlines passes."""

from collections.abc import Iterable
from typing import NamedTuple

from diagtui_core.agent.assessment import Assessment, judge
from diagtui_core.agent.family import Agent, Moment


class _Cached(NamedTuple):
    # What the assessment rests on, and the as-of time at which it was made.
    basis: object
    made_at: int
    assessment: Assessment


class AssessmentCache:
    def __init__(self) -> None:
        self._by_name: dict[str, _Cached] = {}

    def assess(self, agents: Iterable[Agent], moment: Moment) -> list[Assessment]:
        return [self._assess(agent, moment) for agent in agents]

    def _assess(self, agent: Agent, moment: Moment) -> Assessment:
        state, cached = agent.state, self._by_name.get(agent.name)
        basis = (state, state.serial, state.last_line, agent.process, moment.silent_since)
        if cached and cached.basis == basis:
            stale_at = cached.assessment.stale_at
            if cached.made_at <= moment.as_of and (stale_at is None or moment.as_of < stale_at):
                return cached.assessment
        assessment = judge(agent, moment)
        self._by_name[agent.name] = _Cached(basis, moment.as_of, assessment)
        return assessment
