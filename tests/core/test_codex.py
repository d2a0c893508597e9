"""What Codex's logs can hold beyond the recordings."""

import json

import pytest

import diagtui_core
from diagtui_core.activity import Share
from diagtui_core.errors import InputError
from diagtui_core.instants import SECOND
from tests.codex_logs import POLL, RUN, Rollout, alarms, message, seen, spent, thread_id, usage
from tests.ledgers import START_MICROS
from tests.support import read


def slow_script(log, exit_code, output):
    log.edit().script(RUN).printed(log.result(session_id=7))
    log.script(POLL).printed(log.result(session_id=7))
    log.script(POLL).command("make test", exit_code, output).printed(log.result(exit_code=exit_code))


def slow_command(log, exit_code, output):
    started = log.edit().call("exec_command", cmd="make test").call_id
    log.returned("running with session ID 7").call("write_stdin", session_id=7, chars="")
    if not log.old:
        log.command("make test", exit_code, output, id=started)
    log.returned(f"exited with code {exit_code}", output)


@pytest.mark.parametrize(("step", "old"), [(slow_script, False), (slow_command, False), (slow_command, True)])
def test_a_command_that_outlasts_its_call_is_judged_once_and_by_its_exit(step, old):
    failing = Rollout(old=old).prompt().repeat(9, lambda log: step(log, 1, "1 failed"))
    assert (alarms(failing), spent(failing).failures) == (["failing_streak"], 9)
    assert message(failing, "tool_errors") == "9 calls failed: exec_command exit 1 ×9."
    passing = Rollout(old=old).prompt().repeat(9, lambda log: step(log, 0, f"{len(log.lines)} passed"))
    assert seen(passing).findings == ()


POLLS = {
    "write_stdin": lambda log: log.call("write_stdin", session_id=7).returned("running with session ID 7"),
    "wait": lambda log: log.call("wait", cell_id="1").printed(state="running with cell ID 1"),
    "wait_agent": lambda log: log.call("wait_agent", "collaboration").output('{"timed_out":true}'),
    "list_agents": lambda log: log.call("list_agents", "collaboration").output('{"agents":[]}'),
    "sleep": lambda log: log.call("sleep", "clock", duration_ms=5).output("Sleep completed."),
    "a script that polls": lambda log: log.script(POLL).printed(),
    "a script's timer": lambda log: log.script("await new Promise(r => setTimeout(r, 9))").printed(),
    "a script that sleeps between its commands": lambda log: (
        log.script(f"while (1) {{ {RUN}; await tools.clock__sleep({{}}) }}")
        .repeat(9, lambda log: log.command("curl x", 7))
        .printed()
    ),
    "a command that sleeps": lambda log: log.script(RUN).command("sleep 5; curl x", 7).printed(),
}
RUTS = {
    "typing": lambda log: log.script(POLL.replace("''", "'y'")).printed(log.result("again?", session_id=7)),
    "a script that throws": lambda log: log.script("x(").printed("Script error:\nSyntaxError", "failed"),
    "a script with a changing pragma": lambda log: log.script(
        f'// @exec: {{"yield_time_ms": {len(log.lines)}}}\ntext(1)'
    ).printed("1"),
    "a script whose commands have no items": lambda log: log.script(RUN).printed(
        log.result("no", exit_code=1)
    ),
    "a script's MCP call": lambda log: (
        log.script(f"await tools.mcp__db__query({{}}) // {len(log.lines)}")
        .item("McpToolCall", server="db", tool="query", arguments={}, result={"content": "PRIVATE"})
        .printed()
    ),
    "an MCP tool with the name of a poll": lambda log: log.call("wait", "mcp__ci").output("pending"),
    "cosmetic arguments": lambda log: log.call(
        "exec_command", cmd="make", justification=str(len(log.lines)), yield_time_ms=len(log.lines)
    ).returned("exited with code 0", f"took 0.{len(log.lines)}s"),
}


@pytest.mark.parametrize("name", POLLS)
def test_polls_are_no_loop(name):
    assert alarms(Rollout().prompt().repeat(20, POLLS[name])) == []


