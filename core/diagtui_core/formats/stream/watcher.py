"""Requests a run's stream, and requests it again for as long as that may bring more."""

import re
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from typing import NamedTuple

import httpx

from diagtui_core.formats.stream import answers
from diagtui_core.formats.stream.frames import TRUNCATED
from diagtui_core.formats.stream.replays import Passed, Replay
from diagtui_core.formats.stream.server import MANUAL_RECOVERY, TRUNCATION_MESSAGE, pause_message
from diagtui_core.snapshot import Tone, Trouble
from diagtui_core.sources.http import FAILURES, open_transport, public_name
from diagtui_core.sources.streamed import Condition, Item

_STARTS_AS_EVENTS = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:data|event|id|retry)?:")
_HEAD_BYTES = 16
_ERROR_BODY_BYTES = 4096


class Outcome(NamedTuple):
    trouble: Trouble | None
    worth_repeating: bool = False


class Watcher:
    """A `StreamedSource`'s producer. Without `follow` it asks once, and hands the body over as it is."""

    def __init__(self, request: httpx.Request, delays: Sequence[float], *, follow: bool) -> None:
        self._request = request
        self._delays = delays
        self._follow = follow
        self._passed = Passed()
        self._connected_before = False

    def produce(self, closed: threading.Event) -> Iterator[Item]:
        fruitless = most_lines = 0
        while True:
            trouble, worth_repeating = yield from self._ask()
            if len(self._passed.hashes) > most_lines:
                fruitless, most_lines = 0, len(self._passed.hashes)
            if not (trouble and worth_repeating and self._follow):
                yield Condition(trouble)
                return
            if fruitless == len(self._delays):
                yield Condition(trouble._replace(message=f"{trouble.message}; no longer reconnecting"))
                return
            yield Condition(trouble._replace(message=f"{trouble.message}; reconnecting"))
            if closed.wait(self._delays[fruitless]):
                return
            fruitless += 1

    def _ask(self) -> Generator[Item, None, Outcome]:
        try:
            with (
                open_transport(self._request.url) as transport,
                closing(transport.handle_request(self._request)) as response,
            ):
                self._connected_before = True
                if response.status_code == httpx.codes.OK:
                    return (yield from self._relay(response))
                return (yield from self._refusal(response))
        except (httpx.ConnectError, httpx.ConnectTimeout, OSError, UnicodeError) as error:
            name = public_name(self._request.url)
            return Outcome(
                answers.connect_trouble(name, error, connected_before=self._connected_before), True
            )
        except httpx.HTTPError:
            self._connected_before = True
            return Outcome(answers.NO_ANSWER, True)

    def _refusal(self, response: httpx.Response) -> Generator[Item, None, Outcome]:
        status = response.status_code
        # Said at once, in case the body never comes.
        yield Condition(answers.status_trouble(status))
        body = _first_bytes(_body(response), _ERROR_BODY_BYTES)
        return Outcome(answers.status_trouble(status, body), answers.may_pass(status))

    def _relay(self, response: httpx.Response) -> Generator[Item, None, Outcome]:
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            return Outcome(answers.COMPRESSED)
        body, head = _body(response), b""
        # A capture on a plain file server comes under another type, so its first bytes decide.
        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            head = _first_bytes(body, _HEAD_BYTES)
            if not _STARTS_AS_EVENTS.match(head):
                return Outcome(answers.NOT_AN_EVENT_STREAM)
        replay = Replay(self._passed)
        said: Condition | None = None
        for data in chain([head], body):
            news = list(replay.feed(data))
            yield from news if self._follow else [data]
            # Earlier trouble stands until the replay is back where it was.
            condition = Condition(_notice_trouble(replay) if self._follow else None)
            if replay.caught_up and condition != said:
                yield (said := condition)
        news = list(replay.end())
        yield from news if self._follow else []
        return self._outcome(replay)

    def _outcome(self, replay: Replay) -> Outcome:
        if replay.pause:
            return Outcome(_notice_trouble(replay), replay.pause.code != MANUAL_RECOVERY)
        if replay.truncated or replay.done:
            return Outcome(_notice_trouble(replay))
        return Outcome(answers.CONNECTION_LOST, True)


def _notice_trouble(replay: Replay) -> Trouble | None:
    if replay.truncated:
        return Trouble(TRUNCATED, TRUNCATION_MESSAGE, Tone.WARNING)
    if pause := replay.pause:
        tone = Tone.ERROR if pause.code == MANUAL_RECOVERY else Tone.WARNING
        return Trouble(pause.state, pause_message(*pause), tone)
    return None


def _body(response: httpx.Response) -> Iterator[bytes]:
    """Ends quietly when the connection breaks: the frames tell whether that was too early."""
    with suppress(*FAILURES):
        yield from response.iter_raw()


def _first_bytes(body: Iterator[bytes], least: int) -> bytes:
    head = b""
    while len(head) < least and (data := next(body, None)) is not None:
        head += data
    return head
