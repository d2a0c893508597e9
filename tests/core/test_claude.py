"""What Claude Code's log can hold beyond what the recordings show."""

import json

import pytest

from diagtui_core.formats.claude.parser import ClaudeParser
from diagtui_core.instants import SECOND
from tests.claude_logs import SESSION, Log, log_fixture, notification, text, use
from tests.support import read

HOUR = 3600
REFUSAL = "The user doesn't want to proceed with this tool use. PRIVATE"


log = log_fixture()
old = log_fixture(old=True)


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        ("<command-name>/model</command-name>", {}),
        ([text("<local-command-stdout>PRIVATE")], {}),
        ("<bash-input>PRIVATE</bash-input>", {}),
        ([text("[Request interrupted by user]")], {}),
        ("PRIVATE", {"isMeta": True}),
        ("PRIVATE", {"isCompactSummary": True}),
    ],
)
def test_what_begins_no_turn(log, content, fields):
    log.finish().user(content, **fields)
    assert (log.told(HOUR), log.seen().activity.turn) == (["idle"], 1)


def test_a_request_that_overtakes_its_prompt_is_of_the_same_turn(log):
    log.finish().request(after=9).user(after=-1)
    assert (log.told(HOUR), log.seen().activity.turn) == (["model_running", "model_stalled"], 2)


def test_a_request_that_overtakes_a_reply_is_no_retry_but_can_have_one(log):
    log.request().request(after=3).reply(call := use(), after=-2).result(call)
    assert log.told() == ["model_running"]
    assert log.request(after=5, tail=[]).told() == ["retrying", "model_retries"]


def test_a_request_that_overtakes_a_result_leaves_it_its_call(log):
    log.request().reply(call := use()).request(after=2).result(call, "Exit code 3", True, after=-1)
    assert log.seen().findings[0].message == "1 call failed: Bash exit 3."


def test_a_reply_counts_once_with_its_largest_usage(old):
    old.reply(text(), id="a", stop=None, output=1).reply(call := use(), id="a", output=90).result(call)
    spent = old.reply(use(), id="a", output=2).spent()
    assert (spent.requests, spent.input, spent.output, spent.calls) == (1, 10, 90, 2)


def test_without_stop_reasons_a_last_text_ends_the_turn_unless_a_call_follows(old):
    assert old.reply({"type": "thinking"}, id="a", stop=None).told() == ["model_running"]
    assert old.reply(text(), id="a", stop=None).told(HOUR) == ["idle"]
    assert old.reply(use(), text(), id="a", stop=None).told() == ["tool_running"]
    assert old.reply(text(), stop=None).told(HOUR) == ["idle"]
    assert old.seen().activity.turn == 1


def test_a_call_that_started_in_a_reply_that_hangs_is_the_models_stall(log):
    log.request().line("call-started", toolUseId="toolu_unwritten")
    assert log.told(HOUR) == ["model_running", "model_stalled"]


@pytest.mark.parametrize("early", [True, False])
def test_a_call_that_has_started_awaits_no_approval(log, early):
    call = use(command="PRIVATE", timeout=600_000)
    steps = [lambda: log.line("call-started", toolUseId=call["id"]), lambda: log.reply(call)]
    log.request()
    for step in steps if early else reversed(steps):
        step()
    assert log.told(590) == ["tool_running"]
    assert "past its own timeout of 10m" in log.seen(700).cause.message


def test_a_long_wait_for_approval_was_no_stall(log):
    log.request().reply(call := use()).line("call-started", HOUR, toolUseId=call["id"]).result(call)
    assert (log.told(), log.spent().waiting_time) == (["model_running"], HOUR * SECOND)


@pytest.mark.parametrize("error", [False, True])
@pytest.mark.parametrize(("source", "stalled"), [("config", True), ("user_temporary", False)])
def test_a_long_call_that_the_settings_allowed_was_a_stall(log, source, stalled, error):
    log.step(use("Read", path="x"), error=error, after=HOUR, permissionDecision={"source": source})
    assert ("tool_stalled ✓" in log.finish().told()) == stalled


def test_a_plan_awaits_approval(log):
    log.request().reply(use("ExitPlanMode", plan="PRIVATE"))
    assert log.told(HOUR) == ["waiting_for_approval"] * 2


MOVED = 'MCP tool "db/query" is still running after 120s. It was moved to the background as task j1 and'


@pytest.mark.parametrize(
    ("tool", "said", "details"),
    [("Bash", "PRIVATE", {"backgroundTaskId": "j1"}), ("mcp__db__query", [text(MOVED)], [text(MOVED)])],
)
@pytest.mark.parametrize("names_call", [True, False])
def test_a_job_runs_until_a_notification_gives_its_status(log, tool, said, details, names_call):
    log.step(call := use(tool), said, details=details).finish()
    log.line("queue-operation", content=notification("j1", status=None))
    log.line("queue-operation", operation="remove")
    assert log.told(HOUR) == ["background_running", "job_unseen"]
    assert log.line("queue-operation", content=notification("j1", names_call and call)).told() == ["idle"]