@pytest.mark.parametrize("name", RUTS)
def test_repeats_are_a_loop_whatever_their_chunk_ids_and_times(name):
    assert alarms(Rollout().prompt().repeat(5, RUTS[name])) == ["tool_loop"]


@pytest.mark.parametrize(
    ("tool", "output", "told"),
    [
        ("apply_patch", "apply_patch verification failed: PRIVATE", "apply_patch"),
        ("nosuch", "unsupported call: nosuch", "nosuch"),
        ("shell_command", "Exit code: 2\nWall time: 1 seconds\nOutput:\nPRIVATE", "shell_command exit 2"),
        ("shell", '{"output":"PRIVATE","metadata":{"exit_code":3,"duration_seconds":0.1}}', "shell exit 3"),
        ("exec_command", "Process exited with code 0\nOutput:\nProcess exited with code 1", None),
        ("exec_command", 'exec_command failed: Rejected("rejected by user")', None),
        ("exec_command", "aborted by user after 1.8s", None),
        ("query", "Wall time: 1 seconds\nOutput:\nimport failed", None),
    ],
)
def test_how_a_direct_call_fails(tool, output, told):
    findings = seen(Rollout().prompt().call(tool).output(output)).findings
    assert [finding.message for finding in findings] == ([f"1 call failed: {told}."] if told else [])


@pytest.mark.parametrize(
    ("result", "failed"),
    [
        ({"Ok": {"isError": True}}, 1),
        ({"Err": "PRIVATE"}, 1),
        ({"Ok": {"isError": None}}, 0),
        ({"Ok": {}}, 0),
    ],
)
def test_an_old_log_tells_of_an_mcp_failure_only_in_an_event(result, failed):
    log = Rollout(old=True).prompt().call("query", "mcp__db")
    log.event("mcp_tool_call_end", call_id=log.call_id, result=result)
    assert seen(log.output("Wall time: 1 seconds\nOutput:\nPRIVATE")).activity.failed_calls == failed


def test_only_a_call_s_first_output_counts_and_only_the_agent_s_own_commands():
    log = Rollout().prompt().script(RUN).printed().printed("Script error:", "failed")
    log.add("response_item", type="function_call_output", output="PRIVATE")
    log.command("false", 1, source="user_shell").finish().command("make test", 1)
    assert (seen(log).findings, seen(log).activity.state) == ((), "idle")


def test_a_declined_command_is_no_failure():
    log = Rollout().prompt("on-request").script(RUN).command("make test", None, status="declined")
    assert seen(log.printed("Script error:\nrejected by user", "failed").finish()).findings == ()


@pytest.mark.parametrize(
    "begin",
    [
        lambda log: log.script(f'// @exec: {{"max_output_tokens": 5, "yield_time_ms": 900000}}\n{RUN}'),
        lambda log: log.call("wait", cell_id="1", yield_time_ms=900_000),
        lambda log: log.call("write_stdin", session_id=7, yield_time_ms=900_000),
        lambda log: log.call("wait_agent", timeout_ms=900_000),
        lambda log: log.call("sleep", duration_ms=900_000),
    ],
)
def test_a_call_stalls_only_past_its_declared_timeout(begin):
    log = begin(Rollout().prompt())
    assert (alarms(log, 890), alarms(log, 910)) == ([], ["tool_stalled"])


@pytest.mark.parametrize(
    "begin",
    [
        lambda log: log.script("await tools.exec_command({yield_time_ms: 900000})"),
        lambda log: log.call("exec_command", cmd="make", yield_time_ms=900_000),
        lambda log: log.call("query", "mcp__db", timeout_ms=900_000),
    ],
)
def test_other_numbers_are_no_timeout(begin):
    assert alarms(begin(Rollout().prompt()), 310) == ["tool_stalled"]


