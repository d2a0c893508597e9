"""A write is read as soon as watchfiles reports it, and the tick covers for whatever that misses."""

import asyncio
import os
from contextlib import asynccontextmanager

import pytest
import watchfiles

from diagtui import refresh
from diagtui.cli.arguments import parse
from diagtui.cli.request import Request
from diagtui.clock import Clock
from diagtui.folder_watcher import FolderWatcher
from diagtui.refresh import RefreshLoop
from tests.ledgers import store, work_a_turn, worked, written
from tests.process.terminal import PATIENCE

pytestmark = pytest.mark.anyio
NEVER = 3600


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.01)


@asynccontextmanager
async def following(monkeypatch, source, tick_seconds):
    monkeypatch.setattr(Clock, "tick_seconds", tick_seconds)
    monkeypatch.setattr(refresh, "_REWATCH_SECONDS", NEVER)
    scheduler, clock = Request(parse(["watch", str(source)])).scheduler_to_follow()
    loop = RefreshLoop(scheduler, clock, lambda: None)
    task = asyncio.create_task(loop.run())
    await until(lambda: loop.idle)
    yield scheduler
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


async def append_a_turn_and_see_it_read(scheduler, agent, path):
    work_a_turn(agent)
    with path.open("ab") as file:
        file.write(agent.ledger[-1][1])
    await until(lambda: scheduler.subjects[0].main.source.size == len(written(agent)))


@pytest.mark.parametrize("through_a_link", [False, True])
async def test_an_append_is_read_without_a_tick(tmp_path, monkeypatch, through_a_link):
    agent = worked(1)
    path = store(tmp_path / "node_modules", written(agent))
    (link := tmp_path / "link.ndjson").symlink_to(path)
    async with following(monkeypatch, link if through_a_link else path, NEVER) as scheduler:
        await append_a_turn_and_see_it_read(scheduler, agent, path)


async def test_the_tick_follows_when_inotify_is_used_up(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watchfiles, "awatch", refuse)
    agent = worked(1)
    path = store(tmp_path, written(agent))
    async with following(monkeypatch, path, 0.05) as scheduler:
        await append_a_turn_and_see_it_read(scheduler, agent, path)


@pytest.fixture
def changes():
    return []


@pytest.fixture
async def watcher(changes):
    watcher = FolderWatcher(lambda *change: changes.append(change))
    yield watcher
    await watcher.stop()


async def test_writing_is_reported_and_reading_is_not(tmp_path, watcher, changes):
    (tmp_path / "read").write_text("x")
    await watcher.watch([str(tmp_path / "absent"), str(tmp_path)])
    (tmp_path / "read").read_text()
    (tmp_path / "new").write_text("x")
    await until(lambda: (str(tmp_path / "new"), True) in changes)
    assert {path for path, _ in changes} == {str(tmp_path / "new")}


async def test_a_folder_that_is_made_anew_is_watched_anew(tmp_path, watcher, changes):
    (folder := tmp_path / "ledgers").mkdir()
    await watcher.watch([str(folder)])
    folder.rmdir()
    folder.mkdir()
    await watcher.watch([str(folder)])
    (folder / "new").touch()
    await until(lambda: (str(folder / "new"), True) in changes)


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such a name")
async def test_a_folder_whose_name_is_not_utf8_does_not_cost_the_others_their_watch(
    tmp_path, watcher, changes
):
    (odd := tmp_path / "caf\udce9").mkdir()
    await watcher.watch([str(odd), str(tmp_path)])
    (tmp_path / "new").touch()
    await until(lambda: (str(tmp_path / "new"), True) in changes)
