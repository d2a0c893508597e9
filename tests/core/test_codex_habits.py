"""Codex's habits that look like trouble and are none, and the trouble that looks like none."""

import json

import pytest

from diagtui_core.instants import SECOND
from tests.codex_logs import POLL, RUN, Rollout, alarms, message, seen, spent, thread_id, usage
from tests.support import read

ESCALATED = "await tools.exec_command({cmd: 'npm ci', sandbox_permissions: 'require_escalated'})"
GUARDIAN = {"source": {"subagent": {"other": "guardian"}}, "parent_thread_id": thread_id(0)}


@pytest.mark.parametrize(
    ("source", "reason", "expected"),
    [
        ("cli", "interrupted", []),
        ("vscode", "replaced", []),
        ("cli", "budget_limited", ["turn_cancelled"]),
        ("exec", "interrupted", ["turn_cancelled"]),
    ],
)
def test_an_abort_is_an_alarm_unless_a_person_did_it(source, reason, expected):
    assert (
        alarms(Rollout(source=source).prompt().script(RUN).event("turn_aborted", reason=reason)) == expected
    )


@pytest.mark.parametrize(("trigger", "is_quiet"), [("automation_heartbeat_scheduled", True), ("goal", False)])
def test_a_heartbeat_is_a_fresh_task(trigger, is_quiet):
    def beat(log):
        log.begin(trigger=trigger).add("response_item", type="function_call_output", output="PRIVATE")
        log.item("FunctionCallOutput").script(RUN).command("loopx should-run").printed().finish()

    log = Rollout().repeat(20, beat)
    assert (seen(log).findings == (), read(log.data).parser.unknown) == (is_quiet, 0)


ASKS = {
    "escalation": lambda log: log.script(ESCALATED),
    "request_permissions": lambda log: log.call("request_permissions", permissions={}),
    "in a script": lambda log: log.script("await tools.request_permissions({})"),
    "additional": lambda log: log.call("exec_command", sandbox_permissions="with_additional_permissions"),
    "of 2025": lambda log: log.call("shell", command=["make"], with_escalated_permissions=True),
}


@pytest.mark.parametrize("name", ASKS)
def test_an_approval_needs_a_person_unless_a_model_gives_it(name):
    assert alarms(ASKS[name](Rollout().prompt("on-request")), 20) == ["waiting_for_approval"]
    for reviewer in ("auto_review", "guardian_subagent"):
        assert alarms(ASKS[name](Rollout().prompt("on-request", approvals_reviewer=reviewer)), 20) == []


@pytest.mark.parametrize(
    ("source", "trigger", "asks"),
    [("exec", None, False), ("exec", "exec", False), ("cli", "exec", False), ("exec", "user", True)],
)
def test_a_headless_turn_asks_nobody_whoever_began_its_thread(source, trigger, asks):
    log = Rollout(source=source).prompt("on-request", trigger=trigger)
    log.call("exec_command", cmd="make", sandbox_permissions="require_escalated")
    assert alarms(log, 20) == ["waiting_for_approval"] * asks
    assert alarms(log.event("turn_aborted", reason="interrupted")) == ["turn_cancelled"] * (not asks)


def test_a_task_that_only_speaks_of_escalation_needs_no_approval():
    assert alarms(Rollout().prompt("on-request").call("spawn_agent", message="use require_escalated")) == []


def test_a_patch_that_does_not_return_probably_waits_for_approval():
    log = Rollout().prompt("on-request").patch("*** Update File: /etc/hosts")
    assert (alarms(log, 20), "probably" in message(log, "waiting_for_approval", 600)) == ([], True)
    log.time += 600 * SECOND
    assert spent(log.output("Exit code: 0\nOutput:\n")).waiting_time > 590 * SECOND


