"""`diagtui watch` as a process: its lines come at once, and it ends cleanly."""

import json
import select
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from diagtui_core.formats.server.poll import READINESS
from tests.health_server import HealthServer, readiness
from tests.ledgers import store, work_a_turn, worked, written
from tests.process.terminal import DIAGTUI, PATIENCE
from tests.process.test_read_only import AUDITED
from tests.support import RECORDINGS

HEALTHY, FAILED = RECORDINGS / "loopx/healthy.ndjson", RECORDINGS / "loopx/api-outage.ndjson"


@pytest.fixture(autouse=True)
def buffered(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


@contextmanager
def watching(*words):
    command = [DIAGTUI, "watch", *map(str, words), "--format", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
        try:
            yield process
        finally:
            process.kill()


def next_line(process):
    assert select.select([process.stdout], [], [], PATIENCE)[0]
    return json.loads(process.stdout.readline())


def test_each_line_is_flushed_and_a_match_is_exit_1(tmp_path):
    agent = worked(1)
    path = store(tmp_path, written(agent))
    with watching("--runtime-root", tmp_path, "--fail-on", "error") as process:
        assert next_line(process)["change"] == "started"
        work_a_turn(agent, "error")
        with path.open("ab") as file:
            file.write(written(agent)[path.stat().st_size :])
        assert next_line(process)["finding"]["code"] == "turn_failed"
        assert process.wait(PATIENCE) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_in_silence(number):
    before = signal.signal(number, signal.SIG_DFL)
    with watching(HEALTHY) as process:
        signal.signal(number, before)
        next_line(process)
        process.send_signal(number)
        assert (process.wait(PATIENCE), process.stderr.read()) == (128 + number, b"")


def test_a_closed_pipe_ends_it_although_it_has_nothing_to_say():
    with watching(HEALTHY) as process:
        next_line(process)
        process.stdout.close()
        assert (process.wait(PATIENCE), process.stderr.read()) == (128 + signal.SIGPIPE, b"")


def test_it_ends_with_its_input():
    done = subprocess.run(
        [DIAGTUI, "watch", "-"], input=FAILED.read_bytes(), capture_output=True, timeout=PATIENCE, check=True
    )
    assert (done.stdout.count(b"\n"), b"turn_failed" in done.stdout) == (1, True)
    assert b"The pipe has closed" in done.stderr


def test_it_writes_nothing_and_loads_no_terminal_library(tmp_path):
    script = AUDITED.replace("sys.exit(main())", "main(); print({'textual', 'rich'} & set(sys.modules))")
    command = [sys.executable, "-c", script, tmp_path / "report", "watch", "-"]
    done = subprocess.run(
        command, input=HEALTHY.read_bytes(), capture_output=True, timeout=PATIENCE, check=True
    )
    assert done.stdout.endswith(b"set()\n")
    assert (tmp_path / "report").read_text() == ""


def test_a_server_is_asked_again_and_a_changed_set_is_news():
    with HealthServer({READINESS: readiness(["a"])}) as server, watching("--server", server.url) as process:
        assert next_line(process)["change"] == "started"
        server.answers[READINESS] = readiness(["a", "b"])
        told = {line["change"]: line["finding"] for line in (next_line(process), next_line(process))}
    assert {change: finding["count"] for change, finding in told.items()} == {"resolved": 1, "opened": 2}
    assert "a, b. This changed at" in told["opened"]["message"]
