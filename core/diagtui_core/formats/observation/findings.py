"""Where the run went wrong, as far as its records tell."""

from collections.abc import Iterator

from diagtui_core.formats.observation.progress import Flight, Problem, Progress
from diagtui_core.formats.observation.shapes import short_name
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.text import duration, elapsed, listing, plural

# Time for an end record to be written and read once its timeout has fired.
_OVERDUE_AFTER = 2 * SECOND
_FAILED = ("network_error", "http_error", "operation_timeout", "operation_failed")
_SENTENCES = {
    "network_error": "{name} got no answer: a network error",
    "http_error": "{name} was answered with {note}",
    "operation_timeout": "{name} timed out after {took}",
    "operation_failed": "{name} ended as {note}",
    "operation_aborted": "{name} was aborted after {took}",
    "operation_slow": "{name} took {took}, where {usual} is usual",
    "failure_absorbed": "{name} absorbed an error ({note})",
    "tool_refused": "A tool call was refused ({name}: {note})",
    "deadline_reached": "{name} reached its deadline with work still under way",
}
_OTHERS = {"failure_absorbed": "stage", "tool_refused": "tool", "deadline_reached": "stage"}


def problem_findings(progress: Progress, settling_time: int) -> Iterator[Finding]:
    """One finding a code. It is resolved once things work again and the run has gone on without it."""
    by_code: dict[str, list[Problem]] = {}
    for (code, _), problem in progress.problems.items():
        by_code.setdefault(code, []).append(problem)
    for code, problems in by_code.items():
        first, standing = problems[0], any(problem.standing for problem in problems)
        calm = (progress.last_time or 0) - max(problem.last_time for problem in problems)
        yield Finding(
            code,
            _severity(code, standing),
            _message(code, problems, standing),
            first.line,
            sum(problem.total for problem in problems),
            resolved=not standing and calm >= settling_time,
            time=first.time,
        )


def _severity(code: str, standing: bool) -> Severity:
    if code == "operation_aborted":
        return Severity.INFO
    return Severity.ERROR if standing and code in _FAILED else Severity.WARNING


def _message(code: str, problems: list[Problem], standing: bool) -> str:
    first = problems[0]
    shape = first.shape
    text = _SENTENCES[code].format(
        name=shape.name, note=shape.note, took=duration(first.took), usual=shape.usual
    )
    if first.cause:
        text += f" after {short_name(first.cause.name)}"
    if len(problems) > 1:
        text += f"; likewise {plural(len(problems) - 1, 'other ' + _OTHERS.get(code, 'operation'))}"
    if not standing and code in _FAILED:
        text += "; it has worked since"
    return text + "."


def unfinished_finding(progress: Progress) -> Iterator[Finding]:
    """For a run that will not be written further."""
    if flights := list(progress.in_flight.values()):
        names = listing((f"{flight.shape.name} (op {flight.op})" for flight in flights), most=2)
        yield _about(flights, "operation_unfinished", Severity.ERROR, f"No end is recorded for {names}.")


def overdue_finding(progress: Progress, now: int, stall_time: int) -> Iterator[Finding]:
    """For a run that goes on."""
    flights = [
        flight
        for flight in progress.in_flight.values()
        if now - flight.time > (flight.timeout + _OVERDUE_AFTER if flight.timeout else stall_time)
    ]
    if flights:
        first = flights[0]
        limit = f", past its timeout of {duration(first.timeout)}" if first.timeout else ""
        message = f"{first.shape.name} has been in flight for {elapsed(now - first.time)}{limit}."
        yield _about(flights, "operation_overdue", Severity.WARNING, message)


def _about(flights: list[Flight], code: str, severity: Severity, message: str) -> Finding:
    first = flights[0]
    return Finding(code, severity, message, first.line, len(flights), time=first.time, page="operations")
