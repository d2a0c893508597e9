"""How each screen looks. After `make snapshots`, look at every changed picture before committing it."""

import os
from pathlib import Path

import pytest

from diagtui_core.wording.language import speak
from diagtui_themes import BUILT_IN
from tests.ledgers import store, work_a_turn, worked, written
from tests.support import CONFORMANCE, RECORDINGS
from tests.ui.driving import (
    agent,
    append,
    dashboard,
    desk,
    here,
    machine,
    press,
    recording,
    settle,
    with_harness,
)

NARROW, SMALL, LARGE, WIDE = (50, 20), (80, 24), (120, 34), (170, 40)
at_three_sizes = pytest.mark.parametrize("size", [NARROW, SMALL, LARGE], ids=["50", "80", "120"])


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


def died():
    """Its lock file is there, and nobody holds it."""
    if not Path("/proc/locks").exists():
        pytest.skip("a writer is looked for in /proc")
    app = agent("codex/long-build")
    locks = Path(".codex/thread-writer-locks")
    locks.mkdir(exist_ok=True)
    (locks / f"{app.launch.opening.main.source.path.stem[-36:]}.lock").touch()
    return app


STATES = {
    "healthy": lambda: agent("codex/polling"),
    "stuck": lambda: agent("dsh/long-bad-edit-flip"),
    "waiting": lambda: agent("claude/approval"),
    "dead": died,
}


@at_three_sizes
@pytest.mark.parametrize("state", STATES)
def test_first_glance(looks_right, state, size):
    assert looks_right(STATES[state](), size)


def in_file(path):
    return lambda: dashboard(here(path), now="2026-12-25T17:00:00Z")


def two_marked():
    return machine("codex/long-healthy", "codex/same-call-loop")


SCREENS = {
    "ledger-alone": (lambda: recording("tool-errors"), SMALL, []),
    "ledger-behind": (lambda: with_harness("hang-turn2"), SMALL, []),
    "ledger-quarantined": (
        lambda: dashboard(here(CONFORMANCE / "loopx/rejected-control_field_rejected.ndjson")),
        SMALL,
        [],
    ),
    "goal-wide": (lambda: agent("codex/goal-two-threads-hung-tool"), WIDE, []),
    "unasked": (lambda: agent("codex/goal-usage-limit-log-absent", "--goal-id", "billing"), SMALL, []),
    "unknown-format": (in_file(RECORDINGS / "loopx/truth.jsonl"), SMALL, []),
    "tree": (lambda: with_harness("subagent"), SMALL, ["s"]),
    "subagent": (lambda: agent("dsh/subagent-looping"), SMALL, ["s", "G", "enter"]),
    "events": (lambda: recording("api-retry"), SMALL, ["e"]),
    "filter": (lambda: recording("tool-errors"), SMALL, ["slash", *"tool -ok"]),
    "turns": (STATES["stuck"], SMALL, ["3"]),
    "turns-code-mode": (lambda: agent("dsh/code-mode-loop"), WIDE, ["3"]),
    "tools": (lambda: recording("tool-errors"), SMALL, ["4", "e"]),
    "integrity": (lambda: recording("healthy-bound4"), SMALL, ["enter"]),
    "usage": (STATES["stuck"], SMALL, ["6"]),
    "usage-large": (lambda: agent("codex/subagents-healthy"), LARGE, ["6"]),
    "explained": (lambda: agent("pi/branch-leaves-loop"), SMALL, ["G", "i"]),
    "help": (lambda: recording("healthy"), SMALL, ["question_mark"]),
    "replay": (lambda: agent("claude/killed-resumed"), SMALL, ["w"]),
    "replay-narrow": (STATES["stuck"], NARROW, ["r"]),
    "replay-events": (lambda: recording("api-retry"), SMALL, ["r", "E", "E", "2"]),
    "compare": (two_marked, SMALL, ["m", "j", "c"]),
    "observation": (in_file(RECORDINGS / "observation/http-500.jsonl"), SMALL, []),
    "observation-operations": (in_file(RECORDINGS / "observation/timeout.jsonl"), SMALL, ["3", "E"]),
    "stream": (in_file(RECORDINGS / "stream/tool-loop.sse"), SMALL, []),
    "stuck-revealed": (lambda: desk("--reveal"), SMALL, ["j", "j", "j", "enter"]),
    "empty-table": (lambda: dashboard("--runtime-root", "root"), SMALL, []),
}


@pytest.mark.parametrize("screen", SCREENS)
def test_screen(looks_right, screen):
    app, size, keys = SCREENS[screen]
    assert looks_right(app(), size, keys)


def test_waiting_for_a_ledger(looks_right):
    store(Path("root"), written(worked(1, "nightly-build")), "nightly-build")
    assert looks_right(dashboard("--goal-id", "nightly-biuld", "--runtime-root", "root"))


def test_paused(looks_right):
    worker = worked(2)
    path = store(Path("root"), written(worker))
    work_a_turn(worker)
    assert looks_right(dashboard(path), SMALL, ["space"], lambda: append(path, worker.ledger[-1][1]))


@pytest.mark.parametrize("theme", BUILT_IN[1:])
def test_theme(looks_right, theme):
    assert looks_right(agent("claude/usage-limit", "--theme", theme))


def test_ascii_without_colour(looks_right, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert looks_right(agent("codex/compaction-loop", "--ascii"))


@pytest.mark.parametrize("size", [NARROW, SMALL, (160, 34)], ids=["50", "80", "160"])
@pytest.mark.parametrize("text", ["hidden", "revealed"])
@pytest.mark.parametrize("language", ["en", "zh"])
def test_desk(looks_right, language, text, size):
    speak(language)
    assert looks_right(desk(*["--reveal"] * (text == "revealed")), size, ["j", "j"])


@pytest.mark.parametrize("text", ["hidden", "revealed"])
def test_desk_in_ascii_without_colour(looks_right, monkeypatch, text):
    monkeypatch.setenv("NO_COLOR", "1")
    assert looks_right(desk("--ascii", *["--reveal"] * (text == "revealed")), SMALL, ["j", "d", "j"])


def test_demo(looks_right):
    app = dashboard("--demo")
    assert looks_right(app, SMALL, ["j", "j"], lambda: app.wall.advance(4))


def test_table_of_ledgers(looks_right):
    for name in ("api-outage", "healthy", "loop-dsh021", "subagent", "wrong-session", "hang-bound8-during"):
        here(RECORDINGS / f"loopx/{name}.ndjson")
    Path("notes.ndjson").write_text("not a ledger\n")
    os.utime("notes.ndjson", (1, 1))
    assert looks_right(dashboard(".", now="2026-12-25T16:20:00Z"))


IN_CHINESE = {
    "stuck": (STATES["stuck"], []),
    "waiting": (STATES["waiting"], []),
    **{
        name: (SCREENS[name][0], SCREENS[name][2])
        for name in ("ledger-behind", "events", "turns", "integrity", "usage", "replay", "compare", "help")
    },
}


@pytest.mark.parametrize("size", [NARROW, SMALL], ids=["50", "80"])
@pytest.mark.parametrize("screen", IN_CHINESE)
def test_in_chinese(looks_right, screen, size):
    speak("zh")
    app, keys = IN_CHINESE[screen]
    assert looks_right(app(), size, keys)
