"""The standing verdicts on a record's sessions. There may be thousands, and an append concerns few."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Set
from typing import Any, Generic, NamedTuple, TypeVar

from diagtui_core.agent.assessment import Assessment, judge
from diagtui_core.agent.family import Agent, Moment
from diagtui_core.snapshot import Bulk, Finding, reading_place

ItemT = TypeVar("ItemT")
_Key = tuple[Any, ...]
_JOURNAL_LENGTH = 100


class _Ranking(Generic[ItemT]):
    """Items in the order of their keys, which are distinct and begin with numbers."""

    def __init__(self) -> None:
        self.keys: list[_Key] = []
        self.items: list[ItemT] = []

    def add(self, key: _Key, item: ItemT) -> None:
        index = bisect_left(self.keys, key)
        self.keys.insert(index, key)
        self.items.insert(index, item)

    def remove(self, key: _Key) -> None:
        index = bisect_left(self.keys, key)
        del self.keys[index], self.items[index]

    def firsts(self) -> Iterator[ItemT]:
        """One for each pair of numbers that keys begin with."""
        index = 0
        while index < len(self.keys):
            yield self.items[index]
            major, minor = self.keys[index][:2]
            index = bisect_left(self.keys, (major, minor + 1))


class _Entry(NamedTuple):
    verdict: Assessment
    # What it rests on, and the as-of time at which it was given.
    state: object
    since: int
    places: list[tuple[_Ranking[Any], _Key]]


class AssessmentCache:
    def __init__(self) -> None:
        self.entries: dict[str, _Entry] = {}
        self.as_of = 0
        self._left_out: Set[str] = frozenset()
        self._by_session: dict[str | None, tuple[Finding, ...]] = {}
        self._journal: list[str] = []
        self._findings = _Ranking[Finding]()
        self._by_need, self._by_start, self._by_deadline = _Ranking[str](), _Ranking[str](), _Ranking[str]()

    def due(self, as_of: int, without: Set[str]) -> set[str]:
        """The sessions to review although they have written nothing."""
        passed = bisect_left(self._by_deadline.keys, (as_of + 1,))
        return {*self._by_deadline.items[:passed], *(without ^ self._left_out)}

    def review(self, agents: Mapping[str, Agent | None], without: Set[str], moment: Moment) -> None:
        self.as_of, self._left_out = moment.as_of, without
        if len(self._journal) > _JOURNAL_LENGTH + 4 * len(self.entries):
            self._journal = []
        for name, agent in agents.items():
            if agent is None or name in without:
                self._strike(name)
                continue
            state, entry = agent.state, self.entries.get(name)
            basis = (state, state.serial, state.last_line, agent.process, moment.silent_since)
            if not (entry and entry.state == basis and _holds(entry, moment.as_of)):
                self._strike(name)
                self._enter(name, judge(agent, moment), basis)

    def foremost(self, shown: str | None) -> tuple[list[Assessment], Bulk]:
        """The verdicts that may lead, with that of the session on show; and what all the others add."""
        names = {*self._by_need.firsts(), *self._by_start.items[:1], *(self.entries.keys() & {shown})}
        entries = [self.entries[name] for name in names if name is not None]
        entries.sort(key=lambda entry: (entry.verdict.agent.state.first_time, entry.verdict.agent.name))
        findings, by_session = self._findings.items.copy(), self._by_session.copy()
        taken = (key for entry in entries for ranking, key in entry.places if ranking is self._findings)
        for key in sorted(taken, reverse=True):
            del findings[bisect_left(self._findings.keys, key)]
        for name in names:
            del by_session[name]
        stale_at = self._by_deadline.keys[0][0] if self._by_deadline.keys else None
        bulk = Bulk(
            findings, list(self._findings.firsts()), by_session, stale_at, self._journal, len(self._journal)
        )
        return [entry.verdict for entry in entries], bulk

    def _enter(self, name: str, verdict: Assessment, state: object) -> None:
        began, (severity, urgency, latest) = verdict.agent.state.first_time, verdict.need
        placed: list[tuple[_Ranking[Any], _Key, object]] = [
            (self._by_need, (-severity, -urgency, -latest, began, name), name),
            (self._by_start, (-began, name), name),
            *([(self._by_deadline, (verdict.stale_at, name), name)] if verdict.stale_at else ()),
            *((self._findings, (*reading_place(f), name, n), f) for n, f in enumerate(verdict.findings)),
        ]
        for ranking, key, item in placed:
            ranking.add(key, item)
        self.entries[name] = _Entry(
            verdict, state, self.as_of, [(ranking, key) for ranking, key, _ in placed]
        )
        self._by_session[name] = verdict.findings
        self._journal.append(name)

    def _strike(self, name: str) -> None:
        if entry := self.entries.pop(name, None):
            del self._by_session[name]
            self._journal.append(name)
            for ranking, key in entry.places:
                ranking.remove(key)


def _holds(entry: _Entry, as_of: int) -> bool:
    return entry.since <= as_of < (entry.verdict.stale_at or as_of + 1)