@pytest.mark.parametrize(
    ("call", "details", "state"),
    [
        (use("BashOutput", bash_id="j1"), {"status": "running"}, "background_running"),
        (use("BashOutput", bash_id="j1"), {"status": "completed"}, "idle"),
        (use("TaskOutput", task_id="j1"), {"task": {"status": "failed"}}, "idle"),
        (use("KillShell", shell_id="j1"), {}, "idle"),
        (use("TaskStop", task_id="other"), {}, "background_running"),
    ],
)
def test_a_poll_or_a_stop_can_end_a_job(old, call, details, state):
    old.step(use(), details={"backgroundTaskId": "j1"}).step(call, details=details).finish()
    assert old.told() == [state]


def test_a_clean_exit_ends_the_jobs(log):
    log.step(use(), details={"backgroundTaskId": "j1"}).finish().line("cost-state")
    assert log.told() == ["idle"]


def test_short_turns_that_acknowledge_jobs_are_no_spin(log):
    for job in range(9):
        log.step(use(), details={"backgroundTaskId": f"j{job}"})
    log.finish()
    for job in range(9):
        log.user(notification(f"j{job}"), turnOrigin="task_notification").finish(output=5)
    assert log.told() == ["idle"]


@pytest.mark.parametrize("refusal", [{"said": REFUSAL}, {"toolDenialKind": "user-rejected"}])
def test_a_refusal_is_no_failure_and_starts_the_count_anew(log, refusal):
    for _ in range(3):
        for _ in range(3):
            log.step(use(command="make"))
        log.step(use(), error=True, **refusal)
    assert log.request().told() == ["model_running"]
    assert log.step(use(), error=True, toolDenialKind="permission-rule").spent().failures == 1


def test_a_denial_that_no_person_gave_neither_ends_the_turn_nor_hides_a_loop(log):
    denial = {"decision": "reject", "source": "config"}
    for _ in range(8):
        log.step(use(command="make"), error=True, toolDenialKind="user-rejected", permissionDecision=denial)
    assert log.seen().outlook == "stuck" and log.spent().failures == 8


@pytest.mark.parametrize(("before_run", "waited"), [(True, 90), (None, 0)])
def test_a_call_that_was_refused_before_it_ran_was_waiting_all_along(log, before_run, waited):
    log.step(use(), error=True, after=90, toolDenialKind="user-rejected", toolDenialBeforeRun=before_run)
    assert log.spent().waiting_time == waited * SECOND


def test_a_stop_hook_does_not_hide_a_loop(log):
    for _ in range(6):
        log.step(use(command="make")).finish().user("Stop hook feedback:\nPRIVATE", isMeta=True)
    assert (log.told(), log.seen().activity.turn) == (["model_running", "tool_loop"], 7)


def test_the_output_limit_cuts_a_turn_short_only_once_the_host_gives_up(log):
    for _ in range(3):
        log.request().reply(text(), stop="max_tokens").user(isMeta=True)
    assert log.told() == ["model_running"]
    log.synthetic(isApiErrorMessage=True, error="max_output_tokens")
    assert (log.told(), log.spent().requests) == (["idle", "turn_cut_short"], 3)


def test_a_usage_limit_says_when_it_resets(old):
    old.synthetic("Claude AI usage limit reached|1700003600", isApiErrorMessage=True)
    assert "resets at 23:13:20" in old.seen().cause.message


@pytest.mark.parametrize("request_first", [True, False])
def test_a_process_killed_in_a_request_is_no_stall_or_retry_once_resumed(log, request_first):
    log.request()
    if request_first:
        log.request(HOUR, base=None, keep=0).synthetic(after=-9).user()
    else:
        log.synthetic(after=HOUR).user().request(base=None, keep=0)
    assert log.reply(text(), stop="end_turn", after=9).told() == ["idle", "exited_mid_turn ✓"]
    assert log.seen().activity.turn == 2


def test_the_time_between_a_kill_and_a_resume_is_nobodys(log):
    log.step(use(), error=True, toolCallEnded="end_unknown", after=HOUR)
    assert (log.told(), log.spent().tool_time) == (["idle", "exited_mid_turn"], 0)


def compact(log, trigger):
    return log.line(
        "system", subtype="compact_boundary", compactMetadata={"trigger": trigger, "postTokens": 7}
    )


def test_a_person_may_compact_again_and_again(log):
    log.finish()
    for _ in range(4):
        compact(log, "manual")
    assert (log.told(HOUR), log.seen().activity.context) == (["idle"], 7)


