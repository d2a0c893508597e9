"""Keeps every source's standing current, and notices problems that are new."""

from typing import NamedTuple

from diagtui.clock import Clock
from diagtui_core.instants import SECOND
from diagtui_core.reading import GRACE, Reading
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.watch.board import Board
from diagtui_core.watch.standing import Standing, standing_of

# A source that is long silent has crossed its thresholds; only the ages in its sentences move on.
_QUIET_REFRESH = 30 * SECOND


class Alert(NamedTuple):
    goal: str
    finding: Finding


class _Record(NamedTuple):
    revision: int
    changed_at: int
    judged_at: int
    picked: str | None
    # The open problems already known. None while they are still history, which raises no alert.
    problems: frozenset[tuple[str, str | None, Severity]] | None


class Monitor:
    def __init__(self, board: Board, clock: Clock) -> None:
        self._board = board
        self._clock = clock
        self._records: dict[Reading, _Record] = {}
        self._started = False
        self.standings: dict[Reading, Standing] = {}

    def update(self) -> list[Alert]:
        readings, now = self._board.readings, self._clock.now()
        for gone in self._records.keys() - set(readings):
            del self._records[gone], self.standings[gone]
        alerts = []
        for reading in readings:
            # A ledger that appears later is news from its first line.
            unseen = _Record(-1, now, now, reading.evidence.picked, frozenset() if self._started else None)
            record = self._records.get(reading, unseen)
            if record.revision != reading.revision or self._may_have_aged(reading, record, now):
                alerts += self._judge(reading, record, now)
        self._started = True
        return alerts

    def _may_have_aged(self, reading: Reading, record: _Record, now: int) -> bool:
        since = now - record.judged_at
        if since < SECOND // 2:
            return False
        stall = reading.evidence.options.thresholds.stall_micros
        snapshot = self.standings[reading].snapshot
        running = snapshot is not None and not snapshot.ended and snapshot.visibility.word != "between_turns"
        watched = snapshot is not None and snapshot.now is not None
        in_grace = record.judged_at - record.changed_at <= GRACE + SECOND
        before_stall = record.judged_at - record.changed_at <= stall
        return in_grace or (before_stall and (running or watched)) or since >= _QUIET_REFRESH

    def _judge(self, reading: Reading, record: _Record, now: int) -> list[Alert]:
        if reading.loaded and reading.busy:
            return []
        standing = standing_of(reading, reading.view(self._clock.as_of(), now, zone=self._clock.zone))
        self.standings[reading] = standing
        changed_at = now if record.revision != reading.revision else record.changed_at
        known = record.problems if record.picked == reading.evidence.picked else None
        if standing.condition == "loading":
            self._records[reading] = _Record(
                reading.revision, changed_at, now, reading.evidence.picked, known
            )
            return []
        findings = standing.snapshot.findings if standing.snapshot else ()
        if standing.condition == "unreadable":
            findings = (Finding("source_unreadable", Severity.ERROR, standing.explanation),)
        problems = {(f.code, f.session, f.severity): f for f in findings if f.is_open_problem}
        self._records[reading] = _Record(
            reading.revision, changed_at, now, reading.evidence.picked, frozenset(problems)
        )
        return [
            Alert(standing.name, f) for key, f in problems.items() if known is not None and key not in known
        ]
