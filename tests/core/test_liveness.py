"""A live writer is never called gone, on any file system or on macOS, and a dead one stays dead."""

import os
import subprocess
import sys
import time

import pytest

from diagtui_core.instants import SECOND
from diagtui_core.sources import processes
from tests.machine import DAY, alive, begun, hanging, lock_of, on_linux, register, save
from tests.support import Watching
from tests.ui.driving import append

hosts_that_lock = pytest.mark.parametrize("host", ["codex", "dsh"])


def watching(*words):
    return Watching(*words, now=int(time.time() * SECOND))


@pytest.fixture
def proc(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "PROC", tmp_path)
    return tmp_path


@pytest.fixture
def macos(proc, monkeypatch):
    """No /proc of our own to read, and psutil as it is."""
    import psutil  # noqa: F401 - it picks its platform as it loads

    processes._open_files.cache_clear()
    monkeypatch.setattr(sys, "platform", "darwin")


@hosts_that_lock
@pytest.mark.parametrize(
    ("listed", "writer"),
    [
        ("1: FLOCK  ADVISORY  WRITE 7 00:fff:{inode} 0 EOF", "alive"),
        ("1: FLOCK  ADVISORY  WRITE 7 00:fff:1{inode} 0 EOF", "not_visible"),
        ("1: -> FLOCK  ADVISORY  WRITE 7 00:fff:{inode} 0 EOF", "not_visible"),
    ],
)
def test_a_lock_is_known_by_its_inode_where_the_device_differs(home, proc, host, listed, writer):
    path = save(log := begun(host, 60), home, hanging)
    (proc / "locks").write_text(listed.format(inode=lock_of(host, log, home).stat().st_ino))
    assert watching(path).look().activity.writer == writer


@on_linux
@pytest.mark.parametrize("host", ["codex", "dsh", "claude"])
def test_a_writer_that_was_gone_comes_back_only_when_its_log_grows(home, host):
    path = save(log := begun(host, 60), home, hanging)
    with alive(host, log, home):
        watch = watching(path)
        assert watch.look().outlook == "working"
    assert watch.look().cause.code == "writer_gone"
    for sign in (*home.rglob("*.lock"), *home.glob(".claude/sessions/*")):
        sign.unlink()
    assert watch.look(20).cause.code == "writer_gone"
    append(path, log.result("a", "done"))
    assert watch.look().outlook == "working"


@hosts_that_lock
def test_on_macos_an_open_lock_file_says_alive_and_nothing_says_gone(home, macos, host):
    path = save(log := begun(host, 3 * DAY), home, hanging)
    with alive(host, log, home):
        watch = watching("--agents")
        assert watch.look().activity.writer == "alive"
    assert (watch.look(30).activity.writer, watching(path).look(60).cause.code) == ("unknown", "tool_stalled")


def test_on_macos_a_process_is_known_by_its_start_time(home, macos):
    import psutil

    path = save(log := begun("claude", 60), home, hanging)

    def writer(**changed):
        register(log, home / ".claude", identity | changed)
        return watching(path).look().activity.writer

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        started = time.gmtime(psutil.Process(process.pid).create_time())
        identity = {"pid": process.pid, "pidDomain": "darwin", "procStart": time.asctime(started)}
        assert writer() == "alive"
        assert writer(procStart="a spelling that is new") == writer(pidDomain="linux::pid:[1]") == "unknown"
    assert writer() == "not_visible"


@pytest.mark.skipif(sys.platform != "darwin", reason="needs macOS's own ps")
def test_the_start_time_is_the_one_that_ps_prints():
    command = ["ps", "-o", "lstart=", "-p", str(os.getpid())]
    printed = subprocess.check_output(command, text=True, env={**os.environ, "LC_ALL": "C"})
    assert processes.process_state(os.getpid(), printed, "darwin") == "alive"
