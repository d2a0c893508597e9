"""A ledger as LoopX reads it. `status` and `receipt` need no more, and so never load the agent model."""

from bisect import bisect_right
from functools import partial
from typing import Any

from diagtui_core.activity import Share
from diagtui_core.evidence import Evidence, Options, WrongGoal
from diagtui_core.formats.loopx.contract import decoding, projection
from diagtui_core.formats.loopx.contract.contents import LedgerContents
from diagtui_core.formats.loopx.contract.history import LedgerHistory
from diagtui_core.formats.loopx.contract.observers import Observer
from diagtui_core.formats.loopx.contract.receipt import ReceiptVerdict, receipt_of, status_of, verdict_of
from diagtui_core.formats.loopx.contract.records import InvalidLine
from diagtui_core.formats.loopx.contract.shapes import STAGE_TONES
from diagtui_core.formats.loopx.naming import is_named_for
from diagtui_core.instants import Instant
from diagtui_core.snapshot import Badge, Integrity, Snapshot, Tone, View
from diagtui_core.sources.lines import LineBlock, LineFramer
from diagtui_core.timeline.fold import Fold
from diagtui_core.timeline.history import NO_NUMBER
from diagtui_core.wording.language import _
from diagtui_core.wording.phrases import counted
from diagtui_core.wording.text import clauses, labelled, on_line


class ContractEvidence(Evidence):
    history: LedgerHistory
    lines_per_step = 1_000

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self._framer = LineFramer(cr_ends_line=True)
        self.contents = LedgerContents(
            options.goal_id, options.file_name, contract_only=options.contract_only
        )
        self.history = self.contents.history
        self.progress = Fold(
            self.history, projection.ProjectionState(), partial(projection.advance, self.history)
        )
        self._half_line: tuple[int, InvalidLine] | None = None
        self._at_end = False

    def feed(self, data: bytes, arrived: int | None = None) -> None:
        self._half_line, self._at_end = None, False
        for block in self._framer.feed(data):
            self._take(block)

    def reach_end(self) -> None:
        if block := self._framer.take_tail(decoding.is_whole):
            self._take(block)
        refusal = decoding.examine(self._framer.partial)
        self._half_line = (self._framer.next_line, refusal) if isinstance(refusal, InvalidLine) else None
        self.history.settle()
        self._at_end = True

    @property
    def can_fold(self) -> bool:
        """False midway through a file that is out of order, where later lines would undo the work."""
        return self._at_end or not self.history.reorderings

    def catch_up(self) -> bool:
        return self.can_fold and self.progress.work_toward(self.history.settled)

    def receipt(self, view: View | None = None) -> dict[str, Any]:
        return receipt_of(self.contents, self.verdict(None))

    def projection(self, as_of: str | None, view: View) -> dict[str, Any]:
        count = self.count_in(view)
        state = self.progress.state_at(count)
        receipt = receipt_of(self.contents, self.verdict(view.fresh_from))
        return projection.project(self.history, count, state, receipt, view.as_of if as_of else None, as_of)

    def first_damage(self) -> str | None:
        refusals = self.verdict(None).refusals
        return labelled(on_line(refusals[0][0]), refusals[0][1]) if refusals else None

    def snapshot(self, view: View) -> Snapshot:
        history, count, verdict = self.history, self.count_in(view), self.verdict(view.fresh_from)
        state, stage = self.progress.state_at(count), projection.stage_of(history, count)
        signals = projection.signals(
            stage, projection.age_of(history, count, view.as_of), state, verdict.reasons
        )
        last_seen = history.times[count - 1] if count else None
        stalls_at = None if last_seen is None else last_seen + 1000 * projection.STALL_MS
        return Snapshot(
            format="loopx",
            authority="LoopX",
            name=self.contents.goal,
            stage=Badge(stage, STAGE_TONES[stage], self._stage_note(count)),
            integrity=self._integrity(verdict, view),
            reasons=tuple(sorted(verdict.reasons)),
            visibility=Badge("nothing", Tone.MUTED),
            last_seen=last_seen,
            counts=(
                ("turns", Share(state.turns_ended, state.turns_started)),
                ("steps", state.steps),
                ("tool calls", state.tool_calls),
                ("errors", state.errors),
            ),
            omits_failed_calls="errors",
            signals=tuple(Badge(signal, Tone.WARNING) for signal in signals),
            stale_at=stalls_at + 1 if stalls_at and view.as_of.micros <= stalls_at else None,
        )

    def count_until(self, instant: Instant) -> int:
        return bisect_right(range(len(self.history)), instant, key=self.history.instant_at)

    @property
    def goal(self) -> str | None:
        return self.contents.goal

    def other_goals(self) -> list[str]:
        return self.contents.namesakes

    def _take(self, block: LineBlock) -> None:
        contents = self.contents
        contents.take(block)
        guessed = contents.goal if self.options.goal_id is None else None
        if guessed and contents.namesakes and not is_named_for(self.options.file_name, guessed):
            raise WrongGoal(contents.namesakes[0])

    def _pending(self, fresh_from: int | None) -> tuple[bool, set[Observer]]:
        """Whether the last line, and which observers' stats lines, may still be on their way."""
        if fresh_from is None:
            return False, set()
        line_pending = self._half_line is not None and self._framer.tail_offset >= fresh_from
        return line_pending, self.contents.uncovered_from(fresh_from)

    def verdict(self, fresh_from: int | None) -> ReceiptVerdict:
        line_pending, excused = self._pending(fresh_from)
        return verdict_of(self.contents, None if line_pending else self._half_line, excused)

    def _integrity(self, verdict: ReceiptVerdict, view: View) -> Integrity:
        status = status_of(verdict.reasons)
        line_pending, excused = self._pending(view.fresh_from)
        if line_pending or excused:
            note = _("last line pending") if line_pending else _("stats line pending")
            return status._replace(tone=status.tone if status.rank else Tone.INFO, note=note)
        note = counted(
            "{kept} of {count} event",
            "{kept} of {count} events",
            verdict.observed_count,
            kept=self.contents.event_count,
        ).words()
        return status.noting(" ".join(sorted(verdict.reasons)) or note)

    def _stage_note(self, count: int) -> str:
        if not count:
            return _("no event")
        event = self.history.event(count - 1)
        numbers = [
            f"{_(word)} {n}"
            for word, n in ((self.turn_word, event.turn), (self.step_word, event.step))
            if n != NO_NUMBER
        ]
        where = " ".join(numbers) or event.label.name or event.label.kind
        return clauses((event.label.name, where)) if event.label.kind == "tool_called" and numbers else where
