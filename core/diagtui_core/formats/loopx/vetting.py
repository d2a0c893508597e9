"""Applies the text rules to a batch of events, column by column. Most values repeat, and are judged once."""

from collections.abc import Callable, Hashable
from itertools import chain
from operator import attrgetter
from typing import Generic, NamedTuple, TypeVar

from diagtui_core import limits
from diagtui_core.errors import LimitExceeded
from diagtui_core.formats.loopx.ordering import LedgerHistory
from diagtui_core.formats.loopx.records import NO_SUMMARY, WRITER_FIELDS, Envelope, Reference
from diagtui_core.formats.loopx.rules import all_plainly_public_ids, is_id, is_public, is_token
from diagtui_core.formats.loopx.shapes import ShapeKey, shape_of
from diagtui_core.formats.loopx.times import Times
from diagtui_core.wording.language import _

REFUSED = -1
_NO_REFERENCES: dict[Reference, str] = {}
KeyT = TypeVar("KeyT", bound=Hashable)
WriterKey = tuple[str, str, str, str, str | None]
_writer_key: Callable[[Envelope], WriterKey] = attrgetter(*WRITER_FIELDS)


class Verdicts(dict[KeyT, int], Generic[KeyT]):
    """Maps each accepted key to its id. Refused ones are not kept, so that junk cannot fill memory."""

    def __init__(self, judge: Callable[[KeyT], int]) -> None:
        self._judge = judge
        self.has_refused = False

    def __missing__(self, key: KeyT) -> int:
        verdict = self._judge(key)
        if verdict != REFUSED:
            if len(self) >= limits.DISTINCT_LABELS:
                raise LimitExceeded(
                    _("more than {limit:,} distinct ids and names").format(limit=limits.DISTINCT_LABELS)
                )
            self[key] = verdict
        self.has_refused |= verdict == REFUSED
        return verdict


class Vetted(NamedTuple):
    owners: list[int]
    labels: list[int]
    times: Times
    references: list[dict[Reference, str]]
    refused: set[int]


class Vetting:
    def __init__(self, history: LedgerHistory, goal: str, owner_of: Callable[[str, str, str], int]) -> None:
        self._history = history
        self._goal = goal
        self._owner_of = owner_of
        self._writers = Verdicts(self._judge_writer)
        self._shapes = Verdicts(self._judge_shape)

    def vet(self, events: list[Envelope], *, alike: bool = False) -> Vetted:
        """`alike` says that all are known to be of one writer."""
        shapes = self._shapes
        owners = [self._writers[_writer_key(events[0])]] * len(events) if alike else self._owners_of(events)
        labels = [
            shapes[
                e.event_kind,
                (s := e.summary or NO_SUMMARY).reason,
                s.status,
                s.tool_name,
                s.error_class,
                s.source_event_type,
                s.message_source_kind,
            ]
            for e in events
        ]
        times = self._history.spellings.parse([e.observed_at for e in events])
        references = [e.source_refs or _NO_REFERENCES for e in events]
        refused = set(times.refused)
        for column, verdicts in ((owners, self._writers), (labels, shapes)):
            if verdicts.has_refused:
                refused.update(index for index, verdict in enumerate(column) if verdict == REFUSED)
        if not all_plainly_public_ids(list(chain.from_iterable(map(dict.values, references)))):
            refused.update(
                index
                for index, refs in enumerate(references)
                if not all(is_public(value, is_id) for value in refs.values())
            )
        return Vetted(owners, labels, times, references, refused)

    def _owners_of(self, events: list[Envelope]) -> list[int]:
        """Most events are the first one's writer's, and comparing five names is cheaper than hashing them."""
        writers = self._writers
        provider, observer, session, goal, agent = key = _writer_key(events[0])
        usual = writers[key]
        return [
            usual
            if e.observer_id == observer
            and e.session_id == session
            and e.provider_id == provider
            and e.goal_id == goal
            and e.agent_id == agent
            else writers[_writer_key(e)]
            for e in events
        ]

    def _judge_writer(self, key: WriterKey) -> int:
        provider, observer, session, goal, _ = key
        if goal != self._goal or not all(value is None or is_public(value, is_id) for value in key):
            return REFUSED
        return self._owner_of(provider, observer, session)

    def _judge_shape(self, key: ShapeKey) -> int:
        if not all(is_public(token, is_token) for token in key[1:] if isinstance(token, str)):
            return REFUSED
        return self._history.label_id(shape_of(key))
