"""Reads many subjects for a command that answers once: on all cores, and holding only the answers."""

import os
import sys
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from time import monotonic
from typing import Generic, TypeVar

from diagtui.cli.output import note
from diagtui.cli.request import Request
from diagtui_core import limits
from diagtui_core.subjects.repeats import RunsShown, repeats_among, runs_shown
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.language import _

AnswerT = TypeVar("AnswerT")
ResultT = TypeVar("ResultT")
# Less than this is read before another process would have paid for itself.
_BYTES_PER_WORKER = 2 * limits.MIB
_PROGRESS_AFTER_SECONDS = 1


class Answers(Generic[AnswerT]):
    """What `answer` says of each subject. It may run in another process, so it must return plain data.

    A subject that cannot be read is an answer among the others.
    """

    def __init__(
        self, request: Request, answer: Callable[[Subject], AnswerT], *, keep_history: bool = False
    ) -> None:
        self._request, self._answer = request, answer
        self._keep_history = keep_history or request.until is not None
        self.scheduler = request.scheduler()
        self.scheduler.read_all(keep_history=self._keep_history, but=lambda subject: subject.stands_alone)
        subjects = [*self.scheduler.subjects, *self.scheduler.repeats]
        found = self._read(subjects, dict.fromkeys(range(len(subjects)), ()))
        repeats = repeats_among({place: found[place][1] for place in sorted(found)})
        kept = sorted(found.keys() - repeats.keys())
        self._subjects = [subjects[place] for place in kept]
        self.answers = [found[place][0] for place in kept]
        # For each output that is left out, the latest last: its answer, and the one that stands for it.
        self.repeats = [(found[output][0], found[place][0]) for output, place in repeats.items()]
        for remark in (self.scheduler.remark, *(subject.main.source.remark for subject in subjects)):
            if remark:
                note(remark)

    def read_again(self, inherited_replies: Mapping[int, Container[str]]) -> None:
        """Replaces the answers at these places, for logs that hold copies of another's replies."""
        for place, (answer, _runs) in self._read(self._subjects, inherited_replies).items():
            self.answers[place] = answer

    def _read(
        self, subjects: list[Subject], inherited: Mapping[int, Container[str]]
    ) -> dict[int, tuple[AnswerT, RunsShown]]:
        """Without those that prove to hold no work."""

        def job(place: int) -> list[tuple[AnswerT, RunsShown]]:
            subject = subjects[place]
            if inherited[place] or not subject.loaded:
                # The scheduler holds on to the original, and so would to all that was read.
                subject = subject.reopened(inherited[place])
                subject.keep_history(self._keep_history)
                subject.read_all()
                if subject.shown_if and not subject.shown_if(subject):
                    return []
            return [(self._answer(subject), runs_shown(subject))]

        sizes = {place: _size_of(subjects[place]) for place in inherited if subjects[place].stands_alone}
        # The largest go first, so that no core is left with one at the end.
        alone = sorted(sizes, key=sizes.__getitem__, reverse=True)
        found = {place: job(place) for place in inherited if place not in sizes}
        with closing(self._each(job, alone, sum(sizes.values()))) as done:
            found.update(_with_progress(done, len(alone)))
        return {place: answer[0] for place, answer in found.items() if answer}

    def _each(
        self, job: Callable[[int], ResultT], places: list[int], size: int
    ) -> Generator[tuple[int, ResultT], None, None]:
        if (workers := min(len(places), size // _BYTES_PER_WORKER, _cores())) < 2:
            return ((place, job(place)) for place in places)
        from diagtui.cli.parallel import in_parallel

        if prices := self._request.opener.options.prices:
            # Once, and not in each worker.
            prices.load()
        return in_parallel(job, places, workers)


def _with_progress(items: Iterable[ResultT], total: int) -> Iterator[ResultT]:
    """Counts the items on a line of the terminal, once they take a while."""
    shown_from, is_shown = monotonic() + _PROGRESS_AFTER_SECONDS, False
    try:
        for done, item in enumerate(items, 1):
            yield item
            if is_shown := monotonic() >= shown_from and sys.stderr.isatty():
                _show(_("Reading: {done:,} of {total:,}").format(done=done, total=total))
    finally:
        if is_shown:
            _show("")


def _show(text: str) -> None:
    with suppress(OSError):
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _size_of(subject: Subject) -> int:
    with suppress(OSError):
        return subject.main.source.path.stat().st_size if subject.main.source.path else 0
    return 0
