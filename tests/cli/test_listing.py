"""What `list` finds among the hosts' logs, its one line, and what `explain` leads with."""

import os
import shutil
import sys

import pytest

from tests.ledgers import store, worked, written
from tests.recorded_agents import ROWS, home_of, log_of, row_id, row_named

EVER = ("--agents", "--since", "99999d")
KEYS = {"session_id", "host", "goal_id", "source", "activity", "worst_finding", "last_seen"}
opened = None
sys.addaudithook(
    lambda event, values: opened is not None and event == "open" and opened.append(str(values[0]))
)


def move_in(home, *names):
    for name in names:
        shutil.copytree(home_of(row_named(name)), home, dirs_exist_ok=True)
    return [home / log_of(row_named(name)).relative_to(home_of(row_named(name))) for name in names]


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_every_recorded_session_is_one_row(diagtui, monkeypatch, row):
    monkeypatch.setenv("HOME", str(home_of(row)))
    answer = diagtui("list", *EVER, "--as-of", row["as_of"], "--format", "json").json
    (session,) = (session for session in answer["sessions"] if session["session_id"] == row["session_id"])
    assert session.keys() >= KEYS
    assert (session["host"], session["goal_id"]) == (row["host"], row.get("goal_id"))
    assert session["activity"] == row.get("activity", session["activity"])
    assert {goal["format"] for goal in answer["goals"]} <= {"loopx", None}
    if "subagent" in row["name"] or row["name"] == "reverted":
        assert len(answer["sessions"]) == 1


@pytest.mark.parametrize(
    "name",
    ["codex/subagents-healthy", "codex/reverted", "claude/subagent-healthy", "pi/cycle", "dsh/subagent-hung"],
)
def test_any_folder_on_the_way_to_a_log_can_be_named(diagtui, name):
    row = row_named(name)
    host_s_home = home_of(row) / log_of(row).relative_to(home_of(row)).parts[0]
    for folder in (folder for folder in log_of(row).parents if folder.is_relative_to(host_s_home)):
        answer = diagtui("list", folder, "--format", "json").json
        assert [session["session_id"] for session in answer["sessions"]] == [row["session_id"]], folder
        assert [goal["name"] for goal in answer["goals"]] == [row["session_id"]]


def test_no_log_is_opened_that_is_old_or_was_not_asked_for(diagtui, home):
    global opened
    old, new = move_in(home, "codex/long-healthy", "pi/cycle")
    os.utime(old, (1, 1))
    os.utime(new)
    for flags, expected in (((), []), (("--agents",), [new])):
        opened = []
        sessions = diagtui("list", *flags, "--format", "json").json["sessions"]
        paths, opened = opened, None
        assert [log for log in (old, new) if str(log) in paths] == expected
        assert [session["source"] for session in sessions] == list(map(str, expected))


def test_one_line_sums_everything_up(diagtui, home):
    assert diagtui("list", *EVER, "--format", "line").out == "no agent found\n"
    move_in(home, "pi/tool-hung", "pi/model-hung", "codex/question", "claude/long-healthy")
    words = ("list", *EVER, "--as-of", "2040-01-01T00:00:00Z", "--format", "line")
    assert diagtui(*words).out == "1 needs you · 2 stuck · 1 idle\n"
    assert diagtui(*words, "--ascii").out == "1 needs you | 2 stuck | 1 idle\n"


def test_the_line_passes_nothing_unseen_off_as_health(diagtui, home):
    (log,) = move_in(home, "claude/long-healthy")
    words = ("list", *EVER, "--format", "line")
    assert diagtui(*words, "--max-tokens", 1).out == "1 idle · 1 to look at\n"
    log.write_bytes(b"junk\n")
    store(home / ".loopx", written(worked(1)))
    (home / ".loopx/reliability_diagnostics/#(date)\x1b[31m.ndjson").write_text("junk")
    assert diagtui(*words).out == "3 unknown\n"


@pytest.mark.parametrize("style", ["text", "markdown"])
def test_explain_leads_with_the_outlook_and_says_what_was_read(diagtui, monkeypatch, style):
    row = row_named("codex/goal-two-threads-hung-tool")
    monkeypatch.setenv("HOME", str(home_of(row)))
    text = diagtui(
        "explain", "--goal-id", row["goal_id"], "--agents", "--as-of", row["as_of"], "--format", style
    ).out
    title, why, *_ = filter(None, text.splitlines())
    assert title.endswith(f"STUCK: {row['goal_id']}") and "has been silent since" in why
    assert all(session in text for session in row["bound_sessions"])
    assert "Retries of a request to the model" in text
    assert (str(home_of(row)) in text) == (style == "text")
