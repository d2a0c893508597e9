"""Keeps every subject's standing current, and notices problems that are new."""

from typing import NamedTuple, Protocol

from diagtui_core.snapshot import Finding, Severity, View
from diagtui_core.watch.board import Board
from diagtui_core.watch.standing import Standing, standing_of
from diagtui_core.watch.subject import Subject
from diagtui_core.wording.phrases import verbatim


class Clock(Protocol):
    def view_of(self, subject: Subject) -> View: ...


class Change(NamedTuple):
    kind: str
    name: str
    findings: tuple[Finding, ...]


class _Known(NamedTuple):
    revision: int
    picked: str | None
    # The open problems. None while they are still history, which raises no alert.
    problems: frozenset[tuple[str, str | None, Severity, str]] | None


class Monitor:
    def __init__(self, board: Board, clock: Clock) -> None:
        self._board, self._view_of = board, clock.view_of
        self._known: dict[Subject, _Known] = {}
        self._started = False
        self.standings: dict[Subject, Standing] = {}

    def update(self) -> list[Change]:
        subjects = self._board.subjects
        for gone in self._known.keys() - set(subjects):
            del self._known[gone], self.standings[gone]
        alerts = []
        for subject in subjects:
            # A subject that appears later is news from its first line.
            known = self._known.get(subject) or _Known(
                -1, subject.picked, frozenset() if self._started else None
            )
            if known.revision < 0 or not (subject.loaded and subject.busy):
                alerts += self._judge(subject, known)
        self._started = True
        return alerts

    def _judge(self, subject: Subject, known: _Known) -> list[Change]:
        view, before = self._view_of(subject), self.standings.get(subject)
        unchanged = known.revision == subject.revision
        if before and unchanged and (before.snapshot is None or before.snapshot is subject.snapshot(view)):
            return []
        standing = self.standings[subject] = standing_of(subject, view)
        old = known.problems if known.picked == subject.picked else None
        findings = standing.snapshot.findings if standing.snapshot else ()
        if standing.condition == "unreadable":
            findings = (Finding("source_unreadable", Severity.ERROR, verbatim(standing.explanation)),)
        problems = {(f.code, f.session, f.severity, f.about): f for f in findings if f.is_open_problem}
        loading = standing.condition == "loading"
        self._known[subject] = _Known(
            subject.revision, subject.picked, old if loading else frozenset(problems)
        )
        return [
            Change("opened", standing.name, (f,))
            for key, f in problems.items()
            if old is not None and key not in old
        ]
