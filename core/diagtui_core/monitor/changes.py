"""The changes of one subject: the difference between what was last announced and its new summary."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from diagtui_core.activity import Outlook, State
from diagtui_core.snapshot import Finding, SessionRead, Severity
from diagtui_core.subjects.goal_findings import may_still_hold
from diagtui_core.subjects.summary import SubjectSummary

# An agent flips between these all the time.
_AT_WORK = {State.MODEL_RUNNING, State.TOOL_RUNNING, State.RETRYING, State.BACKGROUND_RUNNING}
# Its time is that of the latest event, and not of a beginning.
_HAS_NO_START = "clock_ahead"
_OF_GOAL_STATE = ("goal_blocked", "goal_state_unknown")

# One kind of trouble in one agent, of which episode can follow episode.
_FindingKey = tuple[str, str | None, str | None, str]
_Findings = Sequence[Finding]


class ChangeKind(StrEnum):
    STARTED = "started"
    OPENED = "opened"
    RESOLVED = "resolved"
    ACTIVITY = "activity"
    INTEGRITY = "integrity"
    # A turn has ended well, and nothing of it goes on or will wake by itself.
    FINISHED = "finished"
    # It is followed no further. The state says why.
    LEFT = "left"


class Change(Struct, frozen=True):
    kind: ChangeKind
    name: str
    summary: SubjectSummary
    # The one that opened or was resolved. At the start: those that were open before we watched.
    findings: tuple[Finding, ...] = ()
    state: str | None = None
    session: str | None = None


class ChangeTracker:
    """What has been announced of one subject. It goes by content, so reading a file again adds nothing."""

    def __init__(self, summary: SubjectSummary, began: int) -> None:
        """`began` is when watching began."""
        self.summary, self.name = summary, summary.name
        self._began = began
        self._hold = _hold_of(summary)
        self._open: dict[_FindingKey, list[Finding]] = {}
        # What ended by this time has been seen before, in a file that has since lost its events.
        self._seen_until = 0
        # For each session: the time and the number of the last turn whose end is no news.
        self._ended: dict[str, tuple[int, int]] = {}

    def start(self, *, is_new: bool) -> list[Change]:
        """The first changes. Open problems are announced only if the subject has just appeared."""
        summary, (session, state) = self.summary, next(iter(self.summary.states.items()))
        self._open = _by_key(_to_announce(summary))
        problems = [finding for group in self._open.values() for finding in group]
        started = Change(
            ChangeKind.STARTED, self.name, summary, () if is_new else tuple(problems), state, session
        )
        news = [*(self._change(ChangeKind.OPENED, finding) for finding in problems), *self._finished()]
        return [started, *news] if is_new else [started]

    def take_over(self, other: "ChangeTracker") -> None:
        """Adopts the announced problems of a session that has become part of this goal."""
        self._open |= other._open
        self._ended |= other._ended

    def is_ahead_of(self, summary: SubjectSummary) -> bool:
        """Whether events have gone and none has come: the file may be halfway through a rotation."""
        last = self.summary
        return summary.events < last.events and (summary.last_seen or 0) <= (last.last_seen or 0)

    def advance(self, summary: SubjectSummary) -> list[Change]:
        before, self.summary = self.summary, summary
        if summary.events:
            self.name = summary.name
        if summary.events < before.events:
            self._seen_until = max(self._seen_until, before.last_seen or 0)
        is_same = (summary.findings, summary.goal_state) == (
            before.findings,
            before.goal_state,
        ) and before.events
        changes = [] if is_same else list(self._findings(before))
        states = before.states
        changes += [
            Change(ChangeKind.ACTIVITY, self.name, summary, state=state, session=session)
            for session, state in summary.states.items()
            if _phase(summary, state) != _phase(before, states.get(session))
        ]
        if summary.goal_state and (hold := _hold_of(summary)) != self._hold:
            self._hold = hold
            changes.append(Change(ChangeKind.ACTIVITY, self.name, summary, state=hold or "resumed"))
        if (integrity := summary.integrity) and integrity.word != (
            before.integrity and before.integrity.word
        ):
            changes.append(Change(ChangeKind.INTEGRITY, self.name, summary, state=integrity.word))
        return [*changes, *self._finished()]

    def _finished(self) -> Iterator[Change]:
        snapshot = self.summary.snapshot
        for session in snapshot.sessions_read if snapshot else ():
            activity = session.activity
            if activity.state is not State.IDLE:
                self._ended.setdefault(session.id, (0, 0))
                continue
            # In a log that is only now read, a turn may have ended long ago.
            end, known = (activity.since or 0, activity.turn or 0), self._ended.get(session.id)
            self._ended[session.id] = max(end, known or end)
            if end > (known or (self._began, 0)) and _is_done(session):
                yield Change(ChangeKind.FINISHED, self.name, self.summary, (), State.IDLE.value, session.id)

    def _findings(self, before: SubjectSummary) -> Iterator[Change]:
        summary = self.summary
        earlier, later, announced = before.findings, summary.findings, self._open
        still_open = _by_key(_to_announce(summary))
        ended = _by_key(self._newly_ended(before, earlier, later))
        self._open = {key: list(findings) for key, findings in still_open.items()}
        for key in announced | ended | still_open:
            fresh, over = still_open[key], sorted(ended[key], key=_end)
            for old in announced.get(key, ()):
                if same := _continuation(old, fresh, before.last_seen, one_ended=bool(over)):
                    # It is announced again only if it has got worse.
                    if same.severity.rank <= old.severity.rank:
                        fresh.remove(same)
                elif _is_out_of_sight(old, summary):
                    self._open.setdefault(key, []).append(old)
                else:
                    yield self._change(
                        ChangeKind.RESOLVED, over.pop(0) if over else replace(old, resolved=True)
                    )
            for finding in over:
                yield self._change(
                    ChangeKind.OPENED, replace(finding, resolved=False, end_line=None, end_time=None)
                )
                yield self._change(ChangeKind.RESOLVED, finding)
            yield from (self._change(ChangeKind.OPENED, finding) for finding in fresh)

    def _newly_ended(self, before: SubjectSummary, earlier: _Findings, later: _Findings) -> Iterator[Finding]:
        """Findings that were resolved since `before`, but for those in a log that is only now read."""
        # As episodes are folded into one, it keeps the end of the latest.
        known = {(_key_of(f), mark) for f in earlier if f.resolved for mark in _marks(f)}
        new_sessions = self.summary.states.keys() - before.states.keys() - {None}
        since = self._seen_until if before.events else self._seen_until or self._began
        for finding in later:
            if not finding.resolved or finding.severity is Severity.INFO or finding.session in new_sessions:
                continue
            is_known = any((_key_of(finding), mark) in known for mark in _marks(finding))
            if not is_known and (finding.end_time or finding.time or since + 1) > since:
                yield finding

    def _change(self, kind: ChangeKind, finding: Finding) -> Change:
        return Change(kind, self.name, self.summary, (finding,), session=finding.session)


def _to_announce(summary: SubjectSummary) -> Iterator[Finding]:
    """Open problems, and what keeps a session that was read from being judged, however mild it is."""
    snapshot = summary.snapshot
    is_unjudged = snapshot and snapshot.sessions_read and snapshot.outlook is Outlook.CANNOT_TELL
    cause = snapshot.cause if snapshot and is_unjudged else None
    return (finding for finding in summary.findings if finding.is_open_problem or finding is cause)


def _hold_of(summary: SubjectSummary) -> str:
    state = summary.goal_state
    return "" if not (state and state.is_on_hold) else "stopped" if state.stopped else "paused"


def _is_done(session: SessionRead) -> bool:
    activity = session.activity
    wakes_again = activity.wakes_at is not None or activity.recurs
    return session.outlook is Outlook.IDLE and activity.ended_well and not wakes_again


def _continuation(old: Finding, fresh: list[Finding], seen: int | None, *, one_ended: bool) -> Finding | None:
    """The finding that continues `old`. Its start may move; a new episode starts after what was seen."""
    alike = [finding for finding in fresh if _start(finding) == _start(old)]
    if alike or one_ended:
        return min(alike, key=lambda finding: finding.phrase.template != old.phrase.template, default=None)
    for finding in fresh:
        if finding.code == _HAS_NO_START or finding.page == "integrity":
            return finding
        if _start(finding) < (max(seen or 0, _start(old)) if finding.time else _start(old)):
            return finding
    return None


def _is_out_of_sight(old: Finding, summary: SubjectSummary) -> bool:
    """Whether a finding is not resolved, but only absent: its file is gone or empty, or its goal paused."""
    if old.code in _OF_GOAL_STATE and old.session is None:
        return may_still_hold(old, summary.goal_state)
    is_shown = summary.events or (old.page == "integrity" and not summary.condition)
    return not is_shown and old.code != "source_unreadable"


def _by_key(findings: Iterator[Finding]) -> dict[_FindingKey, list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[_key_of(finding)].append(finding)
    return groups


def _key_of(finding: Finding) -> _FindingKey:
    return finding.code, finding.session, finding.subagent, finding.about


def _start(finding: Finding) -> int:
    """Where it begins: by time if it has one, since a rotation moves the lines."""
    return finding.time or finding.subagent_line or finding.line or 0


def _end(finding: Finding) -> int:
    return finding.end_time or finding.end_line or _start(finding)


def _marks(finding: Finding) -> tuple[object, object]:
    return _end(finding), (_start(finding), finding.count)


def _phase(summary: SubjectSummary, state: str | None) -> object:
    """The state, as coarsely as it is announced. An extension or a server is only running or ended."""
    snapshot = summary.snapshot
    if snapshot and summary.events and not (snapshot.activity or summary.condition):
        return snapshot.ended
    return "working" if state in _AT_WORK else state
