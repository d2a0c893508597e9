"""Writes Codex logs for tests, and reads them."""

import json
from datetime import UTC, datetime
from itertools import count

from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import Severity, View
from tests.ledgers import START_MICROS
from tests.support import read

RUN = "text(await tools.exec_command({cmd: 'make test'}))"
POLL = "text(await tools.write_stdin({session_id: 7, chars: ''}))"


def seen(log, later=0):
    return read(log.data).snapshot(View(Instant(log.time + later * SECOND)))


def alarms(log, later=0):
    return [f.code for f in seen(log, later).findings if f.severity is not Severity.INFO and not f.resolved]


def message(log, code, later=0):
    return next(finding.message for finding in seen(log, later).findings if finding.code == code)


def spent(log):
    return read(log.data).head.spent


def thread_id(number):
    return f"01a2b123-{number:04x}-7000-8000-000000000000"


def log_path(codex_home, thread, suffix=".jsonl"):
    path = codex_home / f"sessions/2026/09/01/rollout-2026-09-01T12-00-00-{thread}{suffix}"
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def usage(input=1000, cached=600, output=200):
    return {
        "input_tokens": input,
        "cached_input_tokens": cached,
        "output_tokens": output,
        "total_tokens": input + output,
    }


class Rollout:
    """Each record comes a second after the last. `old` leaves out what version 0.142 does not write."""

    def __init__(self, number=1, *, old=False, **header):
        self.id, self.old, self.time, self.lines = thread_id(number), old, START_MICROS, []
        self._numbers = count(number + 1)
        mode = {} if old else {"history_mode": "paginated"}
        self.add("session_meta", id=self.id, cli_version="0.1", cwd="/PRIVATE/app", **mode, **header)

    @property
    def data(self):
        return "".join(f"{line}\n" for line in self.lines).encode()

    def write(self, codex_home, suffix=".jsonl"):
        (path := log_path(codex_home, self.id, suffix)).write_bytes(self.data)
        return path

    def add(self, outer, /, **payload):
        self.time += SECOND
        stamp = datetime.fromtimestamp(self.time // SECOND, UTC).isoformat()
        ordinal = {} if self.old else {"ordinal": len(self.lines)}
        self.lines.append(json.dumps({"timestamp": stamp, **ordinal, "type": outer, "payload": payload}))
        return self

    def event(self, kind, /, **payload):
        return self.add("event_msg", type=kind, **payload)

    def item(self, kind, /, **fields):
        return self.event("item_completed", item={"type": kind, "id": self._fresh("item"), **fields})

    def begin(self, policy="never", trigger=None, **settings):
        turn = thread_id(next(self._numbers))
        self.event("task_started", turn_id=turn, turn_attribution={"turn_trigger": trigger})
        return self.add("turn_context", model="gpt-test", approval_policy=policy, **settings)

    def prompt(self, policy="never", **settings):
        self.begin(policy, **settings)
        return self.event("user_message", message="PRIVATE") if self.old else self.item("UserMessage")

    def say(self, text="PRIVATE", **more):
        content = [{"type": "output_text", "text": text}]
        return self.add("response_item", type="message", role="assistant", content=content, **more)

    def finish(self, answer="PRIVATE"):
        return self.say(answer).event("task_complete", last_agent_message=answer)

    def fail(self, kind="other"):
        return self.event("task_complete", error={"message": "PRIVATE", "codex_error_info": kind})

    def count(self, total, last=None, **limits):
        info = {"total_token_usage": total, "last_token_usage": last or total, "model_context_window": 5000}
        return self.event("token_count", info=info, rate_limits=limits)

    def call(self, name, namespace=None, **arguments):
        return self._call("function_call", name, namespace=namespace, arguments=json.dumps(arguments))

    def patch(self, patch):
        return self._call("custom_tool_call", "apply_patch", input=f"*** Begin Patch\n{patch}\n*** End Patch")

    def script(self, code):
        return self._call("custom_tool_call", "exec", input=code)

    def output(self, *parts):
        output = parts[0] if len(parts) == 1 else [{"type": "input_text", "text": part} for part in parts]
        return self.add("response_item", type="function_call_output", call_id=self.call_id, output=output)

    def printed(self, text="", state="completed"):
        return self.output(f"Script {state}\nWall time {len(self.lines)}.5 seconds\nOutput:\n", text)

    def returned(self, state, text=""):
        """The result of a direct command."""
        return self.output(
            f"Chunk ID: {self._chunk()}\nWall time: 1 seconds\nProcess {state}\nOutput:\n{text}"
        )

    def result(self, output="", **state):
        """A command's result as a script prints it."""
        took = 10 ** -(len(self.lines) % 7)
        return json.dumps({"chunk_id": self._chunk(), "wall_time_seconds": took, **state, "output": output})

    def command(self, command, exit_code=0, output="PRIVATE", **more):
        fields = {"command": ["bash", "-lc", command], "exit_code": exit_code, "aggregated_output": output}
        return self.item("CommandExecution", **fields, **more)

    def edit(self):
        self.script(f"await tools.apply_patch('{self._fresh('PRIVATE')}')")
        return self.item("FileChange", changes={self._fresh("PRIVATE"): {}}, status="completed").printed()

    def repeat(self, times, step):
        for _ in range(times):
            step(self)
        return self

    def _call(self, kind, name, **fields):
        self.call_id = self._fresh("call")
        return self.add("response_item", type=kind, name=name, call_id=self.call_id, **fields)

    def _fresh(self, prefix):
        return f"{prefix}-{len(self.lines)}"

    def _chunk(self):
        return "".join("abcdefabcd"[int(digit)] for digit in f"{len(self.lines):06}")