def test_a_model_that_keeps_reasoning_is_not_stalled():
    log = Rollout().prompt()
    for _ in range(5):
        log.time += 200 * SECOND
        log.add("response_item", type="reasoning")
    assert (seen(log).findings, seen(log).activity.step, alarms(log, 460)) == ((), 1, ["model_stalled"])


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("on-request", "waiting_for_approval"),
        ({"granular": {}}, "waiting_for_approval"),
        ("never", "tool_stalled"),
    ],
)
def test_an_approval_is_inferred_from_the_call_and_the_policy(policy, expected):
    log = Rollout().prompt(policy).call("exec_command", cmd="make", sandbox_permissions="require_escalated")
    assert alarms(log, 900) == [expected]
    assert alarms(log.returned("exited with code 0")) == []


def test_an_async_question_stands_until_a_person_speaks():
    log = Rollout().prompt().item("AgentMessage", questions=[{"title": "PRIVATE"}]).finish()
    assert alarms(log.begin(trigger="goal").finish()) == ["waiting_for_answer"]
    assert alarms(log.prompt()) == []


@pytest.mark.parametrize(
    ("kind", "told"),
    [
        ("context_window_exceeded", "context_window_exceeded"),
        ({"http_connection_failed": {"http_status_code": 401}}, "http_connection_failed 401"),
        ({"response_stream_disconnected": {"http_status_code": None}}, "response_stream_disconnected"),
        ({"of_a_later_version": "PRIVATE"}, "of_a_later_version"),
    ],
)
def test_a_failed_turn_names_the_kind_of_error(kind, told):
    assert f"The error was {told}." in message(Rollout().prompt().fail(kind), "turn_failed")


def test_a_usage_limit_lasts_until_the_last_full_window_resets():
    def window(used, hours):
        return {
            "used_percent": used,
            "window_minutes": 300,
            "resets_at": START_MICROS // SECOND + hours * 3600,
        }

    for weekly, expected in ((40, "13:00:00"), (100, "17:00:00")):
        log = Rollout().prompt().count(usage(), primary=window(100, 1), secondary=window(weekly, 5))
        log.count(usage(), primary=None, secondary=None).fail("usage_limit_exceeded")
        assert message(log, "turn_failed").endswith(f"resets at {expected}.")


def test_an_old_turn_without_a_reply_failed_unless_it_only_compacted():
    for old, expected in ((True, ["turn_failed"]), (False, ["empty_reply"])):
        assert alarms(Rollout(old=old).prompt().event("task_complete", last_agent_message=None)) == expected
    compacted = Rollout(old=True).begin().add("compacted").event("task_complete", last_agent_message=None)
    assert alarms(compacted) == []


@pytest.mark.parametrize(("trigger", "expected"), [(None, []), ("goal", ["compaction_loop"])])
def test_a_person_may_compact_as_often_as_they_like(trigger, expected):
    def compact(log):
        log.begin(trigger=trigger).add("compacted").item("ContextCompaction").event("task_complete")

    assert alarms(Rollout().repeat(4, compact)) == expected


def test_tokens_are_charged_once_for_each_response():
    log = Rollout().prompt().say()
    log.repeat(2, lambda log: log.add("token_usage_record", response_id="a", usage=usage()).count(usage()))
    log.add("compacted", latest_token_usage_record={"response_id": "b", "usage": usage()})
    assert (spent(log).requests, spent(log).input, spent(log).cached, spent(log).output) == (1, 400, 600, 200)


def test_old_tokens_are_charged_whenever_the_total_changes():
    log = Rollout(old=True).prompt().event("token_count", info=None)
    assert seen(log).activity.tokens is None
    log.count(usage()).count(usage()).count(usage(2000, 1200, 400), usage())
    assert (spent(log).requests, spent(log).input, seen(log).activity.context) == (2, 800, 1200)
    overflowed = log.count({"total_tokens": 5000}, {"total_tokens": 2600})
    assert (spent(overflowed).requests, seen(overflowed).activity.context) == (2, 5000)


def test_a_fork_is_not_charged_its_parent_s_last_count():
    log = Rollout(forked_from_id=thread_id(0), history_base={}).prompt().count(usage())
    assert spent(log).requests == 0


