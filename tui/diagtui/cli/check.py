"""`diagtui check`: the same reading as `explain`, as a verdict for each subject and one exit code."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any, NamedTuple

from diagtui.cli.as_json import as_of_json, explained
from diagtui.cli.conditions import Conditions
from diagtui.cli.explain import blind_spots, hosts_in_doubt, snapshot_of
from diagtui.cli.many import Answers
from diagtui.cli.output import Section, note, say, say_json, say_sections, say_styled
from diagtui.cli.projects import in_projects
from diagtui.cli.request import Request
from diagtui.cli.revealing import revealed_sections, texts_if_asked
from diagtui.formatting import outlook_word, shows_integrity
from diagtui_core.activity import Outlook
from diagtui_core.agent.rules.endings import CODES as ENDINGS
from diagtui_core.agent.rules.stall import END_MISSING, end_missing
from diagtui_core.errors import InputError
from diagtui_core.snapshot import Snapshot, View
from diagtui_core.subjects.names import subject_names
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import SubjectSummary, summary_of
from diagtui_core.wording.language import _, ngettext
from diagtui_core.wording.text import clauses, labelled

_BY_DEFAULT = ("degraded", "error")
_WELL = (Outlook.WORKING, Outlook.IDLE)
# These are no alarms, but say that some of the work may be out of sight.
_UNSEEN = ("log_not_found", "records_unknown", "job_unseen", "goal_state_unknown", END_MISSING)


class CheckResult(NamedTuple):
    """Plain data, since a subject may be judged in another process."""

    name: str
    snapshot: Snapshot
    view: View
    failures: dict[str, str]
    not_seen: list[str]
    # What `explain` would say, if JSON is wanted.
    explained: dict[str, Any]
    is_headless: bool
    # False if --project leaves it out.
    is_wanted: bool
    revealed: list[Section]


def run(args: Namespace) -> int:
    request = Request(args)
    conditions = Conditions(args.fail_on or _BY_DEFAULT, request.opener.options.budget)
    if request.is_single and not args.project:
        result = _judge(request.read_single(), request, conditions)
        if args.format == "json":
            say_json(_as_json(result))
        else:
            _print([result], args.format)
        return int(bool(result.failures))
    named = args.sources or args.goal_id or args.server
    if not (named or request.logs.agents):
        raise InputError(_("check needs a --goal-id, a file, a folder or --agents"))
    read = Answers(request, lambda subject: _judge(subject, request, conditions))
    scheduler, results = read.scheduler, [result for result in read.answers if result.is_wanted]
    # A host's log does not tell a signal from a person, so the latest output still gates the run.
    latest = {id(result): output for output, result in read.repeats if not result.is_headless}
    for result in () if args.fail_on else results:
        if output := latest.get(id(result)):
            result.failures.update(_bad_ending(output.snapshot, output.view))
    results.sort(key=lambda result: (not result.failures, -result.snapshot.outlook.urgency))
    failures = {} if results else {"no_observations": _("Nothing was found to judge.")}
    if scheduler.remark:
        failures["limit_exceeded"] = scheduler.remark
    codes = list(dict.fromkeys([*failures, *(code for result in results for code in result.failures)]))
    if args.format == "json":
        subjects = [{"name": result.name, **_as_json(result)} for result in results]
        as_of = as_of_json(args, request.clock.as_of())
        say_json({"ok": not codes, "failures": codes, "as_of": as_of, "subjects": subjects})
    else:
        _print(results, args.format)
        for message in failures.values():
            say_styled(_("FAILED: {why}").format(why=message), args.format)
        if results:
            failed = sum(bool(result.failures) for result in results)
            say(_("{failed:,} failed, {passed:,} passed").format(failed=failed, passed=len(results) - failed))
    return int(bool(codes))


def _judge(subject: Subject, request: Request, conditions: Conditions) -> CheckResult:
    args, view = request.args, request.view_of(subject)
    snapshot, texts = snapshot_of(subject, view), texts_if_asked(args, subject, view)
    return CheckResult(
        subject.name,
        snapshot,
        view,
        *_failures_and_unseen(subject, snapshot, view, request, conditions),
        explained(snapshot, subject, view, args) if args.format == "json" else {},
        _is_headless(subject),
        not args.project or in_projects(summary_of(subject, view), args.project),
        list(revealed_sections(snapshot, texts)) if texts else [],
    )


def _failures_and_unseen(
    subject: Subject, snapshot: Snapshot, view: View, request: Request, conditions: Conditions
) -> tuple[dict[str, str], list[str]]:
    trouble, is_goal = subject.main.trouble, subject.main.source.goal
    if trouble and trouble.prevents_reading and not (is_goal and snapshot.lacks_record):
        return {trouble.code: trouble.message}, []
    # A goal with no event fails, unless only its state is asked about, or no event is to be expected.
    is_on_hold = snapshot.goal_state and snapshot.goal_state.is_on_hold and not request.args.fail_on
    state_suffices = snapshot.has_only_goal_state and (
        conditions.need_only_goal_state or is_on_hold or subject.related.too_old
    )
    needs_record = not (state_suffices or (request.logs.agents and snapshot.logs_stand_in))
    failures = conditions.met(snapshot, view, needs_record=needs_record)
    readings = subject.readings if snapshot.authority is None or not needs_record else [subject.main]
    if not (state_suffices or any(r.evidence.count_in(subject.view_of(r, view)) for r in readings)):
        failures.setdefault("no_observations", _("There is no event to judge."))
    if _is_headless(subject) and not request.args.fail_on:
        failures = _bad_ending(snapshot, view) | failures
    # A log that is here and cannot be read is no log that lies elsewhere.
    unread = {session.name for session in subject.related.bound if not session.root.log}
    not_seen = []
    for finding in snapshot.findings:
        if finding.code == "session_not_found":
            failures.setdefault(finding.code, _("There is no event of that session to judge."))
        elif finding.code == "log_not_found" and finding.session in unread:
            failures.setdefault("source_unreadable", view.words(finding))
        elif finding.code in _UNSEEN and finding.code not in failures:
            not_seen.append(view.words(finding))
        elif finding.code == "harness_unavailable":
            note(view.words(finding))
    for blind_spot in conditions.unseen(subject, snapshot, view):
        if blind_spot.failure:
            failures.setdefault(blind_spot.failure, blind_spot.message)
        else:
            not_seen.append(blind_spot.message)
    return failures, [*not_seen, *_out_of_sight(subject, snapshot)]


def _is_headless(subject: Subject) -> bool:
    return any(session.format.output_of for session in subject.sessions)


def _bad_ending(snapshot: Snapshot, view: View) -> dict[str, str]:
    """Nobody sits at a headless run, so any ending but a good one fails it, however mild its finding."""
    activity = snapshot.activity
    if activity is None or (activity.closed and activity.ended_well):
        return {}
    endings = (f for f in snapshot.findings if f.code in ENDINGS.values() and not (f.resolved or f.subagent))
    found = {finding.code: view.words(finding) for finding in endings} if activity.closed else {}
    return found or {END_MISSING: end_missing().words()}


def _out_of_sight(subject: Subject, snapshot: Snapshot) -> Iterator[str]:
    if count := subject.related.too_old:
        yield ngettext(
            "{count} bound session is older than --since, and was not read.",
            "{count} bound sessions are older than --since, and were not read.",
            count,
        ).format(count=count)
    if snapshot.format == "loopx" and snapshot.activity and not (snapshot.sessions_read or snapshot.ended):
        yield (
            _("{said}; {hint}").format(said=snapshot.visibility.note, hint=snapshot.hint)
            if snapshot.hint
            else snapshot.visibility.note
        )
    elif subject.related.without_consent:
        yield snapshot.hint


def _as_json(result: CheckResult) -> dict[str, Any]:
    return {
        "ok": not result.failures,
        "failures": list(result.failures),
        "not_seen": result.not_seen,
    } | result.explained


def _print(results: list[CheckResult], style: str | None) -> None:
    names = subject_names([SubjectSummary(result.name, "", result.snapshot) for result in results])
    for result, name in zip(results, names, strict=True):
        for line in _lines(result, name):
            say_styled(line, style)
        if any(section.rows for section in result.revealed):
            say_sections(result.revealed, style)
            say("")
    passed = [result.snapshot for result in results if not result.failures]
    hosts = hosts_in_doubt(read for snapshot in passed for read in snapshot.sessions_read)
    say_sections(map(blind_spots, hosts), None)


def _lines(result: CheckResult, name: str) -> Iterator[str]:
    """The printed result: `passed` meets the conditions, and `ok` also has nothing open or unseen."""
    snapshot, view, failures, not_seen = result.snapshot, result.view, result.failures, result.not_seen
    doubts = {
        finding.code: view.words(finding)
        for finding in snapshot.findings
        # A ledger has no more than a hint of a loop.
        if (finding.is_open_problem or (finding.code == "tool_loop" and not finding.resolved))
        and finding.code not in failures
        and finding.code not in ("log_not_found", "no_observations", "goal_state_unknown")
    }
    has_files = not snapshot.has_only_goal_state
    in_doubt = (
        doubts or not_seen or snapshot.outlook not in _WELL or (has_files and snapshot.worst_integrity.rank)
    )
    verdict = _("FAILED") if failures else _("passed") if in_doubt else _("ok")
    integrity = _("integrity {status}").format(status=snapshot.worst_integrity.word)
    record = integrity * shows_integrity(snapshot) if has_files else _("no ledger")
    yield labelled(verdict, labelled(name, clauses((outlook_word(snapshot.outlook), record))))
    yield from (f"- {labelled(code, message)}" for code, message in failures.items())
    yield from (
        _("  open: {code}: {said}").format(code=code, said=message) for code, message in doubts.items()
    )
    yield from (f"  {view.words(f)}" for f in snapshot.findings if f.code in ("goal_stopped", "goal_paused"))
    yield from (_("  not seen: {said}").format(said=message) for message in not_seen)
