"""Many subjects at once: asks its finders for them, and reads them in turn."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from diagtui_core.watch.subject import Subject


class Finder(Protocol):
    @property
    def remark(self) -> str:
        """Something the user should know, such as that a limit left files out."""

    def subjects(self, now: int) -> list[Subject]:
        """The same objects each time, the most recently written first."""

    def places(self) -> list[Path]:
        """Where it looks, for the user."""

    def folders(self) -> list[Path]:
        """In which a new file may appear."""


class Board:
    def __init__(self, named: Sequence[Subject], finders: Sequence[Finder] = ()) -> None:
        self.subjects = list(named)
        self._named, self._finders = named, finders
        self._queue: deque[Subject] = deque()
        for subject in named:
            subject.keep_history(False)

    @property
    def remark(self) -> str:
        return next(filter(None, (finder.remark for finder in self._finders)), "")

    @property
    def places(self) -> list[Path]:
        return [place for finder in self._finders for place in finder.places()]

    def folders(self) -> list[Path]:
        """Every folder in which a change may matter."""
        searched = [folder for finder in self._finders for folder in finder.folders()]
        return searched + [folder for subject in self.subjects for folder in subject.folders()]

    def look(self, now: int) -> None:
        """Looks for new and vanished subjects, and lines every one up to be read."""
        taken = {subject.record.source.path for subject in self._named} if self._finders else set()
        found = [
            s
            for finder in self._finders
            for s in finder.subjects(now)
            if not taken or s.record.source.path not in taken
        ]
        before, self.subjects = set(self.subjects), [*self._named, *found]
        for subject in found:
            if subject not in before:
                subject.keep_history(False)
        for gone in before.difference(self.subjects):
            gone.close()
        waiting = set(self._queue)
        self._queue.extend(subject for subject in self.subjects if subject not in waiting)

    def step(self, now: int) -> bool:
        """Gives one subject a turn. A large file goes to the back of the line, and holds up no other."""
        if self._queue and (subject := self._queue.popleft()).step(now):
            self._queue.insert(len(self._queue) if (subject.progress or 0) < 1 else 0, subject)
        return bool(self._queue)

    def read_all(self) -> None:
        """Reading one subject can bring another to light."""
        read: set[Subject] = set()
        while True:
            self.look(0)
            if read.issuperset(self.subjects):
                return
            for subject in self.subjects:
                if subject not in read:
                    subject.read_all()
            read.update(self.subjects)
