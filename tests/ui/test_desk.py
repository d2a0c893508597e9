"""The table as a desk: which session, why, and whose turn it is."""

import json
import shlex
from pathlib import Path

import pytest

from diagtui.finding_words import WORDS, finding_words
from diagtui.formatting import activity_cell
from diagtui.ui import terminal
from diagtui.ui.app import Dashboard
from diagtui_core.activity import Activity, State
from diagtui_core.formats import code_map
from diagtui_core.snapshot import Finding, Severity
from diagtui_core.wording.phrases import verbatim
from tests.codex_logs import Rollout
from tests.desk import DESK_ROWS, desk_row
from tests.ui.driving import agent, append, dashboard, desk, press, running, selected, text_of, words_of

pytestmark = pytest.mark.anyio
ROOMY = (130, 30)
CHECKS = {"passed": "last check passed", "failed": "last check failed", "stale": "edited since check"}


def only(name):
    """The keys that leave one session in the table."""
    return ("escape", "slash", *desk_row(name)["session_id"][-8:], "enter")


def rows_in(text):
    lines = text.splitlines()
    end = next(y for y, line in enumerate(lines) if line.startswith("╰"))
    return [" ".join(line.strip("│▌▐ ").split()) for line in lines[3:end]]


def held_back(name, marker):
    """Cuts a session's log before its last line with the marker. The answer appends the rest."""
    path = Path.home() / Path(desk_row(name)["log"]).relative_to("home")
    whole = path.read_bytes()
    cut = whole.rindex(b"\n", 0, whole.rindex(marker)) + 1
    path.write_bytes(whole[:cut])
    return lambda: append(path, whole[cut:])


def test_every_finding_has_a_few_words():
    findings = {code for code, entry in code_map().items() if entry.kind in ("finding", "source")}
    assert findings <= WORDS.keys() <= code_map().keys()
    assert max(map(len, WORDS.values())) <= 24


@pytest.mark.parametrize("state", [State.WAITING_FOR_APPROVAL, State.WAITING_FOR_ANSWER])
@pytest.mark.parametrize("probably", [True, False])
def test_a_wait_that_is_only_inferred_says_so(state, probably):
    activity = Activity(agent="a", state=state, tool="Edit", probably_waits=probably)
    finding = Finding(state.value, Severity.WARNING, verbatim(""))
    for words in (activity_cell(activity, "").text, finding_words(finding, activity)):
        assert words.startswith("probably") is probably


async def test_waits_come_first_then_trouble_then_what_is_over():
    async with running(desk(), ROOMY) as pilot:
        text = text_of(pilot.app)
        states = [row.split()[1] for row in rows_in(text)]
        assert states == ["needs"] * 2 + ["stuck"] * 3 + ["idle"] * 6 + ["stopped"] * 2 + ["closed"]
        assert "2 need you · 3 stuck · 2 stopped " in text and text.count("test failed 14 times") == 2
        assert text.count("closed in mid-turn") == 2 and "_" not in "".join(rows_in(text))


async def test_a_session_whose_process_died_sits_below_those_that_are_alive():
    if not Path("/proc/locks").exists():
        pytest.skip("a writer is looked for in /proc")
    app, locks = desk("--reveal"), Path(".codex/thread-writer-locks")
    locks.mkdir(exist_ok=True)
    (locks / f"{desk_row('codex-failing')['session_id']}.lock").touch()
    async with running(app, ROOMY):
        rows = rows_in(text_of(app))
        assert "its process is gone" in rows[10] and "idle" in rows[9]


async def test_an_hour_later_closed_sessions_are_still_last_and_a_stall_still_shows_its_error():
    app = desk("--reveal")
    app.wall.advance(3600)
    async with running(app, (80, 28)) as pilot:
        assert [row.split()[1] for row in rows_in(text_of(app))[-3:]] == ["stopped", "stopped", "closed"]
        assert "the model is silent" in await press(pilot, *only("claude-failing"))
        assert "5.7 != 5.69" in words_of(app) and "Bash has failed 14 times" in words_of(app)


async def test_each_row_says_which_and_why_with_no_further_key():
    async with running(desk("--reveal"), (80, 24)) as pilot:
        for truth in DESK_ROWS:
            await press(pilot, *only(truth["name"]))
            words = words_of(pilot.app)
            for field in ("project", "branch", "title", "command", "output_has", "pane"):
                assert (truth.get(field) or "") in words, (truth["name"], field)
            if truth["outlook"] == "idle":
                assert CHECKS[truth["last_check"]] in selected(text_of(pilot.app))
            assert "PRIVATE" not in words and "FAKESECRET" not in words


async def test_text_is_shown_only_while_it_is_asked_for():
    private = [
        row[field] for row in DESK_ROWS for field in ("title", "command", "output_has") if row.get(field)
    ]
    async with running(desk(), (160, 40)) as pilot:
        shown = [await press(pilot, "j") for _row in DESK_ROWS]
        shown += [
            await press(pilot, *keys) for keys in (only("claude-failing"), ["enter"], ["i"], ["escape"])
        ]
        assert "v shows the call and" in shown[-1] and "v shows the call and" in shown[-4]
        assert "AssertionError: 5.7 != 5.69" in await press(pilot, "v")
        assert "AssertionError: 5.7 != 5.69" in await press(pilot, "escape")
        assert pilot.app.window_title.startswith("! needs you · 库存管理 · low-stock-alerts")
        shown.append(pilot.app.window_title)
        shown.append(await press(pilot, "v"))
        assert [text for text in (*private, "PRIVATE", "/home/user") if text in "".join(shown)] == []


