"""A block's events as columns, with their times and references already checked."""

from collections import defaultdict
from collections.abc import Callable
from itertools import chain, count
from operator import attrgetter

from msgspec import Struct

from diagtui_core.formats.loopx.contract.records import (
    NO_SUMMARY,
    WRITER_FIELDS,
    ClockSource,
    EventRecord,
    Reference,
)
from diagtui_core.formats.loopx.contract.rules import all_plainly_public_ids, is_id, is_public
from diagtui_core.formats.loopx.contract.shapes import ShapeKey
from diagtui_core.formats.loopx.contract.times import Times, parse_times

UNCERTAINTY_LIMIT_MS = 1000
WriterKey = tuple[str, str, str, str, str | None]
writer_key: Callable[[EventRecord], WriterKey] = attrgetter(*WRITER_FIELDS)
_NO_REFERENCES: dict[Reference, str] = {}


class Columns(Struct):
    lines: list[int]
    sequences: list[int]
    times: Times
    # Each distinct one in order of appearance, and for each event an index into those.
    writers: list[WriterKey]
    writer_indexes: list[int]
    shapes: list[ShapeKey]
    shape_indexes: list[int]
    # The events whose time or references break a rule.
    refused: set[int]
    # Each source with its uncertainty, and the first line on which that is too great.
    clocks: set[tuple[ClockSource, int]]
    first_uncertain_line: int | None
    # Which of "turn" and "step" any event has.
    numbers: set[str]
    # Further columns of the history, which the contract does without.
    details: dict[str, list[int]]


def columns_of(events: list[EventRecord], lines: list[int], *, alike: bool, detailed: bool) -> Columns:
    """`alike` says that all are known to have one writer and one clock."""
    writers, writer_indexes = ([writer_key(events[0])], [0] * len(events)) if alike else _writers_of(events)
    shapes: dict[ShapeKey, int] = defaultdict(count().__next__)
    summaries = [e.summary or NO_SUMMARY for e in events]
    shape_indexes = [
        shapes[
            e.event_kind,
            s.reason,
            s.status,
            s.tool_name,
            s.error_class,
            s.source_event_type,
            s.message_source_kind,
        ]
        for e, s in zip(events, summaries, strict=True)
    ]
    times = parse_times([e.observed_at for e in events])
    references = [e.source_refs or _NO_REFERENCES for e in events]
    clocks = {
        (clock.source, clock.uncertainty_ms) for clock in {e.clock for e in events[: 1 if alike else None]}
    }
    uncertain = (
        n for e, n in zip(events, lines, strict=True) if e.clock.uncertainty_ms > UNCERTAINTY_LIMIT_MS
    )
    details = {}
    if detailed:
        details = {
            "turns": [summary.turn for summary in summaries],
            "steps": [summary.step for summary in summaries],
            "calls": [hash(refs["tool_call_id"]) if "tool_call_id" in refs else 0 for refs in references],
        }
    return Columns(
        lines,
        [e.sequence for e in events],
        times,
        writers,
        writer_indexes,
        list(shapes),
        shape_indexes,
        {*times.refused, *_bad_reference_indexes(references)},
        clocks,
        next(uncertain) if any(ms > UNCERTAINTY_LIMIT_MS for _, ms in clocks) else None,
        {name for name in ("turn", "step") if any(getattr(s, name) >= 0 for s in summaries)},
        details,
    )


def _writers_of(events: list[EventRecord]) -> tuple[list[WriterKey], list[int]]:
    writers: dict[WriterKey, int] = defaultdict(count().__next__)
    indexes = [writers[writer_key(event)] for event in events]
    return list(writers), indexes


def _bad_reference_indexes(references: list[dict[Reference, str]]) -> list[int]:
    if all_plainly_public_ids(list(chain.from_iterable(map(dict.values, references)))):
        return []
    return [
        index
        for index, refs in enumerate(references)
        if not all(is_public(value, is_id) for value in refs.values())
    ]
