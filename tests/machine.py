"""Sets up a machine's sessions for tests: logs of a given age, their subagents, and their processes."""

import fcntl
import json
import os
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.host_logs import HOST_LOGS

DAY = 86_400
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def begun(host, age, number=1, **named):
    return HOST_LOGS[host](number, time=datetime.now(UTC) - timedelta(seconds=age), **named)


def healthy(log):
    return log.prompt() + log.step("a") + log.finish()


def hanging(log):
    return log.prompt() + log.call("a")


def looping(log):
    """Eight calls that are alike but for their ids."""
    steps = (log.step(n, said="same").replace(b"PRIVATE %d" % n, b"PRIVATE") for n in range(8))
    return log.prompt() + b"".join(steps)


def save(log, home, doing, path=None):
    """The file bears the time of its last record."""
    path = path or log.path(home)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(log.header + doing(log))
    os.utime(path, (log.time.timestamp(),) * 2)
    return path


def save_subagent(host, parent, home, doing, age):
    """Where its host puts it. The parent's log does not name it."""
    log, beside = begun(host, age, 99, parent=parent.id), parent.path(home).with_suffix("")
    if host == "claude":
        log.id = parent.id
    own = {"claude": beside / "subagents/agent-a1234567.jsonl", "pi": beside / "run/run-0/session.jsonl"}
    return save(log, home, doing, own.get(host))


def identity_of(pid):
    started = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    return {"pid": pid, "procStart": started, "pidDomain": f"linux::{Path('/proc/self/ns/pid').readlink()}"}


def register(log, claude_home, identity, status="busy", **more):
    """Writes the file that Claude Code keeps for a process."""
    path = claude_home / f"sessions/{identity['pid']}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    said = {"sessionId": log.id, "status": status, "statusUpdatedAt": int(log.time.timestamp() * 1000) + 1}
    path.write_text(json.dumps(identity | said | more))
    return path


def lock_of(host, log, home):
    in_codex = home / f".codex/thread-writer-locks/{log.id}.lock"
    lock = in_codex if host == "codex" else log.path(home).with_name("session.lock")
    lock.parent.mkdir(exist_ok=True)
    lock.touch()
    return lock


@contextmanager
def alive(host, log, home, **said):
    """This process stands in for the writer. Afterwards it has left what a killed one leaves."""
    if host == "claude":
        register(log, home / ".claude", identity_of(os.getpid()), **said)
        yield
        register(log, home / ".claude", identity_of(os.getpid()) | {"procStart": "1"}, **said)
    else:
        with lock_of(host, log, home).open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
