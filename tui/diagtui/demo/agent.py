"""A scripted dsh agent: the log that the harness would write, and the ledger that its observer would."""

from typing import Any

import msgspec

from diagtui_core.formats.loopx.contract.records import CAPABILITY, EVENT_SCHEMA, STATS_SCHEMA
from diagtui_core.instants import SECOND, iso

# A time in microseconds, and the bytes that are appended then.
Write = tuple[int, bytes]
_KINDS = {
    "turn/start": "turn_started",
    "turn/end": "turn_ended",
    "step/start": "step_started",
    "step/end": "step_ended",
    "user/message": "user_message",
    "tool/call": "tool_called",
    "tool/result": "tool_completed",
}
_FIELDS = (
    "callId",
    "error.code",
    "id",
    "message.source.callId",
    "name",
    "reason.kind",
    "source.kind",
    "step",
    "turn",
)


class HarnessWriter:
    def __init__(
        self, goal: str, start: int, *, session: str = "session-1", bound: int = 256, logged: bool = False
    ):
        self.time = start
        self.session = session
        self.ledger: list[Write] = []
        self.log: list[Write] = [(start, _line({"type": "session", "version": 4, "id": session}))]
        self.model = ""
        self.rejected = 0
        self.turn = self.step = 0
        self._ids = {
            "capability_id": CAPABILITY,
            "provider_id": "dsh-session-events",
            "observer_id": f"dsh-session-events-{session}-41303d37-9bd9-43f7",
            "goal_id": goal,
        }
        self._bound = bound
        self._logged = logged
        self._buffer: list[bytes] = []
        self._sequence = self._flushes = self._peak = self._calls = 0
        self._observe("session_started", {}, {})

    def wait(self, seconds: float) -> None:
        self.time += round(seconds * 1000) * 1000

    def begin_turn(self) -> None:
        self.turn, self.step = self.turn + 1, 0
        self.emit("agent/inbox/spliced", placed=0)
        self.emit("turn/start", placed=1)

    def think(self, seconds: float, *, answers: bool = True) -> None:
        """Begins a step, and waits for the model."""
        self.step += 1
        self.emit("step/start")
        if self.step == 1:
            self.emit("user/message", {"message_source_kind": "user"}, placed=0)
        self.wait(seconds)
        if answers:
            usage = {"totalTokens": 1_800 + 140 * self._calls}
            message = {"source": {"model": self.model}, "content": [{"type": "text", "text": "Done."}]}
            self.emit("assistant/message", data={"usage": usage, "message": message if self.model else None})

    def call(self, tool: str, command: str = "") -> str:
        self._calls += 1
        call = f"call_00_{self._calls * 0x9E3779B97F4A7C15F39CC061 % 16**24:024x}"
        arguments = msgspec.json.encode({"command": command}).decode() if command else call
        self.emit(
            "tool/call", {"tool_name": tool}, {"callId": call, "name": tool, "arguments": arguments}, call
        )
        return call

    def finish(self, call: str, error: str = "") -> None:
        summary = {"status": "error", "error_class": error} if error else {"status": "ok"}
        message = {"source": {"callId": call}, "isError": bool(error)}
        self.emit(
            "tool/result", summary, {"message": message, "error": {"code": error} if error else None}, call
        )

    def use(self, tool: str, thinking: float = 0.8, working: float = 0.3, error: str = "") -> None:
        """One whole step with one tool call."""
        self.think(thinking)
        call = self.call(tool)
        self.wait(working)
        self.finish(call, error)
        self.emit("step/end")

    def end_turn(self, reason: str = "completed", thinking: float = 0.8) -> None:
        self.think(thinking, answers=reason != "error")
        self.emit("step/end")
        self.emit("turn/end", {"reason": reason}, {"reason": {"kind": reason}}, placed=1)
        self.flush()

    def dispose(self) -> None:
        self._observe("session_disposed", {}, {})
        self.flush()

    def emit(
        self,
        kind: str,
        summary: dict[str, str] | None = None,
        data: dict[str, Any] | None = None,
        call: str = "",
        placed: int = 2,
    ) -> None:
        """Records one harness event. It carries no position, the turn (`placed` 1) or turn and step (2)."""
        self.wait(0.003)
        place = dict((("turn", self.turn), ("step", self.step))[:placed])
        seq = self._sequence - 1
        if self._logged:
            event = {"type": kind, "seq": seq, "time": self.time // 1000, "data": place | (data or {})}
            self.log.append((self.time, _line(event)))
        own = summary or {} if kind in _KINDS else {"source_event_type": kind}
        references = {"event_seq": str(seq)} | ({"tool_call_id": call} if call else {})
        self._observe(_KINDS.get(kind, "unsupported"), {**place, **own}, references)

    def flush(self) -> None:
        if self._buffer:
            self._flushes += 1
            self._peak = max(self._peak, len(self._buffer))
            self.ledger.append((self.time, b"".join(self._buffer) + _line(self._stats())))
            self._buffer.clear()

    def _observe(self, kind: str, summary: dict[str, Any], references: dict[str, str]) -> None:
        event = {
            "schema_version": EVENT_SCHEMA,
            **self._ids,
            "session_id": self.session,
            "sequence": self._sequence,
            "observed_at": timestamp(self.time),
            "clock": {"source": "harness_event_time", "uncertainty_ms": 0},
            "event_kind": kind,
            "summary": summary,
            "source_refs": references,
        }
        self._sequence += 1
        self._buffer.append(_line(event))
        if len(self._buffer) >= self._bound:
            self.flush()

    def _stats(self) -> dict[str, Any]:
        identity = {"worker_id": "worker-1", "model_id": "scripted", "task_id": self._ids["goal_id"]}
        unnamed = ("environment_id", "tools_id", "budget_id", "adapter_revision", "observer_revision")
        return {
            "schema_version": STATS_SCHEMA,
            **self._ids,
            "run_identity": identity | dict.fromkeys(unnamed, "demo"),
            "event_sources": ["session/created", "session/disposed", "session/event"],
            "source_fields_consumed": [
                *(f"event.data.{name}" for name in _FIELDS),
                "event.seq",
                "event.time",
            ],
            "emitted_at": timestamp(self.time),
            "observed_event_count": self._sequence + self.rejected,
            "accepted_event_count": self._sequence,
            "rejected_event_count": self.rejected,
            "rejected_by_reason": {"identity_invalid": self.rejected} if self.rejected else {},
            "buffer_bound": self._bound,
            "backpressure_drop_count": 0,
            "observer_failure_count": 0,
            "peak_buffered_event_count": self._peak,
            "flush_attempt_count": self._flushes,
            "outbound_endpoints": [],
            "observation_entered_worker_context": False,
            "observation_entered_scheduler_inputs": False,
            "clock_source": "harness_event_time",
        }


def _line(record: dict[str, Any]) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def timestamp(micros: int) -> str:
    """The time in the form of JavaScript's `toISOString`."""
    return f"{iso(micros)[:19]}.{micros % SECOND // 1000:03}Z"
