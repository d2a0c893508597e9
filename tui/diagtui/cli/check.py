"""`diagtui check`: the same reading as `explain`, as an exit code."""

from argparse import Namespace
from collections.abc import Iterator

from diagtui.cli.as_json import explained
from diagtui.cli.codes import unknown_code
from diagtui.cli.explain import snapshot_of
from diagtui.cli.output import note, say, say_json
from diagtui.cli.request import Request
from diagtui_core import formats
from diagtui_core.errors import InputError
from diagtui_core.formats import look_up
from diagtui_core.snapshot import Severity, Snapshot, View

_BY_DEFAULT = ("degraded", "error")
# Without the log these could never fail, which would pass for health.
_ONLY_IN_THE_LOG = ("tool_stalled", "model_stalled", "model_running")
_SEVERITIES = [severity.value for severity in Severity]


def run(args: Namespace) -> int:
    conditions = [word.strip() for given in args.fail_on or _BY_DEFAULT for word in given.split(",")]
    for condition in conditions:
        if _ranks().get(condition) == 0:
            raise InputError(
                f"--fail-on takes the mildest status that should fail, which {condition} cannot be"
            )
        if condition not in _SEVERITIES and look_up(condition) is None:
            raise unknown_code(condition)
    request = Request(args)
    subject = request.read_single()
    view = request.view_of(subject)
    snapshot = snapshot_of(subject, view)
    failures = dict(failure for condition in conditions for failure in _failures(snapshot, condition, view))
    if not subject.evidence.count_in(view):
        failures.setdefault("no_observations", "There is no event to judge.")
    if "session_not_found" in {finding.code for finding in snapshot.findings}:
        failures.setdefault("session_not_found", "There is no event of that session to judge.")
    if not snapshot.sessions_read:
        off = next((f.message for f in snapshot.findings if f.code == "harness_unavailable"), None)
        if any(condition in _ONLY_IN_THE_LOG for condition in conditions):
            failures.setdefault(
                "harness_unavailable", off or "Only the harness's log shows that: add --harness."
            )
        elif off:
            note(off)
    if args.format == "json":
        say_json({"ok": not failures, "failures": list(failures), **explained(snapshot, subject, view, args)})
    else:
        verdict = "FAILED" if failures else "ok"
        say(f"{verdict}: integrity {snapshot.integrity.word}, visibility {snapshot.visibility.word}")
        for code, message in failures.items():
            say(f"- {code}: {message}")
    return int(bool(failures))


def _failures(snapshot: Snapshot, condition: str, view: View) -> Iterator[tuple[str, str]]:
    """A status or a severity means that one or worse."""
    if condition in _ranks():
        if snapshot.integrity.rank >= _ranks()[condition]:
            yield snapshot.integrity.word, ", ".join(snapshot.reasons[:10]) or snapshot.integrity.note
        return
    states = [snapshot.stage, snapshot.visibility, *(snapshot.signals or ())]
    if any(session.activity.state == condition for session in snapshot.sessions_read):
        yield condition, "raised"
    for state in states:
        if state.word == condition:
            yield condition, state.note or "raised"
    for reason in snapshot.reasons:
        if _is(reason, condition):
            yield condition, "a reason of the receipt"
    for finding in snapshot.findings:
        severe = condition in _SEVERITIES and finding.severity.rank >= Severity(condition).rank
        if not finding.resolved and (severe or _is(finding.code, condition)):
            yield finding.code, view.words(finding)


def _ranks() -> dict[str, int]:
    return {status.word: status.rank for known in formats.every() for status in known.statuses}


def _is(code: str, condition: str) -> bool:
    entry = look_up(code)
    return condition in (code, entry.code if entry else None)
