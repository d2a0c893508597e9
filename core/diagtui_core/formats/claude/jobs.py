"""Work that goes on after its call has returned, and the task notifications that tell of it."""

import re
from typing import NamedTuple

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act
from diagtui_core.agent.parsing import Pending

NOTIFICATION = "<task-notification>"
_TAG = re.compile(rb"<(task-id|tool-use-id|status)>([\w.@:-]{1,200})<")
_SEARCHED = 4_000
_GOES_ON = (None, "running")


class TaskNotification(NamedTuple):
    job: str | None
    call: str | None
    # A Monitor's event has none.
    status: str | None


def notification_in(text: bytes) -> TaskNotification | None:
    """The text may still be encoded as JSON. Its own tags come before any that its result may quote."""
    if NOTIFICATION.encode() not in text[:80]:
        return None
    tags = {tag: value.decode() for tag, value in reversed(_TAG.findall(text, 0, _SEARCHED))}
    return TaskNotification(tags.get(b"task-id"), tags.get(b"tool-use-id"), tags.get(b"status"))


class ClaudeJobs:
    def __init__(self) -> None:
        # By the call that began it: a job's own id, and when it expires, if it does.
        self._running: Pending[str, tuple[str, int]] = Pending()
        # The jobs that are subagents, including those that have ended.
        self.subagents: Pending[str, None] = Pending()

    @property
    def are_running(self) -> bool:
        return bool(self._running)

    def begin(self, call: str, job: str, time: int, line: int, lasts: int = 0) -> list[Act]:
        self._running.put(call, (job, lasts and time + lasts))
        return [acts.JobStarted(time, line, hash(call))]

    def begin_subagent(self, call: str, subagent: str, time: int, line: int) -> list[Act]:
        self.subagents.put(subagent, None)
        return [*self.begin(call, subagent, time, line), acts.ChildStarted(time, line, subagent)]

    def notify(self, notification: TaskNotification, time: int, line: int) -> list[Act]:
        call = notification.call if notification.call in self._running else self._call_of(notification.job)
        if call is None:
            return []
        has_expired = 0 < self._running[call][1] <= time
        return self._end(call, time, line) if has_expired or notification.status not in _GOES_ON else []

    def end(self, job: str, time: int, line: int) -> list[Act]:
        call = self._call_of(job)
        return [] if call is None else self._end(call, time, line)

    def _call_of(self, job: str | None) -> str | None:
        return next((call for call, (known, _) in self._running.items() if known == job), None)

    def _end(self, call: str, time: int, line: int) -> list[Act]:
        (job, _), ended = self._running.pop(call), acts.JobEnded(time, line, hash(call))
        return [ended, acts.ChildEnded(time, line, job)] if job in self.subagents else [ended]
