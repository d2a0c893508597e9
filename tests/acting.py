"""Plays an agent straight into the shared model, with no format between."""

from itertools import count

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Outcome, Role, Tokens
from diagtui_core.agent.assessment import judge
from diagtui_core.agent.commands import purpose_of
from diagtui_core.agent.family import Agent, Moment, ProcessStatus
from diagtui_core.agent.reducer import apply, settled
from diagtui_core.agent.state import AgentState, Capabilities
from diagtui_core.evidence import Thresholds
from diagtui_core.instants import SECOND

_fresh = count(1)


class Actor:
    """Each act comes a second after the last, on a line of its own. A turn is open from the start."""

    def __init__(self, **thresholds):
        self.state = AgentState("actor", Capabilities(), Thresholds(**thresholds))
        self.time, self.line = 10**15, 0
        self.prompt()

    def do(self, kind, *values, after=1, **named):
        self.time += int(after * SECOND)
        self.line += 1
        apply(self.state, kind(self.time, self.line, *values, **named))
        return self

    def prompt(self, after=30):
        return self.do(acts.TurnStarted, after=after).do(acts.Prompted, after=0)

    def answer(self, output=200, after=1):
        return self.do(acts.ModelAnswered, "model", Tokens(10, 100, output), after=after)

    def finish(self, how=Ending.COMPLETED, output=200):
        return self.answer(output).do(acts.TurnEnded, how, after=0)

    def begin(self, arguments=None, role=Role.RUN, **more):
        key = next(_fresh)
        self.do(acts.CallRequested, key, role.value, role, hash((role, arguments or key)), **more)
        return key

    def end(self, key, result=None, failed=False, after=1, **more):
        return self.do(
            acts.CallEnded,
            key,
            Outcome.FAILED if failed else Outcome.OK,
            hash(result or key),
            after=after,
            **more,
        )

    def run(self, arguments=None, result=None, failed=False, role=Role.RUN):
        """One step with one call. What is not given differs from everything else."""
        return self.answer().end(self.begin(arguments, role), result, failed)

    def edit(self):
        return self.run(result="edited", role=Role.EDIT)

    def read(self, path=None, failed=False):
        return self.run(path, path, failed, Role.READ)

    def check(self, passed, command="pytest"):
        purpose = purpose_of(command)
        key = self.answer().begin(command, **purpose._asdict())
        return self.end(key, failed=passed is False and purpose.role is Role.CHECK, passed=passed)

    def repeat(self, times, *steps):
        for _ in range(times):
            for step in steps:
                step(self)
        return self

    def verdict(self, later=0, subagents=(), **process):
        as_of = self.time + int(later * SECOND)
        return judge(
            Agent(settled(self.state, as_of), "actor", ProcessStatus(**process), subagents), Moment(as_of)
        )

    def as_subagent(self, name="helper", subagents=()):
        return Agent(self.state, name, subagents=subagents, origin_line=1)

    def told(self, later=0):
        """The findings above info: each code, with a tick after one that is resolved."""
        findings = self.verdict(later).findings
        return [f.code + " ✓" * f.resolved for f in findings if f.severity != "info"]

    def finding(self, code, later=0):
        return next(finding for finding in self.verdict(later).findings if finding.code == code)
