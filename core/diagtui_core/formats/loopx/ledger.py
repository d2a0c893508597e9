"""A LoopX ledger as `Evidence`: the contract's two answers, and diagtui's reading beside them."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from typing import Any

from diagtui_core.agent.tools import ToolBook, tools_table
from diagtui_core.errors import StartOver
from diagtui_core.evidence import Evidence, Options, SessionChoice
from diagtui_core.formats.loopx import decoding, ledger_findings, projection
from diagtui_core.formats.loopx.findings import session_findings
from diagtui_core.formats.loopx.intake import Intake
from diagtui_core.formats.loopx.integrity_page import integrity_table
from diagtui_core.formats.loopx.naming import is_hashed_name, is_named_for
from diagtui_core.formats.loopx.ordering import LedgerHistory
from diagtui_core.formats.loopx.receipt import Verdict, judge
from diagtui_core.formats.loopx.records import Envelope, Refusal
from diagtui_core.formats.loopx.rules import event_fault
from diagtui_core.formats.loopx.session import Session
from diagtui_core.formats.loopx.sessions import Sessions, Walker
from diagtui_core.formats.loopx.shapes import STAGE_TONES
from diagtui_core.formats.loopx.turns_page import turns_table
from diagtui_core.formats.loopx.visibility import visibility_of
from diagtui_core.instants import Instant
from diagtui_core.snapshot import (
    INTEGRITY_TONES,
    Badge,
    Cell,
    Finding,
    Severity,
    Snapshot,
    Tone,
    View,
    in_reading_order,
)
from diagtui_core.sources.lines import Block, LineFramer
from diagtui_core.tables import Table
from diagtui_core.timeline.fold import Fold
from diagtui_core.timeline.history import NO_NUMBER
from diagtui_core.wording.redaction import screened
from diagtui_core.wording.text import plural

_HARNESS_HINT = "--harness shows a turn while it runs"


class Ledger(Evidence):
    history: LedgerHistory
    pages = ("turns", "tools", "integrity")
    lines_per_step = 1_000

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._framer = LineFramer(cr_ends_line=True)
        self._intake = Intake(options.goal_id, options.file_name, contract_only=options.contract_only)
        self.history = self._intake.history
        self._progress = Fold(self.history, projection.Progress(), partial(projection.advance, self.history))
        self._sessions = Fold(
            self.history, Sessions(), Walker(self.history, options.thresholds.loop_steps).advance
        )
        self._half_line: tuple[int, Refusal] | None = None
        # Until more bytes come, a verdict changes only as periods of grace run out.
        self._verdicts: dict[tuple[bool, frozenset[str]], Verdict] = {}

    def feed(self, data: bytes, arrived: int | None = None) -> None:
        self._half_line = None
        self._verdicts.clear()
        for block in self._framer.feed(data):
            self._take(block)

    def reach_end(self) -> None:
        if block := self._framer.take_tail(decoding.is_whole):
            self._take(block)
        refusal = decoding.examine(self._framer.partial)
        self._half_line = (self._framer.next_line, refusal) if isinstance(refusal, Refusal) else None
        self.history.settle()
        self._verdicts.clear()

    def catch_up(self) -> bool:
        self.history.marks()
        settled = self.history.settled
        return self._progress.work_toward(settled) | self._sessions.work_toward(settled)

    def receipt(self, view: View | None = None) -> dict[str, Any]:
        return self._verdict(None).receipt

    def projection(self, as_of: str | None, view: View) -> dict[str, Any]:
        count = self.count_in(view)
        state = self._progress.state_at(count)
        receipt = self._verdict(view.fresh_from).receipt
        return projection.project(self.history, count, state, receipt, view.as_of if as_of else None, as_of)

    def first_damage(self) -> str | None:
        refusals = self._verdict(None).refusals
        return f"line {refusals[0][0]:,}: {refusals[0][1]}" if refusals else None

    def snapshot(self, view: View) -> Snapshot:
        count, verdict = self.count_in(view), self._verdict(view.fresh_from)
        answer = projection.project(
            self.history, count, self._progress.state_at(count), verdict.receipt, view.as_of
        )
        sessions = self._sessions.state_at(count)
        session = self._session_on_show(sessions)
        visibility = self._visibility(session, view)
        on_show = session.name if session else self.picked
        counts = answer["counts"]
        return Snapshot(
            format="loopx",
            authority="LoopX",
            name=self._intake.goal,
            stage=Badge(answer["stage"], STAGE_TONES[answer["stage"]], self._stage_note(count)),
            integrity=self._integrity(verdict, view),
            reasons=tuple(verdict.receipt["reason_codes"]),
            visibility=visibility,
            last_seen=session.last_time if session else None,
            ended=visibility.word in ("closed", "exited_mid_turn"),
            counts=(
                ("turns", f"{counts['turns_ended']:,}/{counts['turns_started']:,}"),
                ("steps", f"{counts['steps']:,}"),
                ("tool calls", f"{counts['tool_calls']:,}"),
                ("errors", f"{counts['errors']:,}"),
            ),
            signals=ledger_findings.signal_badges(
                answer, sessions, self._visibility(sessions.by_name.get(sessions.latest or ""), view)
            ),
            findings=in_reading_order(list(self._findings(sessions, verdict, view)), on_show),
            session=on_show,
            session_count=len(sessions.by_name),
            identity=self._identity(session) if session or not sessions.by_name else (),
            hint=_HARNESS_HINT if visibility.word in ("nothing", "between_turns", "mid_turn") else "",
        )

    def table(self, page: str, view: View) -> Table:
        if page == "integrity":
            return integrity_table(self._intake, self._verdict(view.fresh_from))
        session = self._session_on_show(self._sessions.state_at(self.count_in(view)))
        if page == "turns":
            return turns_table(self.history, session, view)
        note = "errors as reported: a shell command that exits non-zero is recorded as ok"
        return tools_table(session.tools if session else ToolBook(), view.as_of.micros, note)

    def event_facts(self, position: int, line: bytes) -> list[tuple[str, Cell]]:
        (event,) = decoding.decode_lines([line], explain=False)
        # The file may have changed since, so the line is judged again before any of it is shown.
        if not isinstance(event, Envelope) or event_fault(event):
            return []
        facts: dict[str, str | None] = {
            "sequence": str(event.sequence),
            **{str(name): value for name, value in (event.source_refs or {}).items()},
            "clock": f"{event.clock.source}, within {event.clock.uncertainty_ms:,} ms",
            "agent": event.agent_id,
            "observer": event.observer_id,
        }
        return [(name, Cell(value)) for name, value in facts.items() if value]

    def count_until(self, instant: Instant) -> int:
        return bisect_right(range(len(self.history)), instant, key=self.history.instant_at)

    def sessions(self, view: View) -> list[SessionChoice]:
        known = self._sessions.state_at(self.count_in(view)).by_name.values()
        return [
            SessionChoice(s.name, s.last_time, " · ".join((*self._identity(s), plural(s.events, "event"))))
            for s in sorted(known, key=lambda session: -session.last_time)
        ]

    @property
    def latest_session(self) -> str | None:
        return self._sessions.state_at(self.history.settled).latest

    def last_reference(self, session: str) -> tuple[int, str | None] | None:
        """The time and `event_seq` of the session's latest event."""
        writers = (w for w in self._intake.writers if w.session == session and w.sequences.highest >= 0)
        return max((writer.last_reference for writer in writers), key=lambda last: last[0], default=None)

    def other_goals(self) -> list[str]:
        return self._intake.namesakes

    def shed(self) -> None:
        super().shed()
        if self.history.shed_count:
            for session in self._sessions.state_at(len(self.history)).by_name.values():
                session.turns.forget()
                session.tools.forget()

    def _take(self, block: Block) -> None:
        intake = self._intake
        intake.take(block)
        guessed = intake.goal if self.options.goal_id is None else None
        if guessed and intake.namesakes and not is_named_for(self.options.file_name, guessed):
            self.rightful_goal = intake.namesakes[0]
            raise StartOver

    def _pending(self, fresh_from: int | None) -> tuple[bool, frozenset[str]]:
        """Whether the last line, and which observers' stats lines, may still be on their way."""
        if fresh_from is None:
            return False, frozenset()
        observers = self._intake.observers.values()
        excused = frozenset(o.id for o in observers if o.uncovered and o.uncovered.offset >= fresh_from)
        return self._half_line is not None and self._framer.tail_offset >= fresh_from, excused

    def _verdict(self, fresh_from: int | None) -> Verdict:
        line_pending, excused = pending = self._pending(fresh_from)
        if pending not in self._verdicts:
            self._verdicts[pending] = judge(self._intake, None if line_pending else self._half_line, excused)
        return self._verdicts[pending]

    def _integrity(self, verdict: Verdict, view: View) -> Badge:
        receipt = verdict.receipt
        line_pending, excused = self._pending(view.fresh_from)
        if line_pending or excused:
            tone = Tone.INFO if receipt["status"] == "valid" else INTEGRITY_TONES[receipt["status"]]
            return Badge(
                receipt["status"], tone, "last line pending" if line_pending else "stats line pending"
            )
        note = f"{receipt['persisted_event_count']:,} of {plural(receipt['observed_event_count'], 'event')}"
        return Badge(
            receipt["status"], INTEGRITY_TONES[receipt["status"]], " ".join(receipt["reason_codes"]) or note
        )

    def _stage_note(self, count: int) -> str:
        if not count:
            return "no event"
        event = self.history.event(count - 1)
        numbers = [
            f"{word} {n}" for word, n in (("turn", event.turn), ("step", event.step)) if n != NO_NUMBER
        ]
        where = " ".join(numbers) or event.label.name or event.label.kind
        return f"{event.label.name}, {where}" if event.label.kind == "tool_called" and numbers else where

    def _session_on_show(self, sessions: Sessions) -> Session | None:
        return sessions.by_name.get(self.picked or sessions.latest or "")

    def _visibility(self, session: Session | None, view: View) -> Badge:
        return visibility_of(session, self._intake.writers, view.cut_time)

    def _identity(self, session: Session | None) -> tuple[str, ...]:
        if session:
            stats = self._intake.writers[session.last_owner].observer.stats
        else:
            stats = next((o.stats for o in reversed(self._intake.observers.values()) if o.stats), None)
        if stats is None:
            return ()
        return screened(stats.run_identity.model_id), screened(stats.run_identity.worker_id)

    def _findings(self, sessions: Sessions, verdict: Verdict, view: View) -> Iterator[Finding]:
        for session in sessions.by_name.values():
            if (session.tallies or session.turn) and self.picked in (None, session.name):
                visibility = self._visibility(session, view).word
                yield from session_findings(
                    session, visibility, view.as_of.micros, self.options.thresholds.stall_micros
                )
        yield from ledger_findings.binding_findings(self._intake, sessions, self.picked, view.cut_time)
        subagent = ledger_findings.started_subagent(self._sessions.state_at(len(self.history)))
        yield from ledger_findings.reason_findings(
            verdict, subagent=subagent, replaying=view.cursor is not None
        )
        name, goal = self.options.file_name, self._intake.goal
        if name and goal and is_hashed_name(name) and not is_named_for(name, goal):
            message = (
                f"The file's name is not the hash of {goal}, so LoopX would not find it under that goal."
            )
            yield Finding("ledger_misnamed", Severity.INFO, message, page="integrity")
