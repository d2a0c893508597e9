"""The screens beside agents' own logs: the headline, the strip, the tree, consent and comparing."""

from pathlib import Path

import pytest

from diagtui.ui.widgets import findings, overview
from diagtui_core.agent.pages import turns
from tests.ledgers import event, lines, stats, store
from tests.ui.driving import (
    agent,
    dashboard,
    machine,
    press,
    recording,
    running,
    text_of,
    toasts,
    with_harness,
    words_of,
)

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("keys", [[], ["r"]], ids=["live", "replay"])
async def test_the_headline_and_the_worst_finding_survive_a_tiny_screen(keys):
    async with running(agent("dsh/long-bad-edit-flip"), (50, 20)) as pilot:
        await press(pilot, *keys)
        words = words_of(pilot.app)
        assert (
            "STUCK" in words and "bash has failed 24 times" in words and "error test failed 24 times" in words
        )


async def test_a_toast_takes_no_line_but_the_key_bar():
    app = dashboard(store(Path("root"), lines(event(0, "tool_called"), stats(1, buffer_bound=1))))
    async with running(app, (80, 24)) as pilot:
        app.wall.advance(240)
        *toasted, toast = (await press(pilot, "space")).splitlines()
        app.wall.advance(7)
        *after, keys = (await press(pilot)).splitlines()
        assert "goal-a: has gone silent" in toast and "Resume" in keys and toasted == after


async def test_config_notes_are_told_one_after_another():
    Path("config.toml").write_text("bel = true\nthem = 'light'")
    app = recording("healthy", "--config", "config.toml")
    async with running(app) as pilot:
        assert "did you mean bell?" in words_of(app).replace("? Help q Quit", "")
        app.wall.advance(7)
        assert "theme?" in await press(pilot)


async def test_a_key_and_a_click_on_the_strip_go_there_in_replay():
    async with running(agent("dsh/long-bad-edit-flip")) as pilot:
        text = await press(pilot, "w", "2")
        assert "REPLAY" in text and "07:06:12" in text.splitlines()[0] and "Line 279: " in text
        lines = (await press(pilot, "r", "1")).splitlines()
        y = next(y for y, line in enumerate(lines) if "▲ trouble began" in line)
        await pilot.click(offset=(x := lines[y].index("▲"), y))
        text = await press(pilot)
        assert "REPLAY" in text and " 07:06:1" in text.splitlines()[0]
        assert next(line for line in text.splitlines() if "┃" in line).index("┃") == x


async def test_a_click_into_the_silence_shows_the_stall_arrive():
    async with running(agent("pi/tool-hung")) as pilot:
        await pilot.click("Overview Timeline", (98, 1))
        assert "REPLAY" in await press(pilot) and "STUCK" in text_of(pilot.app)
        assert "WORKING" in await press(pilot, "G")


async def test_the_tree_is_entered_and_left_a_level_at_a_time():
    async with running(agent("dsh/subagent-looping")) as pilot:
        assert "working in the background" in text_of(pilot.app)
        text = await press(pilot, "s", "G", "enter")
        assert " › …" in text and "STUCK" in text and "working in the background" not in text
        text = await press(pilot, "escape")
        assert " › " not in text and "working in the background" in text
        await press(pilot, "escape")
        assert pilot.app.screen.viewer.selection.picked is None and toasts(pilot.app) == []


async def test_a_subagent_says_whose_figures_stand_under_it():
    async with running(with_harness("subagent")) as pilot:
        assert "not this subagent's" in await press(pilot, "s", "G", "k", "enter")


@pytest.mark.parametrize(
    ("name", "code"), [("dsh/subagent-looping", "tool_loop"), ("claude/failing-streak", "failing_streak")]
)
async def test_trouble_that_ended_in_a_stall_began_before_it(name, code):
    app = agent(name)
    app.wall.advance(3600)
    async with running(app):
        frame = app.screen.frame
        assert frame.snapshot.cause.code == "model_stalled"
        assert frame.snapshot.first_problem.code == frame.trouble.code == code


async def test_a_ledger_that_does_not_exist_is_not_explained():
    async with running(agent("codex/goal-two-threads-hung-tool"), (100, 60)) as pilot:
        text = await press(pilot, "i")
        assert "A call has been silent" in text and "a first turn shows" not in text


