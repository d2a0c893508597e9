"""Reads a ledger's lines in file order, and keeps what the receipt and the history need."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from operator import itemgetter

from diagtui_core import limits
from diagtui_core.errors import LimitExceeded
from diagtui_core.formats.loopx.contract.blocks import BlockDecoder, DecodedBlock
from diagtui_core.formats.loopx.contract.columns import Columns
from diagtui_core.formats.loopx.contract.decoding import UNEXPLAINED, DecodedLine, decode_lines
from diagtui_core.formats.loopx.contract.history import LedgerHistory
from diagtui_core.formats.loopx.contract.observers import Batch, Observer, Writer
from diagtui_core.formats.loopx.contract.records import EventRecord, InvalidLine, Stats
from diagtui_core.formats.loopx.contract.rules import event_fault, is_id, stats_fault
from diagtui_core.formats.loopx.contract.validation import Validated, Validator
from diagtui_core.formats.loopx.naming import is_named_for
from diagtui_core.sources.lines import LineBlock
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import alternatives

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
        self._decoder = BlockDecoder(detailed=not contract_only)
        self.writers: list[Writer] = []
        self.observers: dict[str, Observer] = {}
        self.lines_taken = self.event_count = 0
        self.invalid_count = 0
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
        self._validator: Validator | None = None
        # The observers that owe a stats line, with the offset from which they do, in that order.
        self._uncovered: dict[Observer, int] = {}

    def take(self, block: LineBlock) -> None:
        explain = len(self.refusals) < limits.RETAINED_PROBLEMS
        self.lines_taken += len(block.lines)
        decoded = self._decoder.decode_block(block, explain=explain)
        if self.goal is None:
            self.goal = _first_goal(block, decoded)
        events, others = decoded
        validated = self._validate(events)
        if events and (validated is None or validated.refused):
            records = decode_lines(block.lines, explain=explain)
            for line in [events.lines[n] for n in sorted(validated.refused)] if validated else events.lines:
                records[line - block.first] = self._why_refused(records[line - block.first], explain)
            events, others = self._decoder.split(records, block.first)
            validated = self._validate(events)
        # Only the screens go back to a line, or wait for one.
        offsets = [0] * len(block.lines) if self._contract_only else block.offsets()
        fresh = self._store(events, validated, offsets, block.first) if events and validated else {}

        for line, record in others:
            fault = self._take_stats(record, line, fresh) if isinstance(record, Stats) else record
            if isinstance(fault, InvalidLine):
                self.invalid_count += 1
                if len(self.refusals) < limits.RETAINED_PROBLEMS:
                    self.refusals.append((line, fault))
        self._count_events(fresh, offsets, block.first)

    def uncovered_from(self, offset: int) -> set[Observer]:
        """The observers whose events from this offset on, and no earlier ones, lack a stats line."""
        uncovered = self._uncovered
        return set(takewhile(lambda observer: uncovered[observer] >= offset, reversed(uncovered)))

    def _count_events(self, fresh: dict[Observer, list[int]], offsets: list[int], first_line: int) -> None:
        owing = []
        for observer, own_lines in fresh.items():
            observer.events += len(own_lines)
            first = bisect_left(own_lines, observer.batches[-1].line if observer.batches else 0)
            if observer.uncovered is None and first < len(own_lines):
                observer.uncovered = own_lines[first]
                owing.append((observer, offsets[own_lines[first] - first_line]))
        self._uncovered.update(sorted(owing, key=itemgetter(1)))

    def _validate(self, events: Columns | None) -> Validated | None:
        if events is None or self.goal is None:
            return None
        self._validator = self._validator or Validator(self.history, self.goal, self._owner_of)
        return self._validator.validate(events)

    def _why_refused(self, event: DecodedLine, explain: bool) -> InvalidLine:
        assert isinstance(event, EventRecord)
        fault = event_fault(event) if explain else UNEXPLAINED
        return fault or self._another_goal(event.goal_id)

    def _another_goal(self, goal: str) -> InvalidLine:
        if goal not in self.namesakes and is_id(goal) and is_named_for(self._file_name, goal):
            self.namesakes = [*self.namesakes, goal][: limits.RETAINED_PROBLEMS]
        return self._goal_refusal

    def _store(
        self, events: Columns, validated: Validated, offsets: list[int], first_line: int
    ) -> dict[Observer, list[int]]:
        """Appends valid events to the history, and returns each observer's new lines."""
        history, times, lines, sequences = self.history, events.times, events.lines, events.sequences
        history.extend(times=times.micros, styles=times.styles, owners=validated.owners, sequences=sequences)
        history.extend(lines=lines, labels=validated.labels)
        history.unusual_times.update((lines[index], spelling) for index, spelling in times.unusual.items())
        if not self._contract_only:
            history.extend(offsets=[offsets[line - first_line] for line in lines], **events.details)

        self.event_count += len(lines)
        self.labels_seen.update(validated.distinct_labels)
        self.numbers_seen |= events.numbers
        for source, uncertainty_ms in events.clocks:
            self.clock_sources.add(source)
            self.max_uncertainty_ms = max(self.max_uncertainty_ms, uncertainty_ms)
        self.first_uncertain_line = self.first_uncertain_line or events.first_uncertain_line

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
        self._uncovered.pop(observer, None)
        return None

    def _observer(self, observer_id: str) -> Observer:
        if observer_id not in self.observers:
            if len(self.observers) >= limits.WRITERS:
                raise LimitExceeded(
                    _("more than {limit:,} distinct sessions and observers").format(limit=limits.WRITERS)
                )
            self.observers[observer_id] = Observer(observer_id)
        return self.observers[observer_id]

    def _owner_of(self, provider: str, observer: str, session: str) -> int:
        if (provider, observer, session) not in self._owners:
            self._owners[provider, observer, session] = self.history.add_owner(session)
            self.writers.append(Writer(provider, self._observer(observer), session))
        return self._owners[provider, observer, session]


def _first_goal(block: LineBlock, decoded: DecodedBlock) -> str | None:
    """The goal of the first valid record. Events are decoded again, but seldom more than one."""
    others = dict(decoded.others)
    records = (
        others[number] if number in others else decode_lines([line], explain=False)[0]
        for number, line in enumerate(block.lines, block.first)
    )
    return next(filter(None, map(_goal_if_valid, records)), None)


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
