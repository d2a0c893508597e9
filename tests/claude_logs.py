"""Writes small logs as Claude Code does, a second apart."""

import json
from datetime import UTC, datetime
from itertools import count

import pytest

import diagtui_core
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import View
from tests.support import read

SESSION = "11111111-2222-4333-8444-555555555555"
START = 1_700_000_000
_fresh = count(1)


def text(said="PRIVATE"):
    return {"type": "text", "text": said}


def use(name="Bash", **arguments):
    arguments = arguments or {"command": f"PRIVATE {next(_fresh)}"}
    return {"type": "tool_use", "id": f"toolu_{next(_fresh)}", "name": name, "input": arguments}


def notification(job, call=None, status="completed"):
    named = f"<tool-use-id>{call['id']}</tool-use-id>\n" if call else ""
    ended = f"<status>{status}</status>\n" if status else ""
    return f"<task-notification>\n<task-id>{job}</task-id>\n{named}{ended}</task-notification>"


def log_fixture(*, old=False):
    """A fixture: a log in which a person has begun a turn."""

    @pytest.fixture
    def begun(tmp_path):
        return Log(tmp_path / f"{SESSION}.jsonl", old=old).user()

    return begun


class Log:
    """An `old` one logs no requests."""

    def __init__(self, path, *, old=False, second=0, **common):
        self.path, self.old, self.second = path, old, second
        self._common, self._request = {"sessionId": SESSION, **common}, None
        path.parent.mkdir(parents=True, exist_ok=True)

    def line(self, kind, after=1, **fields):
        self.second += after
        time = datetime.fromtimestamp(START + self.second, UTC).isoformat()
        with self.path.open("a") as file:
            print(json.dumps({"type": kind, **self._common, "timestamp": time, **fields}), file=file)
        return self

    def user(self, content="PRIVATE", after=5, **fields):
        return self.line("user", after, message={"role": "user", "content": content}, **fields)

    def request(self, after=1, **fields):
        base, self._request = self._request, f"request-{next(_fresh)}"
        links = {"base": base, "keep": 2 if base else 0, "tail": ["hash"]}
        return self if self.old else self.line("api-request", after, id=self._request, **links | fields)

    def reply(self, *blocks, stop="tool_use", id=None, output=200, after=1, **fields):
        id, ref = id or f"msg_{next(_fresh)}", {} if self.old else {"requestRef": self._request}
        usage = {"input_tokens": 10, "output_tokens": output}
        for block in blocks:
            message = {"id": id, "model": "opus", "content": [block], "stop_reason": stop, "usage": usage}
            self.line("assistant", after, message=message, **ref | fields)
        return self

    def result(self, call, said="PRIVATE", error=False, details=None, **fields):
        block = {"type": "tool_result", "tool_use_id": call["id"], "content": said, "is_error": error}
        return self.user([block], **{"after": 1, "toolUseResult": details, **fields})

    def step(self, call, *result, **fields):
        return self.request().reply(call).result(call, *result, **fields)

    def finish(self, output=200):
        return self.request().reply(text(), stop="end_turn", output=output)

    def synthetic(self, said="PRIVATE", after=1, **fields):
        message = {"id": "made-up", "model": "<synthetic>", "content": [text(said)]}
        return self.line("assistant", after, message=message, **fields)

    def subagent(self, id, **meta):
        path = self.path.with_suffix("") / f"subagents/agent-{id}.jsonl"
        child = Log(path, second=self.second, agentId=id, isSidechain=True)
        path.with_suffix(".meta.json").write_text(json.dumps(meta))
        return child.user(after=1)

    def view(self, later):
        return View(Instant((START + self.second + later) * SECOND))

    def seen(self, later=0):
        snapshot = diagtui_core.read(self.path).snapshot(self.view(later))
        assert snapshot.integrity.word == "valid"
        return snapshot

    def state(self):
        return read(self.path.read_bytes()).head

    def told(self, later=0):
        """The activity, then every finding, with a tick after one that is resolved."""
        snapshot = self.seen(later)
        return [snapshot.activity.state.value, *(f.code + " ✓" * f.resolved for f in snapshot.findings)]

    def usage(self, later=0):
        return diagtui_core.read(self.path).at(self.view(later)).usage()

    def spent(self, later=0):
        return self.usage(later).totals.spent
