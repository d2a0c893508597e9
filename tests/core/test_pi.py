"""What Pi's contract says beyond the recordings: where its logs lie, and what they are joined to."""

import json
import re
import shutil

import pytest

from diagtui_core.formats.observation.session_ids import session_hash
from diagtui_core.instants import parse_instant
from tests.recorded_agents import log_of, row_named
from tests.support import RECORDINGS, Watching, codes, read, view_at

HUNG = row_named("pi/tool-hung")
NOW = parse_instant(HUNG["as_of"]).micros


def placed(folder, name=None):
    folder.mkdir(parents=True)
    return shutil.copy(log_of(HUNG), folder / (name or log_of(HUNG).name))


@pytest.mark.parametrize("moved_by", ["PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "settings"])
def test_logs_are_found_where_they_were_moved(home, monkeypatch, moved_by):
    placed(home / "moved/sessions/--project--")
    if moved_by == "settings":
        (home / ".pi/agent").mkdir(parents=True)
        (home / ".pi/agent/settings.json").write_text('{"sessionDir": "~/moved/sessions/--project--"}')
    else:
        monkeypatch.setenv(moved_by, str(home / "moved" / ("sessions" if "SESSION" in moved_by else "")))
    assert Watching("--agents", "--since", "99999d", now=NOW).look().session == HUNG["session_id"]


def test_a_goal_is_bound_by_a_label_and_a_hash_of_the_path(home):
    placed(home / ".pi/agent/sessions/--project--")
    binding = {"thread_id": log_of(HUNG).name[:48] + "-0123456789abcdef", "host_surface": "pi"}
    (home / ".loopx").mkdir()
    goals = [{"id": "g", "coordination": {"thread_agent_bindings": [binding]}}]
    (home / ".loopx/registry.global.json").write_text(json.dumps({"goals": goals}))
    assert Watching("--goal-id", "g", "--agents", now=NOW).look().cause.code == "tool_stalled"


def test_an_observation_run_is_joined_to_its_log_only_with_consent(home):
    placed(home / ".pi/agent/sessions/--project--", "2026-01-01T00-00-00-000Z_demo.jsonl")
    placed(home / ".pi/agent/sessions/--other--")
    run = (RECORDINGS / "observation/minimal.jsonl").read_text()
    (home / "run.jsonl").write_text(re.sub(r'(?<="session":")\w+', session_hash("demo"), run))
    alone, joined = (Watching("run.jsonl", *consent, now=NOW).look() for consent in ((), ["--agents"]))
    assert (alone.sessions_read, [session.id for session in joined.sessions_read]) == ((), ["demo"])
    assert codes(joined) - codes(alone) >= {"tool_stalled"}
    assert (joined.stage, joined.integrity, joined.counts) == (alone.stage, alone.integrity, alone.counts)


def test_an_unknown_entry_is_counted_and_the_user_s_own_command_is_no_work():
    rows = [
        {"type": "session", "id": "s", "version": 3, "timestamp": "2026-01-01T00:00:00Z"},
        {"type": "from_the_future", "timestamp": "2026-01-01T00:00:01Z"},
        {"type": "message", "timestamp": "2026-01-01T00:00:02Z", "message": {"role": "bashExecution"}},
    ]
    log = read("\n".join(map(json.dumps, rows)).encode())
    snapshot = log.snapshot(view_at())
    assert (log.receipt()["unknown_records"], snapshot.outlook, snapshot.counts_by_key["turns"]) == (
        1,
        "cannot_tell",
        0,
    )
