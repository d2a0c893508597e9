"""A run's stream over HTTP, as a `Source`."""

import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple

from diagtui_core.formats.stream.requester import Requester, no_answer
from diagtui_core.sources import Source
from diagtui_core.sources.http import build_request, public_name
from diagtui_core.sources.streamed import Producer, StreamedSource
from diagtui_core.wording.language import _


class Timeouts(NamedTuple):
    """How long to wait for a stream, in seconds."""

    # Before each further request that follows one without new frames: about an hour in all.
    delays: Sequence[float] = (0.5, 1, 2, 4, 8, 16, *[30] * 120)
    # A command that answers once stops at a silence this long, or when its time is up.
    silence: float = 2
    total: float = 10


_PATIENCE = Timeouts()
# The server ends every stream after 300 s, so a longer silence means that the connection is dead.
_DEAD_SECONDS = 330.0
# Waits are made in slices, so that keys are answered and the deadline is noticed.
_SLICE_SECONDS = 0.02
_SLICES_BEFORE_REPLAY = 100


def url_source(
    url: str, headers: dict[str, str], now: Callable[[], int], *, follow: bool, patience: Timeouts = _PATIENCE
) -> Source:
    """Raises `InputError` for a malformed URL or header. Nothing is sent before the first read."""
    request = build_request(url, headers, accept="text/event-stream", silence=_DEAD_SECONDS)
    name, produce = public_name(request.url), Requester(request, patience.delays, now, follow=follow).produce
    return _FollowedUrl(name, produce) if follow else _UrlReadOnce(name, produce, patience)


class _FollowedUrl(StreamedSource):
    def __init__(self, name: str, produce: Producer) -> None:
        super().__init__(name, produce, live=True)
        self._slices_left = _SLICES_BEFORE_REPLAY

    @property
    def has_backlog(self) -> bool:
        """Connecting takes longer than the pause which ends a backlog, and a replay is not live arrival."""
        if self._slices_left and not (self._held.size or self.trouble or self._ended):
            self._slices_left -= not self._fetch(_SLICE_SECONDS)
            return True
        return super().has_backlog


class _UrlReadOnce(StreamedSource):
    """Stops by itself. If the stream was still open then, the source stays `connected`."""

    def __init__(self, name: str, produce: Producer, patience: Timeouts) -> None:
        super().__init__(name, produce, live=True)
        self._silence = patience.silence
        self._answered = False
        self._deadline = threading.Timer(patience.total, self.close)
        self._deadline.daemon = True

    @property
    def has_backlog(self) -> bool:
        return not self._closed.is_set() and super().has_backlog

    def wait(self) -> bool:
        silent = 0.0
        while silent < self._silence and not self._ended and not self._closed.is_set():
            if self._fetch(_SLICE_SECONDS):
                return True
            silent += _SLICE_SECONDS if self._answered else 0
        if not self._answered:
            self.trouble = no_answer()
        elif self.connected and not self.trouble:
            self.remark = _("the connection was still open; this is the run as far as it had come")
        self.close()
        return False

    def close(self) -> None:
        self._deadline.cancel()
        super().close()

    def _fetch(self, timeout: float | None) -> bool:
        if self._deadline.ident is None:
            self._deadline.start()
        fetched = super()._fetch(timeout)
        self._answered |= fetched
        return fetched
