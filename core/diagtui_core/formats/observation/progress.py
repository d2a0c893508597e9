"""What the first so many events add up to: counts, operations in flight, and problems."""

from copy import copy
from typing import NamedTuple

from diagtui_core.formats.observation.bounds import PROBLEM_SUBJECTS
from diagtui_core.formats.observation.shapes import Shape

# A finding's code, and the operation or stage that it is about.
Subject = tuple[str, str]


class Flight(NamedTuple):
    shape: Shape
    op: int
    line: int
    time: int
    timeout: int


class Problem(NamedTuple):
    """Like occurrences. Down to `cause`, the fields are those of the first."""

    shape: Shape
    line: int
    time: int
    took: int
    # For an absorbed failure: the end of the operation that failed just before.
    cause: Shape | None
    total: int
    last_time: int
    # The operation concerned has not worked since.
    summary: bool


class Progress:
    def __init__(self) -> None:
        self.prompts = self.begun = self.ended = self.failed = self.decisions = self.failures = 0
        self.last_shape: Shape | None = None
        self.last_time: int | None = None
        self.last_session = 0
        # By the position of the begin, oldest first.
        self.in_flight: dict[int, Flight] = {}
        self.problems: dict[Subject, Problem] = {}
        # The problems that the next good answer from an operation, or from a whole stage, would lift.
        self.awaiting: dict[str, frozenset[Subject]] = {}

    def copy(self) -> "Progress":
        twin = copy(self)
        twin.in_flight, twin.problems = self.in_flight.copy(), self.problems.copy()
        twin.awaiting = self.awaiting.copy()
        return twin

    def add_problem(self, shape: Shape, line: int, time: int, took: int, cause: Shape | None) -> None:
        subject, awaits = (shape.problem, shape.name), _recovery_key(cause or shape)
        if subject not in self.problems and len(self.problems) >= PROBLEM_SUBJECTS:
            subject = (shape.problem, "")
        if awaits not in self.awaiting and len(self.awaiting) >= PROBLEM_SUBJECTS:
            awaits = ""
        before = self.problems.get(subject) or Problem(shape, line, time, took, cause, 0, time, False)
        self.problems[subject] = before._replace(total=before.total + 1, last_time=time, summary=bool(awaits))
        if awaits:
            self.awaiting[awaits] = self.awaiting.get(awaits, frozenset()) | {subject}

    def recover(self, end: Shape) -> None:
        for key in (end.name, end.stage):
            for subject in self.awaiting.pop(key, ()):
                self.problems[subject] = self.problems[subject]._replace(summary=False)


def _recovery_key(shape: Shape) -> str:
    if shape.kind != "end":
        return ""
    # Any answer shows that the server can be reached again. Other errors belong to their route.
    return shape.stage if shape.problem == "network_error" else shape.name
