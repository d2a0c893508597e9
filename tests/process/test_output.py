"""Output that is full, closed or no longer read, and a system that we do not run on."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from diagtui.__main__ import main
from tests.process.terminal import DIAGTUI
from tests.support import RECORDINGS

HEALTHY, FAILED = RECORDINGS / "loopx/healthy.ndjson", RECORDINGS / "loopx/api-outage.ndjson"
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
# A short answer fails when it is flushed, and a long one as it is printed.
every_way_to_print = pytest.mark.parametrize(
    "words",
    [["explain", HEALTHY], ["codes"], ["codes", "--format", "json"], ["completion", "zsh"], ["--help"]],
    ids=["short", "long", "json", "completion", "help"],
)


@pytest.fixture(autouse=True)
def buffered(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def run(words, redirection="", stdout=subprocess.PIPE):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", DIAGTUI, *words]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)


@needs_full_device
@every_way_to_print
def test_a_full_disk_is_one_line(words):
    done = run(words, ">/dev/full")
    assert (done.returncode, done.stderr) == (
        2,
        "diagtui: cannot write the output: No space left on device\n",
    )


@every_way_to_print
def test_a_closed_pipe_is_silence(words):
    reading_end, writing_end = os.pipe()
    os.close(reading_end)
    done = run(words, stdout=writing_end)
    os.close(writing_end)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, "")


@pytest.mark.parametrize(("ledger", "verdict"), [(HEALTHY, 0), (FAILED, 1)], ids=["healthy", "failed"])
def test_without_stdout_the_exit_code_is_the_verdict(ledger, verdict):
    done = run(["check", ledger], ">&-")
    assert (done.returncode, done.stderr) == (verdict, "")


@pytest.mark.parametrize("redirection", ["2>&-", pytest.param("2>/dev/full", marks=needs_full_device)])
def test_a_note_that_cannot_be_written_changes_nothing(redirection):
    words = ["receipt", HEALTHY, "--config", "missing.toml"]
    noted, done = run(words), run(words, redirection)
    assert "does not exist" in noted.stderr
    assert (done.returncode, done.stdout) == (0, noted.stdout)


def test_a_closed_stdin_is_not_an_empty_ledger():
    done = run(["check", "-"], "<&-")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_windows_is_pointed_to_wsl(capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        code = main(["explain", str(HEALTHY)])
    out, err = capsys.readouterr()
    assert (code, out, err.count("\n")) == (2, "", 1) and "WSL" in err


def test_status_loads_nothing_that_it_does_not_need():
    script = "import sys; from diagtui.__main__ import main; main(); print(*sys.modules, file=sys.stderr)"
    words = ["status", "--with-receipt", "--no-config", RECORDINGS / "loopx/healthy.ndjson"]
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, check=True)
    loaded = set(done.stderr.split())
    assert "diagtui_core.formats.loopx.contract.receipt" in loaded
    assert not loaded & {"diagtui_core.agent", "diagtui_core.subjects.subject"}