async def test_the_ledger_is_an_entry_of_the_tree():
    async with running(with_harness("hang-turn2")) as pilot:
        assert "step_ended" not in await press(pilot, "2", "enter")
        text = await press(pilot, "s", "G", "enter")
        assert "› the ledger" in text and "step_ended" in text and "stuck" in text


async def test_enter_reaches_evidence_in_a_subagents_log_and_escape_comes_back():
    app = agent("claude/subagent-foreground-hung")
    async with running(app) as pilot:
        line = app.screen.frame.snapshot.cause.subagent_line
        text = await press(pilot, "enter")
        assert f"Line {line}: " in text and " › " in text and "▌" + f"{line:>4}" in text
        assert " › " not in await press(pilot, "escape")


async def test_enter_reaches_evidence_in_the_ledger_while_a_log_is_on_show():
    app = with_harness("subagent")
    async with running(app) as pilot:
        text = await press(pilot, "j", "enter")
        assert "› the ledger" in text and "▌identity_rejected" in text
        assert "› the ledger" not in await press(pilot, "escape")


async def test_enter_lands_on_the_call_and_not_on_routine_of_the_same_line():
    async with running(agent("codex/goal-two-threads-hung-tool")) as pilot:
        text = await press(pilot, "enter")
        assert "Line 61: call began query" in text and "routine hidden" in text and "new row" not in text
        assert "recorded kind tool_called" in words_of(pilot.app)


async def test_repeats_share_a_row_until_they_are_expanded_or_searched():
    async with running(agent("dsh/long-bad-edit-flip")) as pilot:
        assert "×24 cycle bash + edit 24 failed" in words_of(pilot.app)
        assert "Lines 279 to 610: " in await press(pilot, "2")
        assert "Line 273: call began read" in await press(pilot, "k", "enter")
        assert "Lines 273 to 274: call read" in await press(pilot, "enter")
        assert "Lines 279 to 610: " in await press(pilot, "e")
        assert "No later problem" in await press(pilot, "e")
        assert "×" not in await press(pilot, "slash", *"bash", "enter")


async def test_recent_repeats_that_began_out_of_sight_are_not_given_an_exact_count(monkeypatch):
    monkeypatch.setattr(overview, "_RECENT_SEARCHED", (40, 80))
    async with running(agent("dsh/long-bad-edit-flip")) as pilot:
        assert "×10+ cycle" in text_of(pilot.app)


async def test_a_goal_without_a_ledger_has_no_box_about_one():
    async with running(agent("codex/goal-two-threads-hung-tool")) as pilot:
        assert "STUCK" in text_of(pilot.app) and "According to" not in text_of(pilot.app)
        await press(pilot, "5")
        assert "status valid" in words_of(pilot.app)


async def test_a_log_from_before_a_revert_is_not_called_a_subagents():
    async with running(agent("codex/reverted")) as pilot:
        assert "earlier log's line 65" in text_of(pilot.app) and "subagent" not in text_of(pilot.app)


async def test_a_step_of_the_feed_after_the_screens_have_closed_does_no_harm():
    app = recording("healthy")
    async with running(app):
        pass
    assert not app.screen_stack and not app.refresh_loop._step()


async def test_a_resolved_finding_says_where_it_ended():
    app = agent("codex/loop-left")
    async with running(app) as pilot:
        loop = next(finding for finding in app.screen.frame.snapshot.findings if finding.code == "tool_loop")
        assert f"line {loop.line} to {loop.end_line}" in await press(pilot)


async def test_findings_give_times_in_the_zone_of_the_clock():
    app = agent("pi/tool-hung", "--timezone", "+05:30")
    async with running(app) as pilot:
        assert "silent since 12:" in words_of(pilot.app) and "silent since 0" not in words_of(pilot.app)


async def test_a_ledgers_figures_explain_themselves():
    async with running(recording("tool-errors")) as pilot:
        assert "errors 0 (not counting 5 failed calls)" in await press(pilot)
    async with running(recording("api-retry")) as pilot:
        assert "model_retried" in (text := await press(pilot, "2")) and "unsupported" not in text


async def test_one_key_gives_consent_and_only_the_save_key_keeps_it():
    config = Path(".config/diagtui/config.toml")
    async with running(agent("codex/goal-two-threads-hung-tool", "--goal-id", "shop-api")) as pilot:
        assert "2 session logs are unread. Press a" in text_of(pilot.app)
        assert len(pilot.app.launch.opening.readings) == 1
        text = await press(pilot, "a")
        assert "STUCK" in text and "unread" not in text and not config.exists()
        await press(pilot, "ctrl+s")
        assert "agents = true" in config.read_text()


