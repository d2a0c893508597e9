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

from diagtui.cli.as_json import finding_json, session_facts
from diagtui.cli.conditions import Conditions
from diagtui.cli.output import flush, note, say, say_json
from diagtui.cli.projects import in_projects
from diagtui.cli.request import Request
from diagtui.cli.revealing import texts_if_asked
from diagtui.error_lines import from_error
from diagtui.formatting import format_last_check, outlook_word, shows_integrity
from diagtui.glyphs import in_ascii
from diagtui.refresh import RefreshLoop
from diagtui_core.errors import InputError
from diagtui_core.instants import iso, moment_of
from diagtui_core.monitor.changes import Change, ChangeKind, ChangeTracker
from diagtui_core.monitor.monitor import Monitor
from diagtui_core.snapshot import Finding, SessionRead, View
from diagtui_core.subjects.names import session_name
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import SubjectSummary
from diagtui_core.subjects.texts import Texts
from diagtui_core.wording.language import _
from diagtui_core.wording.masking import masked
from diagtui_core.wording.text import labelled, listing, noted

_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
_EXCERPT_LENGTH = 200


class _Finished(Exception):
    """There is nothing more to watch for."""


def run(args: Namespace) -> int:
    with _leaving_on_signals():
        watch = Watch(Request(args))

        def report() -> None:
            if not watch.report():
                raise _Finished
            if _nobody_reads():
                raise BrokenPipeError

        with suppress(_Finished):
            asyncio.run(RefreshLoop(watch.scheduler, watch.clock, report).run())
    return int(watch.failed)


class Watch:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._conditions = Conditions(request.args.fail_on or (), request.opener.options.budget)
        self.scheduler, self.clock = request.scheduler_to_follow()
        self.failed = False
        self._monitor = Monitor(self.scheduler, self.clock)
        # What was last held against the conditions, and the notes that have been printed.
        self._checked: dict[Subject, SubjectSummary] = {}
        self._noted: set[str] = set()
        self._remark = ""
        # The sources that --project has let through. One whose file has gone names no project any more.
        self._wanted: set[str] = set()

    def report(self) -> bool:
        """Prints what has changed, and says whether to go on."""
        view, failures = View(self.clock.as_of(), zone=self.clock.zone), {}
        changes = self._monitor.update()
        trackers = self._monitor.trackers
        subjects = (
            {tracker.summary.source: subject for subject, tracker in trackers.items()} if changes else {}
        )
        for change in changes:
            if not self._is_wanted(change.summary):
                continue
            self._print(change, subjects.get(change.summary.source), view)
            # Also one that opened and was resolved between two looks.
            for finding in filter(self._is_failure, change.findings):
                failures[change.name, finding.code] = view.words(finding)
        for subject, tracker in trackers.items():
            if self._checked.get(subject) is not tracker.summary and self._is_wanted(tracker.summary):
                failures |= {(tracker.name, code): why for code, why in self._check(subject, tracker).items()}
        self._checked = {subject: tracker.summary for subject, tracker in trackers.items()}
        for (name, code), message in failures.items():
            note(_("FAILED: {name}: {code}: {said}").format(name=name, code=code, said=message))
        self._note_limits()
        self.failed = bool(failures)
        return not (failures or self._input_has_ended())

    def _is_wanted(self, summary: SubjectSummary) -> bool:
        if in_projects(summary, self._request.args.project):
            self._wanted.add(summary.source)
        return summary.source in self._wanted

    def _print(self, change: Change, subject: Subject | None, view: View) -> None:
        args = self._request.args
        texts = texts_if_asked(args, subject, self.clock.view_of(subject)) if subject else None
        if args.format == "json":
            say_json(_as_json(change, view, texts))
        else:
            say((in_ascii if self._request.config.ascii else str)(_as_text(change, view, texts)))
        flush()

    def _check(self, subject: Subject, tracker: ChangeTracker) -> dict[str, str]:
        """The conditions that fail. Notes once what the file cannot show; an unwritten file fails none."""
        summary, view = tracker.summary, self.clock.view_of(subject)
        snapshot, remarks = summary.snapshot, [subject.main.source.remark]
        if snapshot and summary.events:
            remarks += [b.message for b in self._conditions.unseen(subject, snapshot, view)]
        for message in (labelled(tracker.name, remark) for remark in remarks if remark):
            if message not in self._noted:
                self._noted.add(message)
                note(message)
        if snapshot and (summary.events or summary.condition == "junk"):
            return self._conditions.met(snapshot, view, needs_record=False)
        return {f.code: view.words(f) for f in summary.findings if self._is_failure(f)}

    def _is_failure(self, finding: Finding) -> bool:
        return finding.code != "no_observations" and self._conditions.is_met_by(finding)

    def _note_limits(self) -> None:
        remark = self.scheduler.remark
        if not self.scheduler.subjects:
            remark = _("nothing to watch yet in {places}").format(
                places=listing(map(str, self.scheduler.places), None)
            )
        if remark and remark != self._remark:
            note(remark)
        self._remark = remark

    def _input_has_ended(self) -> bool:
        """Whether the input pipe has closed, which would otherwise look like a stalled agent."""
        if self._request.args.sources != ["-"] or not self._request.is_single:
            return False
        (subject,) = self.scheduler.subjects
        if failure := subject.main.failure:
            raise InputError(failure.message)
        is_tracked = subject in self._monitor.trackers and self.clock.view_of(subject).fresh_from is None
        return is_tracked and not subject.busy and not subject.main.source.connected


