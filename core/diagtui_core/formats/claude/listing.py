"""What the host's side files have in common: many sessions keep asking about the same few folders."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from diagtui_core import limits
from diagtui_core.errors import DAMAGE
from diagtui_core.sources.file import FileVersion, bytes_of, version_of

ShapeT = TypeVar("ShapeT")


class Rounds:
    """Says when a folder is to be listed again: when it has changed, and once in each round of askers.

    A file can be rewritten, or added within one tick of the folder's time, without the folder showing it.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._version: FileVersion = ()
        self._askers: set[str] = set()

    def due(self, asker: str) -> bool:
        before, self._version = self._version, version_of(self._folder)
        due = before != self._version or asker in self._askers
        if due:
            self._askers.clear()
        self._askers.add(asker)
        return due


def whole(path: Path, decode: Callable[[bytes], ShapeT]) -> ShapeT | None:
    """A small file of JSON. None if it is missing, or half written."""
    with suppress(*DAMAGE):
        return decode(bytes_of(path, limits.MIB))
    return None
