"""Takes a ledger's lines in file order, and keeps what the receipt and the history need."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile
from operator import itemgetter

from diagtui_core import limits
from diagtui_core.errors import LimitExceeded
from diagtui_core.formats.loopx.contract.blocks import BlockDecoder, Sifted
from diagtui_core.formats.loopx.contract.columns import Columns
from diagtui_core.formats.loopx.contract.decoding import UNEXPLAINED, Record, decode_lines
from diagtui_core.formats.loopx.contract.history import LedgerHistory
from diagtui_core.formats.loopx.contract.observers import Batch, Observer, Writer
from diagtui_core.formats.loopx.contract.records import Envelope, Refusal, Stats
from diagtui_core.formats.loopx.contract.rules import event_fault, is_id, stats_fault
from diagtui_core.formats.loopx.contract.validation import Validator, Vetted
from diagtui_core.formats.loopx.naming import is_named_for
from diagtui_core.sources.lines import Block
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import alternatives

_ANOTHER_GOAL = Refusal(N_("{field} names another goal"), field="goal_id")
_NOT_THE_FIRST_GOAL = Refusal(
    N_("{field} names another goal than the first record's; --goal-id picks one"), field="goal_id"
)


class Intake:
    def __init__(self, goal: str | None, file_name: str | None, *, contract_only: bool) -> None:
        self.goal = goal
        # Other goals that would be stored under this very file name.
        self.namesakes: list[str] = []
        self.history = LedgerHistory()
        self.sifter = BlockDecoder(detailed=not contract_only)
        self.writers: list[Writer] = []
        self.observers: dict[str, Observer] = {}
        self.lines_taken = self.event_count = 0
        self.invalid_count = 0
        self.refusals: list[tuple[int, Refusal]] = []
        self.labels_seen: set[int] = set()
        self.numbers_seen: set[str] = set()
        self.clock_sources: set[str] = set()
        self.max_uncertainty_ms = 0
        self.first_uncertain_line: int | None = None
        self._file_name = file_name
        self._goal_refusal = _ANOTHER_GOAL if goal else _NOT_THE_FIRST_GOAL
        self._contract_only = contract_only
        self._owners: dict[tuple[str, str, str], int] = {}
        self._vetting: Validator | None = None
        # The observers that owe a stats line, with the offset from which they do, in that order.
        self._uncovered: dict[Observer, int] = {}

    def take(self, block: Block) -> None:
        explain = len(self.refusals) < limits.RETAINED_PROBLEMS
        self.lines_taken += len(block.lines)
        sifted = self.sifter.sift(block, explain=explain)
        if self.goal is None:
            self.goal = _first_goal(block, sifted)
        events, others = sifted
        vetted = self._vet(events)
        if events and (vetted is None or vetted.refused):
            records = decode_lines(block.lines, explain=explain)
            for line in [events.lines[n] for n in sorted(vetted.refused)] if vetted else events.lines:
                records[line - block.first] = self._why_refused(records[line - block.first], explain)
            events, others = self.sifter.part(records, block.first)
            vetted = self._vet(events)
        # Only the screens go back to a line, or wait for one.
        offsets = [0] * len(block.lines) if self._contract_only else block.offsets()
        fresh = self._store(events, vetted, offsets, block.first) if events and vetted else {}

        for line, record in others:
            fault = self._take_stats(record, line, fresh) if isinstance(record, Stats) else record
            if isinstance(fault, Refusal):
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

    def _vet(self, events: Columns | None) -> Vetted | None:
        if events is None or self.goal is None:
            return None
        self._vetting = self._vetting or Validator(self.history, self.goal, self._owner_of)
        return self._vetting.vet(events)

    def _why_refused(self, event: Record, explain: bool) -> Refusal:
        assert isinstance(event, Envelope)
        fault = event_fault(event) if explain else UNEXPLAINED
        return fault or self._another_goal(event.goal_id)

    def _another_goal(self, goal: str) -> Refusal:
        if goal not in self.namesakes and is_id(goal) and is_named_for(self._file_name, goal):
            self.namesakes = [*self.namesakes, goal][: limits.RETAINED_PROBLEMS]
        return self._goal_refusal

    def _store(
        self, events: Columns, vetted: Vetted, offsets: list[int], first_line: int
    ) -> dict[Observer, list[int]]:
        """Appends sound events to the history, and returns each observer's new lines."""
        history, times, lines, sequences = self.history, events.times, events.lines, events.sequences
        history.extend(times=times.micros, styles=times.styles, owners=vetted.owners, sequences=sequences)
        history.lines.fromlist(lines)
        history.labels.fromlist(vetted.labels)
        history.unusual_times.update((lines[index], spelling) for index, spelling in times.unusual.items())
        if not self._contract_only:
            history.extend(offsets=[offsets[line - first_line] for line in lines], **events.details)

        self.event_count += len(lines)
        self.labels_seen.update(vetted.distinct_labels)
        self.numbers_seen |= events.numbers
        for source, uncertainty_ms in events.clocks:
            self.clock_sources.add(source)
            self.max_uncertainty_ms = max(self.max_uncertainty_ms, uncertainty_ms)
        self.first_uncertain_line = self.first_uncertain_line or events.first_uncertain_line

        fresh: dict[Observer, list[int]] = {}
        groups = _indexes_by_owner(vetted.owners)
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

    def _take_stats(self, stats: Stats, line: int, fresh: dict[Observer, list[int]]) -> Refusal | None:
        if fault := stats_fault(stats):
            return fault
        if stats.goal_id != self.goal:
            return self._another_goal(stats.goal_id)
        observer = self._observer(stats.observer_id)
        summary = observer.stats or stats
        if (summary.provider_id, summary.run_identity) != (stats.provider_id, stats.run_identity):
            return Refusal(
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


def _first_goal(block: Block, sifted: Sifted) -> str | None:
    """That of the first sound record. Events are decoded again, but the first is mostly sound."""
    others = dict(sifted.others)
    records = (
        others[number] if number in others else decode_lines([line], explain=False)[0]
        for number, line in enumerate(block.lines, block.first)
    )
    return next(filter(None, map(_goal_if_sound, records)), None)


def _goal_if_sound(record: Record) -> str | None:
    if isinstance(record, Envelope) and event_fault(record) is None:
        return record.goal_id
    return record.goal_id if isinstance(record, Stats) and stats_fault(record) is None else None


def _indexes_by_owner(owners: list[int]) -> Mapping[int, Sequence[int]]:
    if owners.count(owners[0]) == len(owners):
        return {owners[0]: range(len(owners))}
    groups: dict[int, list[int]] = defaultdict(list)
    for index, owner in enumerate(owners):
        groups[owner].append(index)
    return groups
