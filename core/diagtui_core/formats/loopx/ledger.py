"""A LoopX ledger as `Evidence`: the contract's two answers, and diagtui's reading beside them."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from msgspec.structs import asdict

from diagtui_core.activity import Share
from diagtui_core.agent.acts import Act, CallBegan
from diagtui_core.agent.calls import UNNAMED
from diagtui_core.agent.evidence import AgentEvidence
from diagtui_core.agent.family import Agent, Presence
from diagtui_core.agent.pages.waterfall import MOST_EVENTS
from diagtui_core.agent.run import Run, take
from diagtui_core.agent.track import Knows, Track, Turn
from diagtui_core.errors import StartOver
from diagtui_core.evidence import Options, SessionChoice
from diagtui_core.formats.loopx import decoding, findings, projection
from diagtui_core.formats.loopx.intake import Intake
from diagtui_core.formats.loopx.integrity_page import integrity_table
from diagtui_core.formats.loopx.naming import is_named_for
from diagtui_core.formats.loopx.ordering import LedgerHistory
from diagtui_core.formats.loopx.receipt import ReceiptVerdict, judge, status_of
from diagtui_core.formats.loopx.records import Envelope, Refusal, Stats
from diagtui_core.formats.loopx.rules import event_fault
from diagtui_core.formats.loopx.shapes import STAGE_TONES
from diagtui_core.formats.loopx.visibility import flushed_at_exit, visibility_of
from diagtui_core.formats.loopx.walker import Walk, Walker
from diagtui_core.instants import Instant
from diagtui_core.snapshot import Badge, Cell, Finding, Integrity, Snapshot, Tone, View
from diagtui_core.sources.lines import Block, LineFramer
from diagtui_core.tables import Table
from diagtui_core.timeline.fold import Fold
from diagtui_core.timeline.history import NO_NUMBER
from diagtui_core.wording.redaction import screened
from diagtui_core.wording.text import plural

_KNOWS = Knows(live=False, ordered_times=True)
_EXITED, _UNSEEN = Presence(exited=True), Presence()
_HARNESS_HINT = "--harness shows a turn while it runs"


class Ledger(AgentEvidence):
    history: LedgerHistory
    pages = ("turns", "tools", "integrity")
    lines_per_step = 1_000
    tools_note = "errors as reported: a shell command that exits non-zero is recorded as ok"

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._framer = LineFramer(cr_ends_line=True)
        self._intake = Intake(options.goal_id, options.file_name, contract_only=options.contract_only)
        self.history = self._intake.history
        self._progress = Fold(self.history, projection.Progress(), partial(projection.advance, self.history))
        self._walk = Fold(
            self.history, self._new_walk(), Walker(self._intake).advance, lambda walk: walk.run.copy_worth()
        )
        self._half_line: tuple[int, Refusal] | None = None
        # Until more bytes come, a verdict changes only as periods of grace run out.
        self._receipts: dict[tuple[bool, frozenset[str]], ReceiptVerdict] = {}

    def feed(self, data: bytes, arrived: int | None = None) -> None:
        self._half_line = None
        self._receipts.clear()
        for block in self._framer.feed(data):
            self._take(block)

    def reach_end(self) -> None:
        if block := self._framer.take_tail(decoding.is_whole):
            self._take(block)
        refusal = decoding.examine(self._framer.partial)
        self._half_line = (self._framer.next_line, refusal) if isinstance(refusal, Refusal) else None
        self.history.settle()
        self._receipts.clear()

    def catch_up(self) -> bool:
        self.history.marks()
        settled = self.history.settled
        return self._progress.work_toward(settled) | self._walk.work_toward(settled)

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

    def record(self, view: View) -> Snapshot:
        count, verdict = self.count_in(view), self._verdict(view.fresh_from)
        answer = projection.project(
            self.history, count, self._progress.state_at(count), verdict.receipt, view.as_of
        )
        walk = self._walk.state_at(count)
        tracks, on_show = walk.run.tracks, self.picked or walk.run.latest
        track, visibility = tracks.get(on_show or ""), self._visibility(walk, on_show, view)
        counts, stats = answer["counts"], self._stats(walk, on_show) if track or not tracks else None
        stalls_at = self.history.times[count - 1] + 1000 * projection.STALL_MS if count else None
        return Snapshot(
            format="loopx",
            authority="LoopX",
            name=self._intake.goal,
            stage=Badge(answer["stage"], STAGE_TONES[answer["stage"]], self._stage_note(count)),
            integrity=self._integrity(verdict, view),
            reasons=tuple(verdict.receipt["reason_codes"]),
            visibility=visibility,
            last_seen=track.last_time if track else None,
            ended=visibility.word in ("closed", "exited_mid_turn"),
            counts=(
                ("turns", Share(counts["turns_ended"], counts["turns_started"])),
                ("steps", counts["steps"]),
                ("tool calls", counts["tool_calls"]),
                ("errors", counts["errors"]),
            ),
            omits_failed_calls="errors",
            signals=findings.signal_badges(answer, walk, self._visibility(walk, walk.run.latest, view)),
            findings=tuple(self._findings(walk, verdict, view)),
            session=on_show,
            session_count=len(tracks),
            identity=_short_identity(stats),
            hint=_HARNESS_HINT if visibility.word in ("nothing", "between_turns", "mid_turn") else "",
            stale_at=stalls_at + 1 if stalls_at and view.as_of.micros <= stalls_at else None,
        )

    def agents(self, view: View) -> list[Agent]:
        walk = self._walk.state_at(self.count_in(view))
        names = walk.run.tracks.keys() & {self.picked} if self.picked else walk.run.tracks
        return [self._agent(walk, name, view) for name in names]

    def agent_named(self, name: str | None, view: View) -> Agent | None:
        walk = self._walk.state_at(self.count_in(view))
        name = name or self.picked or walk.run.latest
        return self._agent(walk, name, view) if name and name in walk.run.tracks else None

    def acts_of(self, track: Track, turn: Turn) -> Iterable[Act]:
        found: list[Act] = []

        def keep(taker: Track, act: Act) -> None:
            take(taker, act)
            if taker.name == track.name:
                found.append(act)

        end = turn.ended or track.point(track.last_line, track.last_time)
        start = self.history.position_at(turn.began.line, turn.began.time)
        stop = min(self.history.position_at(end.line, end.time) + 1, start + MOST_EVENTS, len(self.history))
        Walker(self._intake, keep).advance(self._new_walk(), start, stop)
        return found

    def calls_of(self, names: Sequence[str], view: View) -> Iterable[CallBegan]:
        history, count = self.history, self.count_in(view)
        positions: dict[str, array[int]] = defaultdict(lambda: array("I"))
        for start in range(0, count, MOST_EVENTS):
            for position, *_ in history.as_written(start, min(start + MOST_EVENTS, count)):
                if history.label_at(position).kind == "tool_called":
                    positions[history.sessions[history.owners[position]]].append(position)
        for position in chain.from_iterable(map(positions.__getitem__, names)):
            tool = history.label_at(position).tool_name or UNNAMED
            yield CallBegan(history.times[position], history.lines[position], 0, tool)

    def table(self, page: str, view: View) -> Table:
        if page == "integrity":
            return integrity_table(self._intake, self._verdict(view.fresh_from))
        return super().table(page, view)

    def event_facts(self, position: int, line: bytes) -> list[tuple[str, Cell]]:
        (event,) = decoding.decode_lines([line], explain=False)
        # The file may have changed since, so the line is judged again before any of it is shown.
        if not isinstance(event, Envelope) or event_fault(event):
            return []
        facts: dict[str, str | None] = {
            "sequence": str(event.sequence),
            **{str(name): value for name, value in (event.source_refs or {}).items()},
            "recorded as": event.observed_at,
            "clock": f"{event.clock.source}, within {event.clock.uncertainty_ms:,} ms",
            "agent": event.agent_id,
            "observer": event.observer_id,
        }
        return [(name, Cell(value)) for name, value in facts.items() if value]

    def count_until(self, instant: Instant) -> int:
        return bisect_right(range(len(self.history)), instant, key=self.history.instant_at)

    def sessions(self, view: View) -> list[SessionChoice]:
        walk = self._walk.state_at(min(self.count_in(view), self.history.settled))
        return [
            SessionChoice(name, track.last_time, " · ".join(_short_identity(self._stats(walk, name))))
            for name, track in sorted(walk.run.tracks.items(), key=lambda named: -named[1].last_time)
        ]

    def identity(self) -> dict[str, str]:
        walk = self._walk.state_at(len(self.history))
        stats = self._stats(walk, self.picked or walk.run.latest)
        return {key: screened(value) for key, value in asdict(stats.run_identity).items()} if stats else {}

    @property
    def goal(self) -> str | None:
        return self._intake.goal

    def other_goals(self) -> list[str]:
        return self._intake.namesakes

    def shed(self) -> None:
        before = self.history.shed_count
        super().shed()
        if self.history.shed_count > before:
            for track in self._walk.state_at(len(self.history)).run.tracks.values():
                track.forget()

    def _new_walk(self) -> Walk:
        return Walk(Run(_KNOWS, self.options.thresholds))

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

    def _verdict(self, fresh_from: int | None) -> ReceiptVerdict:
        line_pending, excused = pending = self._pending(fresh_from)
        if pending not in self._receipts:
            self._receipts[pending] = judge(self._intake, None if line_pending else self._half_line, excused)
        return self._receipts[pending]

    def _integrity(self, verdict: ReceiptVerdict, view: View) -> Integrity:
        receipt, status = verdict.receipt, status_of(verdict.reasons)
        line_pending, excused = self._pending(view.fresh_from)
        if line_pending or excused:
            note = "last line pending" if line_pending else "stats line pending"
            return status._replace(tone=status.tone if status.rank else Tone.INFO, note=note)
        note = f"{receipt['persisted_event_count']:,} of {plural(receipt['observed_event_count'], 'event')}"
        return status.noting(" ".join(receipt["reason_codes"]) or note)

    def _stage_note(self, count: int) -> str:
        if not count:
            return "no event"
        event = self.history.event(count - 1)
        numbers = [
            f"{word} {n}" for word, n in (("turn", event.turn), ("step", event.step)) if n != NO_NUMBER
        ]
        where = " ".join(numbers) or event.label.name or event.label.kind
        return f"{event.label.name}, {where}" if event.label.kind == "tool_called" and numbers else where

    def _agent(self, walk: Walk, name: str, view: View) -> Agent:
        track = walk.run.tracks[name]
        exited = track.turn and flushed_at_exit(
            track, self._intake.writers[walk.writers[name]], view.cut_time
        )
        return Agent(track, name, _EXITED if exited else _UNSEEN)

    def _visibility(self, walk: Walk, name: str | None, view: View) -> Badge:
        writer = self._intake.writers[walk.writers[name]] if name and name in walk.writers else None
        return visibility_of(walk.run.tracks.get(name or ""), writer, view.cut_time)

    def _stats(self, walk: Walk, name: str | None) -> Stats | None:
        if name and name in walk.writers:
            return self._intake.writers[walk.writers[name]].observer.stats
        return next((o.stats for o in reversed(self._intake.observers.values()) if o.stats), None)

    def _findings(self, walk: Walk, verdict: ReceiptVerdict, view: View) -> Iterator[Finding]:
        yield from findings.binding_findings(self._intake, walk, self.picked, view.cut_time)
        yield from findings.file_findings(self._intake, walk, self.options.path, view)
        subagent = self._walk.state_at(len(self.history)).started_subagent
        yield from findings.reason_findings(verdict, subagent=subagent, replaying=view.cursor is not None)


def _short_identity(stats: Stats | None) -> tuple[str, ...]:
    return (screened(stats.run_identity.model_id), screened(stats.run_identity.worker_id)) if stats else ()
