"""A server's answers over time, as `Evidence`. Only a round that changes something is an event."""

from collections import deque
from typing import Any

import msgspec
from msgspec.structs import replace

from diagtui_core import limits
from diagtui_core.activity import Outlook
from diagtui_core.errors import InputError
from diagtui_core.evidence import Evidence, Options
from diagtui_core.formats.server import pages
from diagtui_core.formats.server.poll import ATTENTION, ENDPOINTS, PARTIAL, READINESS, Poll
from diagtui_core.formats.server.problems import READY, RESTS_ON, problems_of
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import (
    COMPLETE,
    INCOMPLETE,
    Badge,
    Finding,
    Integrity,
    Severity,
    Snapshot,
    Tone,
    View,
    in_reading_order,
    worst_open,
)
from diagtui_core.sources.lines import LineFramer
from diagtui_core.tables import Table
from diagtui_core.timeline.history import History, Label, Mark
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.phrases import phrase

_MARKS = {Severity.WARNING: Mark.WARNING, Severity.ERROR: Mark.ERROR}
_COUNTS = {"running": N_("running at least"), "needs_action": N_("needs action at least")}


class Health(Evidence):
    pages = ("health", "metrics", "integrity")
    reads_back = False

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.history = History()
        self._owner = self.history.add_owner("")
        self._framer = LineFramer(cr_ends_line=False)
        self._latest = self._previous = Poll(0)
        self._answered_at: int | None = None
        # For each event, its round less the metrics, and the findings that were open after it.
        self._states: list[tuple[Poll, tuple[Finding, ...]]] = []
        self._open: dict[tuple[str, str], Finding] = {}
        self._resolved: deque[Finding] = deque(maxlen=limits.RETAINED_PROBLEMS)

    def feed(self, data: bytes, arrived: int | None = None) -> None:
        for block in self._framer.feed(data):
            for line in block.lines:
                try:
                    self._take(msgspec.json.decode(line, type=Poll))
                except msgspec.DecodeError:
                    raise InputError(
                        _("a server's health is not read from a file; use --server URL")
                    ) from None

    def reach_end(self) -> None:
        """Every line is whole."""

    def catch_up(self) -> bool:
        self.history.marks()
        return False

    def snapshot(self, view: View) -> Snapshot:
        (poll, found), count = self._state_at(view), self.count_in(view)
        findings = in_reading_order([*found, *(f for f in self._resolved if (f.end_line or 0) <= count)])
        # What is known only from before readiness fell silent comes after that silence.
        cause = worst_open(sorted(found, key=lambda f: (f.about != READINESS, f.code not in RESTS_ON)))
        work = poll.attention
        visibility = Badge("polled", Tone.INFO, _("What happens between two rounds of requests is not seen"))
        return Snapshot(
            format="server",
            name=None,
            authority=_("the server"),
            stage=_stage(poll),
            integrity=_integrity(poll),
            reasons=_reasons(poll),
            visibility=visibility if count else Badge("nothing", Tone.WARNING, _("No answer yet")),
            last_seen=self._answered_at if view.cursor is None else poll.time or None,
            counts=tuple((label, work[state]) for state, label in _COUNTS.items()) if work else (),
            findings=findings,
            outlook=_outlook(poll, cause),
            cause=cause,
            extra=pages.as_json(poll, self._rates(view)),
        )

    def table(self, page: str, view: View) -> Table:
        poll, _found = self._state_at(view)
        if page == "metrics":
            return pages.metrics_table(poll, self._rates(view))
        return pages.health_table(poll) if page == "health" else pages.endpoints_table(poll)

    def receipt(self, view: View | None = None) -> dict[str, Any]:
        return {"status": _integrity(self._latest).word, "reason_codes": list(_reasons(self._latest))}

    def _state_at(self, view: View) -> tuple[Poll, tuple[Finding, ...]]:
        if view.cursor is None:
            return self._latest, tuple(self._open.values())
        return self._states[count - 1] if (count := self.count_in(view)) else (Poll(0), ())

    def _rates(self, view: View) -> dict[str, float]:
        """For each second between the last two rounds. None across a restart, which resets every counter."""
        now, before = self._latest, self._previous
        if view.cursor is not None or not (now.metrics and before.metrics and now.time > before.time):
            return {}
        growth = {
            name: series.value - old.value
            for name, series in now.metrics.series.items()
            if (old := before.metrics.series.get(name))
            and series.is_counter
            and series.value is not None
            and old.value is not None
        }
        if any(amount < 0 for amount in growth.values()):
            return {}
        return {name: amount * SECOND / (now.time - before.time) for name, amount in growth.items()}

    def _take(self, poll: Poll) -> None:
        self._previous, self._latest = self._latest, poll
        if poll.readiness or poll.attention or poll.metrics:
            self._answered_at = poll.time
        kept, found = replace(poll, metrics=None), {(f.code, f.about): f for f in problems_of(poll)}
        # Silence resolves nothing.
        silent = {READINESS: poll.readiness is None, ATTENTION: poll.attention is None}
        ended = [key for key in self._open if key not in found and not silent.get(RESTS_ON.get(key[0], ""))]
        opened = [key for key in found if key not in self._open]
        changed = {code for code, _about in ended} & {code for code, _about in opened}
        before = self._previous
        if (before.readiness, before.failures) != (poll.readiness, poll.failures):
            stage = _stage(poll)
            self._append_event(kept, Label("answer", stage.word, _integrity(poll).note, stage.tone))
        for key in ended:
            finding = self._open.pop(key)
            self._resolved.append(replace(finding, resolved=True, end_line=self._line, end_time=poll.time))
            self._append_event(kept, Label("resolved", finding.code, tone=Tone.OK))
        for key, finding in found.items():
            self._open[key] = self._dated(finding, self._open.get(key), changed=finding.code in changed)
            if key in opened:
                tone, mark = finding.severity.tone, _MARKS[finding.severity]
                self._append_event(kept, Label("opened", finding.code, finding.message, tone, mark=mark))

    def _dated(self, finding: Finding, earlier: Finding | None, *, changed: bool) -> Finding:
        if earlier:
            message = replace(earlier.phrase, values={**earlier.phrase.values, "said": finding.phrase})
            return replace(earlier, phrase=message, count=finding.count)
        values = {"said": finding.phrase, "time": self._latest.time}
        if changed:
            message = phrase("{said} This changed at {time:time}.", **values)
        else:
            message = phrase("{said} First seen at {time:time}.", **values)
        return replace(finding, phrase=message, line=self._line, time=self._latest.time)

    @property
    def _line(self) -> int:
        return len(self.history) + 1

    def _append_event(self, poll: Poll, label: Label) -> None:
        history, worst = self.history, worst_open(self._open.values())
        label = replace(label, phase=worst.severity.tone if worst else Tone.OK)
        time = max(poll.time, history.times[-1]) if history else poll.time
        history.append(time, self._line, 0, history.label_id(label), self._owner)
        self._states.append((poll, tuple(self._open.values())))


def _stage(poll: Poll) -> Badge:
    status = poll.readiness.status if poll.readiness else None
    if status and (status not in READY or READINESS not in poll.failures):
        return Badge(status, Tone.OK if status in READY else Tone.ERROR)
    failure = poll.failures.get(READINESS)
    return Badge(failure.how.value, Tone.ERROR, failure.cause) if failure else Badge("unknown", Tone.MUTED)


def _integrity(poll: Poll) -> Integrity:
    read = len(ENDPOINTS) - len(poll.failures) if poll.time else 0
    status = INCOMPLETE if poll.readiness is None else PARTIAL if poll.failures else COMPLETE
    return status.noting(_("{read} of {count} endpoints read").format(read=read, count=len(ENDPOINTS)))


def _reasons(poll: Poll) -> tuple[str, ...]:
    return tuple(sorted({finding.code for finding in problems_of(poll) if finding.page == "integrity"}))


def _outlook(poll: Poll, cause: Finding | None) -> Outlook:
    if poll.readiness is None or (cause and cause.code not in RESTS_ON):
        return Outlook.CANNOT_TELL
    return Outlook.NEEDS_YOU if cause else Outlook.WORKING
