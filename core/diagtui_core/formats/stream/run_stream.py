"""A run stream as `Evidence`."""

from typing import Any

from msgspec.structs import replace

from diagtui_core.agent.evidence import AgentEvidence
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.evidence import Options
from diagtui_core.formats.stream import findings
from diagtui_core.formats.stream.ending import ending_of, has_ended, stage_of, visibility_of
from diagtui_core.formats.stream.facts import frame_facts
from diagtui_core.formats.stream.integrity import StreamIntegrity, integrity_of, integrity_table
from diagtui_core.formats.stream.recorder import FrameHistory, FrameRecorder
from diagtui_core.formats.stream.reducer import ResponseReducer
from diagtui_core.formats.stream.response import OPEN, Response
from diagtui_core.formats.stream.sse import FrameReader
from diagtui_core.formats.stream.steps_page import steps_table
from diagtui_core.snapshot import Cell, Snapshot, Trouble, View
from diagtui_core.tables import Table
from diagtui_core.timeline.fold import Fold
from diagtui_core.timeline.history import Event
from diagtui_core.wording.language import N_, _


class RunStream(AgentEvidence):
    history: FrameHistory
    pages = ("steps", "tools", "integrity")
    turn_word = "step"
    tools_note = N_("durations are between arrivals, for calls watched live")

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._recorder = FrameRecorder()
        self._reader = FrameReader(self._recorder.take)
        self.history = self._recorder.history
        self._fold = Fold(self.history, Response(options.thresholds), ResponseReducer(self.history).advance)
        self._at_end = False
        self._watched_since: int | None = None

    def feed(self, data: bytes, arrived: int | None = None) -> None:
        self._at_end = False
        self._recorder.arrived = arrived or 0
        self._reader.feed(data)

    def reach_end(self) -> None:
        self._reader.reach_end()
        self._at_end = True

    def catch_up(self) -> bool:
        self.history.marks()
        return self._fold.work_toward(len(self.history))

    def receipt(self, view: View | None = None) -> dict[str, Any]:
        return self._integrity(view).receipt

    def projection(self, as_of: str | None, view: View) -> dict[str, Any]:
        answer = super().projection(as_of, view)
        return {**answer, "ending": answer["stage"]}

    def first_damage(self) -> str | None:
        bad_lines = self._integrity(None).bad_lines
        return _("line {line:,}: {cause}").format(**bad_lines[0]._asdict()) if bad_lines else None

    def record(self, view: View) -> Snapshot:
        history, integrity, count = self.history, self._integrity(view), self.count_in(view)
        response, ending, trouble = self._response_at(view)
        frames, last_line = count - response.total("stream_gap"), history.lines[count - 1] if count else None
        found = [*findings.frame_findings(response)]
        found += filter(None, [findings.ending_finding(response, ending, last_line, trouble)])
        found = trouble.added_to(found, last_line) if trouble else found
        for finding in findings.record_findings(integrity, history.lines[-1] if history else None):
            if count == len(history) or (finding.line or 0) <= (last_line or 0):
                found.append(finding)
        outlook, cause = findings.outlook_of(response, ending, found, trouble)
        return Snapshot(
            format="stream",
            name=None,
            stage=stage_of(response, ending, trouble),
            integrity=integrity.badge,
            reasons=tuple(integrity.reasons),
            visibility=visibility_of(response, ending, frames),
            last_seen=history.arrivals[count - 1] or None if count else None,
            ended=has_ended(response, ending),
            counts=(
                (N_("steps"), response.step_count),
                (N_("tool calls"), response.state.spent.calls),
                (N_("errors"), response.errors),
                (N_("frames"), frames),
            ),
            findings=tuple(found),
            outlook=outlook,
            cause=cause,
            extra={"ending": ending},
        )

    def agents(self, view: View) -> list[Agent]:
        return [Agent(self._fold.state_at(self.count_in(view)).state, "")]

    def moment(self, view: View) -> Moment:
        response, ending, _trouble = self._response_at(view)
        # In replay the as-of time is a stand-in, which cannot be set against an arrival.
        if view.cursor is not None or ending != OPEN:
            return super().moment(view)
        # A run that hung before we looked has no arrival to count from, so the first look stands in.
        self._watched_since = self._watched_since or view.as_of.micros
        return super().moment(view)._replace(silent_since=response.state.last_time or self._watched_since)

    def table(self, page: str, view: View) -> Table:
        if page == "integrity":
            return integrity_table(self._integrity(view), view.trouble)
        if page == "steps":
            response, ending, _trouble = self._response_at(view)
            return steps_table(self.history, response, under_way=ending == OPEN)
        return super().table(page, view)

    def event(self, position: int) -> Event:
        return replace(self.history.event(position), time=self.history.arrivals[position] or None)

    def event_facts(self, position: int, line: bytes) -> list[tuple[str, Cell]]:
        return frame_facts(line)

    def _response_at(self, view: View) -> tuple[Response, str, Trouble | None]:
        """The response at the cursor, its ending, and the source's trouble if that has begun by then."""
        count = self.count_in(view)
        before_end = count < len(self.history)
        response, trouble = self._fold.state_at(count), None if before_end else view.trouble
        return response, ending_of(response, trouble, more_expected=view.growing or before_end), trouble

    def _integrity(self, view: View | None) -> StreamIntegrity:
        trouble, growing = (view.trouble, view.growing) if view else (None, False)
        response = self._fold.state_at(len(self.history))
        damage = self._reader.final_damage() if self._at_end and not growing else self._reader.damage
        ending = ending_of(response, trouble, more_expected=growing)
        frames = len(self.history) - response.total("stream_gap")
        return integrity_of(response, ending, frames, damage, trouble, growing=growing)
