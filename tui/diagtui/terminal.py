"""The terminal beyond the screen: its title, and the ways in which it can go away."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from textual.driver import Driver

from diagtui_core.wording.text import visible

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"
_LONGEST_TITLE = 120


class Terminal:
    def __init__(self, driver: Driver, stop: Callable[[int], None]) -> None:
        self._driver = driver
        self._title = ""
        driver.write(_SAVE_TITLE)
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stop, 128 + number)
        signal.signal(signal.SIGHUP, lambda *_: _leave_at_once())

    def set_title(self, title: str) -> None:
        if title != self._title:
            self._title = title
            self._driver.write(f"\x1b]2;{visible(title)[:_LONGEST_TITLE]}\x07")

    def check_alive(self) -> None:
        """A terminal can vanish without a signal, when it was not our controlling one."""
        if not os.isatty(0):
            _leave_at_once()

    def restore(self) -> None:
        with suppress(OSError):
            os.write(2, _RESTORE_TITLE.encode())


def _leave_at_once() -> None:
    """There is no terminal left to restore and nothing to save, and Textual would block on writing to it."""
    os._exit(128 + signal.SIGHUP)
