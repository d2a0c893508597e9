"""Writes Pi's logs for tests."""

import json
from datetime import timedelta
from itertools import count

import diagtui_core
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import View
from tests.host_logs import START

USAGE = {"input": 10, "output": 200}


class PiLog:
    """Each entry is appended to the file a second after the last, or `after` so many."""

    def __init__(self, folder, name="2026-09-01T12-00-00-000Z_s.jsonl", time=START):
        self.path, self.time, self._ids = folder / name, time, count()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.entry("session", id="s", version=3, cwd="/home/user/shop")

    def entry(self, kind, after=1, **fields):
        self.time += timedelta(seconds=after)
        self.last_id = f"e{next(self._ids)}"
        record = {"type": kind, "id": self.last_id, "timestamp": self.time.isoformat(), **fields}
        with self.path.open("a") as file:
            print(json.dumps(record), file=file)
        return self

    def prompt(self, after=30):
        return self.entry("message", after, message={"role": "user", "content": "PRIVATE"})

    def reply(self, *content, stop="stop", after=1, **more):
        message = {"role": "assistant", "content": content, "stopReason": stop, "model": "small"}
        return self.entry("message", after, message={**message, "usage": USAGE, "durationMs": 9, **more})

    def finish(self, answer="Done."):
        return self.reply({"type": "text", "text": answer})

    def call(self, tool, stop="toolUse", **arguments):
        self._call = {"toolCallId": f"c{next(self._ids)}", "toolName": tool}
        block = {"type": "toolCall", "id": self._call["toolCallId"], "name": tool, "arguments": arguments}
        return self.reply(block, stop=stop)

    def result(self, text="PRIVATE", failed=False, after=1, **more):
        message = {"role": "toolResult", "content": [{"type": "text", "text": text}], "isError": failed}
        return self.entry("message", after, message={**message, **self._call, **more})

    def script(self, *calls, printed="", after=1):
        """Each of its calls is a tool, its arguments, and its error if it failed."""
        self.call("codemode", code=f"run({next(self._ids)})")
        nested = [
            {"id": f"n{next(self._ids)}", "name": tool, "arguments": arguments}
            | ({"status": "error", "error": error[0]} if error else {"status": "ok"})
            for tool, arguments, *error in calls
        ]
        text = f"Script completed\nWall time 1.2 seconds\nOutput:\n{printed}"
        return self.result(text, after=after, nestedCalls={"calls": nested})

    def snapshot(self, later=60):
        as_of = Instant(int(self.time.timestamp() + later) * SECOND)
        return diagtui_core.read(self.path).snapshot(View(as_of))
