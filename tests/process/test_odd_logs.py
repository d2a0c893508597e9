"""Session logs and homes of hostile sizes and shapes, read by the real command under a memory cap."""

import json
import os
from datetime import UTC, datetime

import pytest

from diagtui_core import limits
from diagtui_core.formats.server.poll import READINESS
from diagtui_core.sources.frames import FrameChain
from diagtui_core.sources.zstandard import zstd
from tests.codex_logs import thread_id
from tests.health_server import HealthServer, readiness
from tests.host_logs import HOST_LOGS, Claude, Codex, Dsh
from tests.machine import on_linux
from tests.process.test_bad_input import assert_one_message, capped, explain
from tests.support import Watching

each_host = pytest.mark.parametrize("host", HOST_LOGS.values(), ids=HOST_LOGS)
NOT_FILES = {
    "fifo": os.mkfifo,
    "device": lambda path: path.symlink_to("/dev/zero"),
    "dangling": lambda path: path.symlink_to("nowhere"),
    "loop": lambda path: path.symlink_to(path.name),
}


def explained(path):
    return json.loads(explain(path).stdout)


def found(answer):
    return {finding["code"]: finding for finding in answer["findings"]}


def listed(**caps):
    return json.loads(capped("list", "--agents", "--format", "json", **caps).stdout)["sessions"]


def hung_logs(home):
    logs = [host(number) for number, host in enumerate(HOST_LOGS.values())]
    return [log.write(home, log.prompt(), log.call(1)) for log in logs]


@each_host
def test_an_image_in_a_result_still_ends_its_call(home, host):
    log = host()
    answer = explained(log.write(home, log.prompt(), log.step(1, said="iVB0x1A9+/" * 3_000_000 + "\ud83d")))
    assert (answer["activity"]["state"], answer["integrity"]["status"]) == ("model_running", "valid")


def test_a_log_that_opens_with_an_image_is_recognised(home):
    log = Claude()
    assert (
        explained(log.write(home, log.prompt().replace(b"PRIVATE", b"x" * 30_000_000)))["format"] == "claude"
    )


@each_host
def test_bad_lines_are_all_counted_and_hide_no_good_ones(home, host):
    log = host()
    bad = [
        b"x" * limits.LOG_LINE_BYTES,
        b"[" + b"{}," * 10_000_000 + b"1]",
        b'{"a":' + b"[" * 200_000,
        b"junk\n" * 100_000 + b"\n" * 1_000_000,
    ]
    answer = explained(log.write(home, log.prompt(), b"\n".join(bad), log.step(1), log.finish()))
    assert (answer["activity"]["state"], answer["counts"]["tool_calls"]) == ("idle", 1)
    assert found(answer)["line_unreadable"]["message"] == (
        "100,003 lines could not be read; the first: longer than the limit of 64 MiB."
    )


def test_a_line_that_needs_more_memory_than_there_is_gets_one_message(home):
    log = Claude()
    wide = log.call(1).replace(b'"PRIVATE 1"', b"[" + b"{}," * 10_000_000 + b"1]")
    assert_one_message(explain(log.write(home, log.prompt(), wide)), "more memory")


@each_host
def test_endless_tools_and_models_are_folded_and_add_up(home, host):
    log, count = host(), 2 * limits.TOOLS_PER_SESSION
    path = log.write(home, log.prompt(), *(log.step(n, f"tool{n}", f"model{n}") for n in range(count)))
    usage = json.loads(capped("usage", path, "--format", "json").stdout)
    for parts in (usage["by_tool"], usage["by_model"]):
        assert len(parts) < limits.TOOLS_PER_SESSION + 5 and "(others)" in str(parts)
        assert sum(part["tool_calls"] for part in parts) == count


@each_host
@pytest.mark.parametrize("year", [1, 1960, 9999])
def test_extreme_times_numbers_and_names_are_never_health(home, host, year):
    log = host()
    before = log.prompt() + log.step(1, "\x1b[2J[bold]", "a[/b]").replace(b": 10,", b": %d," % (2**48 - 1))
    log.time = datetime(year, 1, 1, tzinfo=UTC)
    path = log.write(home, before, log.call(2, "a[/red]"))
    runs = [capped(*words, "--timezone", "-12:00") for words in (("usage", path), ("compare", path, path))]
    runs.append(capped("check", path, "--fail-on", "warning"))
    assert [(done.returncode, "\x1b" in done.stdout) for done in runs] == [(0, False), (0, False), (1, False)]


