"""The installed command, in a real terminal, beside real writers."""

import os
import sys
import time

import pytest

from tests.harness_logs import SESSION, call, entry, frame, header, log_path, result
from tests.ledgers import GOAL, store, work_a_turn, worked, written
from tests.process.terminal import DIAGTUI, Terminal, append_from_another_process
from tests.support import RECORDINGS

HEALTHY = RECORDINGS / "loopx/healthy.ndjson"


def test_following_a_ledger_from_before_it_exists(tmp_path):
    agent = worked(2)
    work_a_turn(agent, "error")
    first, second, failed = (data for _, data in agent.ledger)
    with Terminal(DIAGTUI, "--goal-id", GOAL, "--runtime-root", tmp_path / "root") as terminal:
        terminal.wait_for("Waiting for a ledger")
        path = store(tmp_path / "root", first)
        terminal.wait_for("turns 1/1")
        append_from_another_process(path, second[:100])
        terminal.wait_for("half a line")
        append_from_another_process(path, second[100:])
        terminal.wait_for("45 of 45 events")
        append_from_another_process(path, failed)
        terminal.wait_for("STOPPED")
        terminal.type("q")
        assert terminal.exit_code() == 0
        terminal.assert_restored()
        assert "\x1b]2;!! stopped · goal-a: the turn failed - diagtui\x07".encode() in terminal.output


def test_a_log_that_another_process_writes_changes_the_headline(tmp_path):
    path, now = log_path(tmp_path), time.time_ns() // 1000
    path.write_bytes(frame(header()) + frame(entry(0, "turn/start", now)))
    with Terminal(
        DIAGTUI, "--goal-id", GOAL, "--session-id", SESSION, "--harness-home", tmp_path
    ) as terminal:
        terminal.wait_for("waiting for the model")
        append_from_another_process(path, frame(call(1, "grep", start=now)))
        terminal.wait_for("running grep")
        append_from_another_process(
            path, frame(result(2, 1, start=now), entry(3, "turn/end", now, reason={"kind": "completed"}))
        )
        terminal.wait_for("DONE")
        assert b"PRIVATE" not in terminal.output


@pytest.mark.parametrize(
    ("setting", "flags", "in_tmux", "sent"),
    [
        ("", [], False, None),
        ("notify = true", ["--no-notify"], False, None),
        ("", ["--notify"], False, b"\x1b]9;diagtui: goal-a: the turn failed"),
        ('notify = "osc777"', [], True, b"\x1bPtmux;\x1b\x1b]777;notify;diagtui;goal-a: the turn failed"),
    ],
)
def test_the_desktop_is_told_only_when_asked(tmp_path, monkeypatch, setting, flags, in_tmux, sent):
    monkeypatch.delenv("TMUX", raising=False)
    if in_tmux:
        monkeypatch.setenv("TMUX", "set")
    (tmp_path / "config.toml").write_text(setting)
    agent = worked(1)
    path = store(tmp_path, written(agent))
    work_a_turn(agent, "error")
    with Terminal(DIAGTUI, path, "--config", tmp_path / "config.toml", *flags) as terminal:
        terminal.wait_for("turns 1/1")
        append_from_another_process(path, agent.ledger[-1][1])
        terminal.wait_for("STOPPED")
        terminal.type("q")
        assert terminal.exit_code() == 0
    assert terminal.output.count(b"]9;") + terminal.output.count(b"]777;") == bool(sent)
    assert (sent or b"") in terminal.output


def test_a_pipe_is_read_while_the_keyboard_works():
    reading_end, writing_end = os.pipe()
    with Terminal(DIAGTUI, "-", stdin=reading_end) as terminal, os.fdopen(writing_end, "wb", 0) as pipe:
        os.close(reading_end)
        for turns, (_, batch) in enumerate(worked(2).ledger, 1):
            pipe.write(batch)
            terminal.wait_for(f"turns {turns}/{turns}")
        terminal.type("2")
        terminal.wait_for("event_seq")
        pipe.close()
        terminal.wait_for("The pipe has closed")
        terminal.type("q")
        assert terminal.exit_code() == 0
        terminal.assert_restored()


def test_keys_typed_ahead_keep_their_order():
    with Terminal(DIAGTUI, HEALTHY.parent) as terminal:
        terminal.wait_for("to look at")
        terminal.type("/api-outage\r\r/quit\x7f\x7f\x7f\x7fturn_ended\r12")
        terminal.wait_for("Events matching turn_ended ─")
        assert "api-outage" in terminal.text


SABOTAGE = """
import sys
from diagtui.__main__ import main
from diagtui_core.formats.loopx.acts.ledger import LedgerEvidence

def fail(self, *arguments):
    record = "PRI" + "VATE"
    raise KeyError(record)

setattr(LedgerEvidence, sys.argv.pop(1), fail)
sys.exit(main())
"""


@pytest.mark.parametrize(("method", "keys"), [("feed", ""), ("event_facts", "2")])
def test_an_internal_error_restores_the_terminal_and_shows_no_content(method, keys):
    with Terminal(sys.executable, "-c", SABOTAGE, method, HEALTHY) as terminal:
        if keys:
            terminal.wait_for("stage disposed")
            terminal.type(keys)
        assert terminal.exit_code() == 70
        terminal.assert_restored()
        assert b"internal error: KeyError" in terminal.output
        assert b"PRIVATE" not in terminal.output


def test_no_permission_is_told_and_outlasted(tmp_path):
    path = store(tmp_path, written(worked(1)))
    path.chmod(0)
    # Root reads anything unless it gives those powers up.
    powerless = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
    with Terminal(*powerless, DIAGTUI, path, size=(250, 30)) as terminal:
        terminal.wait_for("Permission denied")
        terminal.wait_for("Nothing could be read")
        path.chmod(0o600)
        terminal.wait_for("23 of 23 events")
