"""What keys, appends and the clock do on the running screens."""

import gc
import gzip
import os
from pathlib import Path

import pytest

from diagtui.ui import terminal
from diagtui.ui.frame import Viewer
from diagtui.ui.screens.goal import GoalScreen
from diagtui_core.errors import InputError
from diagtui_core.evidence import Evidence
from tests.ledgers import GOAL, event, lines, stats, store, work_a_turn, worked, written
from tests.support import RECORDINGS, ROOT
from tests.ui.driving import (
    agent,
    append,
    dashboard,
    here,
    press,
    recording,
    running,
    selected,
    settle,
    text_of,
    toasts,
    with_harness,
)

pytestmark = pytest.mark.anyio


def live_ledger(turns=2, goal=GOAL):
    worker = worked(turns, goal)
    path = store(Path("root"), written(worker), goal)

    def turn(reason="completed"):
        work_a_turn(worker, reason)
        append(path, worker.ledger[-1][1])

    return path, turn


async def test_a_stall_appears_with_no_file_event():
    app = dashboard(store(Path("root"), lines(event(0, "tool_called"), stats(1, buffer_bound=1))))
    async with running(app) as pilot:
        assert "stall_suspected" not in text_of(app)
        app.wall.advance(240)
        text = await press(pilot)
        assert "stall_suspected" in text and "as of 12:05:00 UTC+00:00" in text
        assert toasts(app) == ["goal-a"] and "goal-a: has gone silent" in text


async def test_as_of_fixes_the_clock():
    app = dashboard(live_ledger()[0], "--as-of", "2026-09-01T15:00:00+02:00")
    async with running(app) as pilot:
        app.wall.advance(500)
        assert "FIXED  as of 2026-09-01 13:00:00 UTC+00:00" in await press(pilot)


async def test_pause_holds_every_tab_while_reading_goes_on():
    path, turn = live_ledger()
    async with running(dashboard(path)) as pilot:
        await press(pilot, "space")
        turn()
        text = await press(pilot)
        assert "PAUSED" in text and "turns 2/2" in text and "+22 new" in text
        assert "45 = 45 accepted" in await press(pilot, "5")
        assert "turns 3/3" in await press(pilot, "1", "space")


async def test_no_verdict_is_shown_before_the_end_of_the_file():
    app = dashboard(live_ledger(100)[0])
    subject = app.launch.opening
    subject.step(0)
    frame = Viewer(subject, app.wall).live()
    assert (frame.snapshot, frame.table("turns").count) == (None, 0)
    assert 0 < frame.progress < 1


async def test_the_screen_says_what_happened_to_the_file():
    path, _ = live_ledger()
    async with running(dashboard(path)) as pilot:
        os.truncate(path, 0)
        assert "The file was truncated" in await press(pilot)
        path.unlink()
        assert "does not exist" in " ".join((await press(pilot)).replace("▌", "").split())


async def test_following_stops_on_scrolling_up_and_counts_what_waits():
    path, turn = live_ledger()
    async with running(dashboard(path)) as pilot:
        assert "following" in await press(pilot, "2", "slash", *"tool_called -glob", "enter")
        await press(pilot, "k")
        turn()
        text = await press(pilot)
        assert "2 new rows below" in text and "Line 35: tool_called read" in text
        assert text.count("glob") == 1
        assert "Line 63: tool_called bash" in await press(pilot, "G")


async def test_enter_goes_to_the_evidence_and_e_from_problem_to_problem():
    async with running(recording("api-outage")) as pilot:
        assert "Line 41: turn_ended" in await press(pilot, "enter")
        assert "Line 50: turn_ended" in await press(pilot, "e")
        assert "Line 41: turn_ended" in await press(pilot, "E")
        assert "No earlier problem" in await press(pilot, "E")
        assert "assistant/attempt" not in text_of(pilot.app)
        text = await press(pilot, "u")
        assert "assistant/attempt" in text and "Line 41: turn_ended" in text


async def test_picking_a_session():
    async with running(recording("two-workers")) as pilot:
        text = await press(pilot, "s", "G", "enter")
        assert (
            "› session-b · 1 of 2 sessions" in text
            and "all sessions together" in text
            and "session-a" not in text.partition("Recent")[2]
        )
        assert toasts(pilot.app) == []


