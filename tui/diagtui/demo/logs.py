"""Session logs as Codex, Claude Code and Pi write them, with only the fields that diagtui reads."""

from abc import ABC, abstractmethod
from typing import Any

import msgspec

from diagtui.demo.agent import Write, timestamp

_WINDOW = 258_400


class LogWriter(ABC):
    """Begins a session with a title, and its first turn."""

    # The host's tool for each kind of call, and the name of that tool's argument.
    EDIT: tuple[str, str]
    RUN: tuple[str, str]

    def __init__(self, session: str, start: int, project: str, branch: str, title: str) -> None:
        self.session, self.time = session, start
        self.writes: list[Write] = []
        self._folder, self._branch = f"/home/demo/{project}", branch
        self._context, self._calls = 14_000, 0
        self._begin(title)

    def wait(self, seconds: float) -> None:
        self.time += round(seconds * 1000) * 1000

    def use(
        self, tool: tuple[str, str], argument: str, seconds: float, output: str = "", code: int = 0
    ) -> None:
        """One whole step, of which the model and the tool take half each. `code` is the exit code."""
        self.wait(seconds / 2)
        self.call(tool, argument)
        self.wait(seconds / 2)
        self._result(f"call-{self._calls}", output or f"ok {self._calls}", code)

    def call(self, tool: tuple[str, str], argument: str, **more: str) -> None:
        self._calls += 1
        fresh = 500 + self._calls * 7_919 % 2_300
        # No two edits are alike.
        more |= {"new_string": str(self._calls)} if tool is self.EDIT else {}
        self._reply(f"call-{self._calls}", tool[0], {tool[1]: argument, **more}, fresh)
        self._context += fresh

    @abstractmethod
    def _begin(self, title: str) -> None: ...

    @abstractmethod
    def _reply(self, call: str, tool: str, arguments: dict[str, Any], fresh: int) -> None: ...

    @abstractmethod
    def _result(self, call: str, output: str, code: int) -> None: ...

    def _write(self, kind: str, **fields: Any) -> None:
        record = {"type": kind, "timestamp": timestamp(self.time), **fields}
        # A translated text is a subclass of `str`, which msgspec does not encode by itself.
        self.writes.append((self.time, msgspec.json.encode(record, enc_hook=str) + b"\n"))


class CodexWriter(LogWriter):
    EDIT, RUN = ("apply_patch", "input"), ("exec_command", "cmd")

    def _begin(self, title: str) -> None:
        place = {"cwd": self._folder, "git": {"branch": self._branch}}
        header = {"id": self.session, "cli_version": "0.177.3", "history_mode": "full", **place}
        self._write("session_meta", payload=header)
        self._event("task_started")
        self._write("turn_context", payload={"model": "gpt-5-codex", "approval_policy": "on-request"})
        self._event("item_completed", item={"type": "UserMessage"})
        self._event("thread_name_updated", thread_name=title)

    def _reply(self, call: str, tool: str, arguments: dict[str, Any], fresh: int) -> None:
        encoded = msgspec.json.encode(arguments).decode()
        payload = {"type": "function_call", "name": tool, "call_id": call, "arguments": encoded}
        self._write("response_item", payload=payload)
        total = self._context + fresh
        usage = {"input_tokens": total - 200, "cached_input_tokens": self._context, "output_tokens": 200}
        self._write("token_usage_record", payload={"response_id": call, "usage": usage})
        info = {"last_token_usage": {"total_tokens": total}, "model_context_window": _WINDOW}
        self._event("token_count", info=info)

    def _result(self, call: str, output: str, code: int) -> None:
        output = f"Process exited with code {code}\nOutput:\n{output}"
        self._write(
            "response_item", payload={"type": "function_call_output", "call_id": call, "output": output}
        )

    def _event(self, kind: str, **fields: Any) -> None:
        self._write("event_msg", payload={"type": kind, **fields})


class ClaudeWriter(LogWriter):
    EDIT, RUN = ("Edit", "file_path"), ("Bash", "command")

    def end_turn(self, answer: str) -> None:
        self._answer("answer", {"type": "text", "text": answer}, 300, "end_turn")
        self._write("system", subtype="turn_duration")

    def close(self) -> None:
        self._write("cost-state")

    def _begin(self, title: str) -> None:
        self._write("user", cwd=self._folder, gitBranch=self._branch, message={"content": "Go on."})
        self._write("ai-title", aiTitle=title)

    def _reply(self, call: str, tool: str, arguments: dict[str, Any], fresh: int) -> None:
        self._answer(
            call, {"type": "tool_use", "id": call, "name": tool, "input": arguments}, fresh, "tool_use"
        )

    def _answer(self, id: str, block: dict[str, Any], fresh: int, stop: str) -> None:
        usage = {"input_tokens": fresh, "cache_read_input_tokens": self._context, "output_tokens": 200}
        message = {"id": id, "model": "claude-sonnet-4-5", "content": [block], "usage": usage}
        self._write("assistant", message={**message, "stop_reason": stop})

    def _result(self, call: str, output: str, code: int) -> None:
        content = f"Exit code {code}\n{output}" if code else output
        block = {"type": "tool_result", "tool_use_id": call, "content": content, "is_error": bool(code)}
        self._write("user", message={"content": [block]})

    def _write(self, kind: str, **fields: Any) -> None:
        super()._write(kind, sessionId=self.session, **fields)


class PiWriter(LogWriter):
    EDIT, RUN = ("edit", "path"), ("bash", "command")

    def end_turn(self, answer: str) -> None:
        self._message("assistant", content=[{"type": "text", "text": answer}], stopReason="stop")

    def _begin(self, title: str) -> None:
        self._write("session", id=self.session, version=3, cwd=self._folder)
        self._write("session_info", id="title", name=title)
        self._message("user")

    def _reply(self, call: str, tool: str, arguments: dict[str, Any], fresh: int) -> None:
        block = {"type": "toolCall", "id": call, "name": tool, "arguments": arguments}
        usage = {"input": fresh, "cacheRead": self._context, "output": 200}
        self._message("assistant", content=[block], model="gpt-5", usage=usage, stopReason="toolUse")

    def _result(self, call: str, output: str, code: int) -> None:
        content = [{"type": "text", "text": output}]
        self._message("toolResult", toolCallId=call, content=content, isError=bool(code))

    def _message(self, role: str, **fields: Any) -> None:
        self._write("message", id=str(len(self.writes)), message={"role": role, **fields})
