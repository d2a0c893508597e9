"""Does one job for each of many items on all cores, in forked processes that live no longer than the call.

The pools of the standard library lock with semaphores, which are files, so workers are fed through pipes.
An answer that a worker does not deliver is worked out here: its death loses nothing, and an error is raised
where the caller can see it.
"""

import gc
import os
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn, TypeVar, cast

AnswerT = TypeVar("AnswerT")


def in_parallel(
    job: Callable[[int], AnswerT], items: Sequence[int], workers: int
) -> Generator[tuple[int, AnswerT], None, None]:
    """Each item with its answer, as they come. Close the generator to be sure that the workers are gone."""
    waiting, lost = list(reversed(items)), []
    pids: dict[Connection, int] = {}
    busy: dict[Connection, int] = {}

    def hand_out(worker: Connection) -> None:
        if waiting:
            busy[worker] = waiting.pop()
            with suppress(OSError):
                worker.send(busy[worker])

    try:
        # A machine that allows no further process makes do with those that it has.
        with suppress(OSError):
            for _ in range(workers):
                ours, theirs = Pipe()
                if (pid := os.fork()) == 0:
                    _serve(job, theirs, [ours, *pids])
                pids[ours] = pid
                theirs.close()
                hand_out(ours)
        while busy:
            for worker in cast(list[Connection], wait(list(busy))):
                item = busy.pop(worker)
                try:
                    answer = worker.recv()
                except (EOFError, OSError):
                    lost.append(item)
                else:
                    hand_out(worker)
                    yield item, answer
    finally:
        for worker, pid in pids.items():
            worker.close()
            # Where SIGCHLD is ignored, one that has died is gone already.
            with suppress(ProcessLookupError, ChildProcessError):
                if worker in busy:
                    os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
    for item in (*lost, *reversed(waiting)):
        yield item, job(item)


def _serve(job: Callable[[int], object], parent: Connection, not_ours: list[Connection]) -> NoReturn:
    """It ends when the parent closes its end of the pipe or dies, so no other process may hold that end."""
    try:
        # What was inherited is never freed, and to look through it would copy its pages.
        gc.freeze()
        for connection in not_ours:
            connection.close()
        while True:
            parent.send(job(parent.recv()))
    finally:
        os._exit(0)
