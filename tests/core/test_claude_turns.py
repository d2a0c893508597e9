"""How Claude Code's turns begin and end: by a person, a schedule, a failure, or without a word."""

import pytest

from diagtui_core.instants import SECOND
from tests.claude_logs import START, log_fixture, notification, text, use

HOUR = 3600
THINKING = {"type": "thinking", "thinking": "PRIVATE"}
REFUSAL = "The user doesn't want to proceed with this tool use. "


log = log_fixture()
old = log_fixture(old=True)


def outlook(log, later=HOUR):
    return log.seen(later).outlook.value


def queue(log, operation, content=None):
    return log.line("queue-operation", operation=operation, **{"content": content} if content else {})


def test_an_interrupt_is_no_alarm(log):
    log.request().user([text("[Request interrupted by user]")])
    assert (outlook(log), [finding.severity.value for finding in log.seen().findings]) == ("idle", ["info"])


@pytest.mark.parametrize(("reason", "told"), [("", "idle"), ("To go on, the user said: no", "model_running")])
def test_a_rejected_plan_ends_the_turn_unless_a_reason_is_given(old, reason, told):
    assert old.step(use("ExitPlanMode"), REFUSAL + reason, error=True).told()[0] == told
    assert (old.finish().told(HOUR), old.seen().activity.turn) == (["idle"], 1)


@pytest.mark.parametrize(
    "mark",
    [
        {"kind": "system", "subtype": "stop_hook_summary"},
        {"kind": "progress", "data": {"type": "hook_progress", "hookEvent": "Stop"}},
    ],
)
def test_stop_hooks_end_a_turn_but_not_the_one_that_they_began(old, mark):
    assert old.step(use()).line(**mark).told(HOUR) == ["idle"]
    old.user("Stop hook feedback:\nPRIVATE", isMeta=True).line(**mark)
    assert old.told(HOUR) == ["model_running", "model_stalled"]


def test_a_local_command_shows_that_a_prompt_was_taken_back(old):
    assert old.user("<command-name>/model</command-name>").told(HOUR) == ["idle"]


def test_where_replies_get_stop_reasons_a_text_without_one_is_no_end_yet(old):
    old.step(use()).reply(text(), stop=None)
    assert (old.told(100), old.told(HOUR)) == (["model_running"], ["idle"])
    assert old.line("system", subtype="stop_hook_summary").told() == ["idle"]


def test_thinking_alone_is_an_empty_reply_once_the_host_stops_asking(log):
    log.request().reply(THINKING, stop="end_turn")
    assert log.told() == ["model_running"]
    assert log.user(isMeta=True, turnCompanion=True, after=0).told(60) == ["model_running"]
    log.request().reply(THINKING, stop="end_turn")
    assert log.told(60) == log.line("system", subtype="turn_duration").told() == ["idle", "empty_reply"]


@pytest.mark.parametrize("blocks", [(THINKING, text()), (text(" \n"), text()), (text(), THINKING)])
def test_a_reply_with_any_text_is_an_answer(log, blocks):
    assert log.request().reply(*blocks, stop="end_turn").told(HOUR) == ["idle"]


@pytest.mark.parametrize("stop", ["end_turn", None])
def test_a_call_written_as_text_leaves_the_turn_unfinished(old, stop):
    old.reply(text('<invoke name="Bash">\n</invoke>\n'), stop=stop).line("system", subtype="turn_duration")
    assert old.told() == ["idle", "turn_unfinished"]


def test_closing_with_a_call_open_cuts_the_turn_and_the_kill_is_no_failure(log):
    log.request().reply(call := use(command="pytest")).line("cost-state").result(call, "Exit code 137", True)
    assert (log.told(HOUR), log.spent().failures) == (["idle", "exited_mid_turn"], 0)


def test_closing_during_a_request_is_dated_by_the_process_s_running_time(log):
    log.request().line("cost-state", timestamp=None, startTime=START * 1000, totalDuration=40_000)
    assert (outlook(log), log.seen(HOUR).activity.last_event) == ("stopped", (START + 40) * SECOND)


def test_an_exit_command_closes_the_session(old):
    old.step(use(), details={"backgroundTaskId": "j1"}).finish().user("<command-name>/exit</command-name>")
    assert (old.told(HOUR), old.seen().activity.closed) == (["idle"], True)


def test_a_session_that_went_on_elsewhere_was_not_cut(log):
    assert log.request().line("continued-in", continuedInSessionId="other").told(HOUR) == ["idle"]


def test_a_result_can_end_the_turn(log):
    assert log.step(use("StructuredOutput"), toolEndsTurn=True).told(HOUR) == ["idle"]


