"""A run's folded state: counts, operations in flight, and problems."""

from copy import copy
from typing import NamedTuple

from diagtui_core import limits
from diagtui_core.formats.observation.shapes import RecordShape

# A finding's code, and the operation or stage that it is about.
ProblemKey = tuple[str, str]


class OpenOperation(NamedTuple):
    shape: RecordShape
    op: int
    line: int
    time: int
    timeout: int


class Problem(NamedTuple):
    """The occurrences of one code in one operation. Down to `cause`, the fields are the first one's."""

    shape: RecordShape
    line: int
    time: int
    took: int
    # For an absorbed failure: the end of the operation that failed just before.
    cause: RecordShape | None
    total: int
    last_time: int
    # The operation concerned has not worked since.
    unrecovered: bool


class RunProgress:
    def __init__(self) -> None:
        self.prompts = self.begun = self.ended = self.failed = self.decisions = self.failures = 0
        self.last_shape: RecordShape | None = None
        self.last_time: int | None = None
        self.last_session = 0
        # By the position of the begin, oldest first.
        self.in_flight: dict[int, OpenOperation] = {}
        self.problems: dict[ProblemKey, Problem] = {}
        # The problems that the next good answer from an operation, or from a whole stage, would lift.
        self.awaiting: dict[str, frozenset[ProblemKey]] = {}

    def copy(self) -> "RunProgress":
        twin = copy(self)
        twin.in_flight, twin.problems = self.in_flight.copy(), self.problems.copy()
        twin.awaiting = self.awaiting.copy()
        return twin

    def add_problem(
        self, shape: RecordShape, line: int, time: int, took: int, cause: RecordShape | None
    ) -> None:
        subject, awaits = (shape.problem, shape.name), _recovery_key(cause or shape)
        if subject not in self.problems and len(self.problems) >= limits.DISTINCT_PROBLEMS:
            subject = (shape.problem, "")
        if awaits not in self.awaiting and len(self.awaiting) >= limits.DISTINCT_PROBLEMS:
            awaits = ""
        before = self.problems.get(subject) or Problem(shape, line, time, took, cause, 0, time, False)
        self.problems[subject] = before._replace(
            total=before.total + 1, last_time=time, unrecovered=bool(awaits)
        )
        if awaits:
            self.awaiting[awaits] = self.awaiting.get(awaits, frozenset()) | {subject}

    def recover(self, end: RecordShape) -> None:
        for key in (end.name, end.stage):
            for subject in self.awaiting.pop(key, ()):
                self.problems[subject] = self.problems[subject]._replace(unrecovered=False)


def _recovery_key(shape: RecordShape) -> str:
    if shape.kind != "end":
        return ""
    # Any answer shows that the server can be reached again. Other errors belong to their route.
    return shape.stage if shape.problem == "network_error" else shape.name
