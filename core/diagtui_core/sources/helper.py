"""A fork of this process, so that a long read can use a second core. It only computes."""

import fcntl
import mmap
import os
import pickle
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO, NoReturn

from diagtui_core import limits
from diagtui_core.errors import StartOver

LONGEST_REQUEST = 2 * limits.MIB


class Helper:
    """Answers requests in turn. If it fails, for whatever reason, the read is made again without one."""

    _has_failed = False

    def __init__(self, pid: int, tray: mmap.mmap, requests: BinaryIO, answers: BinaryIO) -> None:
        self._pid, self._tray, self._requests, self._answers = pid, tray, requests, answers
        self._asked = self.unanswered = 0
        self._at_once = len(tray) // LONGEST_REQUEST

    @classmethod
    def forked(cls, work: Callable[[bytes], object], at_once: int) -> "Helper | None":
        """None where there can be none. A fork would find another thread's locks held for good."""
        if cls._has_failed or threading.active_count() > 1 or (os.cpu_count() or 1) < 2:
            return None
        with suppress(OSError), ExitStack() as theirs, ExitStack() as ours:
            # Requests lie in shared memory, so asking never waits, and the two cannot block each other.
            tray = mmap.mmap(-1, at_once * LONGEST_REQUEST)
            (asked, requests), (answers, answered) = _pipe(theirs, ours), _pipe(ours, theirs)
            # Room for the answers too, where the system gives it: only Linux does.
            with suppress(AttributeError, OSError):
                fcntl.fcntl(answered, fcntl.F_SETPIPE_SZ, limits.MIB)
            if not (pid := os.fork()):
                ours.close()
                _serve(work, tray, asked, answered)
            ours.pop_all()
            return cls(pid, tray, requests, answers)
        return None

    def ask(self, request: bytes) -> None:
        assert self.unanswered < self._at_once and len(request) <= LONGEST_REQUEST
        start = self._asked % self._at_once * LONGEST_REQUEST
        self._tray[start : start + len(request)] = request
        self._asked, self.unanswered = self._asked + 1, self.unanswered + 1
        # If it is gone, `answer` will tell.
        with suppress(OSError):
            _send(slice(start, start + len(request)), self._requests)

    def answer(self) -> Any:
        self.unanswered -= 1
        try:
            return pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            Helper._has_failed = True
            self.close()
            raise StartOver from None

    def close(self) -> None:
        for end in (self._requests, self._answers):
            with suppress(OSError):
                end.close()
        # Whoever started us may have left SIGCHLD ignored.
        with suppress(ChildProcessError):
            os.waitpid(self._pid, 0)


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[BinaryIO, BinaryIO]:
    read, write = os.pipe()
    return reader.enter_context(os.fdopen(read, "rb")), writer.enter_context(os.fdopen(write, "wb"))


def _serve(work: Callable[[bytes], object], tray: mmap.mmap, asked: BinaryIO, answers: BinaryIO) -> NoReturn:
    try:
        while True:
            _send(work(tray[pickle.load(asked)]), answers)
    finally:
        # It says nothing, and flushes and runs nothing of its parent's.
        os._exit(0)


def _send(message: object, pipe: BinaryIO) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