@pytest.mark.parametrize(
    "begin",
    [
        lambda log: log.user(turnOrigin="scheduled", isMeta=True),
        lambda log: log.user("<command-name>/loop</command-name>", turnOrigin="scheduled"),
        lambda log: log.line("system", subtype="scheduled_task_fire").user(isMeta=True),
        lambda log: log.request(after=2).user(turnOrigin="scheduled", after=-1),
        lambda log: log.user(notification("monitor", status=None)),
    ],
)
def test_a_scheduled_turn_is_a_fresh_task(log, begin):
    log.finish()
    for _ in range(9):
        begin(log).step(use(command="make")).finish(output=5)
    assert (log.told(), log.seen().activity.turn) == (["idle"], 10)


@pytest.mark.parametrize(
    ("between", "loops"),
    [
        (
            lambda log: log.line("attachment", attachment={"type": "queued_command", "prompt": "PRIVATE"}),
            False,
        ),
        (lambda log: queue(queue(log, "enqueue", "PRIVATE"), "remove"), False),
        (lambda log: queue(queue(log, "enqueue", '{"task_id": "j1"}'), "remove"), True),
        (
            lambda log: log.line(
                "attachment", attachment={"type": "queued_command", "prompt": notification("j")}
            ),
            True,
        ),
    ],
)
def test_only_a_person_s_words_in_mid_turn_start_the_count_anew(log, between, loops):
    for _ in range(9):
        between(log.step(use(command="make")))
    assert ("tool_loop" in log.told()) == loops


@pytest.mark.parametrize("tool", ["Monitor", "Workflow"])
@pytest.mark.parametrize(("status", "after"), [("completed", 1), (None, 600)])
def test_a_monitor_is_a_job_until_it_ends_or_expires(log, tool, status, after):
    log.step(use(tool), details={"taskId": "m1", "timeoutMs": 600_000}).finish()
    assert log.user(notification("m1", status=None)).finish().told() == ["background_running"]
    assert log.user(notification("m1", status=status), after=after).finish().told() == ["idle"]


def test_a_wake_up_is_missed_unless_it_was_cancelled(log):
    log.step(use("ScheduleWakeup"), details={"scheduledFor": (START + 1200) * 1000}).finish()
    assert (outlook(log, 1300), log.told(HOUR)) == ("idle", ["idle", "wakeup_missed"])
    log.user(notification("j1")).step(use("ScheduleWakeup"), details={"scheduledFor": 0}).finish()
    assert log.told(HOUR) == ["idle"]


@pytest.mark.parametrize(
    ("status", "taken", "told"),
    [("completed", None, "stopped"), ("completed", "remove", "idle"), ("killed", None, "idle")],
)
def test_a_notice_that_stays_in_the_queue_is_missed(log, status, taken, told):
    queue(log.finish(), "enqueue", notification("j1", status=status))
    assert outlook(queue(log, taken) if taken else log) == told


def test_an_older_version_takes_a_notice_with_the_next_results(old):
    assert outlook(queue(old, "enqueue", notification("j1")).step(use()).finish()) == "idle"


@pytest.mark.parametrize(
    ("said", "fields", "hours"),
    [
        ("PRIVATE", {"quotaLimits": {"resetsAt": 1_699_999_200 + 5 * HOUR}}, 5),
        ("You've hit your limit · resets 7pm (America/New_York)", {}, 2),
        ("5-hour limit reached ∙ resets 12:30am (UTC)", {}, 2.5),
        ("Your limit will reset at 3am (Asia/Shanghai).", {}, 21),
        ("Weekly limit reached · resets Nov 17 at 10pm (UTC)", {}, 72),
        ("Weekly limit reached · resets Jan 1, 10pm (UTC)", {}, 48 * 24),
        ("Limit reached · resets 7pm", {}, None),
        ("Limit reached · resets 7pm (No/Where)", {}, None),
        ("Limit reached · resets Feb 31, 7pm (UTC)", {}, None),
    ],
)
def test_when_a_limit_resets(log, said, fields, hours):
    """The hours are counted from 22:00 UTC on 14 November, shortly before the error."""
    log.synthetic(said, isApiErrorMessage=True, error="rate_limit", **fields)
    assert log.state().episodes.open["turn_failed"].amount == (
        hours and (1_699_999_200 + hours * HOUR) * SECOND
    )


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("Prompt is too long", "prompt_too_long"),
        ("Invalid API key · Please run /login", "authentication_failed"),
    ],
)
def test_an_old_failure_is_named_by_its_words(old, said, kind):
    assert old.synthetic(said, isApiErrorMessage=True).seen().cause.message.endswith(f"The error was {kind}.")