async def test_replay_keys_mouse_and_the_way_back_to_live():
    path, turn = live_ledger(3)
    app = dashboard(path, "--replay")
    async with running(app) as pilot:
        assert "event 1/67" in text_of(app)
        assert "event 2/67" in await press(pilot, "right_square_bracket")
        assert "turns 1/2" in await press(pilot, "right_curly_bracket", "right_curly_bracket")
        assert "Type a time such as" in await press(pilot, "S", *"soon", "enter")
        assert "12:00:09 UTC" in await press(pilot, "escape", "S", *"12:00:09", "enter")
        await press(pilot, "g", "plus", "space")
        app.wall.advance(1)
        assert "12:00:02 UTC" in await press(pilot) and "playing 2x" in text_of(app)
        turn()
        assert "/89" in await press(pilot, "space")
        await pilot.mouse_down("Overview Timeline", (15, 1))
        await pilot.hover("Overview Timeline", (99, 1))
        await pilot.mouse_up("Overview Timeline", (99, 1))
        assert "event 89/89" in await press(pilot)
        assert "LIVE" in await press(pilot, "g", "r") and "turns 4/4" in text_of(app)


async def test_alerts_come_once_for_each_change_and_never_for_history():
    path, turn = live_ledger()
    turn("max-tokens")
    app, rings = dashboard(path, "--bell"), []
    app.bell = lambda: rings.append(1)
    async with running(app) as pilot:
        assert (toasts(app), rings) == ([], [])
        for reason, expected in (("error", 1), ("error", 1), ("completed", 1), ("error", 2)):
            turn(reason)
            await settle(pilot)
            assert (toasts(app), len(rings)) == (["goal-a"] * expected, expected)
        assert app.window_title == "!! stopped · goal-a: the turn failed - diagtui"


async def test_the_selection_stays_on_its_goal_as_rows_move_and_new_ledgers_appear():
    live_ledger(3, "alpha"), live_ledger(2, "beta")
    _, turn = live_ledger(1, "gamma")
    async with running(dashboard("--runtime-root", "root")) as pilot:
        assert " beta " in selected(await press(pilot, "j"))
        turn("error")
        live_ledger(4, "delta")
        text = await press(pilot)
        assert " beta " in selected(text)
        assert sorted(["alpha", "beta", "gamma", "delta"], key=text.index) == [
            "gamma",
            "delta",
            "alpha",
            "beta",
        ]
        text = await press(pilot, "o", "O")
        assert " beta " in selected(text) and text.index("delta") < text.index("beta") < text.index("alpha")
        assert "beta · session-1" in await press(pilot, "enter")
        text = await press(pilot, "escape", "slash", *"errored", "enter")
        assert " gamma " in selected(text) and "alpha" not in text


async def test_the_palette_reaches_goals_and_actions_and_offers_no_screenshot():
    live_ledger(1, "alpha"), live_ledger(1, "beta")

    async with running(dashboard("--runtime-root", "root")) as pilot:
        assert "beta · session-1" in await press(pilot, "ctrl+p", *"Open: beta", "enter")
        assert "alpha · session-1" in await press(pilot, "ctrl+p", *"open:alp", "enter")
        assert "REPLAY" in await press(pilot, "ctrl+p", *"Replay the hist", "enter")
        assert "Nothing matches" in await press(pilot, "ctrl+p", *"screensh", "enter")


async def test_keys_can_be_remapped_and_settings_saved():
    config = here(ROOT / "fixtures/config.toml")
    async with running(recording("healthy", "--config", config)) as pilot:
        assert "from_a_later_release is not a setting" in text_of(pilot.app)
        pilot.app.wall.advance(7)
        assert "identical_steps is no longer a setting" in await press(pilot)
        pilot.app.wall.advance(7)
        assert "p Pause" in await press(pilot, "space")
        assert "PAUSED" in await press(pilot, "p", "t")
        assert 'theme = "light"' in config.read_text()
        await press(pilot, "ctrl+s")
        assert 'theme = "high-contrast"  # easier by day' in config.read_text()


async def test_a_theme_file_may_have_any_name():
    Path("themes").mkdir()
    Path("themes/Solar, v1.2.toml").write_text('[colors]\nbackground = "#102030"')
    Path("config.toml").write_text('theme = "Solar, v1.2"')
    async with running(recording("healthy", "--config", "config.toml")) as pilot:
        assert "#102030" in pilot.app.export_screenshot()


async def test_a_remapped_key_wins_over_a_default_and_may_be_spelled_as_on_screen():
    Path("config.toml").write_text('[keys]\nreplay = "Ctrl+R"\nhelp = "e"\npause = "q"')
    async with running(recording("api-outage", "--config", "config.toml")) as pilot:
        text = await press(pilot, "q")
        assert "PAUSED" in text and "Ctrl+C Quit" in text and "Problem" not in text
        assert "REPLAY" in await press(pilot, "ctrl+r")
        assert "Show the next tab" in await press(pilot, "e")


