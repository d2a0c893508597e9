"""The checks across records, made as each arrives, so that a verdict never needs a second pass."""

from collections.abc import Hashable

from diagtui_core import limits
from diagtui_core.formats.observation.counts import SummaryCounts
from diagtui_core.formats.observation.expectations import Expectations
from diagtui_core.formats.observation.faults import ErrorGroup, Fault
from diagtui_core.formats.observation.javascript import ABSENT, Record, identity, is_integer, scalar
from diagtui_core.formats.observation.pairing import Begin, Pairing
from diagtui_core.formats.observation.rules import END, START, UUID, Refusal
from diagtui_core.sources.causes import why_unreadable
from diagtui_core.wording.language import _
from diagtui_core.wording.phrases import counted


class Verifier:
    def __init__(self, expectations: Expectations) -> None:
        self.expectations = expectations
        self.counts = SummaryCounts()
        self.pairing = Pairing()
        self.record_errors = ErrorGroup()
        self.order_errors = ErrorGroup()
        self.refusals: list[tuple[int, Refusal]] = []
        self.parsed = 0
        self.first_line = self.last_line = 0
        self.started = False
        self.run: str | float | None = None
        self.first_seq: str | float | None = None
        self.last: Record = {}
        # One gap makes every later `seq` wrong. These are the places where the numbering itself breaks.
        self.seq_breaks: Fault | None = None
        self._run: Hashable = None
        self._next_seq = 1
        self._unreadable_since = 0

    @property
    def ended(self) -> bool:
        return self.last.get("stage") == END

    @property
    def run_id(self) -> str | None:
        """The run's id, if it is one and so may be shown."""
        return self.run if isinstance(self.run, str) and UUID.fullmatch(self.run) else None

    def unreadable(self, line: int, text: bytes) -> None:
        self._unreadable_since += 1
        # Finding the cause is slow, so it is done only where it can be shown.
        wanted = len(self.refusals) < limits.RETAINED_PROBLEMS or not self.record_errors.has("json")
        self.refuse(line, Refusal("json", why_unreadable(text) if wanted else ""))

    def refuse(self, line: int, refusal: Refusal) -> None:
        self.record_errors.add("record", line, refusal.rule, line, refusal.cause)
        if len(self.refusals) < limits.RETAINED_PROBLEMS:
            self.refusals.append((line, refusal))

    def take(self, record: Record, data: Record, line: int) -> tuple[Begin | None, Begin | None]:
        """Every line that parsed comes here, refused or not. Returns what `Pairing.take` does."""
        self.parsed = number = self.parsed + 1
        self.last, self.last_line = record, line
        stage, run, seq = record.get("stage", ABSENT), record.get("run"), record.get("seq")
        if number == 1:
            self.first_line, self.started = line, stage == START
            self._run, self.run, self.first_seq = identity(run), scalar(run), scalar(seq)
        elif identity(run) != self._run:
            self.order_errors.add(
                "record", number, "run_mismatch", line, _("a record belongs to another run")
            )
        if seq != number or seq is True:
            self._out_of_sequence(seq, line)
        else:
            self._next_seq = number + 1
        self._unreadable_since = 0
        self.counts.add(stage, record.get("kind", ABSENT), data)
        self.expectations.offer(stage, data)
        return self.pairing.take(
            record, data.get("phase") if record.get("kind") == "boundary" else None, line
        )

    def _out_of_sequence(self, seq: object, line: int) -> None:
        self.order_errors.add("record", self.parsed, "seq", line, _("seq is not the record's position"))
        if not is_integer(seq) or seq < 1:
            # The record's own refusal reports this one.
            self._next_seq += 1
            return
        skipped, self._next_seq = int(seq) - self._next_seq, int(seq) + 1
        if 0 <= skipped <= self._unreadable_since:
            return
        if self.seq_breaks:
            self.seq_breaks = self.seq_breaks._replace(total=self.seq_breaks.total + 1)
        else:
            cause = (
                counted(
                    "the numbering skips {count} record", "the numbering skips {count} records", skipped
                ).words()
                if skipped > 0
                else _("a seq repeats or goes back")
            )
            self.seq_breaks = Fault(f"record_{self.parsed}_seq", line, cause)
