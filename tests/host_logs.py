"""The same few doings as each host writes them, for what must hold of all. Each gives its lines."""

import json
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.codex_logs import log_path, thread_id

START = datetime(2026, 9, 1, 12, tzinfo=UTC)


class HostLog:
    """Each record comes a second after the last, from `time` on."""

    def __init__(self, number=1, *, parent=None, time=START):
        self.id, self.parent, self.time = thread_id(number), parent, time
        self._numbers = count()

    def write(self, home, *doings):
        path = self.path(home)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join((self.header, *doings)))
        return path

    def step(self, key, tool="bash", model="small", said=None):
        return self.call(key, tool, model) + self.result(key, said or f"PRIVATE {key}")

    def _tick(self):
        self.time += timedelta(seconds=1)
        return self.time.isoformat()


def _line(**record):
    return json.dumps(record).encode() + b"\n"


class Dsh(HostLog):
    def __init__(self, *words, **named):
        super().__init__(*words, **named)
        origin = {"origin": "subagent", "parentSession": self.parent} if self.parent else {}
        self.header = _line(type="session", version=4, id=self.id, **origin)

    def path(self, home):
        return home / f".dsh/sessions/project/{self.id}/session.v4.jsonl"

    def prompt(self):
        return self._event("turn/start") + self._event("user/message", source={"kind": "user"})

    def call(self, key, tool="bash", model="small"):
        return (
            self._event("request/context", model=model)
            + self._event("assistant/message", usage={"inputTokens": 10, "outputTokens": 1})
            + self._event("tool/call", callId=f"c{key}", name=tool, arguments={"command": f"PRIVATE {key}"})
        )

    def result(self, key, said):
        return self._event(
            "tool/result", message={"source": {"callId": f"c{key}"}, "content": [{"text": said}]}
        )

    def child(self, id):
        return self._event("subagent/catalog", childId=id)

    def settled(self, id):
        source = {"kind": "subagent-settled", "senderSessionId": id}
        return self._event("turn/start") + self._event("user/message", source=source)

    def finish(self):
        return self._event("turn/end", reason={"kind": "completed"})

    def fail(self):
        return self._event("turn/end", reason={"kind": "error"})

    def _event(self, kind, **data):
        self._tick()
        return _line(type=kind, seq=next(self._numbers), time=int(self.time.timestamp() * 1000), data=data)


class Codex(HostLog):
    def __init__(self, *words, **named):
        super().__init__(*words, **named)
        self.header = self._record("session_meta", id=self.id, parent_thread_id=self.parent)

    def path(self, home):
        return log_path(home / ".codex", self.id)

    def prompt(self):
        return self._record("event_msg", type="task_started") + self._item("UserMessage")

    def call(self, key, tool="bash", model="small"):
        arguments = json.dumps({"cmd": f"PRIVATE {key}"})
        return (
            self._record("turn_context", model=model)
            + self._record("token_usage_record", usage={"input_tokens": 10, "output_tokens": 1})
            + self._record(
                "response_item", type="function_call", name=tool, call_id=f"c{key}", arguments=arguments
            )
        )

    def result(self, key, said):
        return self._record("response_item", type="function_call_output", call_id=f"c{key}", output=said)

    def child(self, id):
        return self._item("SubAgentActivity", kind="started", agent_thread_id=id)

    def finish(self):
        return self._record("event_msg", type="task_complete", last_agent_message="PRIVATE")

    def fail(self):
        return self._record("event_msg", type="task_complete", error={"message": "PRIVATE"})

    def _item(self, kind, /, **fields):
        return self._record("event_msg", type="item_completed", item={"type": kind, **fields})

    def _record(self, kind, /, **payload):
        return _line(timestamp=self._tick(), ordinal=next(self._numbers), type=kind, payload=payload)


class Claude(HostLog):
    header = b""

    def path(self, home):
        return home / f".claude/projects/project/{self.id}.jsonl"

    def prompt(self):
        return self._message("user", content="PRIVATE")

    def call(self, key, tool="bash", model="small"):
        use = {"type": "tool_use", "id": f"c{key}", "name": tool, "input": {"command": f"PRIVATE {key}"}}
        return self._reply(use, "tool_use", model)

    def result(self, key, said):
        return self._message(
            "user", content=[{"type": "tool_result", "tool_use_id": f"c{key}", "content": said}]
        )

    def finish(self):
        return self._reply({"type": "text", "text": "PRIVATE"}, "end_turn")

    def fail(self):
        return self._message("assistant", {"isApiErrorMessage": True}, content="PRIVATE")

    def _reply(self, block, stop, model="small"):
        id, usage = f"m{next(self._numbers)}", {"input_tokens": 10, "output_tokens": 1}
        return self._message("assistant", id=id, model=model, content=[block], stop_reason=stop, usage=usage)

    def _message(self, kind, outer=(), **message):
        return _line(type=kind, sessionId=self.id, timestamp=self._tick(), message=message, **dict(outer))


class Pi(HostLog):
    def __init__(self, *words, **named):
        super().__init__(*words, **named)
        self.header = _line(type="session", version=3, id=self.id, timestamp=self._tick())

    def path(self, home):
        return home / f".pi/agent/sessions/project/2026-09-01T12-00-00-000Z_{self.id}.jsonl"

    def prompt(self):
        return self._message("user", content="PRIVATE")

    def call(self, key, tool="bash", model="small"):
        use = {"type": "toolCall", "id": f"c{key}", "name": tool, "arguments": {"command": f"PRIVATE {key}"}}
        return self._message("assistant", model=model, content=[use], usage={"input": 10, "output": 1})

    def result(self, key, said):
        return self._message("toolResult", toolCallId=f"c{key}", content=[{"type": "text", "text": said}])

    def finish(self):
        return self._message("assistant", content="PRIVATE", stopReason="stop")

    def fail(self):
        return self._message("assistant", stopReason="error", errorMessage="PRIVATE")

    def _message(self, role, **message):
        id = f"e{next(self._numbers)}"
        return _line(
            type="message", id=id, parentId=None, timestamp=self._tick(), message={"role": role, **message}
        )


HOST_LOGS = {"dsh": Dsh, "codex": Codex, "claude": Claude, "pi": Pi}