@pytest.mark.parametrize("host", [Dsh, Codex])
@pytest.mark.parametrize(("count", "more"), [(3, set()), (limits.SUBAGENTS + 5, {"source_unreadable"})])
def test_a_ring_of_subagents_is_one_session(home, host, count, more):
    for n in range(count):
        log = host(n, parent=thread_id((n - 1) % count))
        children = (log.child(thread_id(child % count)) for child in range(n + 1, n + 2 if n else count))
        log.write(home, log.prompt(), log.call(1), *children)
    answer = explained(host(0).path(home))
    assert answer["counts"]["tool_calls"] == min(count, limits.SUBAGENTS + 1)
    assert found(answer).keys() == {"tool_stalled", *more}
    assert len(listed()) == 1


def test_a_chain_of_empty_frames_is_read_in_short_steps(home):
    log = Dsh()
    (path := home / "log.zstd").write_bytes(
        zstd.compress(log.header) + zstd.compress(b"") * 20_000 + zstd.compress(log.prompt() + log.fail())
    )
    source = FrameChain(path, follow=True)
    assert (source.read(), source.has_backlog) == (log.header, True)
    assert "turn_failed" in found(explained(path))


def test_a_log_that_expands_without_end_fails_a_check_of_the_machine(home):
    log = Dsh()
    path = log.write(home).with_suffix(".jsonl.zstd")
    path.with_suffix("").unlink()
    path.write_bytes(zstd.compress(log.header) + zstd.compress(b"\n" * limits.MIB) * 5_000)
    done = capped("check", "--agents")
    assert (done.returncode, "limit_exceeded" in done.stdout) == (1, True)


@pytest.mark.parametrize("make", NOT_FILES.values(), ids=NOT_FILES)
def test_what_lies_beside_a_log_need_not_be_a_file(home, make):
    dsh, _codex, _claude, pi = hung_logs(home)
    claude = Claude(2).path(home).with_suffix("")
    for path in (
        dsh.with_name("session.lock"),
        claude / "subagents/agent-a.jsonl",
        claude / "subagents/agent-a.meta.json",
        claude.with_name("agent-abcdef0.jsonl"),
        pi.with_name("2026-09-01T12-00-00-000Z_other.jsonl"),
        home / f".codex/thread-writer-locks/{thread_id(1)}.lock",
        home / ".codex/archived_sessions",
        home / ".claude/sessions/1.json",
        home / ".pi/agent/settings.json",
        home / ".loopx/registry.global.json",
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        make(path)
    done = capped("check", "--agents", "--fail-on", "error")
    assert (done.returncode, done.stdout.count("- tool_stalled"), "ok:" in done.stdout) == (1, 4, False)
    assert capped("doctor", "--agents").returncode == 0


def test_a_home_that_is_a_loop_of_links_hides_no_named_log(home):
    log = Dsh()
    path = log.write(home / "copy", log.prompt(), log.fail())
    NOT_FILES["loop"](home / ".dsh")
    assert "turn_failed" in found(explained(path))


@on_linux
def test_links_that_lead_back_and_odd_names_change_nothing(home):
    for path in hung_logs(home):
        for folder in path.parents[:3]:
            (folder / os.fsdecode(b"caf\xe9\x1b[2J[red]")).symlink_to(".")
            (folder / "up").symlink_to("..")
    done = capped("check", "--agents", "--fail-on", "error")
    assert [line.split(":")[0] for line in done.stdout.splitlines() if line[:2] == "- "] == [
        "- tool_stalled"
    ] * 4


def test_far_more_logs_are_read_than_files_may_be_open(home):
    for number, host in enumerate([*HOST_LOGS.values()] * 50):
        log = host(number)
        log.write(home, log.prompt(), log.finish())
    assert [session["worst_finding"] for session in listed(open_files=16)] == [None] * 200


def test_folders_that_were_not_searched_are_told_of(home, monkeypatch):
    hung_logs(home)
    monkeypatch.setattr(limits, "FOLDERS", 2)
    (watching := Watching("--agents")).read()
    assert watching.scheduler.remark == "Only the first 2 folders were searched"


def test_a_server_that_lists_tools_without_end_is_not_healthy():
    with HealthServer({READINESS: readiness([1] * 1_000_000)}) as server:
        done = capped("check", "--server", server.url)
    assert (done.returncode, "limit of 5,000 tools" in done.stdout) == (1, True)
