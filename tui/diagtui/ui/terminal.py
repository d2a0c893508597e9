"""Takes the terminal and gives it back: on quitting, on suspending, and on any signal that ends us."""

import asyncio
import os
import select
import signal
import sys
import termios
from codecs import getincrementaldecoder
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import chain
from threading import Thread, Timer, get_ident
from typing import Any, NoReturn

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from diagtui.ui.internals import InputParser
from diagtui_core.wording.text import visible

_KEYBOARD, _DISPLAY = 0, 2
_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"
_LONGEST_TITLE, _LONGEST_NOTIFICATION = 120, 200
# A terminal that takes no output for this long is left as it is.
_RESTORE_SECONDS = 3
# Only the time that passes tells the Escape key from the start of a sequence.
_POLL_SECONDS, _POLLS_AFTER_INPUT = 0.05, 40
_READ_BYTES = 4096

_JOB_CONTROL = (signal.SIGTSTP, signal.SIGCONT)
_SURVIVED = ("CHLD", "CONT", "INFO", "PIPE", "TSTP", "TTIN", "TTOU", "URG", "WINCH", "XFSZ")
# After a real fault a handler in Python would never run: the faulting instruction is retried for ever.
_FAULTS = {signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV}
_FATAL = (signal.valid_signals() - _FAULTS) - {
    getattr(signal, f"SIG{name}", None) for name in (*_SURVIVED, "KILL", "STOP")
}


class SuspendAsked(Message):
    """The app is to give the terminal back, call `stop_process`, and take the terminal again."""

    def __init__(self, stop: Callable[[], None]) -> None:
        super().__init__()
        self.stop_process = stop


class TerminalDriver(LinuxDriver):
    """Restores the terminal inside the signal's handler, so that it does not depend on the event loop."""

    def __init__(self, app: App[Any], **settings: Any) -> None:
        super().__init__(app, **settings)
        self._taken = self._dying = False
        self._nudged, self._nudge = os.pipe()
        for number in _JOB_CONTROL:
            signal.signal(number, signal.SIG_DFL)
        for fatal in _FATAL:
            signal.signal(fatal, self._die)
        self._fault = 0
        # There a real fault kills even while its signal is blocked, and one that was only sent waits.
        if sys.platform == "linux":
            signal.pthread_sigmask(signal.SIG_BLOCK, _FAULTS)
            Thread(target=self._pass_fault_on, args=[get_ident()], daemon=True).start()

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
        """Bytes that spell no key, such as those of another encoding, are passed over."""
        while True:
            try:
                with suppress(ValueError, OverflowError):
                    return self._read_input()
            except OSError:
                _leave_without_terminal()

    def disable_input(self) -> None:
        os.write(self._nudge, b".")
        super().disable_input()

    def _read_input(self) -> None:
        """Textual's own loop wakes ten times a second for ever, which is a quarter of all idle work."""
        parser, decode = InputParser(), getincrementaldecoder("utf-8")().decode
        quiet_polls = 0
        while not self.exit_event.is_set():
            timeout = _POLL_SECONDS if quiet_polls < _POLLS_AFTER_INPUT else None
            ready = select.select([_KEYBOARD, self._nudged], [], [], timeout)[0]
            quiet_polls = 0 if ready else quiet_polls + 1
            if self._nudged in ready:
                os.read(self._nudged, _READ_BYTES)
            typed = decode(os.read(_KEYBOARD, _READ_BYTES)) if _KEYBOARD in ready else ""
            for message in chain(parser.feed(typed) if typed else (), parser.tick()):
                self.process_message(message)

    def _ask_to_suspend(self, number: int) -> None:
        # SIGCONT follows a SIGSTOP, which gave no warning: the shell may have used the terminal since.
        self.send_message(SuspendAsked(partial(signal.raise_signal, number)))

    def _give_back(self) -> None:
        if self._taken:
            super().stop_application_mode()
            self.write(_RESTORE_TITLE)
            self._taken = False

    def _pass_fault_on(self, main_thread: int) -> None:
        self._fault = signal.sigwait(_FAULTS)
        signal.pthread_kill(main_thread, signal.SIGTERM)

    def _die(self, number: int, _frame: object) -> None:
        if self._dying:
            return
        self._dying, number = True, self._fault or number
        try:
            Timer(_RESTORE_SECONDS, os._exit, [128 + number]).start()
            # Or a job in the background would be stopped for touching the terminal.
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)
            self._give_back()
        finally:
            os._exit(128 + number)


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


def check_alive() -> None:
    """A terminal can vanish without a signal, when it was not our controlling one."""
    if not os.isatty(_KEYBOARD):
        _leave_without_terminal()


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
