"""Checks a block's events together. Writers and shapes repeat, so each is checked once."""

from collections.abc import Callable, Hashable
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

from diagtui_core import limits
from diagtui_core.errors import check_room
from diagtui_core.formats.loopx.contract.blocks import are_alike
from diagtui_core.formats.loopx.contract.history import LedgerHistory
from diagtui_core.formats.loopx.contract.records import NO_SUMMARY, EventRecord, WriterKey, writer_key
from diagtui_core.formats.loopx.contract.rules import all_plainly_public_ids, is_id, is_public, is_token
from diagtui_core.formats.loopx.contract.shapes import ShapeKey, shape_of
from diagtui_core.formats.loopx.contract.times import Times, parse_times
from diagtui_core.wording.language import _

REFUSED = -1
KeyT = TypeVar("KeyT", bound=Hashable)


class AcceptedIds(dict[KeyT, int], Generic[KeyT]):
    """Maps each accepted key to its id. Refused ones are not kept, so that junk cannot fill memory."""

    def __init__(self, judge: Callable[[KeyT], int]) -> None:
        self._judge = judge

    def __missing__(self, key: KeyT) -> int:
        verdict = self._judge(key)
        if verdict != REFUSED:
            check_room(len(self), limits.DISTINCT_LABELS, _("more than {limit:,} distinct ids and names"))
            self[key] = verdict
        return verdict


class Validated(NamedTuple):
    """A column for each of three things, and the indexes of the events that break a rule."""

    times: Times
    owners: list[int]
    labels: list[int]
    refused: set[int]


class Validator:
    def __init__(
        self, history: LedgerHistory, goal: str | None, owner_of: Callable[[str, str, str], int]
    ) -> None:
        self._history = history
        # Until it is known, every event is refused.
        self.goal = goal
        self._owner_of = owner_of
        self._writers = AcceptedIds(self._judge_writer)
        self._shapes = AcceptedIds(self._judge_shape)

    def validate(self, events: list[EventRecord]) -> Validated:
        times, writers, shapes = parse_times([e.observed_at for e in events]), self._writers, self._shapes
        if are_alike(events):
            owners = [writers[writer_key(events[0])]] * len(events)
        else:
            owners = [writers[writer_key(event)] for event in events]
        summaries = [e.summary or NO_SUMMARY for e in events]
        labels = [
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
        refused = {*times.refused, *_with_bad_references(events)}
        if REFUSED in owners or REFUSED in labels:
            refused.update(n for n, ids in enumerate(zip(owners, labels, strict=True)) if REFUSED in ids)
        return Validated(times, owners, labels, refused)

    def _judge_writer(self, key: WriterKey) -> int:
        provider, observer, session, goal, _ = key
        if goal != self.goal or not all(value is None or is_public(value, is_id) for value in key):
            return REFUSED
        return self._owner_of(provider, observer, session)

    def _judge_shape(self, key: ShapeKey) -> int:
        if not all(is_public(token, is_token) for token in key[1:] if isinstance(token, str)):
            return REFUSED
        return self._history.label_id(shape_of(key))


def _with_bad_references(events: list[EventRecord]) -> list[int]:
    references = [event.source_refs.values() if event.source_refs else () for event in events]
    if all_plainly_public_ids(list(chain.from_iterable(references))):
        return []
    return [index for index, ids in enumerate(references) if not all(is_public(one, is_id) for one in ids)]
