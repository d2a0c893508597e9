"""Claude Code's permission prompts where no process file shows them, and its progress records."""

import json

import pytest

from diagtui_core.instants import SECOND
from tests.claude_logs import Log, log_fixture, text, use

HOUR = 3600
WAITS = ["waiting_for_approval"] * 2


old = log_fixture(old=True)


def progress(log, call, kind, after=1, **data):
    return log.line("progress", after, parentToolUseID=call["id"], data={"type": kind, **data})


def relay(log, call, child):
    """Repeats the subagent's lines in its parent's log."""
    for line in child.path.read_text().splitlines():
        record = json.loads(line)
        data = {"type": "agent_progress", "agentId": "a1", "message": record}
        log.line("progress", 0, parentToolUseID=call["id"], data=data, timestamp=record["timestamp"])
    log.second = child.second
    child.path.write_text("")
    return log


@pytest.mark.parametrize(
    ("call", "quiet_for"),
    [
        (use("Edit", file_path="a"), 60),
        (use("Skill", skill="a"), 60),
        (use("WebSearch", query="a"), 200),
        (use(command="make"), 170),
        (use(command="make", timeout=600_000), 650),
    ],
)
def test_a_call_that_would_have_returned_probably_waits(old, call, quiet_for):
    assert old.reply(call).told(quiet_for) == ["tool_running"]
    assert old.told(quiet_for + 50) == WAITS
    assert "probably" in old.seen(HOUR).cause.message
    old.result(call, after=HOUR)
    assert (old.told(), old.spent().tool_time, old.spent().waiting_time) == (
        ["model_running"],
        0,
        HOUR * SECOND,
    )


def test_an_unknown_tool_may_take_any_time(old):
    assert old.reply(use("mcp__db__query")).told(HOUR) == ["tool_running", "tool_stalled"]


@pytest.mark.parametrize("kind", ["user", "permission-mode"])
def test_a_mode_that_never_asks_makes_a_silence_a_hang(old, kind):
    old.line(kind, permissionMode="bypassPermissions", message={"content": "PRIVATE"})
    assert old.reply(use()).told(HOUR) == ["tool_running", "tool_stalled"]
    assert old.user(permissionMode="default").reply(use()).told(HOUR) == WAITS


@pytest.mark.parametrize(("command", "told"), [("make", WAITS), ("sleep 500", ["tool_running"])])
def test_a_missing_call_started_tells_long_before_the_timeout(tmp_path, command, told):
    log, first = Log(tmp_path / "log.jsonl").user().request(), use()
    log.reply(first).line("call-started", toolUseId=first["id"]).result(first)
    assert log.request().reply(use(command=command, timeout=600_000)).told(90) == told


def test_a_command_s_progress_shows_when_it_started(old):
    progress(old.reply(call := use()), call, "bash_progress", after=103, elapsedTimeSeconds=2, totalLines=0)
    assert old.told(200) == ["tool_running"]
    old.result(call)
    assert (old.spent().waiting_time, old.spent().tool_time) == (100 * SECOND, 4 * SECOND)
    assert old.reply(use(command="make", timeout=600_000)).told(90) == WAITS


@pytest.mark.parametrize(("lines", "told"), [(0, ["tool_running", "tool_stalled"]), (1, ["tool_running"])])
def test_only_a_command_s_new_output_is_a_sign_of_life(old, lines, told):
    old.reply(call := use())
    for tick in range(9):
        progress(old, call, "bash_progress", after=50, totalLines=lines * tick)
    assert old.told() == told


@pytest.mark.parametrize(("event", "told"), [("PreToolUse", WAITS), ("PostToolUse", ["tool_running"])])
def test_only_a_hook_after_a_call_shows_that_it_ran(old, event, told):
    assert progress(old.reply(call := use("Edit")), call, "hook_progress", hookEvent=event).told(90) == told


def test_a_subagent_known_only_from_progress_lives_and_spends(old):
    old.reply(task := use("Task"))
    child = Log(old.path.with_name("elsewhere"), old=True, second=old.second).user()
    for _ in range(5):
        child.step(use(), after=100)
    assert relay(old, task, child).told(60) == ["tool_running"]
    assert old.told(HOUR) == ["tool_running", "model_stalled"]
    old.result(task, details={"status": "completed", "agentId": "a1"}).finish()
    usage = old.usage()
    assert (old.told(HOUR), usage.totals.spent.requests, usage.from_progress.spent.requests) == (
        ["idle"],
        2,
        5,
    )
    assert old.seen().activity.tokens == usage.totals.spent.tokens


def test_progress_is_not_counted_beside_the_subagent_s_own_log(old):
    child = old.reply(task := use("Task")).subagent("a1").step(use())
    written = child.path.read_text()
    relay(old, task, child)
    child.path.write_text(written)
    assert (old.spent().requests, old.spent().calls, old.usage().from_progress) == (2, 2, None)


@pytest.mark.parametrize(("mode", "expected"), [("default", True), ("bypassPermissions", False)])
def test_a_subagent_asks_only_if_its_parent_does(old, mode, expected):
    old.line("permission-mode", permissionMode=mode).reply(use("Task")).subagent("a1").reply(use("Edit"))
    assert ("waiting_for_approval" in old.told(HOUR), "tool_stalled" in old.told(HOUR)) == (
        expected,
        not expected,
    )


def test_a_subagent_s_command_is_reported_under_its_parent_s_call(old):
    old.reply(task := use("Task"))
    child = Log(old.path.with_name("elsewhere"), old=True, second=old.second).user().reply(use())
    assert relay(old, task, child).told(200) == WAITS
    assert progress(old, task, "bash_progress", totalLines=0).told(200) == ["tool_running"]


def test_a_subagent_whose_call_was_interrupted_is_not_at_work(old):
    old.reply(task := use("Task"))
    relay(old, task, Log(old.path.with_name("elsewhere"), old=True, second=old.second).user().reply(use()))
    old.user([text("[Request interrupted by user]")])
    assert old.told(HOUR) == ["idle", "turn_cancelled"]


def test_progress_of_a_new_shape_is_no_damage(old):
    assert old.line("progress", data=[7]).line("attachment", attachment="x").told() == ["model_running"]
