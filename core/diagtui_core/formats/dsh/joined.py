"""A ledger with its session's log beside it. The receipt and the projection stay the ledger's alone."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from diagtui_core.evidence import LogOpener, Options
from diagtui_core.formats.dsh.log import SessionLog
from diagtui_core.formats.dsh.report import Lag, Report
from diagtui_core.formats.loopx.ledger import Ledger
from diagtui_core.snapshot import Finding, Severity, Snapshot, View, in_reading_order
from diagtui_core.tables import Table
from diagtui_core.timeline.history import Event

_LOGS_KEPT = 4
_UPCOMING_SHOWN = 1_000


class LedgerWithLog(Ledger):
    def __init__(self, options: Options, open_log: LogOpener) -> None:
        super().__init__(options)
        self._open_log = open_log
        # The log in use comes last. Concurrent sessions take turns at being the latest, so a few are kept.
        self._logs: dict[str, SessionLog] = {}
        self._log: SessionLog | None = None
        self._at_end = True
        self._revision = 0

    def feed(self, data: bytes, arrived: int | None = None) -> None:
        self._at_end = False
        super().feed(data, arrived)

    def reach_end(self) -> None:
        super().reach_end()
        self._at_end = True

    def catch_up(self) -> bool:
        if super().catch_up():
            return True
        session = self.picked or self.latest_session or self.options.observed_session
        if not self._at_end or session is None:
            return False
        log = self._logs.pop(session, None) or SessionLog(
            self._open_log, session, self.options.thresholds.identical_steps
        )
        self._logs = dict([*self._logs.items(), (session, log)][-_LOGS_KEPT:])
        before = log.revision
        more = log.poll()
        self._revision += log is not self._log or log.revision != before
        self._log = log
        return more

    def companion_folders(self) -> list[Path]:
        return self._log.folders() if self._log else []

    def companion_end(self) -> int | None:
        log = self._log
        return log.history.times[-1] if log and log.history and not log.off else None

    def table(self, page: str, view: View) -> Table:
        table = super().table(page, view)
        behind = page != "integrity" and self.upcoming(view)
        return replace(table, note="from the ledger, which is behind the log") if behind else table

    def companion_revision(self) -> int:
        return self._revision

    def snapshot(self, view: View) -> Snapshot:
        snapshot = replace(super().snapshot(view), hint="")
        log = self._log if self._log and snapshot.session in (None, self._log.session) else None
        activity = log.activity(view.cut_time) if log else None
        if log is None or activity is None:
            return self._without_log(snapshot, log)
        stall = self.options.thresholds.stall_micros
        report = Report(log, activity, self._lag(log, view), view.as_of.micros, view.cut_time, stall)
        fresh = not report.stalled and activity.last_time >= (snapshot.last_seen or 0)
        outdone = {"tool_loop", "silent"} if fresh else {"tool_loop"}
        findings = [
            replace(f, severity=Severity.INFO) if f.code in ("no_observations", "session_not_found") else f
            for f in snapshot.findings
            if f.session != log.session or f.code not in outdone
        ]
        return replace(
            snapshot,
            session=log.session,
            now=report.now(),
            ended=snapshot.ended and report.doing.state == "idle",
            findings=in_reading_order([*report.findings(), *findings], log.session),
            extra={"activity": report.as_json()},
        )

    def upcoming(self, view: View) -> Sequence[Event]:
        log = self._log
        if log is None or log.off or self.count_in(view) < len(self.history):
            return ()
        stop = log.count_until(view.cut_time)
        start = max(self._first_unwritten(log), stop - _UPCOMING_SHOWN)
        return [replace(log.history.event(position), line=None) for position in range(start, stop)]

    def _without_log(self, snapshot: Snapshot, log: SessionLog | None) -> Snapshot:
        if self._log is None:
            reason = "no session is known yet; give --session-id"
        else:
            reason = (log.off if log else None) or "the log has nothing of this session at this time"
        finding = Finding(
            "harness_unavailable", Severity.INFO, f"The Now panel is off: {reason}.", page="integrity"
        )
        findings = in_reading_order([*snapshot.findings, finding], snapshot.session)
        return replace(snapshot, findings=findings, extra={"activity": None})

    def _lag(self, log: SessionLog, view: View) -> Lag:
        first, stop = self._first_unwritten(log), log.count_until(view.cut_time)
        if first >= stop:
            return Lag(0, 0)
        return Lag(stop - first, log.history.times[stop - 1] - log.history.times[max(first - 1, 0)])

    def _first_unwritten(self, log: SessionLog) -> int:
        """Joins by time first: migrating a log can shift its `seq` numbers, but not its times."""
        last = self.last_reference(log.session)
        if last is None:
            return 0
        time, seq = last
        start, stop = bisect_left(log.history.times, time), bisect_right(log.history.times, time)
        return next(
            (position + 1 for position in range(start, stop) if str(log.history.seqs[position]) == seq), stop
        )
