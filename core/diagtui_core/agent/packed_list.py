"""A growing list inside an agent's state, for rows that are many and seldom read."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import msgspec

from diagtui_core.timeline.fold import SharedList

RowT = TypeVar("RowT")
# A translated name, such as that of an unnamed tool, is of a subclass of `str`.
_encode = msgspec.msgpack.Encoder(enc_hook=str.__str__).encode


class PackedList(Generic[RowT]):
    """Each row is held as MessagePack, in about a sixth of the memory that its objects would take."""

    __slots__ = ("_decode", "_rows")

    def __init__(self, decode: Callable[[bytes], RowT], rows: SharedList[bytes] | None = None) -> None:
        self._decode = decode
        self._rows: SharedList[bytes] = SharedList([]) if rows is None else rows

    def __len__(self) -> int:
        return len(self._rows)

    def append(self, row: RowT) -> None:
        self._rows.append(_encode(row))

    def between(self, start: int, stop: int) -> Iterator[RowT]:
        return (self._decode(self._rows[index]) for index in range(start, stop))

    def copy(self, *, branch: bool = False) -> "PackedList[RowT]":
        return PackedList(self._decode, self._rows.copy(branch=branch))

    def forget(self) -> None:
        self._rows.forget()
