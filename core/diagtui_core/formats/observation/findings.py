"""Findings of an observation run: failed, slow, overdue and unfinished operations."""

from collections.abc import Iterator

from diagtui_core.formats.observation.progress import OpenOperation, Problem, RunProgress
from diagtui_core.formats.observation.shapes import short_name
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.language import N_
from diagtui_core.wording.phrases import Phrase, counted, phrase
from diagtui_core.wording.text import listing, noted

# Time for an end record to be written and read once its timeout has fired.
_OVERDUE_AFTER = 2 * SECOND
_FAILED = ("network_error", "http_error", "operation_timeout", "operation_failed")
_SENTENCES = {
    "network_error": N_("{name} got no answer: a network error."),
    "http_error": N_("{name} was answered with {note}."),
    "operation_timeout": N_("{name} timed out after {took:duration}."),
    "operation_failed": N_("{name} ended as {note}."),
    "operation_aborted": N_("{name} was aborted after {took:duration}."),
    "operation_slow": N_("{name} took {took:duration}, where {usual} is usual."),
    "failure_absorbed": N_("{name} absorbed an error ({note})."),
    "tool_refused": N_("A tool call was refused ({name}: {note})."),
    "deadline_reached": N_("{name} reached its deadline with work still under way."),
}


def problem_findings(progress: RunProgress, settling_time: int) -> Iterator[Finding]:
    """One finding a code. It is resolved once things work again and the run has gone on without it."""
    by_code: dict[str, list[Problem]] = {}
    for (code, _), problem in progress.problems.items():
        by_code.setdefault(code, []).append(problem)
    for code, problems in by_code.items():
        first, unrecovered = problems[0], any(problem.unrecovered for problem in problems)
        calm = (progress.last_time or 0) - max(problem.last_time for problem in problems)
        yield Finding(
            code,
            _severity(code, unrecovered),
            _message(code, problems, unrecovered),
            first.line,
            sum(problem.total for problem in problems),
            resolved=not unrecovered and calm >= settling_time,
            time=first.time,
        )


def _severity(code: str, unrecovered: bool) -> Severity:
    if code == "operation_aborted":
        return Severity.INFO
    return Severity.ERROR if unrecovered and code in _FAILED else Severity.WARNING


def _message(code: str, problems: list[Problem], unrecovered: bool) -> Phrase:
    first = problems[0]
    shape = first.shape
    message = Phrase(
        _SENTENCES[code], {"name": shape.name, "note": shape.note, "took": first.took, "usual": shape.usual}
    )
    if first.cause:
        message = phrase("{said} It came after {cause}.", said=message, cause=short_name(first.cause.name))
    if others := len(problems) - 1:
        message = counted(
            "{said} {count} more went the same way.",
            "{said} {count} more went the same way.",
            others,
            said=message,
        )
    recovered = not unrecovered and code in _FAILED
    return phrase("{said} It has worked since.", said=message) if recovered else message


def unfinished_finding(progress: RunProgress) -> Iterator[Finding]:
    """For a run that will not be written further."""
    if flights := list(progress.in_flight.values()):
        names = listing((noted(flight.shape.name, f"op {flight.op}") for flight in flights), most=2)
        message = phrase("No end is recorded for {names}.", names=names)
        yield _about(flights, "operation_unfinished", Severity.ERROR, message)


def overdue_finding(progress: RunProgress, now: int, stall_time: int) -> Iterator[Finding]:
    """For a run that goes on."""
    if flights := [flight for flight in progress.in_flight.values() if now >= _due(flight, stall_time)]:
        first = flights[0]
        values = {"name": first.shape.name, "since": first.time, "timeout": first.timeout}
        if first.timeout:
            message = phrase(
                "{name} has been in flight since {since:time}, past its timeout of {timeout:duration}.",
                **values,
            )
        else:
            message = phrase("{name} has been in flight since {since:time}.", **values)
        yield _about(flights, "operation_overdue", Severity.WARNING, message)


def next_overdue(progress: RunProgress, now: int, stall_time: int) -> int | None:
    dues = (_due(flight, stall_time) for flight in progress.in_flight.values())
    return min((due for due in dues if due > now), default=None)


def _due(flight: OpenOperation, stall_time: int) -> int:
    return flight.time + (flight.timeout + _OVERDUE_AFTER if flight.timeout else stall_time) + 1


def _about(flights: list[OpenOperation], code: str, severity: Severity, message: Phrase) -> Finding:
    first = flights[0]
    return Finding(code, severity, message, first.line, len(flights), time=first.time, page="operations")
