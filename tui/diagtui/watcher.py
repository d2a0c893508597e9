"""Wakes the feed when a folder changes. Only a shortcut: the feed's own look on each tick is the truth."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

# watchfiles reports after one to two steps, and wakes on each: a trade of latency against idle cost.
_STEP_MS = 12
_MOST_FOLDERS = 256


class Watcher:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._watched: frozenset[tuple[Path, int]] = frozenset()
        self._task: asyncio.Task[None] | None = None

    def watch(self, folders: Iterable[Path]) -> None:
        """A watch dies with its folder, so one that was recreated is watched anew."""
        existing = set()
        for folder in list(dict.fromkeys(folders))[:_MOST_FOLDERS]:
            with suppress(OSError):
                existing.add((folder.absolute(), folder.stat().st_ino))
        if existing != self._watched:
            self.stop()
            self._watched = frozenset(existing)
            if existing:
                names = {str(folder) for folder, _ in existing}
                self._task = asyncio.get_running_loop().create_task(self._listen(names))

    def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._task, self._watched = None, frozenset()

    async def _listen(self, folders: set[str]) -> None:
        from watchfiles import Change, awatch

        # Without a watch, for want of permission or of inotify instances, the tick still follows.
        with suppress(OSError, RuntimeError):
            changes = awatch(
                *folders,
                watch_filter=None,
                recursive=False,
                step=_STEP_MS,
                debounce=_STEP_MS,
                ignore_permission_denied=True,
            )
            async for batch in changes:
                if any(change is Change.deleted and path in folders for change, path in batch):
                    self._watched = frozenset()
                self._wake()
