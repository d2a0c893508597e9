"""What lies beside Claude Code's log: subagents and process files."""

import json
import os
import subprocess

import pytest

from diagtui_core.formats.claude import listing
from diagtui_core.formats.claude.home import HOST
from diagtui_core.instants import SECOND
from diagtui_core.sources import opening
from tests.claude_logs import SESSION, START, Log, text, use
from tests.machine import identity_of, on_linux
from tests.support import Watching

HOUR = 3600
WAITING = {"status": "waiting", "waitingFor": "permission prompt"}


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / f"claude/projects/-project/{SESSION}.jsonl").user()


@pytest.fixture
def opened(monkeypatch):
    names, bytes_of = [], listing.bytes_of
    for module in (listing, opening):
        monkeypatch.setattr(
            module, "bytes_of", lambda path, most: names.append(path.name) or bytes_of(path, most)
        )
    return names


def register(log, pid=4, after=0, **fields):
    time = (START + log.second + after) * 1000
    process = {"pid": pid, "sessionId": SESSION, "updatedAt": time, "statusUpdatedAt": time, **fields}
    (folder := log.path.parents[2] / "sessions").mkdir(exist_ok=True)
    (folder / f"{pid}.json").write_text(json.dumps(process))


def sibling(log, id, session=SESSION, prompt="PRIVATE"):
    path = log.path.with_name(f"agent-{id}.jsonl")
    return Log(path, old=True, sessionId=session, agentId=id, isSidechain=True).user(prompt)


@on_linux
@pytest.mark.parametrize(
    ("change", "writer"),
    [
        ({}, "alive"),
        ({"procStart": "1"}, "not_visible"),
        ({"pid": 2**30}, "not_visible"),
        ({"pidDomain": "linux::pid:[1]"}, "unknown"),
        ({"procStart": None}, "unknown"),
        ({"sessionId": "other"}, "unknown"),
    ],
)
def test_the_writer_is_known_by_pid_start_and_namespace(log, change, writer):
    register(log, **identity_of(os.getpid()) | change)
    assert log.seen().activity.writer == writer


@on_linux
def test_a_killed_writer_is_gone_until_another_resumes(log, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(log.path.parents[2]))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        register(log.request(), **identity_of(process.pid), status="busy")
        watching = Watching(log.path, now=(START + 60) * SECOND)
        assert watching.look().cause is None
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert watching.look().cause.code == "writer_gone"
    register(log, after=60, **identity_of(os.getpid()))
    assert watching.look().activity.writer == "alive"


def test_a_wait_holds_while_its_call_has_not_started(log):
    register(log.request().reply(read := use("Read"), call := use()), **WAITING)
    assert (log.told(HOUR), log.seen().activity.tool) == (["waiting_for_approval"] * 2, "Bash")
    assert log.result(read).told(HOUR) == ["waiting_for_approval"] * 2
    assert log.spent(HOUR).waiting_time == HOUR * SECOND
    assert log.line("call-started", toolUseId=call["id"]).told(HOUR) == ["tool_running", "tool_stalled"]
    assert log.result(call).request().reply(use()).told() == ["tool_running"]


def test_a_wait_may_be_for_a_background_subagents_call(log):
    log.step(use("Agent"), details={"status": "async_launched", "agentId": "a1"}).finish()
    log.subagent("a1").request().reply(use())
    register(log, after=9, **WAITING)
    assert log.told(HOUR) == ["waiting_for_approval"] * 2
    assert log.seen(HOUR).cause.subagent == "a1"


def test_a_prompt_that_was_taken_back_is_no_stall(log):
    register(log.request(), after=1, status="idle")
    assert log.told(HOUR) == ["idle"]
    assert log.user().request().told(HOUR) == ["model_running", "model_stalled"]


@pytest.mark.parametrize(("source", "title"), [("derived", ""), ("auto", "app-8f"), (None, "app-8f")])
def test_a_name_made_from_the_folder_is_no_title(log, source, title):
    register(log, name="app-8f", nameSource=source)
    assert HOST.title(log.path, SESSION) == title


def test_process_files_are_read_again_only_when_they_change(log, opened):
    register(log, sessionId="before /clear", **WAITING)
    (log.path.parents[2] / "sessions/4.key").write_text("PRIVATE")
    (log.path.parents[2] / "sessions/5.json").write_text('{"pid": 5, "sess')
    assert [HOST.process(log.path, SESSION).awaits_approval for _ in range(3)] == [None] * 3
    register(log, **WAITING)
    assert HOST.process(log.path, SESSION).awaits_approval
    assert sorted(opened) == ["4.json", "4.json", "5.json"]


def test_a_subagent_waits_for_its_own_subagent(log):
    log.request().reply(use("Agent")).subagent("z1").request().reply(use("Agent"))
    log.subagent("a2", parentAgentId="z1", spawnDepth=2).request().reply(use(timeout=2 * HOUR * 1000))
    assert log.told(HOUR) == ["tool_running"]


def test_a_finished_subagent_is_not_running(log):
    log.finish().subagent("a1", finished=True).request()
    assert log.told(HOUR) == ["idle"]


def test_siblings_are_opened_once_and_old_ones_never(log, opened):
    ours, _, stale = sibling(log, "aaaaaaaa"), sibling(log, "bbbbbbbb", "other"), sibling(log, "cccccccc")
    os.utime(stale.path, (START - 99 * HOUR,) * 2)
    for _ in range(3):
        assert [found.log for found in HOST.subagents(log.path, SESSION)] == [ours.path]
    assert sorted(opened) == [log.path.name, "agent-aaaaaaaa.jsonl", "agent-bbbbbbbb.jsonl"]


def test_a_sibling_is_found_once_its_first_line_is_there(log):
    log.path.with_name("agent-aaaaaaaa.jsonl").touch()
    assert not HOST.subagents(log.path, SESSION)
    sibling(log, "aaaaaaaa")
    assert [found.id for found in HOST.subagents(log.path, SESSION)] == ["aaaaaaaa"]


def test_nobody_waits_for_a_warm_up(log):
    sibling(log.finish(), "aaaaaaaa", prompt="Warmup").reply(use())
    sibling(log, "bbbbbbbb", prompt=[text("Warmup")])
    assert (log.told(HOUR), log.spent().requests) == (["idle"], 2)


def test_a_sibling_has_no_row_of_its_own(log):
    sibling(log, "aaaaaaaa")
    watching = Watching(log.path.parent, now=START * SECOND)
    watching.read()
    assert watching.subject.name == SESSION


@pytest.mark.parametrize("reason", ["sandbox request", "worker request"])
def test_a_call_that_has_started_may_still_wait(log, reason):
    log.request().reply(call := use()).line("call-started", toolUseId=call["id"])
    register(log, after=1, status="waiting", waitingFor=reason)
    assert log.told(HOUR) == ["waiting_for_approval"] * 2


def test_a_busy_process_waits_for_nobody(log):
    register(log.request().reply(use()), status="busy")
    assert log.told(HOUR) == ["tool_running", "tool_stalled"]


@on_linux
def test_of_two_processes_the_one_in_a_turn_counts(log):
    register(log.request(), **identity_of(os.getpid()), status="busy", tmux="work:@1.%2", name="Mend it")
    register(log, after=60, **identity_of(os.getppid()), status="idle", tmux="other:@3.%4", name="Other")
    assert log.told(HOUR) == ["model_running", "model_stalled"]
    assert (HOST.process(log.path, SESSION).pane, HOST.title(log.path, SESSION)) == ("work:@1.%2", "Mend it")