@pytest.mark.parametrize(
    ("keys", "told"),
    [('explain = "nosuchkey"', "keys.explain: nosuchkey"), ('help = "/"\npause = "slash"', "both use")],
)
def test_a_key_that_could_not_work_is_named(keys, told):
    Path("config.toml").write_text(f"[keys]\n{keys}")
    with pytest.raises(InputError, match=told):
        recording("healthy", "--config", "config.toml")


async def test_replay_reaches_a_turn_that_only_the_log_holds():
    async with running(with_harness("hang-turn2")) as pilot:
        assert "running bash" not in await press(pilot, "r", "g")
        assert "WORKING   running bash" in await press(pilot, "G")
        text = await press(pilot, "r", "4")
        assert "stuck · idle · valid" in text and "bash" in text


async def test_half_an_archive_does_not_pass_for_a_healthy_whole():
    Path("cut.gz").write_bytes(gzip.compress(written(worked(2)))[:-4])
    async with running(dashboard("cut.gz")) as pilot:
        text = await press(pilot)
        assert "turns 2/2" in text and "cannot be read" in text and "Nothing wrong" not in text


async def test_a_streams_wait_for_approval_is_not_drawn_as_a_failure():
    async with running(dashboard(RECORDINGS / "stream/approval-request.sse")) as pilot:
        assert "◆ asked you" in text_of(pilot.app) and "× failure" not in text_of(pilot.app)


async def test_a_damaged_stream_archive_is_one_finding():
    Path("cut.gz").write_bytes(gzip.compress((RECORDINGS / "stream/healthy.sse").read_bytes())[:-4])
    async with running(dashboard("cut.gz")) as pilot:
        assert (await press(pilot)).count("error    cannot be read") == 1


async def test_markup_and_escapes_stay_text():
    name = "[bold]x[/] \x1b[31m.ndjson".replace("/", "\\")
    Path(name).write_text("junk\n")
    async with running(dashboard(".")) as pilot:
        assert r"[bold]x[\] \x1b[31m" in text_of(pilot.app)
        await pilot.press("ctrl+p", *"[bold")
        await press(pilot, "escape", "enter", "slash", *"[/red]")
        pilot.app.screen.query_one("Input").insert_text_at_cursor("\x1b]0;")
        text = await press(pilot, "enter")
        assert r"Events matching [/red]\x1b]0;" in text
        assert "\x1b" not in text


def test_a_name_cannot_break_out_of_a_notification(monkeypatch):
    sent = []
    monkeypatch.delenv("TMUX", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "_write", sent.append)
    terminal.notify_desktop("a;b\x07\x1b\\\x9c\n", osc777=True)
    assert sent == ["\x1b]777;notify;diagtui;a,b\\x07\\x1b\\\\x9c\\n\x07"]


async def test_ascii_mode_draws_nothing_else():
    async with running(agent("codex/subagent-hung", "--ascii")) as pilot:
        for key in ("1", "2", "3", "6", "s", "G", "enter", "r", "question_mark"):
            text = await press(pilot, key)
            assert text.isascii() and text.count("?") == text.count("? Help") + text.count("? F1")


async def test_switching_goals_keeps_no_screen_and_no_history():
    live_ledger(300, "alpha"), live_ledger(1, "beta")

    def alive(kind):
        gc.collect()
        return sum(isinstance(thing, kind) for thing in gc.get_objects())

    async with running(dashboard("--runtime-root", "root")) as pilot:
        counts = []
        for _ in range(2):
            for key in "gG" * 2:
                await press(pilot, key, "enter", "2", "escape", "escape")
            counts.append((alive(GoalScreen), alive(Evidence)))
        assert counts[1][0] <= counts[0][0] and counts[1][1] <= counts[0][1]
        assert (
            max(len(subject.main.evidence.history) for subject in pilot.app.launch.scheduler.subjects) < 4096
        )


async def test_the_demo_is_a_revealed_desk_with_every_host():
    app = dashboard("--demo")
    async with running(app, (120, 40)) as pilot:
        assert "1 needs you · 1 stuck · 3 working" in text_of(app) and "npm publish" in text_of(app)
        app.wall.advance(30)
        await settle(pilot)
        text = await press(pilot, "j", "j")
        assert "1 needs you · 2 stuck · 1 done · 1 working" in text and "□ closed" in text
        assert "AssertionError: 5.70 != 5.69" in text
        sessions = [read for row in app.monitor.summaries.values() for read in row.snapshot.sessions_read]
        assert {read.host for read in sessions} == {"codex", "claude", "pi", "dsh"}
        assert {read.integrity.word for read in sessions} == {"valid"}
        assert "stage idle · integrity valid · turns 2/2" in await press(pilot, "k")
