"""Starts the real dashboard from real arguments, with a wall clock that the test moves."""

import asyncio
import os
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

from textual import events
from textual.keys import key_to_character

from diagtui.cli.arguments import parse
from diagtui.cli.dashboard import launch_for
from diagtui.cli.request import Request
from diagtui.clock import Clock
from diagtui.ui.app import Dashboard
from diagtui_core.instants import SECOND, parse_instant
from tests.desk import DESK_AS_OF, desk_home
from tests.ledgers import at
from tests.recorded_agents import home_of, row_named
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
    request = Request(parse(["--timezone", "UTC", *map(str, words)]))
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


def agent(name, *words):
    """A host's recording: its goal where it has one, else its log."""
    row = row_named(name)
    shutil.copytree(home_of(row), Path.home(), dirs_exist_ok=True)
    log = Path(row["log"]).relative_to("home")
    source = ["--goal-id", row["goal_id"], "--agents"] if row.get("goal_id") else [log]
    return dashboard(*(words if "--goal-id" in words else (*source, *words)), now=row["as_of"])


def machine(*names, words=("--agents",)):
    """Several recordings under one home, at the time of the last."""
    for row in map(row_named, names):
        shutil.copytree(home_of(row), Path.home(), dirs_exist_ok=True)
    now = parse_instant(row["as_of"]).micros // SECOND
    for path in Path.home().rglob("*"):
        os.utime(path, (now - 60, now - 60))
    return dashboard(*words, now=row["as_of"])


def desk(*words):
    """The 14 sessions of the desk recording, in a home that the test may write to."""
    shutil.copytree(desk_home(), Path.home(), dirs_exist_ok=True)
    now = parse_instant(DESK_AS_OF).micros // SECOND
    for path in Path.home().rglob("*"):
        os.utime(path, (now - 60, now - 60))
    return dashboard("--agents", *words, now=DESK_AS_OF)


async def settle(pilot):
    """Lets the refresh loop read all there is, and the layout come to rest."""
    for _ in range(2):
        pilot.app.refresh_loop.wake()
        while not pilot.app.refresh_loop.idle:
            await asyncio.sleep(0.005)
            assert pilot.app.is_running
        await pilot.pause(0)


def key_event(name):
    return events.Key(name, key_to_character(name))


async def press(pilot, *keys):
    for key in keys:
        # `pilot.press` sleeps 40 ms or more for each key. The dashboard takes its keys in order.
        pilot.app.post_message(key_event(key))
        await pilot.pause(0)
    await settle(pilot)
    return text_of(pilot.app)


def text_of(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


def selected(text):
    """The row that the cursor is on."""
    return next(line for line in text.splitlines() if "│▌" in line)


def words_of(app):
    """The screen as running text, less its borders."""
    return " ".join(text_of(app).translate(dict.fromkeys(map(ord, "│▌"), " ")).split())


def toasts(app):
    """The one on show and those that wait, each up to its colon."""
    every = filter(None, (app.toasts.current(app.wall.now()), *app.toasts.waiting))
    return [toast.text.partition(":")[0] for toast in every]


@asynccontextmanager
async def running(app, size=(100, 30)):
    async with app.run_test(size=size, notifications=True) as pilot:
        await settle(pilot)
        yield pilot


def append(path, data):
    with path.open("ab") as file:
        file.write(data)
