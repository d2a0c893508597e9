"""Every agent that matters is found, and one file has one verdict."""

import os
import shutil
import time
from datetime import UTC, datetime

import pytest

from diagtui_core.instants import SECOND
from tests.claude_logs import SESSION, START, Log, use
from tests.cli.test_watch import Watched
from tests.host_logs import HOST_LOGS
from tests.machine import (
    DAY,
    alive,
    begun,
    hanging,
    healthy,
    identity_of,
    looping,
    on_linux,
    register,
    save,
    save_subagent,
)
from tests.ui.driving import append

every_host = pytest.mark.parametrize("host", HOST_LOGS)
hosts_with_a_writer = pytest.mark.parametrize("host", ["claude", "codex", "dsh"])
COWORK = "Library/Application Support/Claude/local-agent-mode-sessions/account/org/local_1/.claude"


@pytest.fixture
def line(diagtui):
    return lambda *words: diagtui("list", *(words or ["--agents"]), "--format", "line").out.strip()


@pytest.fixture
def watched(capsys):
    return lambda *words: Watched(capsys, *words, now=int(time.time() * SECOND))


@on_linux
@hosts_with_a_writer
def test_an_old_session_counts_while_its_process_has_a_turn_open(line, home, host):
    hung, resting = begun(host, 3 * DAY), begun(host, 3 * DAY, 2)
    save(hung, home, hanging)
    save(resting, home, healthy)
    with alive(host, resting, home):
        assert line() == "no agent found"
    with alive(host, hung, home):
        assert line() == "1 stuck"
    assert line() == "no agent found"


@on_linux
@pytest.mark.parametrize("host", ["claude", "codex"])
def test_an_old_session_that_failed_counts_while_its_process_lives(line, home, host):
    log = begun(host, 3 * DAY)
    save(log, home, lambda log: log.prompt() + log.fail())
    with alive(host, log, home, **({"status": "idle"} if host == "claude" else {})):
        assert line() == "1 stopped"
    assert line() == "no agent found"


@on_linux
def test_an_old_wait_for_approval_still_needs_you(diagtui, line, home):
    path = save(log := begun("claude", 3 * DAY), home, hanging)
    with alive("claude", log, home, status="waiting", waitingFor="permission prompt"):
        assert line() == "1 needs you"
        assert "needs you" in diagtui("check", path, "--until", datetime.now(UTC).isoformat()).out


@on_linux
def test_an_idle_second_process_hides_no_hang(diagtui, home):
    save(log := begun("claude", 3 * DAY), home, hanging)
    register(log, home / ".claude", identity_of(os.getppid()), "idle", statusUpdatedAt=time.time() * 1000)
    with alive("claude", log, home):
        assert "- tool_stalled" in diagtui("check", "--agents").out


@on_linux
@hosts_with_a_writer
def test_an_old_session_whose_process_dies_is_told_of_before_it_leaves(watched, home, host):
    save(log := begun(host, 3 * DAY), home, hanging)
    with alive(host, log, home):
        watch = watched("--agents")
        assert [finding["code"] for finding in watch.first[0]["findings"]] == ["tool_stalled"]
    assert "opened writer_gone" in watch.news(2) + watch.news(2)
    assert watch.news(DAY) + watch.news(3) == ["left not_followed"]


@every_host
def test_watch_says_when_a_session_has_grown_old(watched, home, host):
    save(begun(host, 600), home, healthy)
    watch = watched("--agents")
    assert watch.news(DAY) + watch.news(3) + watch.news(3) == ["left not_followed"]


@every_host
@pytest.mark.parametrize("age", [600, 40 * DAY])
def test_a_subagent_s_trouble_shows_in_its_parent_of_any_age(diagtui, home, host, age):
    save(parent := begun(host, age), home, healthy)
    save_subagent(host, parent, home, looping, 60)
    (subject,) = diagtui("check", "--agents", "--format", "json").json["subjects"]
    assert (subject["session_id"], subject["failures"]) == (parent.id, ["tool_loop"])


def test_a_subagent_in_another_home_than_its_parent_has_a_row(line, home):
    save(parent := begun("codex", 600), home, healthy)
    save_subagent("codex", parent, home / "other", looping, 60)
    (home / "other/.codex").rename(home / ".codex-work")
    assert line() == "1 stuck · 1 idle"


@pytest.mark.parametrize("profile", [".claude-work", COWORK])
def test_a_further_profile_is_found_also_when_it_appears_later(watched, line, home, profile):
    watch = watched("--agents")
    save(log := begun("claude", 60), home, looping, home / profile / f"projects/p/{log.id}.jsonl")
    assert line() == "1 stuck"
    assert "opened tool_loop" in watch.news(11)