async def test_consent_by_flag_is_not_saved():
    async with running(agent("codex/goal-two-threads-hung-tool")) as pilot:
        assert "Saved to" in await press(pilot, "ctrl+s")
        assert "agents" not in Path(".config/diagtui/config.toml").read_text()


async def test_an_empty_table_offers_the_logs_and_their_old_trouble_is_no_news():
    async with running(machine("claude/question", words=())) as pilot:
        assert "Press a to read the logs" in text_of(pilot.app)
        assert "needs you" in await press(pilot, "a")
        assert toasts(pilot.app) == ["Reading the agents' logs. Ctrl+S keeps it so."]


async def test_a_listed_goal_s_old_trouble_is_no_news_either():
    app, rings = machine("codex/goal-two-threads-hung-tool", words=("--bell",)), []
    app.bell = lambda: rings.append(1)
    async with running(app) as pilot:
        assert "1 stuck" in await press(pilot, "a")
        assert (toasts(app), rings) == (["Reading the agents' logs. Ctrl+S keeps it so."], [])


async def test_a_goal_s_row_offers_the_logs_too():
    app = machine("claude/long-healthy", "claude/question", "codex/goal-two-threads-hung-tool", words=())
    async with running(app, (130, 24)) as pilot:
        assert "2 session logs are unread. Press a" in text_of(app)
        text = await press(pilot, "a")
        assert sorted(["idle", "needs you", "stuck"], key=text.rindex) == ["needs you", "stuck", "idle"]
        assert "shop-api" in text and "query hangs" in text
        assert app.window_title == "! needs you · project · e231c6: asks a question - diagtui"


async def test_two_rows_are_compared():
    async with running(machine("codex/long-healthy", "codex/same-call-loop")) as pilot:
        assert "Mark a row with m first" in await press(pilot, "c")
        text = await press(pilot, "m", "j", "m")
        assert "[A] " in text and "[B] " in text
        assert "They part at call" in await press(pilot, "c")
        assert "only in A" in await press(pilot, "G")
        assert "[B] " not in await press(pilot, "escape", "m")
        assert "Findings by diagtui" in await press(pilot, "enter")


async def test_a_tick_of_the_clock_changes_only_ages(monkeypatch):
    def refuse(*_arguments):
        raise AssertionError("drawn anew")

    app = agent("dsh/long-bad-edit-flip")
    async with running(app) as pilot:
        with monkeypatch.context() as patched:
            patched.setattr(findings.FindingList, "_block", refuse)
            patched.setattr(overview, "event_cells", refuse)
            app.wall.advance(1)
            assert "for 1m 30s" in await press(pilot)
        await press(pilot, "3")
        monkeypatch.setattr(turns, "waterfall", refuse)
        app.wall.advance(0.5)
        assert "×24 bash + edit" in await press(pilot)


def opened(name):
    return with_harness(name.removeprefix("ledger/")) if name.startswith("ledger/") else agent(name)


@pytest.mark.parametrize(
    "name",
    [
        *("ledger/subagent", "ledger/approval-pending", "dsh/subagent-looping", "dsh/question-waiting"),
        *("codex/subagent-hung", "codex/goal-usage-limit-log-absent", "codex/question-async"),
        *("claude/subagent-background-hung", "claude/approval", "pi/retries-exhausted", "pi/fork"),
    ],
)
async def test_no_screen_shows_the_conversation(name):
    app = opened(name)
    async with running(app, (150, 50)) as pilot:
        subject, shown = app.launch.opening, []
        assert any(session.root.log for session in subject.sessions)

        async def see(*keys):
            for key in keys:
                await pilot.press(key)
                shown.extend([text_of(app), app.window_title])

        await see("i", "escape", "u", "i", "escape", *"3456", "r", "left_curly_bracket", "1", "r")
        await see("s", "G", "enter", *"2345")
        for reading in subject.readings:
            evidence = reading.evidence
            for position in range(len(evidence.history)):
                line = reading.source.read_line_at(evidence.history.offset_at(position))
                shown.append(f"{evidence.event(position)} {evidence.event_facts(position, line)}")
    assert all(word in "".join(shown) for word in ("REPLAY", "─ Sessions ─", "─ Usage ─", "─ Explained ─"))
    assert "PRIVATE" not in "".join(shown)
