"""Two runs side by side: whether they are alike, what each spent and met, and where they diverge."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from msgspec import Struct

from diagtui_core.agent.acts import Ending
from diagtui_core.agent.calls import ToolCall
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.agent.state import AgentState
from diagtui_core.agent.usage import Usage, usage_of
from diagtui_core.reports.fidelity import Fidelity, fidelity_of, shared_session
from diagtui_core.snapshot import Snapshot, View
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.redaction import plain_name, withheld


class Side(Struct, frozen=True):
    name: str
    source: str
    snapshot: Snapshot
    usage: Usage
    identity: dict[str, str]
    sessions: int
    # How the turns of its sessions ended, without those of subagents. None counts the open ones.
    endings: Counter[Ending | None]

    @property
    def codes(self) -> set[str]:
        return {finding.code for finding in self.snapshot.findings}


class Divergence(NamedTuple):
    # Counted from 1.
    call: int
    # None for a run that had ended.
    a: ToolCall | None
    b: ToolCall | None


class CallComparison(NamedTuple):
    """The calls that each run's model made itself, compared one by one."""

    alike: int
    # Some of those were compared by the name of their tool alone.
    by_name: bool
    divergence: Divergence | None


class Comparison(Struct, frozen=True):
    a: Side
    b: Side
    # None where a record shows no agent.
    calls: CallComparison | None
    # Set when one is the ledger and the other the log of this session.
    session: str | None
    log_is_a: bool
    fidelity: Fidelity | None

    @property
    def identity_keys(self) -> list[str]:
        return list(self.a.identity | self.b.identity)

    @property
    def identity_unknown(self) -> list[str]:
        return [key for key in self.identity_keys if not (key in self.a.identity and key in self.b.identity)]

    @property
    def identity_differs(self) -> list[str]:
        return [key for key, value in self.a.identity.items() if self.b.identity.get(key, value) != value]


def compare(a: Subject, view_a: View, b: Subject, view_b: View) -> Comparison:
    """Compares two subjects that were read with their history. It visits every call, so keep the result.

    `comparison_page.comparison_table` lays it out.
    """
    session, log_is_a, fidelity = None, False, None
    for ledger, view, log in ((a, view_a, b), (b, view_b, a)):
        if shared := shared_session(ledger.main, log.main, ledger.view_of(ledger.main, view)):
            session, log_is_a = plain_name(shared), log is a
            fidelity = fidelity_of(ledger.main, log.main, shared, view.wall)
    # A ledger's other sessions have no part in its comparison with the log of one.
    agents_a, agents_b = (
        sorted(
            (agent for agent in subject.at(view).agents if session in (None, plain_name(agent.name))),
            key=lambda agent: agent.state.first_time,
        )
        for subject, view in ((a, view_a), (b, view_b))
    )
    calls = None
    if agents_a and agents_b:
        calls = _compared(_calls(agents_a), _calls(agents_b))
    side_a, side_b = _side(a, agents_a, view_a), _side(b, agents_b, view_b)
    return Comparison(side_a, side_b, calls, session, log_is_a, fidelity)


def _side(subject: Subject, agents: Sequence[Agent], view: View) -> Side:
    own = [state for agent in agents for state in _own_states(agent)]
    endings = Counter(turn.how for state in own for turn in state.turns.last(len(state.turns)))
    endings.update(None for state in own if state.turn)
    return Side(
        subject.name,
        subject.main.source.name,
        subject.snapshot(view),
        usage_of(agents, Moment(view.as_of.micros, view.wall, view.live)),
        _identity(subject),
        len(agents),
        endings,
    )


def _identity(subject: Subject) -> dict[str, str]:
    """The identity of the main file, merged with that of each log beside it."""
    values: dict[str, set[str]] = defaultdict(set)
    for evidence in filter(None, (subject.main.evidence, *(s.root.log for s in subject.sessions))):
        for key, value in evidence.identity().items():
            values[key].add(value)
    return {key: ", ".join(sorted(message)) for key, message in values.items() if withheld() not in message}


def _own_states(agent: Agent) -> list[AgentState]:
    """Without its subagents'. A session has several where turns were taken back, the earliest first."""
    own, *earlier = (member.state for member in agent.everyone() if member.name == agent.name)
    return [*earlier, own]


def _calls(agents: Sequence[Agent]) -> Iterator[ToolCall]:
    for agent in agents:
        for state in _own_states(agent):
            yield from (call for call in state.calls.requested() if not call.inner)


def _compared(calls_a: Iterator[ToolCall], calls_b: Iterator[ToolCall]) -> CallComparison:
    alike, by_name = 0, False
    for a, b in zip_longest(calls_a, calls_b):
        if not (a and b) or a.tool != b.tool or (a.digest and b.digest and a.digest != b.digest):
            return CallComparison(alike, by_name, Divergence(alike + 1, a, b))
        alike, by_name = alike + 1, by_name or not (a.digest and b.digest)
    return CallComparison(alike, by_name, None)
