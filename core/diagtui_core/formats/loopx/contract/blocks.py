"""Parts a block's lines into events, as columns, and the few other records."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple, cast

from diagtui_core.formats.loopx.contract.columns import Columns, columns_of, writer_key
from diagtui_core.formats.loopx.contract.decoding import Narrowed, Record, decode_lines
from diagtui_core.formats.loopx.contract.history import LARGEST_NUMBER
from diagtui_core.formats.loopx.contract.records import Envelope, Refusal, Stats
from diagtui_core.formats.loopx.contract.rules import event_fault
from diagtui_core.sources.lines import Block

_WORTH_A_DECODER = 2_000
_NO_EVENTS = frozenset({Stats, Refusal, type(None)})


class Sifted(NamedTuple):
    events: Columns | None
    # With their lines.
    others: Sequence[tuple[int, Record]]


class BlockDecoder:
    """What it remembers only makes it faster."""

    def __init__(self, *, detailed: bool) -> None:
        self._detailed = detailed
        self._narrowed: Narrowed | None = None
        # The writer that the last blocks ended with, and how many events they had.
        self._streak: tuple[object, int] = (None, 0)
        self._streak_needed = _WORTH_A_DECODER

    def sift(self, block: Block, *, explain: bool) -> Sifted:
        decode = self._narrowed.decode_lines if self._narrowed else decode_lines
        return self.part(decode(block.lines, explain=explain), block.first)

    def part(self, records: list[Record], first: int) -> Sifted:
        lines = list(range(first, first + len(records)))
        is_other = map(_NO_EVENTS.__contains__, map(type, records))
        others = [(line, records[line - first]) for line in compress(lines, is_other)]
        for line, _record in reversed(others):
            del records[line - first], lines[line - first]
        if not (events := cast(list[Envelope], records)):
            return Sifted(None, others)
        alike = self._narrowed is not None and type(events[-1]) is self._narrowed.kind
        if not alike:
            self._narrow_to(events[-1], len(events))
        return Sifted(columns_of(events, lines, alike=alike, detailed=self._detailed), others)

    def _narrow_to(self, event: Envelope, count: int) -> None:
        """Making a decoder takes as long as it saves in a thousand events, so each is harder to earn."""
        writer = writer_key(event)
        count += self._streak[1] if self._streak[0] == writer else 0
        self._streak = (writer, count)
        if count >= self._streak_needed:
            self._streak_needed *= 2
            if event.clock.uncertainty_ms <= LARGEST_NUMBER and event_fault(event) is None:
                self._narrowed = Narrowed(event)