def test_a_refusal_ends_a_loop():
    log = Rollout().prompt("on-request")

    def look(log):
        log.call("exec_command", cmd="make").returned("exited with code 0", "same")

    log.repeat(3, look).call("exec_command", cmd="rm x").output('exec_command failed: "rejected by user"')
    assert (alarms(log.repeat(3, look)), alarms(log.repeat(3, look))) == ([], ["tool_loop"])


def test_a_reviewer_s_quick_turns_are_no_spin():
    def review(log):
        log.time -= SECOND
        log.prompt().say().add("token_usage_record", usage=usage(output=9)).finish()

    assert alarms(Rollout(**GUARDIAN).repeat(40, review)) == []
    assert alarms(Rollout().repeat(40, review)) == ["turn_spin"]


def test_a_reviewer_s_tokens_count_once_without_its_log():
    log = Rollout().prompt().script(ESCALATED).add("token_usage_record", response_id="own", usage=usage())
    log.event("raw_response_completed", response_id="own", token_usage=usage())
    for _ in range(2):
        log.event("raw_response_completed", response_id="a", guardian={"model": "m"}, token_usage=usage())
    assert seen(log).activity.tokens == 2400


def planned(**header):
    return Rollout(**header).prompt().item("Plan", text="PRIVATE")


def test_a_plan_waits_until_another_turn_begins():
    log = planned().event("task_complete", last_agent_message=None)
    assert (alarms(log), alarms(log.begin(trigger="goal"))) == (["waiting_for_answer"], [])


def test_nobody_is_asked_about_a_plan_that_was_interrupted_or_made_headless():
    assert alarms(planned().event("turn_aborted", reason="interrupted")) == []
    assert alarms(planned(source="exec").finish()) == alarms(planned(**GUARDIAN).finish()) == []


@pytest.mark.parametrize("old", [False, True])
def test_a_blank_last_message_is_an_empty_reply(old):
    log = Rollout(old=old).prompt().say("Looking.", phase="commentary").call("view_image").output("")
    assert alarms(log.finish("\n")) == ["empty_reply"]


def test_a_person_s_own_command_needs_no_reply():
    log = Rollout().event("task_started").command("ls", source="user_shell").event("task_complete")
    assert alarms(log) == []


def test_a_turn_begins_and_ends_once():
    log = Rollout().repeat(2, lambda log: log.event("task_started", turn_id=thread_id(2))).script(RUN)
    assert alarms(log.event("turn_aborted", reason="interrupted").event("task_complete")) == []


def test_a_call_written_as_text_leaves_the_turn_unfinished():
    assert alarms(Rollout().prompt().finish("<tool_call>ls</tool_call>")) == ["turn_unfinished"]


def test_an_error_that_is_logged_apart_gives_the_turn_its_kind():
    log = Rollout(old=True).prompt().event("error", message="PRIVATE", codex_error_info="unauthorized")
    assert "was unauthorized" in message(log.event("task_complete", last_agent_message=None), "turn_failed")


POLLS = {
    "write_stdin": lambda log, text: log.call("write_stdin", session_id=7).returned(
        "running with session ID 7", text
    ),
    "wait": lambda log, text: log.call("wait", cell_id="1").printed(text, "running with cell ID 1"),
    "a script": lambda log, text: log.script(POLL).printed(log.result(text, session_id=7)),
}


@pytest.mark.parametrize("name", POLLS)
@pytest.mark.parametrize(("text", "expected"), [("", ["token_burn"]), (".", [])])
def test_quick_polls_burn_tokens_only_while_they_bring_nothing(name, text, expected):
    def poll(log):
        POLLS[name](log.add("token_usage_record", usage=usage(150_000)), text)

    assert alarms(Rollout().prompt().repeat(80, poll)) == expected


WRITES = {
    "a patch": lambda log, path: log.patch(f"*** Add File: {path}\n+{len(log.lines)}").output("Done"),
    "a script's patch": lambda log, path: (
        log.script("await tools.apply_patch(p)")
        .item("FileChange", changes={path: {"type": "add", "content": str(len(log.lines))}})
        .printed()
    ),
    "a here-document": lambda log, path: (
        log.script(RUN).command(f"cat > {path} <<E\n{len(log.lines)}\nE", output="").printed()
    ),
}


