"""Polls a server's endpoints, once or repeatedly. Each round is one line, and no line is kept."""

import asyncio
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import aclosing, suppress
from typing import Any, NamedTuple

import httpx
import msgspec

from diagtui_core import limits
from diagtui_core.formats.server import answers
from diagtui_core.formats.server.answers import NotUnderstood
from diagtui_core.formats.server.poll import (
    ATTENTION,
    ENDPOINTS,
    METRICS,
    READINESS,
    EndpointFailure,
    FailureKind,
    Poll,
)
from diagtui_core.instants import SECOND
from diagtui_core.sources import http
from diagtui_core.sources.streamed import StreamedSource
from diagtui_core.wording.language import _
from diagtui_core.wording.text import size

EVERY_SECONDS = 5.0
# For a whole round. The server gives itself 5 s for the attention list.
DEADLINE_SECONDS = 7.0
# While readiness cannot be read, the pause doubles up to this many times its length.
_MOST_BACKOFF = 12
_SLICE_SECONDS = 0.02
_READERS: dict[str, Callable[[bytes], Any]] = {
    READINESS: answers.read_readiness,
    ATTENTION: answers.read_attention,
    METRICS: answers.read_metrics,
}
# The address of an endpoint or of a run's stream stands for its server.
_KNOWN_PATH = re.compile(rf"(?:{'|'.join(ENDPOINTS)}|/api/runs/[^/]+/stream)?/*$")


class _Answer(NamedTuple):
    content: Any = None
    failure: EndpointFailure | None = None
    # The server asked to be left alone until then.
    not_before: float = 0


class Polling(StreamedSource):
    keeps_bytes = False

    def __init__(self, url: str, headers: Mapping[str, str], now: Callable[[], int], *, follow: bool) -> None:
        """Raises `InputError` for a malformed URL or header. Nothing is sent before the first read."""
        # A connection that idles for 5 s is closed by many servers just as it is used again.
        headers = {**headers, "Connection": "close"}
        self._requests = {
            endpoint: http.build_request(
                url, headers, accept="text/plain" if endpoint == METRICS else "application/json", silence=60
            )
            for endpoint in ENDPOINTS
        }
        address = self._requests[READINESS].url
        path, mark, query = address.raw_path.decode().partition("?")
        base = _KNOWN_PATH.sub("", path, count=1)
        for endpoint, request in self._requests.items():
            request.url = address.copy_with(raw_path=f"{base}{endpoint}{mark}{query}".encode())
        name = http.public_name(address.copy_with(raw_path=base.encode() or b"/")).rstrip("/")
        super().__init__(name, self._rounds, live=follow)
        self.title = name.partition("://")[2]
        self._now = now

    @property
    def has_backlog(self) -> bool:
        """How the server stood at first is no news."""
        if not self.position:
            self._fetch(_SLICE_SECONDS)
        return not self.position

    def _rounds(self, closed: threading.Event) -> Iterator[bytes]:
        transport = http.open_async_transport(self._requests[READINESS].url)
        latest, backoff = dict.fromkeys(ENDPOINTS, _Answer()), 1
        with asyncio.Runner() as runner:
            while True:
                latest |= runner.run(self._round(transport, latest))
                failures = {endpoint: answer.failure for endpoint, answer in latest.items() if answer.failure}
                poll = Poll(self._now(), failures, *(answer.content for answer in latest.values()))
                yield msgspec.json.encode(poll) + b"\n"
                backoff = min(backoff * 2, _MOST_BACKOFF) if poll.readiness is None else 1
                asked_for = latest[READINESS].not_before - self._now() / SECOND
                if not self._live or closed.wait(max(EVERY_SECONDS * backoff, asked_for)):
                    return

    async def _round(
        self, transport: httpx.AsyncHTTPTransport, latest: dict[str, _Answer]
    ) -> dict[str, _Answer]:
        now = self._now() / SECOND
        due = [e for e in ENDPOINTS if e == READINESS or latest[e].not_before <= now]
        return dict(zip(due, await asyncio.gather(*(self._ask(transport, e) for e in due)), strict=True))

    async def _ask(self, transport: httpx.AsyncHTTPTransport, endpoint: str) -> _Answer:
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                response = await transport.handle_async_request(self._requests[endpoint])
                async with aclosing(response):
                    return await self._read(endpoint, response)
        except TimeoutError:
            cause = _("no whole answer came within {seconds:g} s").format(seconds=DEADLINE_SECONDS)
            return _Answer(failure=EndpointFailure(FailureKind.UNREACHABLE, cause))
        except http.FAILURES as error:
            return _Answer(failure=EndpointFailure(FailureKind.UNREACHABLE, http.why_unreachable(error)))

    async def _read(self, endpoint: str, response: httpx.Response) -> _Answer:
        status, now = response.status_code, self._now() / SECOND
        if response.is_success:
            try:
                return _Answer(_READERS[endpoint](await _body(response)))
            except NotUnderstood as why:
                return _Answer(failure=EndpointFailure(FailureKind.NOT_UNDERSTOOD, str(why)))
        content = None
        if endpoint == READINESS and status == httpx.codes.SERVICE_UNAVAILABLE:
            # It may still say what is wrong.
            with suppress(NotUnderstood):
                content = answers.read_readiness(await _body(response))
        how = FailureKind.ABSENT if status == httpx.codes.NOT_FOUND else FailureKind.REFUSED
        wait = http.retry_after(response, now)
        return _Answer(content, EndpointFailure(how, _refusal(status)), wait and now + wait)


async def _body(response: httpx.Response) -> bytes:
    if response.headers.get("content-encoding", "identity").lower() != "identity":
        raise NotUnderstood(_("it is compressed, although the server was asked not to do that"))
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > limits.ANSWER_BYTES:
            limit = size(limits.ANSWER_BYTES)
            raise NotUnderstood(_("it is longer than the limit of {size}").format(size=limit))
    return bytes(body)


def _refusal(status: int) -> str:
    if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        return _("HTTP {status}, for missing or unaccepted credentials").format(status=status)
    if httpx.codes.is_redirect(status):
        return _("HTTP {status}, a redirect, which diagtui never follows").format(status=status)
    return f"HTTP {status}"
