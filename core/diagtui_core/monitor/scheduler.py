"""Many subjects at once: asks its finders for them, and reads those that have something new."""

import os
from collections import OrderedDict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from diagtui_core.subjects.repeats import RunsShown, repeats_among, runs_shown
from diagtui_core.subjects.subject import Subject

# Not every change shows in a subject's files: a new binding does not. Each poll tries this many for such.
_THOROUGH_PER_POLL = 16
# Enough for an ordinary log. A larger one then goes to the back of the queue, and holds up no other.
_STEPS_PER_TURN = 64


class Finder(Protocol):
    @property
    def remark(self) -> str:
        """A note for the user, such as that a limit left files out."""

    @property
    def complete(self) -> bool:
        """Whether it has found all that was there, so that anything further has only just appeared."""

    def subjects(self, now: int) -> list[Subject]:
        """The same objects each time, the most recently written first."""

    def places(self) -> list[Path]:
        """Where it looks, for the user."""

    def folders(self) -> list[Path]:
        """The folders in which a new file may appear."""


class _WatchedPaths(NamedTuple):
    paths: list[Path | None]
    # With links resolved, as a folder's watcher reports them.
    files: set[str]
    folders: set[str]


class ReadScheduler:
    def __init__(self, named: Sequence[Subject], finders: Sequence[Finder] = ()) -> None:
        # Replaced when its members change, and never altered.
        self.subjects = list(named)
        # Those that are left out because another stands for their run, the latest last; each with that one.
        self.repeats: dict[Subject, Subject] = {}
        self._runs: dict[Subject, RunsShown] = {}
        self._has_outputs = False
        # Those that appeared while we watched.
        self.newcomers: set[Subject] = set()
        # Grows whenever `folders` may have changed.
        self.layout = 0
        self._named, self._finders = named, finders
        # All that are read, with those that are left out for now.
        self._followed = list(named)
        self._left_out: set[Subject] = set()
        # Each with the steps that it has had of its turn.
        self._queue: OrderedDict[Subject, int] = OrderedDict()
        self._real_paths: dict[Path, str] = {}
        self._thorough_from = 0
        self._awaited: set[Subject] = set()
        self._watched: dict[Subject, _WatchedPaths] = {}
        for subject in named:
            subject.keep_history(False)

    @property
    def remark(self) -> str:
        return next(filter(None, (finder.remark for finder in self._finders)), "")

    @property
    def places(self) -> list[Path]:
        return [place for finder in self._finders for place in finder.places()]

    def folders(self) -> list[str]:
        """The real path of every folder in which a change may matter, the likeliest first."""
        searched = [os.path.realpath(folder) for finder in self._finders for folder in finder.folders()]
        latest_first = sorted(self._watched, key=lambda subject: -subject.last_written)
        return list(dict.fromkeys(searched + [f for s in latest_first for f in self._watched[s].folders]))

    def file_changed(self, path: str) -> bool:
        """Puts the subjects that read a file first, and says whether there are any."""
        readers = [subject for subject, watched in self._watched.items() if path in watched.files]
        for subject in readers:
            self.put_first(subject)
        return bool(readers)

    def put_first(self, subject: Subject) -> None:
        if subject not in self._queue or subject.loaded:
            self._queue[subject] = 0
            self._queue.move_to_end(subject, last=False)

    def poll(self, now: int) -> None:
        """Looks for new and vanished subjects, and queues those that may have changed."""
        self._find(now)
        count = len(self._followed)
        for place, subject in enumerate(self._followed, -self._thorough_from):
            if place % count < _THOROUGH_PER_POLL or not subject.is_still():
                self._queue.setdefault(subject, 0)
        self._thorough_from = (self._thorough_from + _THOROUGH_PER_POLL) % (count or 1)

    def step(self, now: int, focus: Subject | None = None) -> bool:
        """Does some milliseconds of one subject's work, and says whether more is waiting."""
        queue = self._queue
        subject = focus if focus and (focus.busy or focus in queue) else next(iter(queue), None)
        if subject is None:
            return False
        if not subject.step(now):
            queue.pop(subject, None)
        elif queue.get(subject, 0) < _STEPS_PER_TURN:
            queue[subject] = queue.get(subject, 0) + 1
        else:
            queue[subject] = 0
            queue.move_to_end(subject)
        self._locate(subject)
        self._show_or_leave_out(subject)
        self._note_runs(subject)
        if subject in self._awaited and subject.knows_its_sessions:
            self._awaited.remove(subject)
            if not self._awaited:
                self._find(now)
        return bool(queue)

    def read_all(
        self, *, keep_history: bool = False, but: Callable[[Subject], bool] = lambda _subject: False
    ) -> None:
        """Reads every subject to its end, also those that reading another brings to light."""
        read: set[Subject] = set()
        while True:
            self._find(0)
            if read.issuperset(self._followed):
                return
            for subject in self._followed:
                if subject not in read and not but(subject):
                    subject.keep_history(keep_history)
                    subject.read_all()
                    self._show_or_leave_out(subject)
                    self._note_runs(subject)
            read.update(self._followed)

    def _find(self, now: int) -> None:
        was_complete = all(finder.complete for finder in self._finders)
        found: list[Subject] = []
        for finder in self._finders:
            more = finder.subjects(now)
            # A file that was also named, or that lies in two folders that were, is read once.
            taken = {self._real_path(subject) for subject in (*self._named, *found)} - {None}
            found += [subject for subject in more if self._real_path(subject) not in taken] if taken else more
        if (subjects := [*self._named, *found]) != self._followed:
            before, self._followed = set(self._followed), subjects
            self._left_out.intersection_update(subjects)
            self._runs = {subject: self._runs[subject] for subject in subjects if subject in self._runs}
            self.repeats = repeats_among(self._runs)
            self._list_subjects()
            for subject in found:
                if subject not in before:
                    subject.keep_history(False)
                    self._queue[subject] = 0
                    if was_complete:
                        self.newcomers.add(subject)
            for gone in before.difference(subjects):
                self._forget(gone)
        if not all(finder.complete for finder in self._finders):
            # What else there is depends on these.
            self._awaited = {subject for subject in found if not subject.knows_its_sessions}

    def _real_path(self, subject: Subject) -> str | None:
        if (path := subject.main.source.path) and path not in self._real_paths:
            self._real_paths[path] = os.path.realpath(path)
        return self._real_paths[path] if path else None

    def _show_or_leave_out(self, subject: Subject) -> None:
        if subject.shown_if is None or subject.busy or not subject.loaded:
            return
        was_left_out = subject in self._left_out
        if subject.shown_if(subject):
            subject.shown_if = None
            if was_left_out:
                self.newcomers.add(subject)
        if was_left_out == (subject.shown_if is None):
            self._left_out ^= {subject}
            self._list_subjects()

    def _note_runs(self, subject: Subject) -> None:
        if (
            subject.busy
            or subject in self._left_out
            or (runs := runs_shown(subject)) == self._runs.get(subject)
        ):
            return
        self._runs[subject] = runs
        self._has_outputs |= runs.output is not None
        if self._has_outputs and (repeats := repeats_among(self._runs)) != self.repeats:
            self.repeats = repeats
            self._list_subjects()

    def _list_subjects(self) -> None:
        self.subjects = [s for s in self._followed if s not in self._left_out and s not in self.repeats]

    def _forget(self, subject: Subject) -> None:
        subject.close()
        self.layout += 1
        self._watched.pop(subject, None)
        self._queue.pop(subject, None)
        self.newcomers.discard(subject)

    def _locate(self, subject: Subject) -> None:
        paths = [reading.source.path for reading in subject.readings]
        if subject not in self._watched or self._watched[subject].paths != paths:
            self.layout += 1
            files = {os.path.realpath(path) for path in paths if path}
            folders = {os.path.realpath(f) for reading in subject.readings for f in reading.source.folders()}
            self._watched[subject] = _WatchedPaths(paths, files, folders)
