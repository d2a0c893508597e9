"""A fold: state reduced from a history, with checkpoints so that any position is cheap to reach."""

from bisect import bisect_right
from collections.abc import Callable, MutableSequence
from operator import itemgetter
from typing import Generic, Protocol, Self, TypeVar

from diagtui_core.errors import StartOver
from diagtui_core.timeline.history import History, Label

CHECKPOINT_EVERY = 1024


class Copyable(Protocol):
    def copy(self) -> Self: ...


StateT = TypeVar("StateT", bound=Copyable)
ItemT = TypeVar("ItemT")


class Fold(Generic[StateT]):
    """The state after any number of events. Late events and replay start from the checkpoint before them.

    `advance(state, start, stop)` applies those positions, and must do the same each time it is asked.
    `spacing` gives the events that must lie between checkpoints, for a state that is dear to copy.
    """

    def __init__(
        self,
        history: History[Label],
        initial: StateT,
        advance: Callable[[StateT, int, int], None],
        spacing: Callable[[StateT], int] = lambda _state: 0,
    ) -> None:
        self._advance, self._spacing = advance, spacing
        self._checkpoints = [(0, initial.copy())]
        self._head = initial
        self._replayed: tuple[int, StateT] | None = None
        self.position = self._redone_until = 0
        history.on_reorder.append(self.rewind)

    def state_at(self, count: int) -> StateT:
        """The state after `count` events. Later calls may change it, so read it at once."""
        if count < self.position:
            return self._replay(count)
        while self.position < count:
            boundary = (self.position // CHECKPOINT_EVERY + 1) * CHECKPOINT_EVERY
            stop = min(count, boundary)
            self._advance(self._head, self.position, stop)
            self.position = stop
            # One late event is seldom the last, so what is done again gets a checkpoint at every boundary.
            spacing = 0 if stop <= self._redone_until else self._spacing(self._head)
            if stop == boundary and stop - self._checkpoints[-1][0] >= spacing:
                self._checkpoints.append((stop, self._head.copy()))
        return self._head

    def work_toward(self, count: int) -> bool:
        """Does a bounded share of the way, and says whether more is left."""
        if self.position < count:
            self.state_at(min(count, self.position + CHECKPOINT_EVERY))
        return self.position < count

    def rewind(self, position: int) -> None:
        self._replayed = None
        if position < self.position:
            del self._checkpoints[self._count_until(position) :]
            if not self._checkpoints:
                # The one that is needed was evicted.
                raise StartOver
            start, state = self._checkpoints[-1]
            self._redone_until, self.position, self._head = self.position, start, state.copy()

    def checkpoint_before(self, position: int) -> int:
        """The position of the last checkpoint that is not past this one."""
        return self._checkpoints[max(self._count_until(position) - 1, 0)][0]

    def evict(self, count: int) -> None:
        """Renumbers after the history has dropped its first `count` events."""
        self._replayed = None
        self._checkpoints = [(start - count, state) for start, state in self._checkpoints if start >= count]
        self.position -= count
        self._redone_until -= count

    def _count_until(self, position: int) -> int:
        return bisect_right(self._checkpoints, position, key=itemgetter(0))

    def _replay(self, count: int) -> StateT:
        start, state = self._checkpoints[self._count_until(count) - 1]
        if self._replayed and start <= self._replayed[0] <= count:
            start, state = self._replayed
        else:
            state = state.copy()
        self._advance(state, start, count)
        self._replayed = (count, state)
        return state


class SharedList(Generic[ItemT]):
    """A growing list inside a fold's state. Copies share the items and differ only in their length."""

    __slots__ = ("_items", "_length")

    def __init__(self, items: MutableSequence[ItemT]) -> None:
        self._items = items
        self._length = len(items)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> ItemT:
        return self._items[range(self._length)[index]]

    def append(self, item: ItemT) -> None:
        # A replay writes what is there already; after a rewind this replaces what no longer stands.
        if self._length < len(self._items):
            self._items[self._length] = item
        elif self._length == len(self._items):
            self._items.append(item)
        self._length += 1

    def last(self, count: int) -> list[ItemT]:
        return list(self._items[max(self._length - count, 0) : self._length])

    def forget(self) -> None:
        """Frees the items of a history that was evicted. The length goes on counting."""
        del self._items[:]

    def copy(self, *, branch: bool = False) -> "SharedList[ItemT]":
        """A branch is for a state that may never come about: what is appended to it, no other copy sees."""
        twin = SharedList(self._items[: self._length] if branch else self._items)
        twin._length = self._length
        return twin
