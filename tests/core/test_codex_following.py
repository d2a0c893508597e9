"""Codex's files on a machine: where they are found, how they move, and who writes them."""

import fcntl
import os
import shutil
import sys

import pytest

from diagtui_core.formats.codex.home import HOST
from diagtui_core.sources.zstandard import zstd
from tests.codex_logs import Rollout, thread_id, usage
from tests.support import Watching, codes


def archive(path):
    (folder := path.parents[4] / "archived_sessions").mkdir(exist_ok=True)
    return path.rename(folder / path.name)


def compress(path):
    path.with_suffix(".jsonl.zst").write_bytes(zstd.compress(path.read_bytes()))
    path.unlink()


def watch(log, *words):
    return Watching(*words, now=log.time)


def test_the_homes_are_those_that_loopx_searches(home):
    def homes(**environ):
        return [str(folder.parent).removeprefix(f"{home}/") for folder in HOST.homes(environ)[::2]]

    (home / ".codex-work").mkdir()
    (home / ".codex-notes").touch()
    assert homes() == homes(CODEX_HOME=" ", LOOPX_CODEX_HOMES="") == [".codex", ".codex-work"]
    assert homes(CODEX_HOME="/a") == ["/a", ".codex", ".codex-work"]
    assert homes(CODEX_HOME="/a", LOOPX_CODEX_HOMES=f"/b{os.pathsep}~/c{os.pathsep}") == ["/b", "c"]


@pytest.mark.parametrize("move", [archive, compress])
@pytest.mark.parametrize("named", [True, False])
def test_a_log_is_followed_when_codex_moves_it(home, move, named):
    log = Rollout().prompt().fail()
    path = log.write(home / ".codex")
    watching = watch(log, *([path] if named else ["--agents", "--since", "99999d"]))
    assert codes(watching.look()) == {"turn_failed"}
    move(path)
    watching.read()
    after = watching.look()
    assert (codes(after), after.session, after.integrity.word) == ({"turn_failed"}, log.id, "valid")
    assert watching.request.clock.view_of(watching.subject).trouble is None


def test_a_packed_log_is_followed_once_a_resume_has_unpacked_it(home):
    log = Rollout().prompt().fail()
    compress(path := log.write(home / ".codex"))
    watching = watch(log, packed := path.with_suffix(".jsonl.zst"))
    assert watching.look().activity.state == "idle"
    log.prompt().write(home / ".codex")
    packed.unlink()
    watching.read()
    assert watching.look().activity.state == "model_running"


def test_a_revert_goes_on_in_a_second_file(home):
    first = Rollout().prompt().say().count(usage()).script("PRIVATE")
    watching = watch(first, first.write(home / ".codex"))
    assert watching.look().activity.state == "tool_running"
    second = Rollout(history_base={})
    second.time = first.time
    second.prompt().say().count(usage(2000, 1200, 400), usage()).finish()
    second.write(home / ".codex", f"_{thread_id(99)}.jsonl")
    after = watching.look(900)
    assert (after.activity.state, after.worst_open) == ("idle", None)
    assert (
        watching.subject.at(watching.request.clock.view_of(watching.subject)).usage().totals.spent.requests
        == 2
    )


def test_a_copied_home_counts_nothing_twice(home):
    log = Rollout().prompt().say().count(usage())
    log.write(home / ".codex")
    alone = watch(log, "--agents", "--since", "99999d").look().activity.tokens
    shutil.copytree(home / ".codex", home / ".codex-backup")
    assert watch(log, "--agents", "--since", "99999d").look().activity.tokens == alone > 0


@pytest.mark.parametrize(
    "spawn",
    [
        lambda log, child: log.item("SubAgentActivity", kind="started", agent_thread_id=child),
        lambda log, child: log.item("CollabAgentToolCall", tool="spawn_agent", receiver_thread_ids=[child]),
        lambda log, child: log.call("spawn_agent").output(f'{{"agent_id":"{child}"}}'),
    ],
)
def test_a_subagent_outlives_the_turn_and_its_hang_is_its_parent_s(home, spawn):
    parent = spawn(Rollout().prompt(), thread_id(500)).finish()
    parent.write(home / ".codex")
    child = Rollout(500, parent_thread_id=parent.id)
    child.time = parent.time
    child.begin().call("query", "mcp__db").write(home / ".codex")
    watching = watch(child, "--agents", "--since", "99999d")
    assert watching.look().activity.state == "background_running"
    assert (watching.look(400).cause.code, watching.look().cause.subagent) == ("tool_stalled", child.id)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/locks")
def test_the_writer_is_known_by_its_lock(home):
    log = Rollout().prompt()
    watching = watch(log, log.write(home / ".codex"))
    assert watching.look().activity.writer == "unknown"
    (lock := home / f".codex/thread-writer-locks/{log.id}.lock").parent.mkdir()
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert (watching.look(10).activity.writer, codes(watching.look())) == ("alive", set())
    assert (watching.look().activity.writer, codes(watching.look())) == ("not_visible", {"writer_gone"})
    assert codes(watch(log, log.write(home / "copy")).look(20)) == set()
