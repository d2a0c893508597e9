"""Findings from one round's answers. `about` distinguishes findings of one code."""

from collections.abc import Iterator

from diagtui_core.formats.server.poll import (
    ATTENTION,
    READINESS,
    EndpointFailure,
    FailureKind,
    Poll,
    Readiness,
    Tools,
)
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import Phrase, counted, phrase
from diagtui_core.wording.text import listing

# The word for a healthy server is not published. Any but these is never taken for it.
READY = ("ok", "ready", "healthy", "up", "pass")
FAILING_PACKS = {
    "degraded": phrase("The packs are degraded: the check fails for some tenant."),
    "unavailable": phrase("The packs are unavailable: the check fails for every tenant."),
    "unreachable": phrase("The packs are unreachable: the subscriptions cannot be read."),
}
# Findings that only an answer of that endpoint can resolve.
RESTS_ON = {
    **dict.fromkeys(("server_degraded", "tools_missing", "argument_drift", "packs_failing"), READINESS),
    "work_needs_action": ATTENTION,
}
_MOST_NAMED = 10


def problems_of(poll: Poll) -> Iterator[Finding]:
    down = (own := poll.failures.get(READINESS)) and own.how is FailureKind.UNREACHABLE
    for endpoint, failure in poll.failures.items():
        is_repeat = down and endpoint != READINESS and failure.how is FailureKind.UNREACHABLE
        if not (is_repeat or is_switched_off(endpoint, failure)):
            yield _of_failure(endpoint, failure)
    if poll.readiness:
        yield from _of_readiness(poll.readiness)
    if count := (poll.attention or {}).get("needs_action"):
        message = counted(
            "At least {count} item of work needs action.",
            "At least {count} items of work need action.",
            count,
        )
        yield Finding("work_needs_action", Severity.WARNING, message, count=count, page="health")


def is_switched_off(endpoint: str, failure: EndpointFailure) -> bool:
    return endpoint == ATTENTION and failure.how is FailureKind.ABSENT


def names_of(tools: Tools) -> str:
    return listing(dict.fromkeys(tools.names), _MOST_NAMED)


def _of_failure(endpoint: str, failure: EndpointFailure) -> Finding:
    severity, values = Severity.ERROR, {"endpoint": endpoint, "cause": failure.cause}
    if failure.how is FailureKind.UNREACHABLE:
        code, message = "server_unreachable", phrase("{endpoint} cannot be reached: {cause}.", **values)
    elif failure.how is FailureKind.NOT_UNDERSTOOD:
        code = "answer_not_understood"
        message = phrase("The answer of {endpoint} was not understood: {cause}.", **values)
    else:
        severity = Severity.ERROR if endpoint == READINESS else Severity.WARNING
        if failure.how is FailureKind.ABSENT:
            code, message = "endpoint_absent", phrase("The server has no {endpoint}: {cause}.", **values)
        else:
            code, message = "endpoint_refused", phrase("The server refused {endpoint}: {cause}.", **values)
    return Finding(code, severity, message, page="integrity", about=endpoint)


def _of_readiness(readiness: Readiness) -> Iterator[Finding]:
    if (tools := readiness.missing) and tools.names:
        message = phrase("The backend lacks tools that the server needs: {tools}.", tools=names_of(tools))
        yield _error("tools_missing", message, tools.digest, len(tools.names))
    if (tools := readiness.argument_drift) and tools.names:
        message = phrase("Calls would fail on their arguments: {tools}.", tools=names_of(tools))
        yield _error("argument_drift", message, tools.digest, len(tools.names))
    if readiness.packs in FAILING_PACKS:
        yield _error("packs_failing", FAILING_PACKS[readiness.packs], readiness.packs)
    if readiness.status == "degraded":
        yield _error("server_degraded", phrase("The server calls itself degraded, whatever its HTTP status."))
    elif readiness.status not in (None, *READY):
        message = phrase(
            "The server's status is {status}, which diagtui does not know.", status=readiness.status
        )
        yield _error("answer_not_understood", message, READINESS)


def _error(code: str, message: Phrase, about: str = "", count: int = 1) -> Finding:
    return Finding(code, Severity.ERROR, message, count=count, page="health", about=about)
