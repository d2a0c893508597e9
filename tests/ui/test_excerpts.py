"""Events, Turns and Tools, with the logs' text hidden and shown."""

import pytest

from tests.desk import DESK_AS_OF, DESK_ROWS, desk_log
from tests.host_logs import Codex
from tests.ui.driving import dashboard, press, running

pytestmark = pytest.mark.anyio


def opened(name, *words):
    return running(dashboard(desk_log(name), *words, now=DESK_AS_OF), (80, 24))


async def test_each_tab_names_commands_only_once_asked():
    async with opened("claude-failing") as pilot:
        for tab in "234":
            text = await press(pilot, tab)
            assert "v shows commands" in text and "unittest" not in text
        await press(pilot, "v")
        for tab in "234":
            text = await press(pilot, tab)
            assert "python3 -m unittest" in text and "v shows commands" not in text
        assert "unittest" not in await press(pilot, "v")


async def test_the_filter_matches_commands_only_while_they_are_shown_and_a_script_is_not_listed_too():
    async with opened("codex-failing") as pilot:
        assert "No event matches" in await press(pilot, "slash", *"sed", "space", *"120p", "enter")
        rows = [line for line in (await press(pilot, "v")).splitlines() if "│" in line and " call " in line]
        assert len(rows) == 2 and all("sed -n '1,120p'" in row for row in rows)
        tools = await press(pilot, "4")
        assert "exec_command" in tools and "exec " not in tools


async def test_enter_shows_a_call_with_the_end_of_its_output_and_unfolds_a_repeat():
    async with opened("codex-failing", "--reveal") as pilot:
        assert "Enter Show call" in await press(pilot, "2")
        text = await press(pilot, "enter")
        assert "Explained" in text and "CARRIER_API_KEY=•••" in text and "webhook refused[/]" in text
        text = await press(pilot, "escape", "up", "enter")
        assert "Explained" not in text and "call ended" in text


async def test_a_replay_shows_a_call_without_its_later_result():
    async with opened("claude-failing", "--reveal") as pilot:
        assert "5.7 != 5.69" in await press(pilot, "2", "r")
        earlier = [await press(pilot, "left_square_bracket") for _step in range(6)]
        text = next(text for text in earlier if ": call began" in text)
        assert "tests.test_vat" in text and "5.7 != 5.69" not in text


async def test_a_turn_has_its_error_and_only_the_last_its_answer(home):
    log = Codex()
    endings = {b"earlier words": log.finish, b"no quota": log.fail, b"last words": log.finish}
    turns = (log.prompt() + end().replace(b"PRIVATE", said) for said, end in endings.items())
    async with running(dashboard(log.write(home, *turns), "--reveal")) as pilot:
        assert "last words" in await press(pilot, "3")
        assert "no quota" in await press(pilot, "up")
        assert "earlier words" not in await press(pilot, "up")


@pytest.mark.parametrize("row", [row for row in DESK_ROWS if "command" in row], ids=lambda row: row["name"])
async def test_no_tab_shows_what_is_never_shown(row):
    async with opened(row["name"], "--reveal") as pilot:
        seen = "".join([await press(pilot, key) for key in ("2", "up", "up", "3", "4", "down", "down")])
        assert row["command"][:16] in seen and "PRIVATE" not in seen and "FAKESECRET" not in seen


async def test_a_tool_s_detail_has_no_error_of_a_command_that_has_since_passed():
    async with opened("claude-green", "--reveal") as pilot:
        text = await press(pilot, "4")
        assert (
            "tests.test_alerts (×2, 1 failed)" in text and "1 file changed" in text and "FAILED" not in text
        )


async def test_a_paused_screen_shows_no_text_of_a_file_that_was_rewritten(home):
    log = Codex()
    path = log.write(home, log.prompt(), log.call("first", "exec_command"))
    async with running(dashboard(path, "--reveal", now=DESK_AS_OF), (80, 24)) as pilot:
        assert "PRIVATE first" in await press(pilot, "space")
        path.write_bytes(path.read_bytes().replace(b"PRIVATE first", b"PRIVATE other"))
        pilot.app.screen.viewer.subject.read_all()
        text = await press(pilot, "v", "v")
        assert "PAUSED" in text and "PRIVATE other" not in text
        assert "PRIVATE other" in await press(pilot, "space")


async def test_a_turn_folds_the_calls_that_failed_apart_from_those_before():
    async with running(dashboard("--demo"), (110, 30)) as pilot:
        lines = (await press(pilot, "j", "enter", "3")).splitlines()
        (sound,), (failing,) = ([line for line in lines if f"×{count} " in line] for count in (8, 13))
        assert "failed" not in sound and "test_vat" in failing and "13 failed" in failing
