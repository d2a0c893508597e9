"""Decodes blocks of ledger lines, with a faster decoder once one writer has filled enough of them."""

from typing import Any, Literal

import msgspec

from diagtui_core.formats.loopx.contract.decoding import DecodedLine, decode_lines
from diagtui_core.formats.loopx.contract.history import LARGEST_NUMBER
from diagtui_core.formats.loopx.contract.records import (
    WRITER_FIELDS,
    EventClock,
    EventRecord,
    Stats,
    writer_key,
)
from diagtui_core.formats.loopx.contract.rules import event_fault

_WORTH_A_DECODER = 2_000


class BlockDecoder:
    """The faster decoder accepts only one writer and one clock, so neither need be compared afterwards."""

    def __init__(self) -> None:
        self._decode = msgspec.json.Decoder(EventRecord | Stats).decode
        # The writer that the last blocks ended with, and how many lines they had.
        self._streak: tuple[object, int] = (None, 0)
        self._streak_needed = _WORTH_A_DECODER

    def decode(self, lines: list[bytes], *, explain: bool) -> list[DecodedLine]:
        records = decode_lines(lines, explain=explain, decode=self._decode)
        last = next((record for record in reversed(records) if isinstance(record, EventRecord)), None)
        if type(last) is EventRecord:
            self._narrow_to(last, len(records))
        return records

    def _narrow_to(self, event: EventRecord, count: int) -> None:
        """Making a decoder costs what it saves in a thousand events, so each needs twice the streak."""
        writer = writer_key(event)
        count += self._streak[1] if self._streak[0] == writer else 0
        self._streak = (writer, count)
        if count >= self._streak_needed:
            self._streak_needed *= 2
            if event.clock.uncertainty_ms <= LARGEST_NUMBER and event_fault(event) is None:
                clock = _fixed_to(event.clock, EventClock.__struct_fields__)
                self._decode = msgspec.json.Decoder(
                    _fixed_to(event, WRITER_FIELDS, ("clock", clock)) | Stats
                ).decode


def are_alike(events: list[EventRecord]) -> bool:
    """Whether the faster decoder took all of a block's events, which then have one writer and one clock."""
    return type(events[-1]) is not EventRecord


def _fixed_to(like: msgspec.Struct, names: tuple[str, ...], *more: tuple[str, type]) -> Any:
    literal: Any = Literal
    values = ((name, getattr(like, name)) for name in names)
    fields = [(name, None, None) if value is None else (name, literal[value]) for name, value in values]
    return msgspec.defstruct("Fixed", [*fields, *more], bases=(type(like),))
