"""What the dashboard remembers of its user: what they have seen, dismissed and asked to see.

It is kept in memory only.
"""

from collections.abc import Sequence

from diagtui.clock import Clock
from diagtui.goal_table import GoalRow, goal_row, with_twin_ids
from diagtui_core.activity import Outlook
from diagtui_core.instants import SECOND
from diagtui_core.monitor.changes import Change, ChangeKind
from diagtui_core.monitor.monitor import Monitor
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import SubjectSummary
from diagtui_core.subjects.texts import Texts

# Some hosts keep titles outside the log, so a title may change while its summary stands.
_TITLES_STAND = 30 * SECOND


class Desk:
    def __init__(self, monitor: Monitor, clock: Clock, *, revealed: bool) -> None:
        self.revealed = revealed
        # Those whose turn has ended since the user last looked at them.
        self.done: set[Subject] = set()
        # Each with how it stood when it was dismissed.
        self.dismissed: dict[Subject, object] = {}
        self._monitor, self._clock = monitor, clock
        self._rows: dict[Subject, tuple[object, GoalRow]] = {}

    def note(self, changes: Sequence[Change]) -> None:
        summaries = self._monitor.summaries
        self.done.update(filter(None, (self.subject_of(c) for c in changes if c.kind is ChangeKind.FINISHED)))
        self.done = {s for s in self.done if s in summaries and summaries[s].outlook is Outlook.IDLE}
        self.dismissed = {
            s: then
            for s, then in self.dismissed.items()
            if s in summaries and _standing(summaries[s]) == then
        }

    def subject_of(self, change: Change) -> Subject | None:
        return next((s for s, summary in self._monitor.summaries.items() if summary is change.summary), None)

    def dismiss(self, subject: Subject) -> None:
        self.done.discard(subject)
        self.dismissed[subject] = _standing(self._monitor.summaries[subject])

    def texts(self, subject: Subject) -> Texts | None:
        return Texts(subject, self._clock.view_of(subject)) if self.revealed else None

    def rows(self) -> dict[Subject, GoalRow]:
        """Every row that is not dismissed."""
        before, self._rows = self._rows, {}
        titles_read = self._clock.now() // _TITLES_STAND if self.revealed else None
        for subject, summary in self._monitor.summaries.items():
            inputs, row = before.get(subject, (None, None))
            done = subject in self.done
            if row is None or inputs != (summary, done, titles_read):
                row = goal_row(summary, self.texts(subject), done=done)
            self._rows[subject] = ((summary, done, titles_read), row)
        rows = zip(self._rows, with_twin_ids([row for _inputs, row in self._rows.values()]), strict=True)
        return {subject: row for subject, row in rows if subject not in self.dismissed}


def _standing(summary: SubjectSummary) -> object:
    """What must change for a dismissed row to come back. More of the same trouble is no change."""
    problems = {(f.code, f.session, f.about, f.severity) for f in summary.findings if f.is_open_problem}
    activity = summary.activity
    asked = activity.call if activity and summary.outlook is Outlook.NEEDS_YOU else None
    return summary.condition, summary.outlook, problems, activity and (activity.agent, activity.turn), asked
