"""Starts the real dashboard from real arguments, with a wall clock that the test moves."""

import asyncio
import os
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

from diagtui.cli.arguments import parse
from diagtui.cli.dashboard import launch_for
from diagtui.cli.request import Request
from diagtui.clock import Clock
from diagtui.ui.app import Dashboard
from diagtui_core.instants import SECOND, parse_instant
from tests.ledgers import at
from tests.support import RECORDINGS, rows_of

LOOPX_TRUTH = {row["file"].removesuffix(".ndjson"): row for row in rows_of(RECORDINGS / "loopx/truth.jsonl")}
HARNESS_TRUTH = {row["name"]: row for row in rows_of(RECORDINGS / "harness/truth.jsonl")}


class HeldClock(Clock):
    def __init__(self, clock, time):
        super().__init__(clock.fixed, clock.zone)
        self.time = parse_instant(time).micros

    def now(self):
        return self.time

    def advance(self, seconds):
        self.time += int(seconds * SECOND)


def dashboard(*words, now=None):
    request = Request(parse([*map(str, words), "--timezone", "UTC"]))
    request.clock = HeldClock(request.clock, now or at(60))
    app = Dashboard(launch_for(request))
    app.wall = request.clock
    return app


def here(path):
    """Copies a file into the working folder, long ago, so that no screen depends on the machine."""
    shutil.copy(path, path.name)
    os.utime(path.name, (1, 1))
    return Path(path.name)


def recording(name, *words):
    return dashboard(here(RECORDINGS / f"loopx/{name}.ndjson"), *words, now=LOOPX_TRUTH[name]["as_of"])


def with_harness(name, *words):
    folder, truth = RECORDINGS / "harness" / name, HARNESS_TRUTH[name]
    ledger = folder / "ledger.ndjson"
    source = [here(ledger)] if ledger.exists() else ["--goal-id", truth["goal_id"], "--runtime-root", "root"]
    binding = ("--harness-home", folder / "dsh-home", "--session-id", truth["session_id"])
    return dashboard(*source, *binding, *words, now=truth["as_of"])


async def settle(pilot):
    """Lets the feed read all there is, and the layout come to rest."""
    for _ in range(2):
        pilot.app.feed.wake()
        while not pilot.app.feed.idle:
            await asyncio.sleep(0.005)
            assert pilot.app.is_running
        await pilot.pause(0)


async def press(pilot, *keys):
    for key in keys:
        await pilot.press(key)
    await settle(pilot)
    return text_of(pilot.app)


def text_of(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


@asynccontextmanager
async def running(app, size=(100, 30)):
    async with app.run_test(size=size, notifications=True) as pilot:
        await settle(pilot)
        yield pilot


def append(path, data):
    with path.open("ab") as file:
        file.write(data)
