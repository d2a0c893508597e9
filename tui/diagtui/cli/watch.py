"""`diagtui watch`: no screen, and one flushed line for each change."""

import asyncio
import os
import select
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from diagtui.cli.as_json import finding_json
from diagtui.cli.conditions import Conditions
from diagtui.cli.output import flush, note, say, say_json
from diagtui.cli.request import Request
from diagtui.formatting import outlook_word
from diagtui.glyphs import in_ascii
from diagtui.refresh import RefreshLoop
from diagtui_core.errors import InputError
from diagtui_core.instants import iso, moment_of
from diagtui_core.monitor.changes import Change, ChangeKind, ChangeTracker
from diagtui_core.monitor.monitor import Monitor
from diagtui_core.snapshot import Finding, View
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import SubjectSummary
from diagtui_core.wording.language import _
from diagtui_core.wording.text import labelled, listing, noted

_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class _Over(Exception):
    """There is nothing more to watch for."""


def run(args: Namespace) -> int:
    with _leaving_on_signals():
        watch = Watch(Request(args))

        def tell() -> None:
            if not watch.tell():
                raise _Over
            if _nobody_reads():
                raise BrokenPipeError

        with suppress(_Over):
            asyncio.run(RefreshLoop(watch.scheduler, watch.clock, tell).run())
    return int(watch.failed)


class Watch:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._conditions = Conditions(request.args.fail_on or (), request.opener.options.budget)
        self.scheduler, self.clock = request.board_to_follow()
        self.failed = False
        self._monitor = Monitor(self.scheduler, self.clock)
        # Of each subject: what was last held against the conditions, and what has been noted.
        self._tried: dict[Subject, tuple[SubjectSummary, set[str]]] = {}
        self._remark = ""

    def tell(self) -> bool:
        """Prints what has changed, and says whether to go on."""
        view, failures = View(self.clock.as_of(), zone=self.clock.zone), {}
        for change in self._monitor.update():
            if self._request.args.format == "json":
                say_json(_as_json(change, view))
            else:
                say((in_ascii if self._request.ascii else str)(_as_text(change, view)))
            flush()
            # Also one that opened and was resolved between two looks.
            for finding in filter(self._is_failure, change.findings):
                failures[change.name, finding.code] = view.words(finding)
        trackers = self._monitor.trackers
        for gone in self._tried.keys() - trackers.keys():
            del self._tried[gone]
        for subject, tracker in trackers.items():
            if subject not in self._tried or self._tried[subject][0] is not tracker.summary:
                failures |= {(tracker.name, code): said for code, said in self._try(subject, tracker).items()}
        for (name, code), said in failures.items():
            note(_("FAILED: {name}: {code}: {said}").format(name=name, code=code, said=said))
        self._remark_on_the_board()
        self.failed = bool(failures)
        return not (failures or self._input_has_ended())

    def _try(self, subject: Subject, tracker: ChangeTracker) -> dict[str, str]:
        """Says once what the record cannot show. One that is yet to be written meets no condition."""
        summary, view = tracker.summary, self.clock.view_of(subject)
        noted = self._tried[subject][1] if subject in self._tried else set()
        self._tried[subject] = (summary, noted)
        snapshot, remarks = summary.snapshot, [subject.record.source.remark]
        if snapshot and summary.events:
            remarks += [b.said for b in self._conditions.unseen(subject, snapshot, view)]
        for said in filter(None, remarks):
            if said not in noted:
                noted.add(said)
                note(labelled(tracker.name, said))
        if snapshot and (summary.events or summary.condition == "junk"):
            return self._conditions.met(snapshot, view, needs_record=False)
        return {f.code: view.words(f) for f in summary.findings if self._is_failure(f)}

    def _is_failure(self, finding: Finding) -> bool:
        return finding.code != "no_observations" and self._conditions.is_met_by(finding)

    def _remark_on_the_board(self) -> None:
        remark = self.scheduler.remark
        if not self.scheduler.subjects:
            remark = _("nothing to watch yet in {places}").format(
                places=listing(map(str, self.scheduler.places), None)
            )
        if remark and remark != self._remark:
            note(remark)
        self._remark = remark

    def _input_has_ended(self) -> bool:
        """A pipe that has closed would pass for an agent that has stalled."""
        if self._request.args.sources != ["-"] or not self._request.is_single:
            return False
        (subject,) = self.scheduler.subjects
        if failure := subject.record.failure:
            raise InputError(failure.message)
        is_told = subject in self._monitor.trackers and self.clock.view_of(subject).fresh_from is None
        return is_told and not subject.busy and not subject.record.source.connected


def _as_json(change: Change, view: View) -> dict[str, Any]:
    summary = change.summary
    line: dict[str, Any] = {"at": iso(view.as_of.micros), "subject": change.name, "change": change.kind.value}
    if change.state is None:
        line["finding"] = finding_json(change.findings[0], view)
    else:
        line["state"] = change.state
    if change.kind is ChangeKind.STARTED:
        line["integrity"] = summary.integrity and summary.integrity.word
        line["findings"] = [finding_json(finding, view) for finding in change.findings]
    return line | {"outlook": summary.outlook.value, "session_id": change.session, "source": summary.source}


def _as_text(change: Change, view: View) -> str:
    summary, state = change.summary, change.state or ""
    if change.kind is ChangeKind.STARTED:
        integrity = summary.integrity if summary.events else None
        facts = (
            noted(outlook_word(summary.outlook), state if state != summary.outlook else ""),
            integrity and _("integrity {status}").format(status=integrity.word),
            summary.explanation if summary.condition != "unreadable" else "",
            *(_told(finding, view) for finding in change.findings),
        )
        said = " | ".join(filter(None, facts))
    elif change.kind is ChangeKind.INTEGRITY:
        note = summary.integrity and summary.integrity.note
        said = noted(state, note)
    else:
        said = _told(change.findings[0], view) if change.findings else state
    has_others = summary.snapshot and summary.snapshot.session_count > 1
    if change.session and has_others and change.kind is not ChangeKind.STARTED:
        said = _("{said} [session {session}]").format(said=said, session=change.session)
    at = moment_of(view.as_of.micros, view.zone).isoformat(timespec="seconds")
    return f"{at} {change.kind.value} {change.name}: {said}"


def _told(finding: Finding, view: View) -> str:
    """One that has simply ceased still has the sentence that it had while it was open."""
    named = f"{finding.severity.value} {finding.code}"
    is_stale = finding.resolved and not (finding.end_time or finding.end_line)
    return named if is_stale else labelled(named, view.words(finding))


def _nobody_reads() -> bool:
    """Writing would tell, but there may be nothing to write for hours."""
    asking = select.poll()
    with suppress(OSError):  # No file stands behind it.
        asking.register(sys.stdout, 0)
    return any(events & (select.POLLERR | select.POLLHUP) for _descriptor, events in asking.poll(0))


@contextmanager
def _leaving_on_signals() -> Iterator[None]:
    """At once, even from a write that waits for its reader. Nothing is left to flush or to give back."""
    before = {number: signal.getsignal(number) for number in _SIGNALS}
    for number, handler in before.items():
        if handler is not signal.SIG_IGN:
            signal.signal(number, lambda number, _frame: os._exit(128 + number))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