def test_thrashing_is_a_loop_however_many_calls_lay_between(log):
    for _ in range(3):
        compact(log, "auto")
        for _ in range(7):
            log.step(use())
    log.synthetic(isApiErrorMessage=True, error="invalid_request", apiError="autocompact_thrashing")
    assert sorted(log.told()) == ["compaction_loop", "idle", "turn_failed"]


def test_the_plan_follows_tasks_that_are_done_or_deleted(log):
    for task in "123":
        log.step(use("TaskCreate", subject=task), details={"task": {"id": task}})
    log.step(use("TaskUpdate", taskId="1", status="completed")).step(use("TaskUpdate", taskId="1", owner="x"))
    log.step(use("TaskUpdate", taskId="2", status="deleted"))
    assert log.step(use("TaskUpdate", taskId="3", status="completed"), error=True).seen().activity.plan == (
        1,
        2,
    )


@pytest.mark.parametrize("mark", [{}, {"forkedFrom": {"sessionId": "other"}}])
def test_copied_trouble_is_not_the_forks(tmp_path, mark):
    fork = Log(tmp_path / "fork.jsonl", **mark).user()
    for _ in range(9):
        fork.reply(call := use(command="make"), requestRef="elsewhere", after=HOUR).result(call, error=True)
        compact(fork, "auto").user([text("[Request interrupted by user]")]).user()
    fork.synthetic(isApiErrorMessage=True, error="server_error")
    own = Log(fork.path, second=fork.second + HOUR).user().step(use()).finish()
    assert (own.told(), own.spent().requests, own.spent().calls) == (["idle"], 2, 1)


def test_a_copied_prompt_is_no_turn_of_the_fork_and_starts_no_clock(tmp_path):
    fork = Log(tmp_path / "fork.jsonl").line("api-request-route").user()
    fork.reply(text(), stop="end_turn", requestRef="elsewhere").user(after=HOUR)
    began = fork.second
    head = read(fork.finish().path.read_bytes()).head
    assert (len(head.turns), head.first_time) == (1, fork.view(began - fork.second).as_of.micros)


def test_a_forked_subagent_s_work_is_its_own_although_it_logs_no_request(log):
    log.request().reply(start := use("Agent"), id="starts")
    path = log.path.with_suffix("") / "subagents/agent-a1.jsonl"
    child = Log(path, old=True, second=log.second, agentId="a1", isSidechain=True).line("fork-context-ref")
    child.reply(start, id="starts", requestRef="the parent's").result(start)
    assert log.told(HOUR) == ["tool_running", "model_stalled"]
    child.reply(call := use(), requestRef="unlogged").result(call)
    assert (log.spent().requests, log.spent().calls) == (2, 2)


def test_an_old_fork_is_told_by_the_queueing_of_its_first_prompt(tmp_path):
    path = Log(tmp_path / "fork.jsonl", second=HOUR).line("queue-operation").path
    copied = Log(path, old=True).user()
    for _ in range(9):
        copied.step(use(command="make"), error=True)
    own = Log(path, old=True, second=HOUR).user()
    assert own.told() == ["model_running"]
    # Once its own work has begun, an older time is only a clock that was set back.
    own.step(use()).reply(text(), stop="end_turn", after=-HOUR)
    assert (own.spent().requests, own.spent().calls) == (2, 1)


@pytest.mark.parametrize(
    ("said", "kind", "told"),
    [
        ("API Error: 529 PRIVATE", None, "Turn 1 failed. The error was HTTP 529."),
        ("API Error: 500 PRIVATE", "unknown", "Turn 1 failed. The error was HTTP 500."),
        ("API Error: PRIVATE 32000 output token maximum", None, "Turn 1 hit the model's output limit."),
        ("PRIVATE 500", None, "Turn 1 failed."),
    ],
)
def test_an_old_error_s_kind_is_only_in_its_text(old, said, kind, told):
    (finding,) = old.synthetic(said, isApiErrorMessage=True, error=kind).seen().findings
    assert finding.message == told


def test_a_subagent_inside_its_parents_log_only_adds_tokens(old):
    old.reply(use("Task")).user(isSidechain=True).reply(text(), text(), stop="end_turn", isSidechain=True)
    assert (old.told(), old.spent().requests, old.spent().output) == (["tool_running"], 2, 400)


def test_only_unknown_types_are_counted_as_such(log):
    log.line("ai-title").line("novelty", message=7, error=[]).line("system", subtype="novelty")
    log.step(use("mcp__x__y"), details={"status": 200, "task": [], "agentId": {}})
    receipt = read(log.path.read_bytes()).receipt()
    assert (receipt["status"], receipt["unknown_records"]) == ("valid", 1)


