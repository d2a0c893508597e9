"""A goal's gates and todos on screen."""

from datetime import datetime, timedelta

import pytest

from tests.host_logs import Codex
from tests.recorded_goals import change_gate, change_json, unpack_goal
from tests.ui.driving import dashboard, press, running, selected

pytestmark = pytest.mark.anyio
NOW = "2026-12-31T08:31:30Z"


async def test_a_gate_shows_its_question_on_request_and_goes_when_it_is_decided(home):
    unpack_goal("gate-open", home)
    async with running(dashboard(now=NOW), (80, 24)) as pilot:
        table = await press(pilot)
        assert selected(table).split()[1:9] == ["needs", "you", "10m", "release", "gate", "for", "rel", "0/1"]
        goal = await press(pilot, "enter")
        assert "NEEDS YOU" in goal and "todos: 0 done, 1 open · last run 10m" in goal
        assert "PRIVATE" not in table + goal
        assert "question 2 for the owner" in await press(pilot, "v")
        replay = await press(pilot, "r")
        assert "REPLAY" in replay and not any(w in replay for w in ("NEEDS YOU", "PRIVATE", "todos:"))
        assert "NEEDS YOU" in await press(pilot, "r")
        change_gate(home, status="done")
        decided = await press(pilot)
        assert "todos: 0 done" in decided and "NEEDS YOU" not in decided and "PRIVATE" not in decided


async def test_a_gate_is_not_hidden_by_a_session_s_trouble(home):
    unpack_goal("gate-open", home)
    log = Codex(time=datetime.fromisoformat(NOW) - timedelta(minutes=2))
    log.write(home, log.prompt(), *(log.step(0, said="same") for _step in range(12)))
    binding = {"thread_id": log.id, "host_surface": "codex-cli-tui", "agent_id": "rel"}
    for registry in home.glob("**/.loopx/registry*.json"):
        change_json(registry, lambda r: r["goals"][0]["coordination"].update(thread_agent_bindings=[binding]))
    async with running(dashboard("--agents", now=NOW), (80, 24)) as pilot:
        table = await press(pilot)
        assert "1 needs you · 1 stuck" in table and "gate + " in selected(table) and "PRIVATE" not in table
        assert "question 2 for the owner" in await press(pilot, "v")


async def test_a_mistyped_goal_is_told_of_one_that_has_no_ledger(home):
    unpack_goal("gate-open", home)
    async with running(dashboard("--goal-id", "relaese", now=NOW), (80, 24)) as pilot:
        assert "Did you mean release?" in await press(pilot)


@pytest.mark.parametrize(
    ("name", "goal", "words"),
    [
        ("all-done", "cleanup", "all todos done (2)"),
        ("stopped", "old-port", "stopped by its owner · 1 gate open"),
        ("store-missing", "moved", "todos: cannot tell"),
    ],
)
async def test_a_goal_without_a_ledger_says_how_it_stands(home, name, goal, words):
    unpack_goal(name, home)
    async with running(dashboard("--goal-id", goal, now=NOW), (80, 24)) as pilot:
        screen = await press(pilot)
        assert words in screen and "Waiting for a ledger" not in screen
