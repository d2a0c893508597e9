"""Reports file changes as they happen. It is only a wake-up: the `stat` on each tick is the truth."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice

# Each takes one of the user's inotify watches, which editors and build tools need too.
_MAX_FOLDERS = 256
# watchfiles wakes once in each step, idle or not, and reports a change one or two steps after it.
_STEP_MILLISECONDS = 20


class FolderWatcher:
    """Watches folders, not files: a watch on a file dies when the file is replaced."""

    def __init__(self, on_change: Callable[[str, bool], None]) -> None:
        """`on_change` gets a path, and whether that name is new in its folder."""
        self._on_change = on_change
        self._task: asyncio.Task[None] | None = None
        self._stopping = asyncio.Event()

    async def watch(self, paths: Iterable[str]) -> None:
        """Replaces the watches with new ones, on those of the folders that exist."""
        await self.stop()
        if folders := list(islice(filter(_can_be_watched, paths), _MAX_FOLDERS)):
            self._stopping = asyncio.Event()
            self._task = asyncio.create_task(self._report_changes(folders))
            # The task sets up its watches before it first waits.
            await asyncio.sleep(0)

    async def stop(self) -> None:
        """Waits for watchfiles' thread to leave native code, so that Python can exit safely."""
        self._stopping.set()
        if self._task:
            await asyncio.wait([self._task])

    async def _report_changes(self, folders: list[str]) -> None:
        # Imported here, so that the first frame does not wait for it.
        from watchfiles import Change, awatch

        # The tick covers for any failure: inotify may be used up, or a file's name not be UTF-8.
        with suppress(Exception):
            async for changes in awatch(
                *folders,
                # The default filter drops all under folders such as .git and node_modules.
                watch_filter=None,
                recursive=False,
                step=_STEP_MILLISECONDS,
                debounce=_STEP_MILLISECONDS,
                stop_event=self._stopping,
                ignore_permission_denied=True,
                # Its polling, the default on WSL, sees less than the tick does.
                force_polling=False,
                # WATCHFILES_DEBUG would print over the screen.
                debug=False,
            ):
                for change, path in changes:
                    self._on_change(path, change is Change.added)


def _can_be_watched(folder: str) -> bool:
    """watchfiles refuses all of its paths if one is missing or is not UTF-8."""
    return os.path.isdir(folder) and not re.search(r"[\udc80-\udcff]", folder)  # noqa: PTH112 - never raises
