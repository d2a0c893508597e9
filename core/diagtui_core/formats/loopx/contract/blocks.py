"""Decodes a block of ledger lines into columns of events, and the few other records."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple, cast

from diagtui_core.formats.loopx.contract.columns import Columns, columns_of, writer_key
from diagtui_core.formats.loopx.contract.decoding import DecodedLine, SingleWriterDecoder, decode_lines
from diagtui_core.formats.loopx.contract.history import LARGEST_NUMBER
from diagtui_core.formats.loopx.contract.records import EventRecord, InvalidLine, Stats
from diagtui_core.formats.loopx.contract.rules import event_fault
from diagtui_core.sources.lines import LineBlock

_WORTH_A_DECODER = 2_000
_NO_EVENTS = frozenset({Stats, InvalidLine, type(None)})


class DecodedBlock(NamedTuple):
    events: Columns | None
    # With their lines.
    others: Sequence[tuple[int, DecodedLine]]


class BlockDecoder:
    """Decodes blocks, with a faster decoder once one writer has filled enough of them."""

    def __init__(self, *, detailed: bool) -> None:
        self._detailed = detailed
        self._single_writer: SingleWriterDecoder | None = None
        # The writer that the last blocks ended with, and how many events they had.
        self._streak: tuple[object, int] = (None, 0)
        self._streak_needed = _WORTH_A_DECODER

    def decode_block(self, block: LineBlock, *, explain: bool) -> DecodedBlock:
        decode = self._single_writer.decode_lines if self._single_writer else decode_lines
        return self.split(decode(block.lines, explain=explain), block.first)

    def split(self, records: list[DecodedLine], first: int) -> DecodedBlock:
        lines = list(range(first, first + len(records)))
        is_other = map(_NO_EVENTS.__contains__, map(type, records))
        others = [(line, records[line - first]) for line in compress(lines, is_other)]
        for line, _record in reversed(others):
            del records[line - first], lines[line - first]
        if not (events := cast(list[EventRecord], records)):
            return DecodedBlock(None, others)
        alike = self._single_writer is not None and type(events[-1]) is self._single_writer.kind
        if not alike:
            self._narrow_to(events[-1], len(events))
        return DecodedBlock(columns_of(events, lines, alike=alike, detailed=self._detailed), others)

    def _narrow_to(self, event: EventRecord, count: int) -> None:
        """Making a decoder costs what it saves in a thousand events, so each needs twice the streak."""
        writer = writer_key(event)
        count += self._streak[1] if self._streak[0] == writer else 0
        self._streak = (writer, count)
        if count >= self._streak_needed:
            self._streak_needed *= 2
            if event.clock.uncertainty_ms <= LARGEST_NUMBER and event_fault(event) is None:
                self._single_writer = SingleWriterDecoder(event)