def test_a_lost_request_does_not_make_its_reply_a_copy(log):
    log.step(use()).line("api-request", keep="damaged").reply(text(), stop="end_turn", requestRef="lost")
    evidence = read(log.path.read_bytes())
    assert (evidence.receipt()["unreadable_lines"], evidence.head.spent.requests) == (1, 2)


def test_a_log_that_opens_with_another_sessions_lines_keeps_its_own_id(tmp_path):
    copied = Log(tmp_path / "resumed.jsonl", old=True, sessionId="earlier").user().finish()
    assert Log(copied.path, old=True, second=60).user().seen().session == SESSION


def test_a_skill_s_subagent_is_a_sign_of_life_for_its_call(log):
    log.request().reply(use("Skill"))
    child = log.subagent("a1")
    for _ in range(5):
        child.step(use(), after=100)
    assert log.told(child.second - log.second) == ["tool_running"]


def test_a_workflow_s_subagents_are_followed(log):
    log.step(use("Workflow")).finish()
    path = log.path.with_suffix("") / "subagents/workflows/wf_1/agent-a1.jsonl"
    Log(path, second=log.second, agentId="a1", isSidechain=True).user().step(use()).request()
    assert (log.told(HOUR), log.spent().calls) == (["background_running", "model_stalled"], 2)


def test_output_is_provisional_until_its_reply_has_a_stop_reason(old):
    assert old.reply(text(), id="a", stop=None, output=1).spent().provisional == 1
    assert old.reply(use(), id="a", output=1).spent().provisional == 0


def test_an_advisor_is_counted_once_and_under_its_own_model(log):
    advisor = {"type": "advisor_message", "model": "sage", "input_tokens": 900, "output_tokens": 50}
    usage = {"input_tokens": 10, "iterations": [{"type": "message", "input_tokens": 10}, advisor]}
    for block in (text(), use()):
        log.line("assistant", message={"id": "a", "model": "opus", "content": [block], "usage": usage})
    state = log.state()
    assert {model: spent.input for model, spent in state.accounts.by_model().items()} == {
        "opus": 10,
        "sage": 900,
    }
    assert state.model == "opus"


def test_cache_writes_are_told_apart_by_how_long_they_last():
    usage = {
        "input_tokens": 1,
        "cache_creation_input_tokens": 30,
        "cache_creation": {"ephemeral_1h_input_tokens": 20},
    }
    line = json.dumps({"type": "assistant", "message": {"id": "a", "content": [], "usage": usage}})
    tokens = ClaudeParser().read(line.encode(), 1)[-1].tokens
    assert (tokens.input, tokens.written, tokens.written_for_hour) == (31, 30, 20)


def test_a_side_question_s_replay_is_not_its_own_work(old):
    old.step(use()).finish()
    aside = old.subagent("aside_question-1")
    aside.path.write_text(old.path.read_text().replace('"sessionId"', '"isSidechain": true, "sessionId"'))
    aside.user().finish()
    assert (old.told(HOUR), old.spent().requests, old.spent().calls) == (["idle"], 3, 1)


@pytest.mark.parametrize(
    ("command", "said", "fields", "check"),
    [
        ("pytest", "PRIVATE", {}, "passed"),
        ("pytest", "Exit code 1\nPRIVATE", {"error": True}, "failed"),
        ("pytest | tail", "1 failed in 2s", {}, "failed"),
        ("pytest", "PRIVATE", {"details": {"backgroundTaskId": "j1"}}, None),
    ],
)
def test_a_check_counts_once_it_has_run_to_its_end(log, command, said, fields, check):
    assert log.step(use(command=command), said, **fields).seen().activity.last_check == check


def test_searches_that_find_nothing_have_no_error_in_common(log):
    for _ in range(20):
        log.step(use(), "Exit code 1", error=True)
    assert "failing_streak" not in log.told()


def test_a_call_that_was_cancelled_with_its_sibling_did_not_fail(log):
    log.step(use(), "<tool_use_error>Sibling tool call errored</tool_use_error>", error=True)
    assert log.spent().failures == 0


def test_a_file_that_is_written_whole_again_and_again_is_rework(log):
    for version in range(8):
        log.step(use("Write", file_path="a.py", content=f"PRIVATE {version}"))
    assert "rework" in log.told()


@pytest.mark.parametrize("applies_later", [True, False])
def test_an_edit_that_applies_once_its_file_is_read_is_no_part_of_a_streak(log, applies_later):
    for name in "abcdefgh":
        log.step(use("Edit", file_path=name), f"PRIVATE {name}", error=True).step(use("Read", file_path=name))
        log.step(use("Edit", file_path=name if applies_later else name * 2))
    assert any(told.startswith("failing_streak") for told in log.told()) != applies_later
