"""The real process opens nothing for writing, takes no lock and changes no file."""

import re
import shutil
import sys

import pytest

from tests.ledgers import store
from tests.process.terminal import DIAGTUI, Terminal
from tests.support import RECORDINGS

AUDITED = """
import os, sys
report = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_CREAT)
CHANGES = ("os.mkdir", "os.rename", "os.remove", "os.chmod", "os.link", "os.symlink", "os.truncate",
           "os.utime", "fcntl.flock", "fcntl.lockf", "socket.connect", "subprocess.Popen", "tempfile.mkstemp")

def audit(event, arguments):
    if event in CHANGES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT)):
        os.write(report, f"{event} {arguments[0]}\\n".encode())

from diagtui.__main__ import main
sys.addaudithook(audit)
sys.exit(main())
"""
CHANGING_CALL = re.compile(
    r"O_WRONLY|O_RDWR|O_CREAT"
    r"|^\d+ +(creat|mk|rename|unlink|rmdir|f?chmod|f?truncate|flock|connect|utime|(sym)?link)"
)


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """Arguments for a table with a harness log, in an environment that invites Textual to write."""
    for name, value in {"TEXTUAL_LOG": "log.txt", "TEXTUAL_DEBUG": "1", "TEXTUAL_SCREENSHOT": "0"}.items():
        monkeypatch.setenv(name, value)
    recorded = RECORDINGS / "harness/hang-turn2"
    store(tmp_path / "root", (recorded / "ledger.ndjson").read_bytes(), "hang-turn2")
    shutil.copytree(recorded / "dsh-home", tmp_path / "dsh")
    (tmp_path / "dsh/sessions/project/session-hang-turn2/session.lock").touch()
    return ["--runtime-root", tmp_path / "root", "--harness-home", tmp_path / "dsh"]


def tour(terminal, last_keys=""):
    steps = [
        ("", "hang-turn2"),
        ("\r", "running bash"),
        ("2", "following"),
        ("/bash\r", "matching bash"),
        ("3", "Outcome"),
        ("5", "Verdict"),
        ("r", "REPLAY"),
        ("t", "Theme: light"),
        ("\x10", "Search actions"),
        ("Save the theme", "Save the theme, the"),
    ]
    for keys, expected in steps:
        terminal.type(keys)
        terminal.wait_for(expected)
    if last_keys:
        terminal.type(last_keys)
        terminal.wait_for("Saved to")
    terminal.type("\x03")
    assert terminal.exit_code() == 0


def test_python_opens_nothing_for_writing(tmp_path, home, watched):
    with Terminal(sys.executable, "-c", AUDITED, tmp_path / "report", *watched) as terminal:
        tour(terminal)
    assert (tmp_path / "report").read_text() == ""
    assert list(home.iterdir()) == []


def test_saving_a_setting_writes_the_config_and_nothing_else(tmp_path, home, watched):
    with Terminal(sys.executable, "-c", AUDITED, tmp_path / "report", *watched) as terminal:
        tour(terminal, "\r")
    changes = (tmp_path / "report").read_text().splitlines()
    assert changes and all(f" {home}/.config" in change for change in changes)
    assert [path.name for path in home.rglob("*") if path.is_file()] == ["config.toml"]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace, which also sees native code")
def test_no_system_call_changes_anything(tmp_path, watched):
    strace = [
        "strace",
        "-f",
        "-qq",
        "-e",
        "trace=%file,flock,ftruncate,fchmod,connect",
        "-o",
        tmp_path / "trace",
    ]
    with Terminal(*strace, DIAGTUI, *watched) as terminal:
        tour(terminal)
    calls = (tmp_path / "trace").read_text().splitlines()
    assert any("session.v3.jsonl.zstd" in call and "O_RDONLY" in call for call in calls)
    assert [call for call in calls if CHANGING_CALL.search(call)] == []
    assert [call for call in calls if "session.lock" in call and "stat" not in call.partition("(")[0]] == []


@pytest.mark.parametrize("command", ["status", "receipt", "explain", "check", "list"])
def test_a_plain_command_writes_nothing_and_loads_no_terminal_library(tmp_path, command):
    script = AUDITED.replace(
        "sys.exit(main())", "main(); print({'textual', 'rich', 'watchdog'} & set(sys.modules))"
    )
    ledger = RECORDINGS / "loopx/healthy.ndjson"
    with Terminal(sys.executable, "-c", script, tmp_path / "report", command, ledger) as terminal:
        assert terminal.exit_code() == 0
    assert terminal.output.endswith(b"set()\r\n")
    assert (tmp_path / "report").read_text() == ""
