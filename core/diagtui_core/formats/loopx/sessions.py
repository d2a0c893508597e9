"""Walks the history in the contract's order and hands each event to its session."""

from msgspec.structs import replace

from diagtui_core.agent.tools import UNNAMED, Call
from diagtui_core.formats.loopx.ordering import LedgerHistory
from diagtui_core.formats.loopx.session import Session
from diagtui_core.formats.loopx.shapes import REMINDER, RETRY, Shape
from diagtui_core.timeline.history import NO_NUMBER

_ONLY_WITHIN_A_TURN = frozenset({"step_started", "tool_called", "agent_pre_step", "turn_ended"})


class Sessions:
    """The fold's state. A copy shares each session until one side writes to it."""

    def __init__(self) -> None:
        self.by_name: dict[str, Session] = {}
        self.latest: str | None = None
        self._own: set[str] = set()

    def copy(self) -> "Sessions":
        twin = Sessions()
        twin.by_name, twin.latest = self.by_name.copy(), self.latest
        self._own = set()
        return twin

    def writable(self, name: str, line: int) -> Session:
        if name not in self._own:
            self._own.add(name)
            self.by_name[name] = self.by_name[name].copy() if name in self.by_name else Session(name, line)
        self.latest = name
        return self.by_name[name]


class Walker:
    def __init__(self, history: LedgerHistory, loop_steps: int) -> None:
        self._history = history
        self._loop_steps = loop_steps
        self._named_completions: dict[tuple[int, str], int] = {}

    def advance(self, state: Sessions, start: int, stop: int) -> None:
        history = self._history
        columns = (history.times, history.lines, history.labels, history.owners, history.turns, history.steps)
        rows = zip(range(start, stop), *(column[start:stop] for column in columns), strict=True)
        shapes = history.label_table
        current_owner = None
        for position, time, line, label, owner, number, step in rows:
            if owner != current_owner:
                session, current_owner = state.writable(history.sessions[owner], line), owner
            shape = shapes[label]
            kind = shape.kind
            if kind == "session_started":
                self._restart(session, owner)
            # Turns and steps go by the numbers that events carry, since their starts can be dropped.
            elif number > session.turn_number or _opens_turn(session, kind, number):
                # A new process's `session_started` can be dropped too.
                self._restart(session, owner)
                session.begin_turn(number, line, time, position, history.sequences[position])
            if turn := session.turn:
                turn.end, turn.last_position = time, position
                if step > session.step_number or (kind == "step_started" and step == NO_NUMBER):
                    session.begin_step(turn, step, time)
                if kind == "step_ended":
                    session.end_model_call(turn, time)
                    session.tallies.resolve("agent_error")
                elif kind == "turn_ended":
                    session.end_turn(turn, shape, line, time)
            if kind == "tool_called":
                # A call without an id gets a key that no hash is likely to have.
                call = Call(shape.tool_name or UNNAMED, time, line)
                session.call_tool(history.calls[position] or -line, call, self._loop_steps)
            elif kind == "tool_completed":
                self._complete(session, position, shape, line, time)
            elif kind == "session_disposed":
                session.dispose(line, time, history.sequences[position])
            elif kind != "step_started" and kind != "step_ended":
                _note_rare_event(session, shape, line, time)
            session.events += 1
            session.last_time, session.last_line, session.last_owner = time, line, owner

    def _restart(self, session: Session, owner: int) -> None:
        """A new process took the session up. If a turn was open, the one before ended within it."""
        session.disposed = False
        if session.turn and owner != session.last_owner:
            session.tallies.add("exited_mid_turn", session.last_line, session.last_time, session.turn.number)
            session.abandon_turn()

    def _complete(self, session: Session, position: int, shape: Shape, line: int, time: int) -> None:
        history = self._history
        key = history.calls[position] or next((k for k, c in session.tools.open.items() if k == -c.line), 0)
        tool = session.complete_tool(key, shape, line, time)
        name = "" if tool == UNNAMED else tool
        if name != shape.name:
            named = (history.labels[position], name)
            if named not in self._named_completions:
                self._named_completions[named] = history.label_id(replace(shape, name=name))
            history.labels[position] = self._named_completions[named]


def _opens_turn(session: Session, kind: str, number: int) -> bool:
    if kind == "turn_started":
        return session.turn is None or number == NO_NUMBER or number != session.turn.number
    return session.turn is None and number == NO_NUMBER and kind in _ONLY_WITHIN_A_TURN


def _note_rare_event(session: Session, shape: Shape, line: int, time: int) -> None:
    if shape.kind == "unsupported":
        if shape.name == RETRY:
            session.tallies.add("model_retries", line, time, session.turn_number)
        elif not shape.routine and shape.name.startswith("subagent/"):
            session.subagent_line = session.subagent_line or line
    elif shape.kind == "user_message" and shape.name == REMINDER:
        session.remind(line, time)
    elif shape.kind == "agent_error":
        session.tallies.add("agent_error", line, time, session.turn_number, shape.error_class)
