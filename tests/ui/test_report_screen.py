"""The report's screen."""

import asyncio
import shutil
from pathlib import Path

import pytest

from diagtui_core.prices import PriceList
from diagtui_core.wording.language import speak
from tests.claude_logs import SESSION, Log, use
from tests.support import RECORDINGS
from tests.ui.driving import dashboard, desk, press, running, selected, settle, words_of


def drive(app, steps, size=(160, 60)):
    async def run():
        async with running(app, size) as pilot:
            await steps(pilot)

    asyncio.run(run())


def test_an_incident_opens_in_replay_where_it_began_and_leaving_returns_to_the_report():
    async def steps(pilot):
        assert "14 sessions took about $4.38" in await press(pilot, "R")
        text = await press(pilot, *"j" * 8)
        assert all(part in selected(text) for part in ("invoicing: test failed 14 times", "$0.57"))
        assert "AssertionError" not in text
        assert "AssertionError: 5.7 != 5.69" in await press(pilot, "v")
        title = (await press(pilot, "enter")).splitlines()[0]
        assert all(part in title for part in ("invoicing", "REPLAY", "08:19:0"))
        assert "$0.57" in selected(await press(pilot, "escape"))
        assert "14 watched" in await press(pilot, "escape")

    drive(desk(), steps)


def test_a_wait_is_replayed_as_a_wait_and_the_way_back_is_named():
    async def steps(pilot):
        await press(pilot, "R")
        text = await press(pilot, "j", "enter")
        assert all(part in text for part in ("REPLAY", "NEEDS YOU", "Esc Report"))

    drive(desk(), steps, (200, 40))


def test_the_demo_s_report_has_a_price_for_everything_and_only_the_scripted_trouble():
    async def steps(pilot):
        text = await press(pilot, "R")
        assert "sessions took about $" in text and "upgrade-deps:" not in text

    drive(dashboard("--demo"), steps)


def test_the_table_is_drawn_before_prices_are_loaded(monkeypatch):
    app, load, seen = desk(), PriceList.load, []
    monkeypatch.setattr(PriceList, "load", lambda prices: (seen.append(len(app.screen._shown)), load(prices)))

    async def steps(pilot):
        assert seen == [14]
        assert all(
            row.activity.in_trouble.cost
            for row in app.monitor.summaries.values()
            if row.activity.tokens_in_trouble
        )

    drive(app, steps)


def test_it_is_made_in_steps_between_keys():
    async def steps(pilot):
        app = pilot.app
        app.screen.action_report()
        screen = app.screen
        assert sum(1 for _ in iter(screen.work, False)) >= 14
        await settle(pilot)
        assert "14 watched" in await press(pilot, "escape", "R", "escape")

    drive(desk(), steps)


def test_a_fork_s_copies_count_once_and_its_row_stays_as_it_was():
    original = Log(Path(f"logs/{SESSION}.jsonl"), old=True).user().step(use()).finish()
    id = SESSION.replace("1", "0")
    fork = Log(Path(f"logs/{id}.jsonl"), old=True, second=original.second, sessionId=id)
    fork.path.write_text(original.path.read_text().replace(SESSION, id))
    fork.user().finish()

    async def steps(pilot):
        assert "2 sessions took 630 tokens" in await press(pilot, "R")
        assert sorted(row.activity.tokens for row in pilot.app.monitor.summaries.values()) == [420, 630]

    drive(dashboard(original.path, fork.path, now="2023-11-14T23:00:00Z"), steps)


def test_ledgers_are_read_again_for_it_and_their_cost_is_unknown():
    for name in ("healthy", "api-outage"):
        shutil.copy(RECORDINGS / f"loopx/{name}.ndjson", ".")

    async def steps(pilot):
        await press(pilot, "R")
        assert "What went into trouble is unknown" in words_of(pilot.app)
        assert "$0" not in words_of(pilot.app)
        assert "REPLAY" in await press(pilot, "enter")

    drive(dashboard(".", now="2026-12-25T18:00:00Z"), steps)


@pytest.mark.parametrize("size", [(50, 20), (80, 24), (160, 44)], ids=["50", "80", "160"])
@pytest.mark.parametrize("language", ["en", "zh"])
def test_report(snap_compare, language, size):
    async def prepare(pilot):
        await settle(pilot)
        await press(pilot, "R")
        await press(pilot, *"j" * 8)

    speak(language)
    assert snap_compare(desk("--since", "7d", "--reveal"), terminal_size=size, run_before=prepare)
