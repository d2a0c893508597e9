"""How each screen looks. After `make snapshots`, look at every changed picture before committing it."""

import os
from pathlib import Path

import pytest

from diagtui_themes import BUILT_IN
from tests.ledgers import store, work_a_turn, worked, written
from tests.support import CONFORMANCE, RECORDINGS
from tests.ui.driving import append, dashboard, here, press, recording, settle, with_harness

SMALL, WIDE, NARROW = (80, 24), (200, 40), (50, 24)
at_two_sizes = pytest.mark.parametrize("size", [SMALL, WIDE], ids=["80", "200"])


@pytest.fixture
def looks_right(snap_compare):
    def compare(app, size=SMALL, keys=(), then=None):
        async def prepare(pilot):
            await settle(pilot)
            await press(pilot, *keys)
            if then:
                then()
                await settle(pilot)

        return snap_compare(app, terminal_size=size, run_before=prepare)

    return compare


def case(name):
    return dashboard(here(CONFORMANCE / f"loopx/{name}.ndjson"))


STATES = {
    "valid": lambda: recording("api-outage"),
    "degraded": lambda: recording("healthy-bound4"),
    "quarantined": lambda: case("rejected-control_field_rejected"),
    "invalid": lambda: recording("subagent"),
    "stalled": lambda: recording("slow-healthy-turn-mid"),
    "now": lambda: with_harness("hang-turn2"),
}


@at_two_sizes
@pytest.mark.parametrize("state", STATES)
def test_overview(looks_right, state, size):
    assert looks_right(STATES[state](), size)


@at_two_sizes
def test_waiting(looks_right, size):
    store(Path("root"), written(worked(1, "nightly-build")), "nightly-build")
    assert looks_right(dashboard("--goal-id", "nightly-biuld", "--runtime-root", "root"), size)


@at_two_sizes
def test_paused(looks_right, size):
    agent = worked(2)
    path = store(Path("root"), written(agent))
    work_a_turn(agent)
    assert looks_right(dashboard(path), size, ["space"], lambda: append(path, agent.ledger[-1][1]))


SCREENS = {
    "events": ("tool-errors", ["e"]),
    "filter": ("tool-errors", ["slash", *"tool -ok"]),
    "turns": ("healthy", ["3"]),
    "tools": ("tool-errors", ["4", "e"]),
    "integrity": ("healthy-bound4", ["enter"]),
    "sessions": ("two-workers", ["s"]),
    "help": ("healthy", ["question_mark"]),
    "explained": ("loop-dsh021", ["i"]),
    "replay": ("api-retry", ["r", "E", "E"]),
}


@pytest.mark.parametrize("screen", SCREENS)
def test_screen(looks_right, screen):
    name, keys = SCREENS[screen]
    assert looks_right(recording(name), SMALL, keys)


@pytest.mark.parametrize("screen", ["events", "turns", "replay"])
def test_wide_screen(looks_right, screen):
    name, keys = SCREENS[screen]
    assert looks_right(recording(name), WIDE, keys)


@pytest.mark.parametrize(
    "keys", [[], ["2"], ["r", "left_curly_bracket"]], ids=["overview", "events", "replay"]
)
def test_narrow(looks_right, keys):
    assert looks_right(recording("hang-killed-resumed"), NARROW, keys)


@pytest.mark.parametrize("theme", BUILT_IN[1:])
def test_theme(looks_right, theme):
    assert looks_right(recording("api-retry", "--theme", theme))


def test_ascii_without_colour(looks_right, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert looks_right(recording("api-retry", "--ascii"))


@pytest.mark.parametrize("size", [NARROW, SMALL, (160, 24)], ids=["50", "80", "160"])
def test_goal_table(looks_right, size):
    for name in ("api-outage", "healthy", "loop-dsh021", "subagent", "wrong-session", "hang-bound8-during"):
        here(RECORDINGS / f"loopx/{name}.ndjson")
    here(RECORDINGS / "observation/http-500.jsonl")
    here(RECORDINGS / "stream/healthy.sse")
    Path("notes.ndjson").write_text("not a ledger\n")
    os.utime("notes.ndjson", (1, 1))
    assert looks_right(dashboard(".", now="2026-12-25T16:20:00Z"), size)


def test_empty_goal_table(looks_right):
    assert looks_right(dashboard("--runtime-root", "root"))


OTHER_FORMATS = {
    "observation": ("observation/http-500.jsonl", []),
    "observation-operations": ("observation/timeout.jsonl", ["3", "E"]),
    "observation-decisions": ("observation/http-500.jsonl", ["4"]),
    "observation-incomplete": ("observation/kill9-in-flight.jsonl", ["6"]),
    "stream": ("stream/tool-loop.sse", []),
    "stream-steps": ("stream/tool-error.sse", ["3", "k"]),
    "stream-replay": ("stream/cut-before-done.sse", ["r", "left_curly_bracket", "2"]),
}


@pytest.mark.parametrize("screen", OTHER_FORMATS)
def test_other_format(looks_right, screen):
    path, keys = OTHER_FORMATS[screen]
    assert looks_right(dashboard(here(RECORDINGS / path), now="2026-12-25T17:00:00Z"), SMALL, keys)
