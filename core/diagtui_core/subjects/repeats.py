"""Which subjects only repeat another: a headless run also writes its host's log, under the same id."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeVar

from diagtui_core.subjects.subject import Subject

KeyT = TypeVar("KeyT", bound=Hashable)
# A host's format, and a session's id.
RunId = tuple[str, str]


class RunsShown(NamedTuple):
    """The sessions that a subject shows. It is plain data, so that another process can give it."""

    logs: frozenset[RunId] = frozenset()
    # For a headless run's output: its session, and something that is greater for a later run.
    output: RunId | None = None
    recency: tuple[int, ...] = ()


def runs_shown(subject: Subject) -> RunsShown:
    logs = set()
    for session in subject.sessions:
        if not (session.id and (log := session.root.log)):
            continue
        if host := session.format.output_of:
            began = log.head.first_time if log.parser.timed else 0
            recency = (began or subject.last_written, log.head.last_line, log.head.spent.tokens)
            return RunsShown(output=(host, session.id), recency=recency)
        logs.add((session.format.name, session.id))
    return RunsShown(frozenset(logs))


def repeats_among(shown: Mapping[KeyT, RunsShown]) -> dict[KeyT, KeyT]:
    """From each output that is to be left out, to what stands for it.

    That is the host's log. Without one it is the latest output, whose totals include the earlier runs.
    """
    outputs = sorted(((key, s) for key, s in shown.items() if s.output), key=lambda pair: pair[1].recency)
    if not outputs:
        return {}
    best = {runs.output: key for key, runs in outputs}
    best |= {run: key for key, runs in shown.items() for run in runs.logs}
    return {key: best[runs.output] for key, runs in outputs if best[runs.output] != key}
