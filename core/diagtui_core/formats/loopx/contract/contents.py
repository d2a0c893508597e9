"""Reads a ledger's lines in file order, and keeps what the receipt and the history need."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import cast

from diagtui_core import limits
from diagtui_core.errors import check_room
from diagtui_core.formats.loopx.contract.blocks import BlockDecoder, are_alike
from diagtui_core.formats.loopx.contract.decoding import UNEXPLAINED, DecodedLine
from diagtui_core.formats.loopx.contract.history import LedgerHistory
from diagtui_core.formats.loopx.contract.observers import Batch, Observer, Writer
from diagtui_core.formats.loopx.contract.records import NO_SUMMARY, EventRecord, InvalidLine, Stats
from diagtui_core.formats.loopx.contract.rules import event_fault, is_id, stats_fault
from diagtui_core.formats.loopx.contract.validation import Validated, Validator
from diagtui_core.formats.loopx.naming import is_named_for
from diagtui_core.sources.lines import LineBlock
from diagtui_core.timeline.history import TOO_MANY_WRITERS
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import alternatives

_UNCERTAINTY_LIMIT_MS = 1000
_NO_EVENTS = frozenset({Stats, InvalidLine, type(None)})
_ANOTHER_GOAL = InvalidLine(N_("{field} names another goal"), field="goal_id")
_NOT_THE_FIRST_GOAL = InvalidLine(
    N_("{field} names another goal than the first record's; --goal-id picks one"), field="goal_id"
)


class LedgerContents:
    def __init__(self, goal: str | None, file_name: str | None, *, contract_only: bool) -> None:
        self.goal = goal
        # Other goals that would be stored under this very file name.
        self.namesakes: list[str] = []
        self.history = LedgerHistory()
        self._decoder = BlockDecoder()
        self.writers: list[Writer] = []
        self.observers: dict[str, Observer] = {}
        self.event_count = self.invalid_count = 0
        self.refusals: list[tuple[int, InvalidLine]] = []
        self.labels_seen: set[int] = set()
        self.numbers_seen: set[str] = set()
        self.clock_sources: set[str] = set()
        self.max_uncertainty_ms = 0
        self.first_uncertain_line: int | None = None
        self._file_name = file_name
        self._goal_refusal = _ANOTHER_GOAL if goal else _NOT_THE_FIRST_GOAL
        self._contract_only = contract_only
        self._owners: dict[tuple[str, str, str], int] = {}
        self._validator = Validator(self.history, goal, self._owner_of)

    def take(self, block: LineBlock) -> None:
        explain = len(self.refusals) < limits.RETAINED_PROBLEMS
        records = self._decoder.decode(block.lines, explain=explain)
        if self.goal is None:
            self.goal = self._validator.goal = next(filter(None, map(_goal_if_valid, records)), None)
        events, lines, others = _split(records, block.first)
        while events and (validated := self._validator.validate(events)).refused:
            for index in sorted(validated.refused):
                fault = event_fault(events[index]) if explain else UNEXPLAINED
                records[lines[index] - block.first] = fault or self._another_goal(events[index].goal_id)
            events, lines, others = _split(records, block.first)
        offsets, fresh = block.offsets(), {}
        if events:
            self._note_fields(events, lines)
            if not self._contract_only:
                self._store_details(events, [offsets[line - block.first] for line in lines])
            fresh = self._store([event.sequence for event in events], lines, validated)

        for line, record in others:
            refusal = self._take_stats(record, line, fresh) if isinstance(record, Stats) else record
            if isinstance(refusal, InvalidLine):
                self.invalid_count += 1
                if len(self.refusals) < limits.RETAINED_PROBLEMS:
                    self.refusals.append((line, refusal))
        for observer, own_lines in fresh.items():
            observer.events += len(own_lines)
            first = bisect_left(own_lines, observer.batches[-1].line if observer.batches else 0)
            if observer.uncovered is None and first < len(own_lines):
                observer.uncovered = own_lines[first]
                observer.uncovered_offset = offsets[own_lines[first] - block.first]

    def uncovered_from(self, offset: int) -> set[Observer]:
        """The observers whose events from this offset on, and no earlier ones, lack a stats line."""
        return {o for o in self.observers.values() if o.uncovered and o.uncovered_offset >= offset}

    def _another_goal(self, goal: str) -> InvalidLine:
        if goal not in self.namesakes and is_id(goal) and is_named_for(self._file_name, goal):
            self.namesakes = [*self.namesakes, goal][: limits.RETAINED_PROBLEMS]
        return self._goal_refusal

    def _note_fields(self, events: list[EventRecord], lines: list[int]) -> None:
        """Keeps what the receipt says of clocks, and of which numbers occur."""
        for clock in {event.clock for event in events[: 1 if are_alike(events) else None]}:
            self.clock_sources.add(clock.source)
            self.max_uncertainty_ms = max(self.max_uncertainty_ms, clock.uncertainty_ms)
        if self.max_uncertainty_ms > _UNCERTAINTY_LIMIT_MS and not self.first_uncertain_line:
            uncertain = (event.clock.uncertainty_ms > _UNCERTAINTY_LIMIT_MS for event in events)
            self.first_uncertain_line = next(compress(lines, uncertain))
        for name in {"turn", "step"} - self.numbers_seen:
            if any(getattr(event.summary or NO_SUMMARY, name) >= 0 for event in events):
                self.numbers_seen.add(name)

    def _store_details(self, events: list[EventRecord], offsets: list[int]) -> None:
        """Appends the history's columns that the contract does without."""
        summaries = [event.summary or NO_SUMMARY for event in events]
        ids = (event.source_refs and event.source_refs.get("tool_call_id") for event in events)
        self.history.extend(turns=[s.turn for s in summaries], steps=[s.step for s in summaries])
        self.history.extend(offsets=offsets, calls=[hash(call) if call else 0 for call in ids])

    def _store(
        self, sequences: list[int], lines: list[int], validated: Validated
    ) -> dict[Observer, list[int]]:
        """Appends valid events to the history, and returns each observer's new lines."""
        history, times = self.history, validated.times
        history.extend(times=times.micros, styles=times.styles, owners=validated.owners, sequences=sequences)
        history.extend(lines=lines, labels=validated.labels)
        history.unusual_times.update((lines[index], spelling) for index, spelling in times.unusual.items())
        self.event_count += len(lines)
        self.labels_seen.update(validated.labels)

        fresh: dict[Observer, list[int]] = {}
        groups = _indexes_by_owner(validated.owners)
        for owner, indexes in groups.items():
            writer = self.writers[owner]
            alone = len(groups) == 1
            own_lines = lines if alone else [lines[index] for index in indexes]
            in_a_run = writer.sequences.add(
                sequences if alone else [sequences[i] for i in indexes], own_lines
            )
            writer.last_time, writer.last_line = times.micros[indexes[-1]], own_lines[-1]
            writer.observer.providers.setdefault(writer.provider, own_lines[0])
            if writer.sequences.highest >= (writer.observer.furthest or writer).sequences.highest:
                writer.observer.furthest = writer
            earlier = fresh.get(writer.observer)
            fresh[writer.observer] = sorted(earlier + own_lines) if earlier else own_lines
        history.appended(times.micros, one_run=alone and in_a_run)
        return fresh

    def _take_stats(self, stats: Stats, line: int, fresh: dict[Observer, list[int]]) -> InvalidLine | None:
        if fault := stats_fault(stats):
            return fault
        if stats.goal_id != self.goal:
            return self._another_goal(stats.goal_id)
        observer = self._observer(stats.observer_id)
        earlier = observer.stats or stats
        if (earlier.provider_id, earlier.run_identity) != (stats.provider_id, stats.run_identity):
            return InvalidLine(
                N_("{field} differs from this observer's earlier stats"),
                field=alternatives(("provider_id", "run_identity")),
            )
        observer.close_batch(Batch(stats, line, observer.events + bisect_left(fresh.get(observer, ()), line)))
        return None

    def _observer(self, observer_id: str) -> Observer:
        if observer_id not in self.observers:
            check_room(len(self.observers), limits.WRITERS, _(TOO_MANY_WRITERS))
            self.observers[observer_id] = Observer(observer_id)
        return self.observers[observer_id]

    def _owner_of(self, provider: str, observer: str, session: str) -> int:
        if (provider, observer, session) not in self._owners:
            self._owners[provider, observer, session] = self.history.add_owner(session)
            self.writers.append(Writer(provider, self._observer(observer), session))
        return self._owners[provider, observer, session]


def _split(
    records: list[DecodedLine], first: int
) -> tuple[list[EventRecord], list[int], list[tuple[int, DecodedLine]]]:
    """The events, their lines, and the few other records with theirs."""
    events, lines = records.copy(), list(range(first, first + len(records)))
    is_other = map(_NO_EVENTS.__contains__, map(type, records))
    others = [(line, records[line - first]) for line in compress(lines, is_other)]
    for line, _record in reversed(others):
        del events[line - first], lines[line - first]
    return cast(list[EventRecord], events), lines, others


def _goal_if_valid(record: DecodedLine) -> str | None:
    if isinstance(record, EventRecord) and event_fault(record) is None:
        return record.goal_id
    return record.goal_id if isinstance(record, Stats) and stats_fault(record) is None else None


def _indexes_by_owner(owners: list[int]) -> Mapping[int, Sequence[int]]:
    if owners.count(owners[0]) == len(owners):
        return {owners[0]: range(len(owners))}
    groups: dict[int, list[int]] = defaultdict(list)
    for index, owner in enumerate(owners):
        groups[owner].append(index)
    return groups
