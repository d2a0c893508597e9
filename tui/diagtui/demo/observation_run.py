"""An invented observation run: three prompts, of which the second meets a search that never answers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from diagtui.demo.agent import timestamp
from diagtui_core.formats.observation.session_ids import session_hash
from diagtui_core.instants import SECOND

_RUN = "d3e0a11c-57b2-4c6e-9f08-2b7a41c9e5d4"
_SEARCH_TIMEOUT_MS = 6_000


class RunWriter:
    """Writes records as the extension would, on a clock that moves only when told to."""

    def __init__(self, start_micros: int) -> None:
        self.lines: list[tuple[float, bytes]] = []
        self.seq = 0
        self._start = start_micros
        self._elapsed = 0.0
        self._session: str | None = None
        self._ops = self._acknowledged = 0

    def wait(self, seconds: float) -> None:
        self._elapsed += seconds

    def start(self) -> None:
        self._write("state", "observe_run_start", mode="snapshot", status="ready")
        self._write("state", "client_connection", mode="snapshot", current=False)
        self._session = session_hash("demo")
        with self._hook("session_start", "startup"):
            self._request("GET", "/health", 30, timeout_ms=1_000)
            self._write("state", "client_connection", None, **{"mode": "change", "from": False, "to": True})
            self._write("decision", "profile_result", branch="inject", chars=412)

    def prompt(self, model_seconds: float, *, search_hangs: bool = False) -> None:
        with self._hook("before_agent_start"):
            self._request("GET", "/health", 9, timeout_ms=1_000)
        with self._hook("context"):
            self._recall(search_hangs)
        self.wait(model_seconds)
        with self._hook("turn_end"):
            self._write("decision", "sync_schedule", branch="sync", connected=True, trigger="turn_end")
        for pending in (2, 1):
            self._deliver(pending)

    def quit(self) -> None:
        with self._hook("session_shutdown", "quit"):
            self.wait(0.01)
            self._write("decision", "shutdown_grace", branch="drained", timeoutMs=500)
            self._write("state", "client_connection", None, **{"mode": "change", "from": True, "to": False})
        self._session = None
        self._write("state", "observe_run_end", mode="snapshot", status="ready", accepted=self.seq, dropped=0)

    def _recall(self, search_hangs: bool) -> None:
        self._write("decision", "recall_request", branch="search", queryChars=64)
        if search_hangs:
            self._request("POST", "/api/v1/search/search", _SEARCH_TIMEOUT_MS, 0, _SEARCH_TIMEOUT_MS)
            self._write(
                "failure",
                "recall_failure",
                errorClass="transport",
                errorCode="context_error",
                disposition="retry",
                branch="legacy_endpoint",
                messageBytes=26,
            )
            self._request("POST", "/api/v1/search/recall", 210)
        else:
            self._request("POST", "/api/v1/search/search", 140, timeout_ms=_SEARCH_TIMEOUT_MS)
        source = "legacy_endpoint" if search_hangs else "context_face"
        self._write("decision", "recall_source", branch=source, resultCount=3)
        self._write("decision", "recall_result", branch="injected", operation="inject", chars=960)

    def _deliver(self, pending: int) -> None:
        self._request("GET", "/api/v1/fs/stat", 14, 404)
        self._request("POST", "/api/v1/fs/mkdir", 22)
        self._request("POST", "/api/v1/content/batch-write", 85, timeout_ms=30_000)
        done = self._acknowledged
        self._acknowledged += 1
        before, after = (sha256(b"%d" % count).hexdigest() for count in (done, done + 1))
        change = {"mode": "change", "from": before, "to": after, "fromCount": done, "toCount": done + 1}
        self._write("state", "sync_ack", None, **change, fromPending=pending, toPending=pending - 1)

    def _request(
        self, method: str, route: str, ms: float, status: int = 200, timeout_ms: int = 10_000
    ) -> None:
        self._ops += 1
        op = self._ops
        self._write(
            "boundary", "client_http", op, phase="begin", method=method, route=route, timeoutMs=timeout_ms
        )
        ms += op * 37 % 101 / 17
        self.wait(ms / 1000)
        outcome = {0: "network_error", 200: "success"}.get(status, "http_error")
        self._write("boundary", "client_http", op, phase="end", outcome=outcome, status=status, durationMs=ms)

    @contextmanager
    def _hook(self, hook: str, reason: str = "none") -> Iterator[None]:
        self._ops += 1
        op, began, names = self._ops, self._elapsed, {"hook": hook, "reason": reason}
        self._write("boundary", "pi_lifecycle", op, phase="begin", **names)
        yield
        ms = (self._elapsed - began) * 1000
        self._write("boundary", "pi_lifecycle", op, phase="end", outcome="success", durationMs=ms, **names)

    def _write(self, kind: str, stage: str, op: int | None = None, **data: object) -> None:
        self.seq += 1
        micros = self._start + int(self._elapsed * SECOND)
        record = {
            "schemaVersion": 1,
            "ts": timestamp(micros),
            "run": _RUN,
            "seq": self.seq,
            "session": self._session,
            "kind": kind,
            "stage": stage,
            "data": data,
            **({"op": op} if op else {}),
        }
        line = json.dumps(record, separators=(",", ":"), sort_keys=True) + "\n"
        self.lines.append((self._elapsed, line.encode()))


def script(start_micros: int) -> list[tuple[float, bytes]]:
    """Each line, with the seconds from the start at which to append it."""
    writer = RunWriter(start_micros)
    writer.start()
    for search_hangs in (False, True, False):
        writer.wait(1.5)
        writer.prompt(2.0, search_hangs=search_hangs)
    writer.wait(2.0)
    writer.quit()
    return writer.lines