def _session_of(change: Change) -> SessionRead | None:
    """The one that changed, or else the one most in need of attention."""
    sessions = change.summary.snapshot.sessions_read if change.summary.snapshot else ()
    return next((session for session in sessions if change.session in (None, session.id)), None)


def _as_json(change: Change, view: View, texts: Texts | None) -> dict[str, Any]:
    summary = change.summary
    line: dict[str, Any] = {"at": iso(view.as_of.micros), "subject": change.name, "change": change.kind.value}
    if change.state is None:
        line["finding"] = finding_json(change.findings[0], view, texts)
    else:
        line["state"] = change.state
    if change.kind is ChangeKind.STARTED:
        line["integrity"] = summary.integrity and summary.integrity.word
        line["findings"] = [finding_json(finding, view, texts) for finding in change.findings]
    line |= {"outlook": summary.outlook.value, "session_id": change.session, "source": summary.source}
    return line | session_facts(_session_of(change), texts)


def _as_text(change: Change, view: View, texts: Texts | None) -> str:
    """Scripts read a line by its first three words, so the session's name follows the message."""
    summary, state, session = change.summary, change.state or "", _session_of(change)
    if change.kind is ChangeKind.STARTED:
        integrity = (
            summary.integrity
            if summary.events and summary.snapshot and shows_integrity(summary.snapshot)
            else None
        )
        facts = (
            noted(outlook_word(summary.outlook), state if state != summary.outlook else ""),
            integrity and _("integrity {status}").format(status=integrity.word),
            summary.explanation if summary.condition != "unreadable" else "",
            *(_format_finding(finding, view) for finding in change.findings),
        )
        message = " | ".join(filter(None, facts))
    elif change.kind is ChangeKind.INTEGRITY:
        note = summary.integrity and summary.integrity.note
        message = noted(state, note)
    elif change.kind is ChangeKind.FINISHED and session:
        message = format_last_check(session.activity)
    else:
        message = _format_finding(change.findings[0], view) if change.findings else state
    has_others = summary.snapshot and summary.snapshot.session_count > 1
    if change.session and has_others and change.kind is not ChangeKind.STARTED:
        message = _("{said} [session {session}]").format(said=message, session=change.session)
    if session and session.project:
        message += f" [{session_name(session)}]"
    if texts:
        message = " | ".join(filter(None, (message, *_revealed(change, session, texts))))
    at = moment_of(view.as_of.micros, view.zone).isoformat(timespec="seconds")
    return f"{at} {change.kind.value} {change.name}: {message}"


def _revealed(change: Change, session: SessionRead | None, texts: Texts) -> Iterator[str]:
    """The title, and what the change is about, short enough for one line."""
    if session:
        yield texts.title(session.id)
    if session and change.kind is ChangeKind.FINISHED:
        yield masked(texts.last_answer(session.activity), _EXCERPT_LENGTH, one_line=True)
    for call, output in map(texts.finding, change.findings[:1]):
        yield masked(call, _EXCERPT_LENGTH, one_line=True)
        yield masked(from_error(output), _EXCERPT_LENGTH, one_line=True)


def _format_finding(finding: Finding, view: View) -> str:
    """A finding in words. One that simply ceased gets none, since its sentence is no longer true."""
    named = f"{finding.severity.value} {finding.code}"
    is_stale = finding.resolved and not (finding.end_time or finding.end_line)
    return named if is_stale else labelled(named, view.words(finding))


def _nobody_reads() -> bool:
    """Whether stdout's reader has gone. A write would show it, but there may be none for hours."""
    asking = select.poll()
    with suppress(OSError):  # No file stands behind it.
        asking.register(sys.stdout, 0)
    return any(events & (select.POLLERR | select.POLLHUP) for _descriptor, events in asking.poll(0))


@contextmanager
def _leaving_on_signals() -> Iterator[None]:
    """Exits at once on a signal, even from a blocked write. There is nothing to flush or restore."""
    before = {number: signal.getsignal(number) for number in _SIGNALS}
    for number, handler in before.items():
        if handler is not signal.SIG_IGN:
            signal.signal(number, lambda number, _frame: os._exit(128 + number))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
