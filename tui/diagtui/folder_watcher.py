"""Wakes the feed when a folder changes. Only a shortcut: the feed's own look on each tick is the truth."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from watchfiles._rust_notify import RustNotify

# watchfiles wakes once a step and reports after one to two, so a short step buys latency with idle cost.
_BUSY_STEP_MS = 8
_QUIET_STEP_MS = 20
_QUIET_AFTER_MS = 10_000
_MOST_FOLDERS = 256


class FolderWatcher:
    def __init__(self, wake: Callable[[], None]) -> None:
        """`wake` is called from another thread."""
        self._wake = wake
        self._watched: frozenset[tuple[Path, int]] = frozenset()
        self._stop = Event()

    def watch(self, folders: Iterable[Path]) -> None:
        """A watch dies with its folder, so one that was recreated is watched anew."""
        existing = set()
        for folder in list(dict.fromkeys(folders))[:_MOST_FOLDERS]:
            with suppress(OSError):
                existing.add((folder, folder.stat().st_ino))
        if existing != self._watched:
            self.stop()
            self._watched, self._stop = frozenset(existing), Event()
            if existing:
                names = [str(folder.absolute()) for folder, _ in existing]
                Thread(target=self._listen, args=(names, self._stop)).start()

    def stop(self) -> None:
        self._stop.set()
        self._watched = frozenset()

    def _listen(self, folders: list[str], stop: Event) -> None:
        from watchfiles import Change

        # Without a watch, for want of permission, of inotify instances or of a UTF-8 name, the tick follows.
        with suppress(OSError, RuntimeError, UnicodeError), folder_notifier(folders) as notifier:
            step = _QUIET_STEP_MS
            while (changes := notifier.watch(0, step, _QUIET_AFTER_MS, stop)) not in ("stop", "signal"):
                step = _QUIET_STEP_MS
                if isinstance(changes, set):
                    step = _BUSY_STEP_MS
                    if any((Change.deleted, folder) in changes for folder in folders):
                        self._watched = frozenset()
                    self._wake()


def folder_notifier(folders: list[str]) -> "RustNotify":
    """The documented backend of watchfiles' `watch`, which unlike it can change its step as it goes."""
    # Loaded here, in the watching thread, so that the first frame does not wait for it.
    from watchfiles._rust_notify import RustNotify

    return RustNotify(
        folders,
        debug=False,
        force_polling=False,
        poll_delay_ms=300,
        recursive=False,
        ignore_permission_denied=True,
    )
