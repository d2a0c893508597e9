"""Each way in which a request can bring no frames, in our own words."""

from diagtui_core.formats.stream.server import code_in
from diagtui_core.snapshot import Tone, Trouble
from diagtui_core.sources.http import why_unreachable

NOT_AN_EVENT_STREAM = Trouble("not_an_event_stream", "The server answered 200, but not with an event stream")
COMPRESSED = Trouble("not_an_event_stream", "The server compressed its answer, although asked not to")
NO_ANSWER = Trouble("connection_lost", "The server sent no answer")
CONNECTION_LOST = Trouble("connection_lost", "The connection ended before the stream did")

_STATUSES = {
    204: ("no_active_stream", "there is no active stream, which says nothing of how the run went"),
    401: ("access_denied", "credentials are missing or were not accepted"),
    403: ("access_denied", "these credentials may not read this run"),
    405: ("method_refused", "this address does not allow GET"),
    409: ("ledger_incomplete", "the run's ledger is empty or incomplete, so evidence is missing"),
}
_REDIRECT = ("redirect_refused", "a redirect, which diagtui never follows")
_OTHER = ("unexpected_status", "no stream was sent")


def status_trouble(status: int, body: bytes = b"") -> Trouble:
    code, meaning = _STATUSES.get(status) or (_REDIRECT if 300 <= status < 400 else _OTHER)
    answer = f"{status} {code_in(body)}".strip()
    return Trouble(
        code, f"The server answered {answer}: {meaning}", Tone.WARNING if status == 204 else Tone.ERROR
    )


def may_pass(status: int) -> bool:
    """Whether the same request could fare better later. A ledger that is empty now may fill."""
    return status in (408, 409, 429) or status >= 500


def connect_trouble(name: str, error: BaseException, *, connected_before: bool) -> Trouble:
    if connected_before:
        return Trouble("connection_lost", f"The server can no longer be reached: {why_unreachable(error)}")
    return Trouble("source_unreadable", f"cannot connect to {name}: {why_unreachable(error)}")
