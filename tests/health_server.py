"""A stand-in for a server's health endpoints, on loopback."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from diagtui_core.formats.server.poll import ATTENTION, METRICS, READINESS
from tests.run_server import Answer, Request


class Drip(NamedTuple):
    """Sends these bytes, and then one more space every few milliseconds, for ever."""

    opening: bytes


def as_json(value, status=200):
    return Answer(status, json.dumps(value).encode())


def readiness(missing=(), drift=(), packs="ok"):
    contracts = {"missing": list(missing), "argumentDrift": list(drift)}
    status = "degraded" if missing or drift else "ok"
    return as_json({"status": status, "toolContracts": contracts, "packs": packs, "node": "PRIVATE"})


def attention(*states):
    return as_json({"items": [{"title": "PRIVATE", "state": state} for state in states], "next": "PRIVATE"})


def metrics(accepted=10, slots=3):
    text = f"""\
# HELP chat_admission_total PRIVATE
# TYPE chat_admission_total counter
chat_admission_total{{result="accepted"}} {accepted}
# TYPE worker_slots gauge
worker_slots {slots}
# TYPE first_text_seconds histogram
first_text_seconds_bucket{{le="+Inf"}} 4
first_text_seconds_sum 1.5
first_text_seconds_count 4
"""
    return Answer(200, text.encode())


class HealthServer:
    """`answers` may be changed at any time. Leaving the `with` fails on any method but GET."""

    def __init__(self, answers=(), *, base="", tls=None):
        self.answers = {READINESS: readiness(), ATTENTION: attention("running"), METRICS: metrics()}
        self.answers.update(answers)
        self.base, self.requests = base, []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.stand_in = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}{base}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        assert {request.method for request in self.requests} <= {"GET"}

    def asked(self, endpoint):
        return sum(request.target == endpoint for request in self.requests)


class _Handler(BaseHTTPRequestHandler):
    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def log_message(self, *_):
        """Requests hold credentials, and the tests search stderr for those."""

    def _serve(self):
        server = self.server.stand_in
        server.requests.append(
            Request(self.command, self.path, {k.lower(): v for k, v in self.headers.items()})
        )
        answer = server.answers.get(self.path.partition("?")[0].removeprefix(server.base), Answer(404))
        with suppress(OSError):
            if isinstance(answer, Drip):
                self.wfile.write(answer.opening)
                while self.wfile.write(b" "):
                    time.sleep(0.02)
            # None hangs up without a word.
            elif answer:
                self.send_response(answer.status)
                for name, value in {"content-length": len(answer.body), **answer.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(answer.body)
