"""Says at once when a file changes. Only a shortcut: the board's own look on each tick is the truth."""

import logging
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

# Each costs a sleeping thread.
_MOST_FOLDERS = 256
# Without a filter, our own reading would wake us.
_WANTED: list[type[events.FileSystemEvent]] = [
    events.FileModifiedEvent,
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
]
# Its warnings would be printed over the screen.
logging.getLogger("watchdog").addHandler(logging.NullHandler())


class FolderWatcher(events.FileSystemEventHandler):
    def __init__(self, changed: Callable[[str, bool], None]) -> None:
        """`changed` is called from another thread, with a path and whether that name is new."""
        self._changed = changed
        self._watches: dict[tuple[str, int], ObservedWatch | None] = {}
        self._deleted: set[str] = set()
        self._observer = Observer()
        self._observer.start()

    def watch(self, paths: Iterable[str]) -> bool:
        """Takes the real paths of folders, and says whether any was not watched before."""
        folders = dict.fromkeys(islice(filter(None, map(_with_inode, paths)), _MOST_FOLDERS))
        deleted, self._deleted = self._deleted, set()
        # A watch dies with its folder, and a new folder may get the same inode.
        for folder in [folder for folder in self._watches if folder not in folders or folder[0] in deleted]:
            if watch := self._watches.pop(folder):
                self._observer.unschedule(watch)
        new = [folder for folder in folders if folder not in self._watches]
        for folder in new:
            self._watches[folder] = None
            # Without a watch, for want of permission, of inotify watches or of threads, the tick follows.
            with suppress(OSError, RuntimeError):
                self._watches[folder] = self._observer.schedule(self, folder[0], event_filter=_WANTED)
        return bool(new)

    def stop(self) -> None:
        self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = os.fsdecode(event.src_path)
        if isinstance(event, events.DirDeletedEvent):
            self._deleted.add(path)
        self._changed(path, event.event_type == events.EVENT_TYPE_CREATED)
        if event.dest_path:
            self._changed(os.fsdecode(event.dest_path), True)


def _with_inode(path: str) -> tuple[str, int] | None:
    with suppress(OSError):
        return path, os.stat(path).st_ino  # noqa: PTH116 - a Path for each costs more than the call
    return None