@pytest.mark.parametrize("marked", [True, False])
def test_copied_history_is_not_the_child_s_work(marked):
    parent = Rollout(1).prompt().repeat(9, RUTS["typing"]).count(usage()).script(RUN)
    start = {"subagent_history_start_ordinal": 1 + len(parent.lines)} if marked else {}
    child = Rollout(500, forked_from_id=parent.id, parent_thread_id=parent.id, **start)
    child.lines += [json.dumps(json.loads(line) | {"ordinal": n}) for n, line in enumerate(parent.lines, 1)]
    child.prompt().edit().finish()
    assert (seen(child).findings, seen(child).session, spent(child).calls) == ((), child.id, 1)


def test_a_later_header_of_the_same_thread_hides_nothing():
    log = Rollout()
    assert spent(log.add("session_meta", id=log.id).script(RUN)).calls == 1


def test_a_log_without_turn_records_is_idle_after_a_final_answer():
    log = Rollout(old=True).event("user_message").say(phase="commentary")
    assert seen(log).activity.state == "model_running"
    log.call("shell").output("done").say().event("user_message").say(phase="final_answer")
    assert (seen(log, 900).activity.state, seen(log).activity.turn, alarms(log, 900)) == ("idle", 2, [])


def test_the_goal_is_blocked_by_the_agent_and_freed_by_a_person():
    log = Rollout().prompt().call("update_goal", "goals", status="blocked")
    assert alarms(log) == []
    assert alarms(log.output('{"goal":{"objective":"PRIVATE","status":"blocked"}}').finish()) == [
        "goal_blocked"
    ]
    assert alarms(log.event("thread_goal_updated", goal={"status": "active"})) == []
    assert alarms(log.prompt().call("query", "mcp__db").output('{"goal":{"status":"blocked"}}')) == []


def test_the_plan_and_odd_arguments():
    log = (
        Rollout()
        .prompt()
        .call("update_plan", plan=[{"status": "completed"}, {"status": "pending"}, "PRIVATE"])
    )
    log.add("response_item", type="function_call", name="exec_command", call_id="x", arguments="{PRIVATE")
    assert (seen(log).activity.plan, seen(log).activity.tool, alarms(log)) == (Share(1, 3), "update_plan", [])


def test_unknown_records_are_counted_and_a_damaged_line_is_one_finding():
    log = Rollout().prompt().add("world_state").item("Reasoning").event("agent_reasoning")
    log.add("hologram").event("teleported", item="PRIVATE").item("Dream", kind={}, command=5)
    log.lines.append('{"timestamp": "PRIVATE')
    receipt = read(log.finish().data).receipt()
    assert (receipt["unknown_records"], receipt["unreadable_lines"]) == (3, 1)
    assert (alarms(log), seen(log).activity.state) == (["line_unreadable"], "idle")


def test_a_log_of_2025_is_too_old_to_read(tmp_path):
    header = {"id": thread_id(1), "timestamp": "2025-08-20T10:00:00.000Z", "instructions": "PRIVATE"}
    (path := tmp_path / "old.jsonl").write_text(f'{json.dumps(header)}\n{{"record_type":"state"}}\n')
    with pytest.raises(InputError, match="too old to read"):
        diagtui_core.read(path)


@pytest.mark.parametrize(
    ("code", "found"),
    [
        ("await Promise.all(all.map(run))", []),
        ("for (const r of await Promise.allSettled(all.map(run))) text(r)", []),
        ("while (1) await Promise.all(all.map(run))", ["failing_streak"]),
        ("for (const one of all) await run(one)", ["failing_streak"]),
    ],
)
def test_calls_that_a_script_makes_together_are_one_attempt(code, found):
    log = Rollout().prompt().script(code)
    assert (
        alarms(log.repeat(6, lambda log: log.command(f"test -f {len(log.lines)}", 1, "no")).printed())
        == found
    )


@pytest.mark.parametrize("old", [False, True])
def test_a_thread_that_waits_for_its_review_is_not_stalled(old):
    log = Rollout(old=old)
    (log.event("entered_review_mode") if old else log.item("EnteredReviewMode")).prompt()
    waiting = seen(log, 3600)
    assert (waiting.activity.state, waiting.worst_open) == ("background_running", None)
    (log.event("exited_review_mode") if old else log.item("ExitedReviewMode")).finish()
    assert (seen(log, 3600).activity.state, seen(log, 3600).findings) == ("idle", ())
