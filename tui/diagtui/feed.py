"""Reads in the pauses between keys. One thread does both, so screens need no locks and no copies."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from diagtui.clock import Clock
from diagtui.folder_watcher import FolderWatcher
from diagtui_core.watch.board import Board
from diagtui_core.watch.subject import Subject

_SLICE_SECONDS = 0.008
_PROGRESS_SECONDS = 0.2
# A turn of the event loop that is over this soon had nothing to do.
_IDLE_TURN_SECONDS = 0.0002
_LONGEST_BREATH_SECONDS = 0.1


class Feed:
    def __init__(
        self, board: Board, clock: Clock, redraw: Callable[[], None], side_work: Callable[[], bool]
    ) -> None:
        # The goal on show, which is read before the others.
        self.focus: Subject | None = None
        self.idle = False
        self._board = board
        self._clock = clock
        self._redraw = redraw
        self._side_work = side_work
        self._woken = asyncio.Event()

    def wake(self) -> None:
        self.idle = False
        self._woken.set()

    async def run(self) -> None:
        loop = asyncio.get_running_loop()

        def wake_from_thread() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self.wake)

        watcher = FolderWatcher(wake_from_thread)
        for subject in self._board.subjects:
            subject.record.source.wake = wake_from_thread
        try:
            while True:
                self._woken.clear()
                await self._catch_up()
                self._redraw()
                await _breathe()
                watcher.watch(self._board.folders())
                self.idle = not self._woken.is_set()
                tick = loop.call_later(self._clock.tick_seconds, self._woken.set)
                await self._woken.wait()
                tick.cancel()
        finally:
            watcher.stop()
            for subject in self._board.subjects:
                subject.close()

    async def _catch_up(self) -> None:
        self._board.look(self._clock.now())
        drawn = started = monotonic()
        while self._step():
            if monotonic() - started < _SLICE_SECONDS:
                continue
            if monotonic() - drawn >= _PROGRESS_SECONDS:
                self._redraw()
                drawn = monotonic()
            await _breathe()
            started = monotonic()

    def _step(self) -> bool:
        now, focus = self._clock.now(), self.focus
        if focus and (focus.busy or self._woken.is_set()) and focus.step(now):
            return True
        return self._board.step(now) | self._side_work()


async def _breathe() -> None:
    """Yields until the screens have nothing left to do. A key passes through many turns of the loop."""
    deadline, idle_turns = monotonic() + _LONGEST_BREATH_SECONDS, 0
    while idle_turns < 8 and (before := monotonic()) < deadline:
        await asyncio.sleep(0)
        idle_turns = idle_turns + 1 if monotonic() - before < _IDLE_TURN_SECONDS else 0
