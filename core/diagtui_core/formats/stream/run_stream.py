"""A run stream as `Evidence`."""

from functools import cache
from typing import Any

from msgspec.structs import replace

from diagtui_core.agent.tools import tools_table
from diagtui_core.evidence import Evidence, Options
from diagtui_core.formats.stream import findings
from diagtui_core.formats.stream.ending import CONCLUSIVE, ending_of, stage_of, visibility_of
from diagtui_core.formats.stream.facts import frame_facts
from diagtui_core.formats.stream.intake import FrameHistory, Intake
from diagtui_core.formats.stream.integrity import Unreadable, Verdict, judge
from diagtui_core.formats.stream.integrity_page import integrity_table
from diagtui_core.formats.stream.reducer import Reducer
from diagtui_core.formats.stream.run import OPEN, Run
from diagtui_core.formats.stream.sse import FrameReader
from diagtui_core.formats.stream.steps_page import steps_table
from diagtui_core.snapshot import Cell, Finding, Snapshot, Trouble, View, in_reading_order
from diagtui_core.tables import Table
from diagtui_core.timeline.fold import Fold
from diagtui_core.timeline.history import Event


class RunStream(Evidence):
    history: FrameHistory
    pages = ("steps", "tools", "integrity")
    turn_word = "step"

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._intake = Intake()
        self._reader = FrameReader(self._intake.take)
        self.history = self._intake.history
        self._run = Fold(
            self.history, Run(), Reducer(self.history, options.thresholds.identical_steps).advance
        )
        # Judging half a line can mean parsing megabytes, so it is done only when needed, and once.
        self._unfinished = cache(self._reader.unfinished)
        self._at_end = False
        self._watched_since: int | None = None

    def feed(self, data: bytes, arrived: int | None = None) -> None:
        self._at_end = False
        self._intake.arrived = arrived
        self._reader.feed(data)

    def reach_end(self) -> None:
        self._reader.reach_end()
        self._unfinished.cache_clear()
        self._at_end = True

    def catch_up(self) -> bool:
        self.history.marks()
        return self._run.work_toward(len(self.history))

    def receipt(self, view: View | None = None) -> dict[str, Any]:
        return (self._verdict(view.trouble, view.growing) if view else self._verdict(None, False)).receipt

    def projection(self, as_of: str | None, view: View) -> dict[str, Any]:
        answer = super().projection(as_of, view)
        return {**answer, "ending": answer["stage"]}

    def first_damage(self) -> str | None:
        faults = self._verdict(None, False).unreadable.faults
        return f"line {faults[0].line:,}: {faults[0].cause}" if faults else None

    def snapshot(self, view: View) -> Snapshot:
        verdict = self._verdict(view.trouble, view.growing)
        count = self.count_in(view)
        run, ending, trouble = self._standing(view)
        last_seen = self.history.arrival(count - 1) if count else None
        frames = self.history.shed_count + count
        return Snapshot(
            format="stream",
            name=None,
            stage=stage_of(run, ending, trouble),
            integrity=verdict.badge,
            reasons=tuple(verdict.reasons),
            visibility=visibility_of(run, ending, frames),
            last_seen=last_seen,
            ended=run.closed or ending in CONCLUSIVE,
            counts=(
                ("steps", run.step_count),
                ("tool calls", run.calls),
                ("errors", run.total("tool_errors", "turn_failed")),
                ("frames", frames),
            ),
            findings=in_reading_order(self._findings(view, verdict, last_seen)),
            stale_at=view.as_of.micros + 1_000_000 if ending == OPEN else None,
            extra={"ending": ending},
        )

    def table(self, page: str, view: View) -> Table:
        if page == "integrity":
            return integrity_table(self._verdict(view.trouble, view.growing), view.trouble)
        run, ending, _ = self._standing(view)
        if page == "steps":
            return steps_table(self.history, run, under_way=ending == OPEN)
        return tools_table(run.tools, None, "durations are between arrivals, for calls watched live")

    def event(self, position: int) -> Event:
        return replace(self.history.event(position), time=self.history.arrival(position))

    def event_facts(self, position: int, line: bytes) -> list[tuple[str, Cell]]:
        return frame_facts(line)

    def shed(self) -> None:
        run = self._run.state_at(len(self.history))
        super().shed()
        if self.history.shed_count:
            run.steps.forget()
            run.tools.forget()

    def _standing(self, view: View) -> tuple[Run, str, Trouble | None]:
        """The run at the view's cursor, its ending, and the source's trouble if that has begun by then."""
        count = self.count_in(view)
        before_end = count < len(self.history)
        run, trouble = self._run.state_at(count), None if before_end else view.trouble
        return run, ending_of(run, trouble, more_expected=view.growing or before_end), trouble

    def _verdict(self, trouble: Trouble | None, growing: bool) -> Verdict:
        run = self._run.state_at(len(self.history))
        unreadable = Unreadable(self._reader.fault_count, self._reader.faults)
        if self._at_end and not growing and (fault := self._unfinished()):
            unreadable = Unreadable(unreadable.lines + 1, [*unreadable.faults, fault])
        ending = ending_of(run, trouble, more_expected=growing)
        frames = self.history.shed_count + len(self.history)
        return judge(run, ending, frames, unreadable, trouble, growing=growing)

    def _findings(self, view: View, verdict: Verdict, last_seen: int | None) -> list[Finding]:
        count = self.count_in(view)
        run, ending, trouble = self._standing(view)
        last_line = self.history.lines[count - 1] if count else None
        found = [*findings.tallied_findings(run), *findings.ending_findings(run, ending, last_line, trouble)]
        if trouble:
            found = trouble.added_to(found, last_line)
        about_record = findings.record_findings(verdict, self.history.lines[-1] if self.history else None)
        if count < len(self.history):
            return found + [finding for finding in about_record if (finding.line or 0) <= (last_line or 0)]
        # In replay the as-of time is a stand-in, which cannot be set against an arrival.
        if view.cursor is None:
            waited = self._silence(view.as_of.micros, last_seen)
            if waited >= self.options.thresholds.stall_micros:
                found += findings.silence_findings(run, ending, waited, last_line)
        return [*found, *about_record]

    def _silence(self, now: int, last_seen: int | None) -> int:
        """A run that hung before we looked has no arrival to count from, so the first look stands in."""
        if self._watched_since is None:
            self._watched_since = now
        return now - (self._watched_since if last_seen is None else last_seen)