@pytest.mark.parametrize(("words", "keys", "saved"), [([], ["v"], True), (["--reveal"], [], False)])
async def test_only_the_key_s_request_is_saved(words, keys, saved):
    async with running(desk(*words)) as pilot:
        await press(pilot, *keys, "ctrl+s")
        assert ("reveal = true" in Path(".config/diagtui/config.toml").read_text()) is saved


async def test_an_id_is_shown_only_for_twins():
    async with running(desk(), ROOMY) as pilot:
        assert "28a252" in text_of(pilot.app) and "29e69b" not in text_of(pilot.app)
        assert "28a252" not in await press(pilot, "v")


async def test_twins_take_no_room_from_other_rows_titles(home):
    logs = [Rollout(number).prompt().finish() for number in (1, 2, 3)]
    names = [{"id": log.id, "thread_name": "Tests"} for log in logs]
    names[0]["thread_name"] = "Labels to 300 dpi"
    paths = [log.write(home / ".codex") for log in logs]
    (home / ".codex/session_index.jsonl").write_text("".join(f"{json.dumps(name)}\n" for name in names))
    async with running(dashboard(*paths, "--reveal"), (80, 24)) as pilot:
        table = text_of(pilot.app)
        assert table.count(f"{logs[1].id[-6:]} Tests") == 2 and " Id " not in table
        assert "Labels to 300 dpi" in "".join(rows_in(table))


async def test_rows_are_filtered_and_sorted_by_project_and_branch():
    async with running(desk(), ROOMY) as pilot:
        assert len(rows_in(await press(pilot, "slash", *"shipping retry-web", "enter"))) == 3
        projects = [row["project"] for row in DESK_ROWS]
        for row, project in zip(rows_in(await press(pilot, "escape", "o")), sorted(projects), strict=True):
            assert f" {project} " in row
        branches = sorted(filter(None, (row["branch"] for row in DESK_ROWS)))
        for row, branch in zip(rows_in(await press(pilot, "o")), branches, strict=False):
            assert f" {branch} " in row


async def test_a_finished_turn_rings_notifies_and_is_done_until_it_is_opened(monkeypatch):
    app, rings, notices = desk("--reveal", "--bell", "--notify"), [], []
    app.bell = lambda: rings.append(1)
    monkeypatch.setattr(terminal, "notify_desktop", lambda text, **_how: notices.append(text))
    finish = held_back("claude-done-on-red", b'"stop_reason":"end_turn"')
    async with running(app, ROOMY) as pilot:
        assert "done" not in text_of(app) and not rings
        finish()
        with monkeypatch.context() as patched:
            patched.setattr(Dashboard, "is_headless", False)
            patched.setattr(terminal, "set_title", lambda _title: None)
            text = await press(pilot)
        assert "2 stopped · 1 done" in text and "shipping-api · UK postcodes: done, last check failed" in text
        assert rows_in(text)[5].startswith("✓ done 7m shipping-api UK postcodes last check failed")
        assert (rings, notices) == ([1], ["shipping-api · retry-webhooks · 3f8f25: done, last check failed"])
        app.wall.advance(7)
        assert "✓ DONE" in await press(pilot, *"jjjjj", "enter")
        text = await press(pilot, "escape")
        assert "✓" not in text and "○ idle" in selected(text) and "UK postcodes" in selected(text)


async def test_a_dismissed_row_stays_away_until_something_changes():
    app = desk("--reveal")
    fail_again = held_back("claude-failing", b'"is_error":true')
    finish = held_back("pi-green", b'"stopReason":"stop"')
    async with running(app, ROOMY) as pilot:
        await press(pilot, *only("claude-failing"), "d", *only("pi-green"), "d", "escape")
        fail_again()
        text = await press(pilot)
        assert "2 dismissed (D shows)" in text and "VAT" not in text and "Volumetric" not in text
        finish()
        text = await press(pilot)
        assert "1 dismissed" in text and "Volumetric" in text and "2 stuck" in text
        text = await press(pilot, "D")
        assert "dismissed" not in text and "VAT off" in text and "3 stuck" in text
        assert "Every row is dismissed" in await press(pilot, "g", *"d" * 15, "enter", "y", "m")


async def test_the_way_to_a_session_is_copied_from_the_table_and_from_its_screen():
    async with running(desk(), ROOMY) as pilot:
        id = desk_row("claude-closed-well")["session_id"]
        assert f"Copied: cd … && claude --resume {id}" in await press(pilot, "G", "y")
        assert shlex.split(pilot.app.clipboard) == [
            "cd",
            "/home/user/src/invoicing",
            "&&",
            "claude",
            "--resume",
            id,
        ]
        await press(pilot, *only("codex-green"), "enter", "v", "y")
        assert (
            f"Copied: {pilot.app.clipboard}" in words_of(pilot.app) and "codex resume" in pilot.app.clipboard
        )


async def test_trouble_that_resolved_itself_leaves_a_mark():
    log = agent("codex/loop-left").launch.opening.main.source.path
    async with running(agent("codex/loop-left", log.parent)) as pilot:
        text = text_of(pilot.app)
        assert "↺" in selected(text) and "↺ earlier, and over now: going in circles" in text


async def test_a_plain_session_has_no_box_about_a_ledger_and_i_gives_the_code():
    async with running(desk(), ROOMY) as pilot:
        text = await press(pilot, *only("claude-failing"), "enter")
        assert "invoicing · fix/vat-rounding · claude · pane " in text
        assert not any(word in text for word in ("According to", "integrity", "failing_streak"))
        assert "failing_streak" in await press(pilot, "i")