@on_linux
def test_profiles_that_share_their_logs_keep_their_own_processes(line, home):
    save(log := begun("claude", 3 * DAY), home, hanging)
    register(log, home / ".claude-work", identity_of(os.getpid()), "waiting", waitingFor="permission prompt")
    (home / ".claude-work/projects").symlink_to(home / ".claude/projects")
    assert line() == "1 needs you"


@pytest.mark.parametrize(
    ("host", "folder"),
    [
        *(("claude", ".claude"), ("claude", ".claude/projects"), ("codex", ".codex")),
        *(("dsh", ".dsh"), ("pi", ".pi/agent"), ("pi", ".pi")),
    ],
)
def test_the_config_lists_further_homes(diagtui, line, home, host, folder):
    save(begun(host, 60), home / "other", looping)
    (home / "c.toml").write_text(f'[homes]\n{host} = ["~/other/{folder}"]\ncursor = 1')
    assert (line(), line("--agents", "--config", "c.toml")) == ("no agent found", "1 stuck")
    assert line("--config", "c.toml") == "no agent found"
    assert "homes.cursor is not a setting" in diagtui("list", "--config", "c.toml").err


@every_host
def test_a_session_that_holds_no_work_is_left_out_until_it_does(diagtui, watched, line, home, host):
    save(begun(host, 600), home, healthy)
    begun(host, 60, 2).write(home).write_bytes(b"")
    path = (unused := begun(host, 60, 3)).write(home)
    assert (diagtui("check", "--agents").code, line()) == (0, "1 idle")
    assert line(path) != "no agent found"
    watch = watched("--agents")
    assert len(watch.first) == 1
    append(path, looping(unused))
    assert watch.news() == ["started model_running", "opened tool_loop"]


@pytest.mark.parametrize(
    ("opening", "at_home"), [(b'{"type":"summary","leafUuid":"x"}\n', False), (b'{"type":"new"}\n', True)]
)
def test_a_log_is_known_after_any_number_of_lines_that_name_no_session(diagtui, home, opening, at_home):
    log = begun("claude", 60)
    path = save(log, home, lambda _: opening * 1500 + healthy(log), None if at_home else home / "copy")
    answer = diagtui("explain", path, "--format", "json").json
    assert (answer["format"], answer["outlook"]) == ("claude", "idle")


@every_host
def test_one_verdict_however_the_path_is_spelled(diagtui, line, home, monkeypatch, host):
    path = save(parent := begun(host, 100), home, healthy)
    save_subagent(host, parent, home, looping, 60)
    (home / "latest.jsonl").symlink_to(path)
    (home / "folder").symlink_to(path.parent)
    monkeypatch.chdir(path.parent)
    spellings = (
        home / "latest.jsonl",
        home / "folder" / path.name,
        path.name,
        f"../{path.parent.name}/{path.name}",
    )
    for spelling in spellings:
        assert diagtui("check", spelling, "--format", "json").json["failures"] == ["tool_loop"], spelling
    assert line(*spellings) == "1 stuck"


@on_linux
@hosts_with_a_writer
def test_a_dead_writer_is_missed_through_a_link_and_at_a_cut_that_leaves_nothing_out(diagtui, home, host):
    path = save(log := begun(host, 100), home, hanging)
    with alive(host, log, home):
        (home / "latest.jsonl").symlink_to(path)
    for words in (["latest.jsonl"], [path, "--until", datetime.now(UTC).isoformat()]):
        assert diagtui("check", *words, "--format", "json").json["failures"] == ["writer_gone"]


def test_archiving_is_no_damage_even_between_two_listings(watched, home):
    path = save(log := begun("codex", 60), home, lambda log: log.prompt())
    watch = watched("--agents")
    append(path, log.finish())
    (archive := home / ".codex/archived_sessions").mkdir()
    shutil.move(path, archive)
    assert [news for after in (0, 3, 3) for news in watch.news(after)] == ["activity idle", "finished idle"]


@on_linux
def test_an_old_session_s_job_keeps_it_in_sight_and_its_time_running(diagtui, home):
    log = Log(home / f".claude/projects/p/{SESSION}.jsonl").user()
    log.step(use(command="make", run_in_background=True), details={"backgroundTaskId": "b1"}).finish()
    os.utime(log.path, (START, START))
    register(begun("claude", 0), home / ".claude", identity_of(os.getpid()), "shell", sessionId=SESSION)
    answer = diagtui("check", "--agents", "--max-time", "2h", "--format", "json").json
    assert answer["failures"] == ["over_budget"]
