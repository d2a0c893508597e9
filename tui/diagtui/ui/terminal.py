"""The terminal driver, which restores the terminal on every way out, and the title and notifications."""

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
_MAX_TITLE, _MAX_NOTIFICATION = 120, 200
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


class SuspendRequested(Message):
    """Asks the app to restore the terminal, call `stop_process`, and draw again once resumed."""

    def __init__(self, stop_process: Callable[[], None]) -> None:
        super().__init__()
        self.stop_process = stop_process


class TerminalDriver(LinuxDriver):
    """Textual's driver, changed so that Ctrl+C and fatal signals work even if the event loop is stuck."""

    def __init__(self, app: App[Any], **settings: Any) -> None:
        super().__init__(app, **settings)
        self._in_application_mode = self._exiting = self._quit_overdue = False
        self._decoder = getincrementaldecoder("utf-8")(errors="ignore")
        decode_input_with(self._decode)
        for number in _JOB_CONTROL:
            signal.signal(number, signal.SIG_DFL)
        for fatal in _FATAL:
            signal.signal(fatal, self._exit_on_signal)

    def write(self, data: str) -> None:
        """Writes directly: Textual's queue has a lock, which a signal handler could find held."""
        _write(data)

    def start_application_mode(self) -> None:
        # In the background this stops the process until `fg`.
        try:
            termios.tcdrain(_KEYBOARD)
        except termios.error:
            _exit_on_hangup()
        for number in _JOB_CONTROL:
            asyncio.get_running_loop().add_signal_handler(number, self._request_suspend, number)
        self._in_application_mode = True
        self.write(_SAVE_TITLE)
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def stop_application_mode(self) -> None:
        self._restore_terminal()
        for number in _JOB_CONTROL:
            asyncio.get_running_loop().remove_signal_handler(number)

    def run_input_thread(self) -> None:
        """Starts Textual's input loop again when a malformed escape sequence has ended it."""
        while True:
            try:
                with suppress(ValueError, OverflowError):
                    return super().run_input_thread()
            except OSError:
                _exit_on_hangup()

    def _decode(self, typed: bytes) -> str:
        """Finds Ctrl+C before Textual's parser can lose it, as it does in a paste that never ends."""
        if not typed:
            # A terminal that is not our controlling one vanishes without a signal.
            _exit_on_hangup()
        if _CTRL_C.search(typed):
            self.send_message(Key("ctrl+c", None))
            deadline = Timer(_QUIT_SECONDS, self._force_quit)
            deadline.daemon = True
            deadline.start()
        return self._decoder.decode(typed)

    def _force_quit(self) -> None:
        self._quit_overdue = True
        os.kill(os.getpid(), signal.SIGINT)

    def _request_suspend(self, number: int) -> None:
        # SIGCONT follows a SIGSTOP, which gave no warning: the shell may have used the terminal since.
        self.send_message(SuspendRequested(partial(signal.raise_signal, number)))

    def _restore_terminal(self) -> None:
        if self._in_application_mode:
            super().stop_application_mode()
            self.write(_RESTORE_TITLE)
            self._in_application_mode = False

    def _exit_on_signal(self, number: int, _frame: object) -> None:
        if self._exiting:
            return
        self._exiting, code = True, 0 if self._quit_overdue else 128 + number
        try:
            Timer(_RESTORE_SECONDS, os._exit, [code]).start()
            # Or a job in the background would be stopped for touching the terminal.
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)
            self._restore_terminal()
        finally:
            os._exit(code)


def stop_job() -> None:
    """Stops the whole pipeline, as Ctrl+Z does outside raw mode, unless no shell could resume it."""
    os.killpg(0, signal.SIGTSTP)


def set_title(title: str) -> None:
    _write(f"\x1b]2;{visible(title)[:_MAX_TITLE]}\x07")


def notify_desktop(text: str, *, osc777: bool) -> None:
    """Asks the terminal for a desktop notification, which therefore works over ssh."""
    # A semicolon would begin another field, and OSC 9 takes a leading number for a command.
    body = visible(text).replace(";", ",")[:_MAX_NOTIFICATION]
    code = f"\x1b]777;notify;diagtui;{body}\x07" if osc777 else f"\x1b]9;diagtui: {body}\x07"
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
            _exit_on_hangup()


def _exit_on_hangup() -> NoReturn:
    os._exit(128 + signal.SIGHUP)
