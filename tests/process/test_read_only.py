"""The real process opens nothing for writing, takes no lock and changes no file."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.ledgers import store
from tests.process.terminal import DIAGTUI, Terminal
from tests.recorded_agents import HEADLESS_ROWS, home_of, log_of, row_named
from tests.recorded_goals import only, unpack_goal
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
TRACED = "%file,%network,%signal,flock,fcntl,ftruncate,fchmod,fchown,fallocate,ptrace"
CHANGING_CALL = re.compile(
    r"open.*(O_WRONLY|O_RDWR|O_CREAT)|F_(OFD_)?SETL"
    r"|^\d+ +(creat|mk|rename|unlink|rmdir|f?chmod|[fl]?chown|f?truncate|fallocate|utime|(sym)?link"
    r"|l?setxattr|flock|\w*kill|pidfd|rt_\w*sigqueue|ptrace|socket\(|connect|bind)"
)
LOG_NAME = re.compile(r'\.jsonl(\.zstd?)?"')
HOMES = (
    "dsh/subagent-hung",
    "codex/goal-two-threads-hung-tool",
    "claude/subagent-background-hung",
    "pi/tool-hung",
    "gemini/tool-hung",
)
# Codex's home also holds a session that is bound to no goal.
ROWS = len(HOMES) + 1
needs_strace = pytest.mark.skipif(
    not shutil.which("strace"), reason="needs strace, which also sees native code"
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
        ("Save the four", "Save the four choices"),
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


class Trace:
    def __init__(self, folder):
        self._file = folder / "trace"
        self.command = ("strace", "-f", "-qq", "-e", f"trace={TRACED}", "-o", self._file, DIAGTUI)

    def logs_opened(self):
        """Fails if anything was changed, locked, signalled or connected to."""
        calls = self._file.read_text().splitlines()
        assert [call for call in calls if CHANGING_CALL.search(call)] == []
        # The event loop wakes itself through one.
        assert sum("socketpair(" in call for call in calls) <= 1
        opened = [call for call in calls if re.match(r"\d+ +open", call)]
        assert opened and [call for call in opened if re.search(r'\.(lock|sock)"', call)] == []
        return {Path(call.split('"')[1]).absolute() for call in opened if LOG_NAME.search(call)}


@pytest.fixture
def logs(home):
    """Of all four hosts, with their lock and process files, and a goal that is bound to some."""
    for row in map(row_named, HOMES):
        shutil.copytree(home_of(row), home, dirs_exist_ok=True, copy_function=shutil.copy)
    (home / ".codex/thread-writer-locks").mkdir()
    for log in home.glob(".codex/sessions/**/*.jsonl"):
        (home / f".codex/thread-writer-locks/{log.stem[-36:]}.lock").touch()
    for log in home.glob(".dsh/**/*.zstd"):
        log.with_name("session.lock").touch()
    return set(home.rglob("*.jsonl*"))


@needs_strace
def test_no_system_call_changes_anything(tmp_path, watched):
    with Terminal(*(trace := Trace(tmp_path)).command, *watched) as terminal:
        tour(terminal)
    assert [log.name for log in trace.logs_opened()] == ["session.v3.jsonl.zstd"]


@needs_strace
def test_the_dashboard_only_reads_every_host_s_logs(tmp_path, logs):
    tabs = [("2", "─ Events"), ("3", "Outcome"), ("4", "─ Tools"), ("5", "Verdict"), ("6", "─ Usage")]
    tree = [("s", "─ Sessions"), ("G\r", "1 Overview"), ("r", "REPLAY"), ("r", "LIVE")]
    with Terminal(*(trace := Trace(tmp_path)).command, "--agents", size=(160, 50)) as terminal:
        terminal.read_until(lambda: f"{ROWS} watched" in terminal.text and "loading" not in terminal.text)
        for row in range(ROWS):
            for keys, expected in [("g" + "j" * row + "\r", "1 Overview"), *tabs, *tree]:
                terminal.type(keys)
                terminal.wait_for(expected)
            while "1 Overview" in terminal.text:
                terminal.forget()
                terminal.type("\x1b[27u")
                terminal.wait_for("LIVE")
        terminal.type("\x03")
        assert terminal.exit_code() == 0
    assert b"PRIVATE" not in terminal.output
    assert trace.logs_opened() == logs


@needs_strace
@pytest.mark.parametrize("consent", [["--agents"], []], ids=["agents", "no-consent"])
@pytest.mark.parametrize("command", ["list", "check", "doctor", "explain", "usage", "compare", "watch"])
def test_a_command_only_reads_and_opens_no_log_without_consent(tmp_path, logs, command, consent):
    goal = ["--goal-id", row_named(HOMES[1])["goal_id"]]
    words = dict.fromkeys(("check", "explain", "usage"), goal)
    words["compare"] = [*goal, RECORDINGS / "loopx/healthy.ndjson"]
    with Terminal(
        *(trace := Trace(tmp_path)).command, command, *words.get(command, ()), *consent
    ) as terminal:
        if command == "watch":
            # Without consent there is only the goal, which LoopX's registry names.
            terminal.read_until(lambda: terminal.output.count(b"started") == (ROWS if consent else 1))
            terminal.type("\x03")
        assert terminal.exit_code() in (0, 1, 130, -2)
    assert b"PRIVATE" not in terminal.output
    assert bool(trace.logs_opened()) == (bool(consent) and command != "doctor")


@needs_strace
@pytest.mark.parametrize("row", [HEADLESS_ROWS[0], HEADLESS_ROWS[-1]], ids=lambda row: row["name"])
def test_a_headless_run_s_output_is_only_read(tmp_path, row):
    with Terminal(*(trace := Trace(tmp_path)).command, "explain", log_of(row), "--reveal") as terminal:
        assert terminal.exit_code() == 0
    assert trace.logs_opened() == {log_of(row)}


@needs_strace
def test_the_dashboard_opens_no_log_without_consent(tmp_path, logs):
    with Terminal(
        *(trace := Trace(tmp_path)).command, "--goal-id", row_named(HOMES[1])["goal_id"]
    ) as terminal:
        terminal.wait_for("logs are unread")
        terminal.type("\x03")
        assert terminal.exit_code() == 0
    assert trace.logs_opened() == set()


@needs_strace
def test_the_dashboard_only_reads_a_goal_s_store(tmp_path, home):
    unpack_goal("gate-in-wal", home)
    with Terminal(*(trace := Trace(tmp_path)).command, "--goal-id", "hotfix") as terminal:
        terminal.wait_for("NEEDS YOU")
        terminal.type("\x03")
        assert terminal.exit_code() == 0
    assert b"PRIVATE" not in terminal.output
    assert trace.logs_opened() == set()
    assert f'{only(home, ".loopx/authority/*/*-wal")}", O_RDONLY' in (tmp_path / "trace").read_text()


@pytest.mark.parametrize("command", ["status", "receipt", "explain", "check", "list"])
def test_a_plain_command_writes_nothing_and_loads_no_terminal_library(tmp_path, command):
    script = AUDITED.replace(
        "sys.exit(main())", "main(); print({'textual', 'rich', 'watchfiles'} & set(sys.modules))"
    )
    ledger = RECORDINGS / "loopx/healthy.ndjson"
    with Terminal(sys.executable, "-c", script, tmp_path / "report", command, ledger) as terminal:
        assert terminal.exit_code() == 0
    assert terminal.output.endswith(b"set()\r\n")
    assert (tmp_path / "report").read_text() == ""
