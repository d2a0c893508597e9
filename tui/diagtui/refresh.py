"""The one loop of the dashboard and `watch`. It reads in the pauses between keys, so nothing needs a lock."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import TYPE_CHECKING

from diagtui.clock import Clock
from diagtui_core.monitor.scheduler import ReadScheduler
from diagtui_core.subjects.subject import Subject

if TYPE_CHECKING:
    from diagtui.folder_watcher import FolderWatcher

_SLICE_SECONDS = 0.008
# Drawing takes time from reading, so progress is shown soon, and from then on seldom.
_FIRST_PROGRESS_SECONDS, _PROGRESS_SECONDS = 0.2, 0.5
# Writes that come faster than this are taken together.
_GATHERING_SECONDS = 0.016
# A turn of the event loop that is over this soon had nothing to do.
_IDLE_TURN_SECONDS = 0.0002
_LONGEST_BREATH_SECONDS = 0.1
# No event says that a folder has been made above a watched one, or put in its place.
_REWATCH_SECONDS = 10


class RefreshLoop:
    def __init__(
        self,
        scheduler: ReadScheduler,
        clock: Clock,
        redraw: Callable[[], None],
        side_work: Callable[[], bool] = lambda: False,
    ) -> None:
        # The goal on show, which is read before the others.
        self.focus: Subject | None = None
        self.idle = False
        self._scheduler = scheduler
        self._clock = clock
        self._redraw = redraw
        self._side_work = side_work
        self._woken = asyncio.Event()
        # What has come since the board was last told: a reason to look at everything, and changed files.
        self._look_is_due = True
        self._changed: set[str] = set()
        self._watcher: FolderWatcher | None = None
        self._watched_layout, self._rewatch_at = -1, 0.0

    def wake(self) -> None:
        self._look_is_due, self.idle = True, False
        self._woken.set()

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        for subject in self._scheduler.subjects:
            subject.record.source.wake = lambda: self._from_thread(self.wake)
        self._tick()
        try:
            while True:
                began = monotonic()
                await self._catch_up()
                self._redraw()
                drawn = monotonic()
                if self._watched_layout != self._scheduler.layout or drawn >= self._rewatch_at:
                    await _breathe()
                    self._watch_folders()
                self.idle = not self._woken.is_set()
                await self._woken.wait()
                if monotonic() - drawn < _LONGEST_BREATH_SECONDS:
                    await _breathe()
                if (pause := began + _GATHERING_SECONDS - monotonic()) > 0:
                    await asyncio.sleep(pause)
        finally:
            self._next_tick.cancel()
            if self._watcher:
                self._watcher.stop()
            for subject in self._scheduler.subjects:
                subject.close()

    def _tick(self) -> None:
        self._next_tick = self._loop.call_later(self._clock.tick_seconds, self._tick)
        self.wake()

    def _from_thread(self, call: Callable[..., None], *values: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(call, *values)

    def _on_file_event(self, path: str, is_new_name: bool) -> None:
        """In the watcher's thread, so that a stranger's writing beside our files does not wake the loop."""
        if self._scheduler.reads(path):
            self._from_thread(self._note_change, path)
        elif is_new_name:
            self._from_thread(self.wake)

    def _note_change(self, path: str) -> None:
        self._changed.add(path)
        self.idle = False
        self._woken.set()

    async def _catch_up(self) -> None:
        self._pass_on_news()
        started = monotonic()
        draw_at = started + _FIRST_PROGRESS_SECONDS
        while self._step():
            if monotonic() - started < _SLICE_SECONDS:
                continue
            if monotonic() >= draw_at:
                self._redraw()
                draw_at = monotonic() + _PROGRESS_SECONDS
            await _breathe()
            self._pass_on_news()
            started = monotonic()

    def _pass_on_news(self) -> None:
        self._woken.clear()
        if self._look_is_due:
            self._look_is_due = False
            self._scheduler.look(self._clock.now())
            if self.focus:
                self._scheduler.put_first(self.focus)
        while self._changed:
            self._scheduler.hear_of(self._changed.pop())

    def _step(self) -> bool:
        more = self._scheduler.step(self._clock.now(), self.focus)
        return bool(self.focus and self.focus.busy) or self._side_work() or more

    def _watch_folders(self) -> None:
        self._watched_layout, self._rewatch_at = self._scheduler.layout, monotonic() + _REWATCH_SECONDS
        if self._watcher is None:
            # Loaded here, so that the first frame does not wait for it.
            from diagtui.folder_watcher import FolderWatcher

            self._watcher = FolderWatcher(self._on_file_event)
        if self._watcher.watch(self._scheduler.folders()):
            # Something may have been written before the watch began.
            self.wake()


async def _breathe() -> None:
    """Yields until the screens have nothing left to do. A key passes through many turns of the loop."""
    deadline, idle_turns = monotonic() + _LONGEST_BREATH_SECONDS, 0
    while idle_turns < 8 and (before := monotonic()) < deadline:
        await asyncio.sleep(0)
        idle_turns = idle_turns + 1 if monotonic() - before < _IDLE_TURN_SECONDS else 0
