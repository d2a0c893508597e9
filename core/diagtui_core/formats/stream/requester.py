"""Requests a run's stream, and requests it again for as long as that may bring more."""

import re
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from typing import NamedTuple

import httpx

from diagtui_core.formats.stream.frames import TRUNCATED
from diagtui_core.formats.stream.notices import MANUAL_RECOVERY, ServerNotice, code_in
from diagtui_core.formats.stream.replies import Relayed, StreamReply
from diagtui_core.instants import SECOND
from diagtui_core.snapshot import Tone, Trouble
from diagtui_core.sources import http
from diagtui_core.sources.streamed import Condition, Item
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import elapsed

_STARTS_AS_EVENTS = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:[\w-]+:.*\n)?(?:data|event|id|retry)?:")
_HEAD_BYTES = 16
_ERROR_BODY_BYTES = 4096
_STATUSES = {
    204: ("no_active_stream", N_("there is no active stream, which says nothing of how the run went")),
    401: ("access_denied", N_("credentials are missing or were not accepted")),
    403: ("access_denied", N_("these credentials may not read this run")),
    405: ("method_refused", N_("this address does not allow GET")),
    409: ("ledger_incomplete", N_("the run's ledger is empty or incomplete, so evidence is missing")),
    **dict.fromkeys(range(300, 400), ("redirect_refused", N_("a redirect, which diagtui never follows"))),
}
# With these and from 500 on, the same request could fare better later. A ledger that is empty may fill.
_MAY_PASS = (408, 409, 429)


class _Attempt(NamedTuple):
    trouble: Trouble | None
    worth_repeating: bool = False
    retry_after: float = 0


class Requester:
    """A `StreamedSource`'s producer. Without `follow` it asks once, and hands the body over as it is."""

    def __init__(
        self, request: httpx.Request, delays: Sequence[float], now: Callable[[], int], *, follow: bool
    ) -> None:
        self._request, self._delays, self._now, self._follow = request, delays, now, follow
        self._relayed = Relayed()
        self._connected_before = False

    def produce(self, closed: threading.Event) -> Iterator[Item]:
        fruitless = 0
        while True:
            before = self._relayed.count
            trouble, worth_repeating, retry_after = yield from self._ask()
            fruitless = 0 if self._relayed.count > before else fruitless
            if not (trouble and worth_repeating and self._follow):
                yield Condition(trouble)
                return
            if fruitless == len(self._delays):
                yield _then(trouble, _("{cause}; no longer reconnecting"))
                return
            asked = min(max(retry_after, self._relayed.retry_seconds), http.LONGEST_WAIT_SECONDS)
            if asked > max(self._delays[fruitless], 1):
                yield _then(trouble, _("{cause}; reconnecting after {wait}, as the server asks"), asked)
            else:
                yield _then(trouble, _("{cause}; reconnecting"))
            if closed.wait(max(asked, self._delays[fruitless])):
                return
            fruitless += 1

    def _ask(self) -> Generator[Item, None, _Attempt]:
        request = self._request
        if last_id := self._relayed.last_id:
            headers = [pair for pair in request.headers.raw if pair[0].lower() != b"last-event-id"]
            headers.append((b"Last-Event-ID", last_id))
            request = httpx.Request("GET", request.url, headers=headers, extensions=request.extensions)
        try:
            with (
                http.open_transport(request.url) as transport,
                closing(transport.handle_request(request)) as response,
            ):
                self._connected_before = True
                if response.status_code == httpx.codes.OK:
                    return (yield from self._relay(response))
                return (yield from self._refusal(response))
        except (httpx.ConnectError, httpx.ConnectTimeout, OSError, UnicodeError) as error:
            facts = {"name": http.public_name(request.url), "cause": http.why_unreachable(error)}
            code, message = "source_unreadable", _("cannot connect to {name}: {cause}")
            if self._connected_before:
                code, message = "connection_lost", _("The server can no longer be reached: {cause}")
            return _Attempt(Trouble(code, message.format(**facts)), True)
        except httpx.HTTPError:
            self._connected_before = True
            return _Attempt(no_answer(), True)

    def _refusal(self, response: httpx.Response) -> Generator[Item, None, _Attempt]:
        status = response.status_code
        # Said at once, in case the body never comes.
        yield Condition(_status_trouble(status, b""))
        trouble = _status_trouble(status, _first_bytes(_body(response), _ERROR_BODY_BYTES))
        wait = http.retry_after(response, self._now() / SECOND)
        return _Attempt(trouble, status in _MAY_PASS or status >= 500, wait)

    def _relay(self, response: httpx.Response) -> Generator[Item, None, _Attempt]:
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            return _not_events(_("The server compressed its answer, although asked not to"))
        body, head = _body(response), b""
        # A capture on a plain file server comes under another type, so its first bytes decide.
        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            head = _first_bytes(body, _HEAD_BYTES)
            if not _STARTS_AS_EVENTS.match(head):
                return _not_events(_("The server answered 200, but not with an event stream"))
        reply = StreamReply(self._relayed)
        last_condition: Condition | None = None
        for data in chain([head], body):
            news = reply.feed(data)
            yield news if self._follow else data
            # Earlier trouble stands until the reply is back where the last one was.
            condition = Condition(_notice_trouble(reply) if self._follow else None)
            if reply.caught_up and condition != last_condition:
                yield (last_condition := condition)
        news = reply.end()
        yield news if self._follow else b""
        if reply.pause:
            return _Attempt(_notice_trouble(reply), reply.pause.code != MANUAL_RECOVERY)
        if reply.truncated or reply.done or reply.finished:
            return _Attempt(_notice_trouble(reply))
        return _Attempt(Trouble("connection_lost", _("The connection ended before the stream did")), True)


def no_answer() -> Trouble:
    return Trouble("connection_lost", _("The server sent no answer"))


def _not_events(message: str) -> _Attempt:
    return _Attempt(Trouble("not_an_event_stream", message))


def _status_trouble(status: int, body: bytes) -> Trouble:
    code, meaning = _STATUSES.get(status, ("unexpected_status", N_("no stream was sent")))
    message = _("The server answered {answer}: {meaning}").format(
        answer=f"{status} {code_in(body)}".strip(), meaning=_(meaning)
    )
    return Trouble(code, message, Tone.WARNING if status == 204 else Tone.ERROR)


def _notice_trouble(reply: StreamReply) -> Trouble | None:
    notice = ServerNotice(TRUNCATED, "") if reply.truncated else reply.pause
    return notice.trouble if notice else None


def _then(trouble: Trouble, template: str, seconds: float = 0) -> Condition:
    message = template.format(cause=trouble.message, wait=elapsed(round(seconds) * SECOND))
    return Condition(trouble._replace(message=message))


def _body(response: httpx.Response) -> Iterator[bytes]:
    """Ends quietly when the connection breaks: the frames tell whether that was too early."""
    with suppress(*http.FAILURES):
        yield from response.iter_raw()


def _first_bytes(body: Iterator[bytes], least: int) -> bytes:
    head = b""
    while len(head) < least and (data := next(body, None)) is not None:
        head += data
    return head