@pytest.mark.parametrize("name", WRITES)
def test_writing_one_file_whole_again_and_again_is_rework(name):
    assert alarms(Rollout().prompt().repeat(8, lambda log: WRITES[name](log, "a.py"))) == ["rework"]
    assert alarms(Rollout().prompt().repeat(8, lambda log: WRITES[name](log, f"{len(log.lines)}.py"))) == []


def test_a_script_s_patches_that_do_not_apply_are_failed_edits():
    log = Rollout().prompt()
    for name in "abcdefg":
        log.script(f"await tools.apply_patch('{name}')")
        log.printed(f"Script error:\napply_patch verification failed: no lines in {name}.py", "failed")
    assert (alarms(log), spent(log).failures) == (["failing_streak"], 7)


def test_searches_that_find_nothing_have_no_error_in_common():
    def search(log):
        log.call("exec_command", cmd=f"git grep x{len(log.lines)}").returned("exited with code 1")

    assert alarms(Rollout().prompt().repeat(12, search)) == []


@pytest.mark.parametrize(
    "end",
    [
        lambda log, call: log.command("pytest", 1, id=call),
        lambda log, call: log.event("exec_command_end", call_id=call, exit_code=1),
        lambda log, call: log.call("write_stdin", session_id=7).returned("exited with code 1"),
    ],
)
def test_a_check_that_yields_is_judged_when_it_ends(end):
    log = Rollout().prompt().call("exec_command", cmd="pytest").returned("exited with code 0").edit()
    call = log.call("exec_command", cmd="pytest").call_id
    assert seen(log.returned("running with session ID 7")).activity.last_check == "stale"
    assert (seen(end(log, call)).activity.last_check, alarms(log.finish())) == ("failed", ["check_broken"])


def worked(log):
    return log.prompt().edit().count(usage(len(log.lines))).finish()


def copying(parent, number, *, with_header, **header):
    child = Rollout(number, old=True, **header)
    stamp = {"timestamp": json.loads(child.lines[0])["timestamp"]}
    child.lines += [json.dumps(json.loads(line) | stamp) for line in parent.lines[not with_header :]]
    return child


@pytest.mark.parametrize("with_header", [True, False])
@pytest.mark.parametrize("tie", ["forked_from_id", "parent_thread_id"])
def test_a_copy_of_a_copy_is_no_work(with_header, tie):
    log = worked(Rollout(old=True))
    for number in (100, 200):
        log = worked(copying(log, number, with_header=with_header, **{tie: log.id}))
        assert (spent(log).calls, spent(log).requests, seen(log).activity.turn) == (1, 1, 1)


def test_a_copy_without_turn_records_ends_at_the_first_pause():
    parent = Rollout(old=True).event("user_message").call("shell").output("done").say()
    fork = copying(parent, 100, with_header=True, forked_from_id=parent.id)
    fork.time += 5 * SECOND
    assert spent(fork.event("user_message").call("shell")).calls == 1


def test_an_old_subagent_names_its_parent_in_its_source():
    log = Rollout(source={"subagent": {"thread_spawn": {"parent_thread_id": thread_id(0)}}})
    assert read(log.prompt().data).parser.info.parent == thread_id(0)


def test_a_subagent_that_was_closed_has_ended():
    log = Rollout().prompt().call("close_agent", id=thread_id(9)).output('{"status":"running"}')
    assert read(log.data).head.children == {thread_id(9): log.time}


def test_a_connector_s_tool_keeps_its_name():
    assert seen(Rollout().prompt().call("_create_issue", "mcp__apps")).activity.tool == "_create_issue"


def test_tokens_go_to_the_model_that_the_record_names():
    log = Rollout().prompt().add("token_usage_record", model="other", usage=usage())
    assert read(log.data).head.model == "other"
