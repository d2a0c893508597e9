"""Takes the terminal and gives it back: on quitting, on suspending, and on any signal that ends us."""

import asyncio
import os
import re
import select
import signal
import sys
import termios
from codecs import getincrementaldecoder
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Timer
from typing import Any, NoReturn

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.events import Key
from textual.message import Message

from diagtui.ui.internals import decode_input_with
from diagtui_core.wording.text import visible

_KEYBOARD, _DISPLAY = 0, 2
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"
_LONGEST_TITLE, _LONGEST_NOTIFICATION = 120, 200
# A terminal that takes no output for this long is left as it is.
_RESTORE_SECONDS = 3
# As most terminals send it, and as kitty's keyboard protocol does.
_CTRL_C = re.compile(rb"\x03|\x1b\[99;5u")
# An app that has not quit this long after Ctrl+C is ended from outside its event loop.
_QUIT_SECONDS = 2

_JOB_CONTROL = (signal.SIGTSTP, signal.SIGCONT)
_HARMLESS = ("CHLD", "CONT", "INFO", "PIPE", "TSTP", "TTIN", "TTOU", "URG", "WINCH", "XFSZ")
# After a fault a handler in Python never runs: the faulting instruction is retried for ever.
_UNCATCHABLE = ("KILL", "STOP", "BUS", "FPE", "ILL", "SEGV")
_FATAL = signal.valid_signals() - {getattr(signal, f"SIG{name}", None) for name in _HARMLESS + _UNCATCHABLE}


class SuspendAsked(Message):
    """The app is to give the terminal back, call `stop_process`, and take the terminal again."""

    def __init__(self, stop: Callable[[], None]) -> None:
        super().__init__()
        self.stop_process = stop


class TerminalDriver(LinuxDriver):
    """Restores the terminal inside the signal's handler, so that it does not depend on the event loop."""

    def __init__(self, app: App[Any], **settings: Any) -> None:
        super().__init__(app, **settings)
        self._taken = self._dying = self._quit_overdue = False
        self._decoder = getincrementaldecoder("utf-8")(errors="ignore")
        decode_input_with(self._decode)
        for number in _JOB_CONTROL:
            signal.signal(number, signal.SIG_DFL)
        for fatal in _FATAL:
            signal.signal(fatal, self._die)

    def write(self, data: str) -> None:
        """Textual's own queue has a lock, which a signal's handler could find held."""
        _write(data)

    def start_application_mode(self) -> None:
        # In the background this stops the process until `fg`.
        try:
            termios.tcdrain(_KEYBOARD)
        except termios.error:
            _leave_without_terminal()
        for number in _JOB_CONTROL:
            asyncio.get_running_loop().add_signal_handler(number, self._ask_to_suspend, number)
        self._taken = True
        self.write(_SAVE_TITLE)
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def stop_application_mode(self) -> None:
        self._give_back()
        for number in _JOB_CONTROL:
            asyncio.get_running_loop().remove_signal_handler(number)

    def run_input_thread(self) -> None:
        """Starts Textual's input loop again when a malformed escape sequence has ended it."""
        while True:
            try:
                with suppress(ValueError, OverflowError):
                    return super().run_input_thread()
            except OSError:
                _leave_without_terminal()

    def _decode(self, typed: bytes) -> str:
        """Finds Ctrl+C before Textual's parser can lose it, as it does in a paste that never ends."""
        if not typed:
            # A terminal that is not our controlling one vanishes without a signal.
            _leave_without_terminal()
        if _CTRL_C.search(typed):
            self.send_message(Key("ctrl+c", None))
            deadline = Timer(_QUIT_SECONDS, self._force_quit)
            deadline.daemon = True
            deadline.start()
        return self._decoder.decode(typed)

    def _force_quit(self) -> None:
        self._quit_overdue = True
        os.kill(os.getpid(), signal.SIGINT)

    def _ask_to_suspend(self, number: int) -> None:
        # SIGCONT follows a SIGSTOP, which gave no warning: the shell may have used the terminal since.
        self.send_message(SuspendAsked(partial(signal.raise_signal, number)))

    def _give_back(self) -> None:
        if self._taken:
            super().stop_application_mode()
            self.write(_RESTORE_TITLE)
            self._taken = False

    def _die(self, number: int, _frame: object) -> None:
        if self._dying:
            return
        self._dying, code = True, 0 if self._quit_overdue else 128 + number
        try:
            Timer(_RESTORE_SECONDS, os._exit, [code]).start()
            # Or a job in the background would be stopped for touching the terminal.
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)
            self._give_back()
        finally:
            os._exit(code)


def stop_job() -> None:
    """What Ctrl+Z does outside raw mode: stops the whole pipeline, unless no shell could resume it."""
    os.killpg(0, signal.SIGTSTP)


def set_title(title: str) -> None:
    _write(f"\x1b]2;{visible(title)[:_LONGEST_TITLE]}\x07")


def notify_desktop(sequence: str, text: str) -> None:
    """The terminal itself shows it, so it works over ssh."""
    # A semicolon would begin another field, and OSC 9 takes a leading number for a command.
    body = visible(text).replace(";", ",")[:_LONGEST_NOTIFICATION]
    code = f"\x1b]777;notify;diagtui;{body}\x07" if sequence == "osc777" else f"\x1b]9;diagtui: {body}\x07"
    # tmux swallows what it does not know, unless that is wrapped and `allow-passthrough` is on.
    in_tmux = "TMUX" in os.environ or os.environ.get("TERM", "").startswith("tmux")
    _write(f"\x1bPtmux;\x1b{code}\x1b\\" if in_tmux else code)


def _write(text: str) -> None:
    assert sys.__stderr__ is not None
    data = memoryview(text.encode(sys.__stderr__.encoding, "backslashreplace"))
    while data:
        try:
            data = data[os.write(_DISPLAY, data) :]
        except BlockingIOError:
            # Another program has left the terminal non-blocking.
            select.select([], [_DISPLAY], [])
        except OSError:
            _leave_without_terminal()


def _leave_without_terminal() -> NoReturn:
    os._exit(128 + signal.SIGHUP)
