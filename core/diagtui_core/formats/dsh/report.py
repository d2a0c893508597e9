"""Puts a log's activity into words: the Now panel, `activity` in JSON, and findings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from diagtui_core.formats.dsh.activity import Activity
from diagtui_core.formats.dsh.log import SessionLog
from diagtui_core.instants import iso
from diagtui_core.snapshot import Badge, Finding, Now, Severity, Tone
from diagtui_core.timeline.history import NO_NUMBER
from diagtui_core.wording.text import age, elapsed, plural

LOG_FILE = "harness log"
_TONES = {
    "idle": Tone.PLAIN,
    "model_running": Tone.ACTIVE,
    "tool_running": Tone.ACCENT,
    "waiting_for_approval": Tone.WARNING,
}


class Lag(NamedTuple):
    events: int
    micros: int


class Report:
    def __init__(
        self, log: SessionLog, activity: Activity, lag: Lag, as_of: int, until: int | None, stall: int
    ):
        self._session = log.session
        self._activity = activity
        self._lag = lag
        self._as_of = as_of
        self.doing = activity.doing
        self._subagents = [
            (name, child.doing)
            for name in activity.children
            if name in log.children
            and (child := log.children[name].activity(until))
            and child.doing.state != "idle"
        ]
        self._silence = as_of - _last_sign_of_life(log, activity, until)
        self._approval = _awaited_approval(log, activity, until)
        self.stalled = self.doing.state.endswith("_running") and not self._approval and self._silence >= stall

    def now(self) -> Now:
        doing, activity = self.doing, self._activity
        numbers = (("turn", activity.turn), ("step", activity.step))
        where = " ".join(f"{word} {number}" for word, number in numbers if number != NO_NUMBER)
        place = f"after {where}" if doing.state == "idle" and where else where
        note = ", ".join(filter(None, (doing.tool, f"for {elapsed(self._as_of - doing.since)}", place)))
        behind = f"behind by {plural(self._lag.events, 'event')} ({elapsed(self._lag.micros)})"
        facts = [
            ("log", age(self._as_of - activity.last_time)),
            ("ledger", behind if self._lag.events else "up to date"),
            ("tokens", f"{activity.tokens:,}"),
        ]
        if self._subagents:
            facts.append(("subagents", f"{len(self._subagents)} ({self._subagents[-1][1].state})"))
        if activity.retries:
            facts.append(("retries", f"{activity.retries:,} in this step"))
        return Now(
            Badge(doing.state, Tone.WARNING if self.stalled else _TONES[doing.state], note), tuple(facts)
        )

    def as_json(self) -> dict[str, Any]:
        activity = self._activity
        return {
            "state": self.doing.state,
            "tool": self.doing.tool,
            "since": iso(self.doing.since),
            "elapsed_ms": (self._as_of - self.doing.since) // 1000,
            "session_id": self._session,
            "turn": None if activity.turn == NO_NUMBER else activity.turn,
            "step": None if activity.step == NO_NUMBER else activity.step,
            "last_event_at": iso(activity.last_time),
            "ledger_lag": {"events": self._lag.events, "ms": self._lag.micros // 1000},
            "subagents": [{"state": doing.state, "tool": doing.tool} for _, doing in self._subagents],
            "tokens": activity.tokens,
        }

    def findings(self) -> Iterator[Finding]:
        doing = self.doing
        if self._approval:
            tool, since = self._approval
            message = (
                f"{tool} has waited {elapsed(self._as_of - since)} for a person's approval. This is no stall."
            )
            yield self._finding("waiting_for_approval", message, doing.line, since)
        elif self.stalled:
            code, subject = ("tool_stalled", doing.tool) if doing.tool else ("model_stalled", "The model")
            message = (
                f"{subject} has not answered for {elapsed(self._silence)}. A killed process looks the same."
            )
            yield self._finding(code, message, doing.line, doing.since)
        if loop := self._activity.loop:
            message = (
                f"{loop.tool} was called with identical arguments in {loop.longest:,} consecutive steps."
            )
            yield self._finding(
                "tool_loop", message, loop.first.line, loop.first.time, loop.steps, loop.resolved
            )

    def _finding(
        self, code: str, message: str, line: int, time: int, count: int = 1, resolved: bool = False
    ) -> Finding:
        return Finding(
            code, Severity.WARNING, message, line, count, resolved, self._session, time, other_file=LOG_FILE
        )


def _awaited_children(
    log: SessionLog, activity: Activity, until: int | None
) -> Iterator[tuple[SessionLog, Activity]]:
    """Subagents that an open call waits for. One in the background says nothing of its parent."""
    for name, calls in activity.children.items():
        child = log.children.get(name)
        if child and not calls.isdisjoint(activity.calls) and (state := child.activity(until)):
            yield child, state


def _last_sign_of_life(log: SessionLog, activity: Activity, until: int | None) -> int:
    children = [
        _last_sign_of_life(child, state, until) for child, state in _awaited_children(log, activity, until)
    ]
    return max([activity.last_time, *children])


def _awaited_approval(log: SessionLog, activity: Activity, until: int | None) -> tuple[str, int] | None:
    if activity.approvals:
        return activity.doing.tool or "A tool", activity.doing.since
    for child, state in _awaited_children(log, activity, until):
        if waiting := _awaited_approval(child, state, until):
            return f"A subagent's {waiting[0]}", waiting[1]
    return None
