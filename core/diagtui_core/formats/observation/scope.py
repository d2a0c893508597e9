"""The whole run, or one session of it: its progress at any event, and the rows of its pages."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence

from diagtui_core.formats.observation.progress import OpenOperation, RunProgress
from diagtui_core.formats.observation.recorder import NEARBY
from diagtui_core.formats.observation.run_history import NOWHERE, RunHistory
from diagtui_core.formats.observation.sessions import PROCESS
from diagtui_core.formats.observation.shapes import RecordShape
from diagtui_core.timeline.fold import Fold
from diagtui_core.timeline.history import Mark


class Scope:
    """A session's scope also holds the records of the process, such as the run's start and end."""

    def __init__(self, history: RunHistory, owner: int | None) -> None:
        self._owner = owner
        self._history = history
        self._pages = {page: array("I") for page in ("operations", "decisions", "state")}
        # Replay walks events again, and must not list them twice.
        self._walked_until = 0
        self.fold = Fold(history, RunProgress(), self._advance)

    def rows(self, page: str, count: int) -> Sequence[int]:
        """The positions of a page's rows among the first `count` events."""
        self.fold.state_at(max(count, self.fold.position))
        return self._pages[page][: bisect_left(self._pages[page], count)]

    def _advance(self, state: RunProgress, start: int, stop: int) -> None:
        history, only, in_flight = self._history, self._owner, state.in_flight
        table, labels, owners, times = history.label_table, history.labels, history.owners, history.times
        operations, decisions, states = self._pages.values()
        for position in range(start, stop):
            shape, owner = table[labels[position]], owners[position]
            # A record of any session can close an operation of this one.
            closed = in_flight.pop(history.earlier[position], None)
            if only is not None and owner != only and owner != PROCESS:
                continue
            line, time, amount = history.lines[position], times[position], history.amounts[position]
            state.last_shape, state.last_time = shape, time
            state.last_session = owner or state.last_session
            kind, page, cause = shape.kind, None, None
            if kind == "begin":
                in_flight[position] = OpenOperation(shape, history.steps[position], line, time, amount)
                state.begun += 1
                state.prompts += shape.mark is Mark.TURN
                page = operations
            elif kind == "end":
                state.ended += 1
                state.failed += shape.mark is Mark.ERROR
                if shape.answered and state.awaiting:
                    state.recover(shape)
                if closed is None:
                    state.begun += 1
                    page = operations
            elif kind == "decision":
                state.decisions += 1
                page = decisions
            elif kind == "state":
                page = states
            elif kind == "failure":
                state.failures += 1
                page, cause = operations, blamed_end(history, position)
            if shape.problem:
                state.add_problem(shape, line, time, amount, cause)
            if page is not None and position >= self._walked_until:
                page.append(position)
        self._walked_until = max(self._walked_until, stop)


def blamed_end(history: RunHistory, failure: int) -> RecordShape | None:
    """The end of the operation that went wrong just before this failure record, if one did."""
    end = history.earlier[failure]
    if end == NOWHERE or failure - end > NEARBY or history.label_at(end).mark is not Mark.ERROR:
        return None
    return history.label_at(end)
