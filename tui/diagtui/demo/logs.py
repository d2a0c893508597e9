"""Session logs as Codex, Claude Code and Pi write them, with only the fields that diagtui reads."""

from abc import ABC, abstractmethod
from typing import Any

import msgspec

from diagtui.demo.agent import Write, timestamp
from diagtui_core.instants import SECOND

_WINDOW = 258_400


class LogWriter(ABC):
    def __init__(self, session: str, start: int) -> None:
        self.session, self.time = session, start
        self.writes: list[Write] = []
        self._context, self._calls = 14_000, 0

    def wait(self, seconds: float) -> None:
        self.time += round(seconds * 1000) * 1000

    def use(
        self, tool: str, thinking: float, working: float, *, exit_code: int = 0, **arguments: Any
    ) -> None:
        """One whole step. Without arguments, the call is like no other."""
        self.wait(thinking)
        self.call(tool, **arguments)
        self.wait(working)
        self._result(f"call-{self._calls}", exit_code)

    def call(self, tool: str, **arguments: Any) -> None:
        self._calls += 1
        fresh = 500 + self._calls * 7_919 % 2_300
        self._reply(f"call-{self._calls}", tool, arguments or {"cmd": str(self._calls)}, fresh)
        self._context += fresh

    @abstractmethod
    def _reply(self, call: str, tool: str, arguments: dict[str, Any], fresh: int) -> None: ...

    @abstractmethod
    def _result(self, call: str, exit_code: int) -> None: ...

    def _write(self, kind: str, **fields: Any) -> None:
        record = {"type": kind, "timestamp": timestamp(self.time), **fields}
        self.writes.append((self.time, msgspec.json.encode(record) + b"\n"))


class CodexWriter(LogWriter):
    def __init__(self, session: str, start: int) -> None:
        super().__init__(session, start)
        self._total, self._resets_at = 0, start // SECOND + 3 * 3600
        self._write("session_meta", payload={"id": session, "cli_version": "0.177.3", "history_mode": "full"})

    def begin_turn(self) -> None:
        self._event("task_started")
        self._write("turn_context", payload={"model": "scripted", "approval_policy": "on-request"})
        self._event("item_completed", item={"type": "UserMessage"})

    def end_turn(self, error: str = "") -> None:
        self._event("task_complete", error={"codex_error_info": error} if error else None)

    def compact(self) -> None:
        self._write("compacted", payload={})
        self._context = 30_000

    def _reply(self, call: str, tool: str, arguments: dict[str, Any], fresh: int) -> None:
        encoded = msgspec.json.encode(arguments).decode()
        payload = {"type": "function_call", "name": tool, "call_id": call, "arguments": encoded}
        self._write("response_item", payload=payload)
        total = self._context + fresh
        usage = {"input_tokens": total - 200, "cached_input_tokens": self._context, "output_tokens": 200}
        self._write("token_usage_record", payload={"response_id": call, "usage": usage})
        self._total += total
        info = {"last_token_usage": {"total_tokens": total}, "model_context_window": _WINDOW}
        used = min(self._total // 150_000, 100)
        window = {"used_percent": used, "window_minutes": 300, "resets_at": self._resets_at}
        self._event("token_count", info=info, rate_limits={"primary": window})

    def _result(self, call: str, exit_code: int) -> None:
        output = f"Process exited with code {exit_code}\nOutput:\n{'failed' if exit_code else call}"
        self._write(
            "response_item", payload={"type": "function_call_output", "call_id": call, "output": output}
        )

    def _event(self, kind: str, **fields: Any) -> None:
        self._write("event_msg", payload={"type": kind, **fields})


class ClaudeWriter(LogWriter):
    def begin_turn(self) -> None:
        self._write("user", sessionId=self.session, message={"content": "Go on."})

    def _reply(self, call: str, tool: str, arguments: dict[str, Any], fresh: int) -> None:
        block = {"type": "tool_use", "id": call, "name": tool, "input": arguments}
        usage = {"input_tokens": fresh, "cache_read_input_tokens": self._context, "output_tokens": 200}
        message = {"id": call, "model": "scripted", "content": [block], "usage": usage}
        self._write("assistant", sessionId=self.session, message={**message, "stop_reason": "tool_use"})

    def _result(self, call: str, exit_code: int) -> None:
        block = {"type": "tool_result", "tool_use_id": call, "content": call, "is_error": bool(exit_code)}
        self._write("user", sessionId=self.session, message={"content": [block]})


class PiWriter(LogWriter):
    def __init__(self, session: str, start: int) -> None:
        super().__init__(session, start)
        self._write("session", id=session, version=3)

    def begin_turn(self) -> None:
        self._message("user")

    def end_turn(self) -> None:
        self._message("assistant", content=[{"type": "text", "text": "Done."}], stopReason="stop")

    def _reply(self, call: str, tool: str, arguments: dict[str, Any], fresh: int) -> None:
        block = {"type": "toolCall", "id": call, "name": tool, "arguments": arguments}
        usage = {"input": fresh, "cacheRead": self._context, "output": 200}
        self._message("assistant", content=[block], model="scripted", usage=usage, stopReason="toolUse")

    def _result(self, call: str, exit_code: int) -> None:
        self._message("toolResult", toolCallId=call, content=[{"text": call}], isError=bool(exit_code))

    def _message(self, role: str, **fields: Any) -> None:
        self._write("message", id=str(len(self.writes)), message={"role": role, **fields})
