"""The loop that keeps the dashboard and `watch` up to date.

It reads on the event loop, in short slices between keys, so nothing needs a lock. Once a second it checks
every file with `stat`, and that alone is enough to be right. File events only wake it sooner.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from diagtui.clock import Clock
from diagtui.folder_watcher import FolderWatcher
from diagtui_core.monitor.scheduler import ReadScheduler
from diagtui_core.subjects.subject import Subject

_SLICE_SECONDS = 0.008
# Drawing takes time from reading, so progress is shown soon, and from then on seldom.
_FIRST_PROGRESS_SECONDS, _PROGRESS_SECONDS = 0.2, 0.5
# Writes that come faster than this, as a pipe's may, are drawn together.
_BATCH_SECONDS = 0.016
# A turn of the event loop that is over this soon had nothing to do.
_IDLE_TURN_SECONDS = 0.0002
_MAX_YIELD_SECONDS = 0.1
# Watches are renewed this often, since a folder may have been created, or replaced by another.
_REWATCH_SECONDS = 10


class RefreshLoop:
    """Reads what has changed, then calls `redraw`. `side_work` does one step, and says if more is left."""

    def __init__(
        self,
        scheduler: ReadScheduler,
        clock: Clock,
        redraw: Callable[[], None],
        side_work: Callable[[], bool] = lambda: False,
    ) -> None:
        # The subject on screen, which is read before the others.
        self.focus: Subject | None = None
        # All is read and drawn.
        self.idle = False
        self._scheduler = scheduler
        self._clock = clock
        self._redraw = redraw
        self._side_work = side_work
        self._woken = asyncio.Event()
        self._full_check_due = True
        self._watcher = FolderWatcher(self._on_file_event)
        self._watched_layout, self._rewatch_at = -1, 0.0

    def wake(self) -> None:
        """Asks for a check of every subject, and a redraw."""
        self._full_check_due, self.idle = True, False
        self._woken.set()

    async def run(self) -> None:
        self._loop = asyncio.get_running_loop()
        for subject in self._scheduler.subjects:
            subject.main.source.wake = self._wake_from_thread
        self._tick()
        try:
            while True:
                began = monotonic()
                await self._catch_up()
                self._redraw()
                drawn = monotonic()
                if self._watched_layout != self._scheduler.layout or drawn >= self._rewatch_at:
                    await _yield_to_ui()
                    await self._watch_folders()
                await self._load_prices()
                self.idle = not self._woken.is_set()
                await self._woken.wait()
                if monotonic() - drawn < _MAX_YIELD_SECONDS:
                    await _yield_to_ui()
                if (pause := began + _BATCH_SECONDS - monotonic()) > 0:
                    await asyncio.sleep(pause)
        finally:
            self._next_tick.cancel()
            for subject in self._scheduler.subjects:
                subject.close()
            await self._watcher.stop()

    def _tick(self) -> None:
        self._next_tick = self._loop.call_later(self._clock.tick_seconds, self._tick)
        self.wake()

    def _wake_from_thread(self) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self.wake)

    def _on_file_event(self, path: str, is_new_name: bool) -> None:
        if self._scheduler.file_changed(path):
            self.idle = False
            self._woken.set()
        elif is_new_name:
            self.wake()

    async def _catch_up(self) -> None:
        self._check_if_due()
        started = monotonic()
        draw_at = started + _FIRST_PROGRESS_SECONDS
        while self._step():
            if monotonic() - started < _SLICE_SECONDS:
                continue
            if monotonic() >= draw_at:
                self._redraw()
                draw_at = monotonic() + _PROGRESS_SECONDS
            await _yield_to_ui()
            self._check_if_due()
            started = monotonic()

    def _check_if_due(self) -> None:
        self._woken.clear()
        if self._full_check_due:
            self._full_check_due = False
            self._scheduler.poll(self._clock.now())
            if self.focus:
                self._scheduler.put_first(self.focus)

    def _step(self) -> bool:
        more = self._scheduler.step(self._clock.now(), self.focus)
        return bool(self.focus and self.focus.busy) or self._side_work() or more

    async def _load_prices(self) -> None:
        """Only once all is read and drawn, and in a thread, since the import takes half a second."""
        subjects = self._scheduler.subjects
        prices = subjects[0].main.evidence.options.prices if subjects else None
        if prices and prices.deferred and prices.wanted:
            await _yield_to_ui()
            await asyncio.to_thread(prices.load)
            for subject in reversed(subjects):
                self._scheduler.put_first(subject)
            self.wake()

    async def _watch_folders(self) -> None:
        self._watched_layout, self._rewatch_at = self._scheduler.layout, monotonic() + _REWATCH_SECONDS
        await self._watcher.watch(self._scheduler.folders())
        # Something may have been written while nothing was watched.
        self.wake()


async def _yield_to_ui() -> None:
    """Yields until the screens have nothing left to do. One key takes many turns of the event loop."""
    deadline, idle_turns = monotonic() + _MAX_YIELD_SECONDS, 0
    while idle_turns < 8 and (before := monotonic()) < deadline:
        await asyncio.sleep(0)
        idle_turns = idle_turns + 1 if monotonic() - before < _IDLE_TURN_SECONDS else 0
