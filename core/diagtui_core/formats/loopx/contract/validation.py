"""Checks the ids of writers and the tokens of shapes. Both repeat, so each is checked once."""

from collections.abc import Callable, Hashable
from typing import Generic, NamedTuple, TypeVar

from diagtui_core import limits
from diagtui_core.errors import LimitExceeded
from diagtui_core.formats.loopx.contract.columns import Columns, WriterKey
from diagtui_core.formats.loopx.contract.history import LedgerHistory
from diagtui_core.formats.loopx.contract.rules import is_id, is_public, is_token
from diagtui_core.formats.loopx.contract.shapes import ShapeKey, shape_of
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
            if len(self) >= limits.DISTINCT_LABELS:
                raise LimitExceeded(
                    _("more than {limit:,} distinct ids and names").format(limit=limits.DISTINCT_LABELS)
                )
            self[key] = verdict
        return verdict


class Validated(NamedTuple):
    owners: list[int]
    labels: list[int]
    distinct_labels: list[int]
    refused: set[int]


class Validator:
    def __init__(self, history: LedgerHistory, goal: str, owner_of: Callable[[str, str, str], int]) -> None:
        self._history = history
        self._goal = goal
        self._owner_of = owner_of
        self._writers = AcceptedIds(self._judge_writer)
        self._shapes = AcceptedIds(self._judge_shape)

    def validate(self, events: Columns) -> Validated:
        owner_ids = [self._writers[key] for key in events.writers]
        label_ids = [self._shapes[key] for key in events.shapes]
        owners = (
            list(map(owner_ids.__getitem__, events.writer_indexes))
            if owner_ids[1:]
            else owner_ids * len(events.lines)
        )
        labels, refused = list(map(label_ids.__getitem__, events.shape_indexes)), events.refused
        if REFUSED in owner_ids or REFUSED in label_ids:
            refused = refused | {
                n for n, ids in enumerate(zip(owners, labels, strict=True)) if REFUSED in ids
            }
        return Validated(owners, labels, label_ids, refused)

    def _judge_writer(self, key: WriterKey) -> int:
        provider, observer, session, goal, _ = key
        if goal != self._goal or not all(value is None or is_public(value, is_id) for value in key):
            return REFUSED
        return self._owner_of(provider, observer, session)

    def _judge_shape(self, key: ShapeKey) -> int:
        if not all(is_public(token, is_token) for token in key[1:] if isinstance(token, str)):
            return REFUSED
        return self._history.label_id(shape_of(key))
