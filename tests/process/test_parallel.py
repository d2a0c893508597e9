"""Reading on all cores: the same answers, whatever happens to a worker, and nothing left behind."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import closing

import psutil
import pytest

from diagtui.cli.parallel import in_parallel
from tests.desk import DESK_AS_OF, desk_home
from tests.process.test_read_only import AUDITED
from tests.support import RECORDINGS

# The desk is small, so this makes any log worth a worker, on a machine of two cores.
EAGER = "from diagtui.cli import many; many._BYTES_PER_WORKER = 1; many._cores = lambda: 2\n"
MAIN = "import sys; from diagtui.__main__ import main; sys.exit(main())"
# The parent would silently do again whatever a worker could not send. This makes it say so.
NOTING = """
import os, sys
from diagtui.cli.request import Request
parent, view_of = os.getpid(), Request.view_of
def noted(*given):
    print(end="in the parent" * (os.getpid() == parent), file=sys.stderr)
    return view_of(*given)
Request.view_of = noted
"""
WORDS = ("--since", "9999d", "--as-of", DESK_AS_OF)


def run(script, *words, **settings):
    command = [sys.executable, "-c", script, *map(str, words)]
    return subprocess.run(command, capture_output=not settings, text=True, check=False, **settings)


def test_every_item_is_answered_once_and_by_the_workers():
    answers = dict(in_parallel(lambda item: (os.getpid(), "x" * item), range(0, 300_000, 9_000), 3))
    assert {item: len(text) for item, (_pid, text) in answers.items()} == {
        n: n for n in range(0, 300_000, 9_000)
    }
    assert len({pid for pid, _text in answers.values()} - {os.getpid()}) == 3


@pytest.mark.parametrize("fatal", [{3}, set(range(9))])
def test_a_worker_that_dies_loses_nothing(fatal):
    parent = os.getpid()

    def job(item):
        if item in fatal and os.getpid() != parent:
            os.kill(os.getpid(), signal.SIGKILL)
        return item * 2

    assert sorted(in_parallel(job, range(9), 2)) == [(item, item * 2) for item in range(9)]


def test_an_error_is_raised_in_the_caller_and_no_worker_stays():
    before = psutil.Process().children()
    with pytest.raises(ZeroDivisionError):
        list(in_parallel(lambda item: 1 / item, range(5), 2))
    with closing(in_parallel(lambda item: item and signal.pause(), range(5), 2)) as answers:
        assert next(answers) == (0, 0)
    assert psutil.Process().children() == before


@pytest.mark.parametrize("command", ["list", "check", "report"])
@pytest.mark.parametrize("style", ["text", "json"])
def test_workers_give_the_same_answer_and_write_nothing(command, style, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(desk_home()))
    others = (
        RECORDINGS / "stream/tool-loop.sse",
        RECORDINGS / "observation/healthy.jsonl",
        tmp_path / "gone",
    )
    words = (
        command,
        desk_home() / ".claude",
        desk_home() / ".codex",
        *others,
        *WORDS,
        "--reveal",
        "--format",
        style,
    )
    alone, shared = run(MAIN, *words), run(EAGER + NOTING + AUDITED, tmp_path / "writes", *words)
    assert (shared.returncode, shared.stdout, shared.stderr) == (alone.returncode, alone.stdout, "")
    assert "14 times" in shared.stdout
    assert (tmp_path / "writes").read_text() == ""


@pytest.mark.parametrize("to_group", [True, False])
def test_ctrl_c_leaves_no_worker_behind(to_group):
    stuck = "import os, signal; from diagtui.cli import request\n"
    stuck += "request.Request.view_of = lambda *_: (os.write(1, b'%d\\n' % os.getpid()), signal.pause())\n"
    command = [sys.executable, "-c", EAGER + stuck + MAIN, "list", desk_home() / ".claude", *WORDS]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0
    ) as process:
        workers = [int(process.stdout.readline()) for _ in range(2)]
        (os.killpg if to_group else os.kill)(process.pid, signal.SIGINT)
        assert (process.communicate(timeout=30), process.returncode) == ((b"", b""), 130)
    assert not any(map(psutil.pid_exists, workers))


def test_progress_shows_on_a_terminal_only_and_is_wiped():
    script = "from diagtui.cli import many; many._PROGRESS_AFTER_SECONDS = 0\n" + MAIN
    words = ("report", desk_home() / ".pi", *WORDS, "--format", "json")
    ours, theirs = pty.openpty()
    done = run(script, *words, stdout=subprocess.PIPE, stderr=theirs)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert shown.endswith(b"\rReading: 3 of 3\x1b[K\r\x1b[K")
    assert json.loads(done.stdout)["sessions"] == 3
    assert run(script, *words).stderr == ""
