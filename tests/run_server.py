"""A stand-in for a server's run replay endpoint, on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.support import RECORDINGS

STREAMS = RECORDINGS / "stream"
PATH = "/api/runs/run-1/stream"
DONE = b"data: [DONE]\n\n"
_STREAM_HEADERS = {
    "content-type": "text/event-stream",
    "x-vercel-ai-ui-message-stream": "v1",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
    "transfer-encoding": "chunked",
}


def frame(kind, /, **fields):
    return b"data: %b\n\n" % json.dumps({"type": kind, **fields}).encode()


def frames_of(name):
    return [text + b"\n\n" for text in (STREAMS / name).read_bytes().split(b"\n\n") if text]


INTERRUPTION = frame("data-interruption", data={"reason": "timeout"}) + DONE
RECOVERY = frame("run_recovering", reasonCode="SERVER_DRAINING") + INTERRUPTION
TRUNCATION = frame("chat_sse_truncated") + DONE


class Answer(NamedTuple):
    """A whole response in place of the stream."""

    status: int
    body: bytes = b""
    headers: dict = {}


class EndEarly(NamedTuple):
    """Replays that many frames, sends `last`, and closes properly."""

    frames: int
    last: bytes = INTERRUPTION


class Drop(NamedTuple):
    """Replays that many frames, sends `last`, and closes the socket in mid-body."""

    frames: int
    last: bytes = b""


def Send(body):
    """Sends this in place of a replay, and closes the socket in mid-body."""
    return Drop(0, body)


class Hang(NamedTuple):
    """Takes the request and never answers."""


class Request(NamedTuple):
    method: str
    target: str
    headers: dict


class RunServer:
    """Replays its ledger from the first frame to every request, then follows it until [DONE].

    `mishaps` befall successive requests, one each. Leaving the `with` fails on any method but GET.
    """

    def __init__(
        self, ledger=(), mishaps=(), *, authorization=None, ledger_limit=10_000, keep_alive=None, tls=None
    ):
        self.ledger, self.mishaps = list(ledger), list(mishaps)
        self.authorization, self.ledger_limit, self.keep_alive = authorization, ledger_limit, keep_alive
        self.requests = []
        self.stopped = False
        self.changed = threading.Condition()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.run_server = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}"
        self.url = self.origin + PATH

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._change(stopped=True)
        self._http.shutdown()
        self._http.server_close()
        assert {request.method for request in self.requests} <= {"GET"}

    def append(self, *frames):
        self._change(ledger=[*self.ledger, *frames])

    def require(self, authorization):
        """Open streams are authorised again, and interrupted if they no longer pass."""
        self._change(authorization=authorization)

    def _change(self, **values):
        with self.changed:
            vars(self).update(values)
            self.changed.notify_all()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def log_message(self, *_):
        """Requests hold credentials, and the tests search stderr for those."""

    def _serve(self):
        self.run = run = self.server.run_server
        self.close_connection = True
        headers = {name.lower(): value for name, value in self.headers.items()}
        run.requests.append(Request(self.command, self.path, headers))
        mishap = run.mishaps.pop(0) if run.mishaps else None
        with suppress(ConnectionError):
            if isinstance(mishap, Hang):
                with run.changed:
                    run.changed.wait_for(lambda: run.stopped)
            elif answer := self._refusal(mishap):
                self._head(answer.status, {"content-length": len(answer.body), **answer.headers})
                self.wfile.write(answer.body)
            else:
                self._stream(mishap)

    def _refusal(self, mishap):
        if self.command != "GET":
            return Answer(405, b'{"code":"UI_MESSAGE_READ_ONLY"}')
        if isinstance(mishap, Answer):
            return mishap
        if self.path.partition("?")[0] != PATH:
            return Answer(404)
        if not self._authorised():
            return Answer(403 if "authorization" in self.headers else 401)
        return None if self.run.ledger or mishap else Answer(409)

    def _authorised(self):
        return self.run.authorization in (None, self.headers["authorization"])

    def _stream(self, mishap):
        self._head(200, _STREAM_HEADERS)
        for data in [*self.run.ledger[: mishap.frames], mishap.last] if mishap else self._followed():
            if data:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        if not isinstance(mishap, Drop):
            self.wfile.write(b"0\r\n\r\n")

    def _followed(self):
        run, sent = self.run, 0

        def has_news():
            return sent < len(run.ledger) or run.stopped or not self._authorised()

        while not sent or run.ledger[sent - 1] != DONE:
            with run.changed:
                news = run.changed.wait_for(has_news, run.keep_alive)
            if run.stopped:
                return
            if not news:
                yield b": keep-alive\n\n"
            elif not self._authorised() or sent == run.ledger_limit:
                yield TRUNCATION if self._authorised() else INTERRUPTION
                return
            else:
                yield run.ledger[sent]
                sent += 1

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
