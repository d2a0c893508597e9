"""The timeline's profile: a period cut into equal buckets, each with its count, mark and phase."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from diagtui_core.snapshot import Tone
from diagtui_core.timeline.history import History, Label, Mark

# Of several marks in one slice the first of these shows. The rare come before the common.
_SHOWN = (Mark.ERROR, Mark.WAIT, Mark.RESTART, Mark.COMPACTION, Mark.WARNING)
_PHASE_SEARCHED = 16


class Bucket(NamedTuple):
    events: int = 0
    mark: Mark = Mark.NONE
    phase: Tone = Tone.MUTED


def profile(histories: Iterable[History[Label]], start: int, end: int, width: int) -> list[Bucket]:
    """One bucket a column. A ledger and a log may hold the same events, so the busiest history counts."""
    slices, length = [Bucket()] * width, end - start + 1
    for history in histories:
        if not history:
            continue
        first, last = (
            min(max((history.time_at(position) - start) * width // length, 0), width - 1)
            for position in (0, -1)
        )
        marks = history.marks()
        edges = [history.count_until(start - 1 - -length * n // width) for n in range(first, last + 2)]
        for column, (begin, stop) in enumerate(pairwise(edges), first):
            known = slices[column]
            mark = next((m for m in _SHOWN if m is known.mark or marks.find(m, begin, stop) >= 0), Mark.NONE)
            leads = stop - begin > known.events or known.phase is Tone.MUTED
            phase = _phase_before(history, stop) if leads else known.phase
            slices[column] = Bucket(max(stop - begin, known.events), mark, phase)
    return slices


def _phase_before(history: History[Label], position: int) -> Tone:
    latest = map(history.label_at, range(position - 1, max(position - _PHASE_SEARCHED, 0) - 1, -1))
    return next((label.phase for label in latest if not label.routine), Tone.MUTED)
