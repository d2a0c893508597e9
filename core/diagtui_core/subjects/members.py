"""A session's members, which are its own agent and its subagents: their files, and the tree they make."""

from collections.abc import Callable, Container, Sequence

from msgspec.structs import replace

from diagtui_core.agent.acts import ANY_CHILD
from diagtui_core.agent.family import Agent, ProcessStatus, held_up
from diagtui_core.agent.session_log import SessionLog
from diagtui_core.reading import Reading
from diagtui_core.snapshot import View
from diagtui_core.wording.redaction import plain_name

ViewOf = Callable[[Reading], View]


def log_in(reading: Reading) -> SessionLog | None:
    """The reading's session log. None for another format, and until it has been read to its end."""
    evidence = reading.evidence
    return evidence if reading.loaded and not reading.failure and isinstance(evidence, SessionLog) else None


class SessionMember:
    """The log files of one agent: the session's own, or a subagent."""

    def __init__(self, id: str, parent: "SessionMember | None") -> None:
        self.id, self.parent = id, parent
        self.depth: int = parent.depth + 1 if parent else 0
        # The current file comes last.
        self.readings: list[Reading] = []
        self.finished = False
        # The line that the session's own log had reached when it began.
        self.began_on: int | None = None

    @property
    def log(self) -> SessionLog | None:
        return log_in(self.readings[-1]) if self.readings else None

    @property
    def has_no_file(self) -> bool:
        return all(reading.is_missing for reading in self.readings)

    @property
    def works_unseen(self) -> bool:
        """Whether it is a subagent with no log here, whose parent neither repeats it nor told of its end."""
        if not (self.parent and self.parent.log and self.has_no_file):
            return False
        above = self.parent.log.head
        is_over = self.finished or above.closed or above.children.get(self.id, 0) is not None
        return not (is_over or (above.inline and self.id in above.inline.states))


class RepliesAbove:
    """The ids of the replies that the agents above a subagent, or other sessions, have counted."""

    def __init__(self, member: SessionMember, elsewhere: Container[str]) -> None:
        self._member, self._elsewhere = member, elsewhere

    def __contains__(self, reply: object) -> bool:
        member = self._member
        while member.parent:
            member = member.parent
            logs = (reading.evidence for reading in member.readings)
            if any(isinstance(log, SessionLog) and reply in log.parser.replies for log in logs):
                return True
        return reply in self._elsewhere


def agent_tree(
    members: Sequence[SessionMember], process: ProcessStatus, view: View, view_of: ViewOf
) -> Agent:
    """The session's agent with its subagents, as they stood at the view. Each member follows its parent."""
    root, is_now = members[0], view.cursor is None
    assert root.log is not None
    process = process if is_now else ProcessStatus()
    busy = process.busy or root.log.parser.info.never_asks
    own = {member: member.log.agents(view_of(member.readings[-1]))[0] for member in members if member.log}
    states = {member: agent.state for member, agent in own.items()}
    waiter = None if process.awaits_approval is None else held_up(list(states.values()), process.said_at)
    read = {plain_name(member.id) for member in own}
    aliased = {(member.parent, member.log.parser.info.alias) for member in own if member.log}
    below: dict[SessionMember, list[Agent]] = {member: [] for member in members}

    def subagents_of(member: SessionMember) -> tuple[Agent, ...]:
        """Its earlier files, its subagents with logs, and those that only its own log repeats."""
        earlier = (
            Agent(log.agents(view_of(reading))[0].state, plain_name(member.id), over=True)
            for reading in member.readings[:-1]
            if (log := log_in(reading))
        )
        repeated = (
            child
            for child in (own[member].subagents if member in own else ())
            if child.name not in read and (member, child.name) not in aliased
            if not (child.name == ANY_CHILD and below[member])
        )
        return (*earlier, *reversed(below[member]), *repeated)

    def is_over(member: SessionMember) -> bool:
        if member.finished and is_now:
            return True
        if not (member.parent and (parent := states.get(member.parent))):
            return False
        ends = (parent.children.get(member.id), *(s.children.get(ANY_CHILD) for s in (parent, states[root])))
        return max(parent.resumed_at, *(end or 0 for end in ends)) >= states[member].alive_at

    for member in reversed(members[1:]):
        assert member.parent is not None
        agents = subagents_of(member)
        # The subagents of one that cannot be read, or has not begun, move up to its parent.
        if (state := states.get(member)) and state.serial:
            waiting = ProcessStatus(
                awaits_approval=process.awaits_approval if state is waiter else None, busy=busy
            )
            agents = (Agent(state, plain_name(member.id), waiting, agents, member.began_on, is_over(member)),)
        below[member.parent] += reversed(agents)
    state = states[root]
    over = process.at_rest and state.turn is not None and state.stamp <= process.said_at
    process = process if state is waiter else replace(process, awaits_approval=None)
    return Agent(state, plain_name(root.id), process, subagents_of(root), over=over)
