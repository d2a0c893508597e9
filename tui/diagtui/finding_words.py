"""Each finding in a few words, for tables and toasts. Its sentence and its code are a key away."""

from diagtui_core.activity import Activity
from diagtui_core.snapshot import Finding
from diagtui_core.wording.language import N_, _

# By code. `{count}` is only for those that take several tries to be found.
WORDS = {
    "tool_loop": N_("going in circles"),
    "failing_streak": N_("failed {count:,} times"),
    "turn_spin": N_("turns get nowhere"),
    "compaction_loop": N_("keeps compacting"),
    "rework": N_("keeps rewriting a file"),
    "token_burn": N_("burning tokens"),
    "check_broken": N_("broke a passing check"),
    "tool_stalled": N_("{tool} hangs"),
    "model_stalled": N_("the model is silent"),
    "writer_gone": N_("its process is gone"),
    "end_missing": N_("no end in its output"),
    "job_unseen": N_("a job has gone quiet"),
    "over_budget": N_("over budget"),
    "budget_unchecked": N_("budget not checked"),
    "turn_failed": N_("the turn failed"),
    "turn_cancelled": N_("turn was cancelled"),
    "turn_cut_short": N_("hit the output limit"),
    "turn_unfinished": N_("turn did not finish"),
    "empty_reply": N_("ended with no reply"),
    "wakeup_missed": N_("did not wake up"),
    "exited_mid_turn": N_("died in mid-turn"),
    "turn_missing": N_("turns are missing"),
    "agent_error": N_("reported an error"),
    "waiting_for_approval": N_("waits for approval"),
    "waiting_for_answer": N_("asks a question"),
    "goal_blocked": N_("goal is blocked"),
    "model_retries": N_("retrying the model"),
    "tool_errors": N_("failed calls"),
    "silent": N_("has gone silent"),
    "stream_silent": N_("stream is silent"),
    "clock_ahead": N_("its clock is ahead"),
    "clock_stepped_back": N_("its clock went back"),
    "line_unreadable": N_("damaged lines"),
    "line_unfinished": N_("last line unfinished"),
    "records_unknown": N_("log not understood"),
    "format_unknown": N_("unknown file format"),
    "log_not_found": N_("log not found"),
    "session_guessed": N_("sessions are guessed"),
    "goal_stopped": N_("goal is stopped"),
    "goal_paused": N_("goal is paused"),
    "goal_state_unknown": N_("gates are unknown"),
    "harness_unavailable": N_("no harness log"),
    "session_not_found": N_("session not found"),
    "source_missing": N_("file is missing"),
    "source_unreadable": N_("cannot be read"),
    "limit_exceeded": N_("too large to read"),
    "no_observations": N_("no valid event"),
    "foreign_session": N_("another session's events"),
    "wrong_session": N_("wrong session observed"),
    "several_sessions": N_("sessions are mixed"),
    "ledger_misnamed": N_("ledger is misnamed"),
    "ledger_superseded": N_("a newer ledger exists"),
    "network_error": N_("network error"),
    "http_error": N_("HTTP error"),
    "operation_timeout": N_("a request timed out"),
    "operation_failed": N_("an operation failed"),
    "operation_aborted": N_("a request was given up"),
    "operation_slow": N_("slow operations"),
    "operation_unfinished": N_("operations left open"),
    "operation_overdue": N_("an operation is overdue"),
    "failure_absorbed": N_("went on after an error"),
    "tool_refused": N_("a call was refused"),
    "deadline_reached": N_("ran out of time"),
    "server_degraded": N_("server is degraded"),
    "tools_missing": N_("tools are missing"),
    "argument_drift": N_("tool arguments differ"),
    "packs_failing": N_("packs are failing"),
    "work_needs_action": N_("work waits for a person"),
    "server_unreachable": N_("server unreachable"),
    "answer_not_understood": N_("answer not understood"),
    "endpoint_absent": N_("endpoint not found"),
    "endpoint_refused": N_("endpoint refused"),
    "tool_denied": N_("a call was refused"),
    "tool_result_missing": N_("a call has no result"),
    "content_filtered": N_("content was filtered"),
    "stream_resumed": N_("stream was resumed"),
    "frame_unknown": N_("unknown events"),
    "stopped_after_tools": N_("ended without an answer"),
    "interrupted": N_("stream was interrupted"),
    "recovering": N_("run is being recovered"),
    "cut_off": N_("stream was cut off"),
    "ledger_incomplete": N_("server lacks the run"),
    "no_active_stream": N_("nothing is streamed"),
    "method_refused": N_("GET was refused"),
    "redirect_refused": N_("was redirected"),
    "unexpected_status": N_("unexpected HTTP status"),
    "not_an_event_stream": N_("not an event stream"),
    "connection_lost": N_("connection lost"),
    "access_denied": N_("access denied"),
}
# Part of the name of each runner of tests. The others lint or build.
_TEST_RUNNERS = ("test", "jest", "mocha", "rspec", "phpunit", "tox")


def finding_words(finding: Finding, activity: Activity | None) -> str:
    """A code without words of its own is a reason to doubt the file, or comes from another package."""
    if activity and activity.closed and finding.code == "exited_mid_turn" and not finding.resolved:
        return _("closed in mid-turn")
    if finding.code == "model_retries" and not finding.is_open_problem:
        return _("retried the model")
    if activity and finding.code == "failing_streak" and finding.call == activity.last_check_call is not None:
        runner = activity.last_check_runner
        is_test = any(part in runner for part in _TEST_RUNNERS)
        message = _("test failed {count:,} times") if is_test else _("{runner} failed {count:,} times")
        return message.format(runner=runner, count=finding.count)
    if (
        activity
        and activity.probably_waits
        and finding.code.startswith("waiting_for_")
        and not finding.resolved
    ):
        return _("probably waits for you")
    if finding.code in WORDS:
        tool = finding.phrase.values.get("tool") or _("a tool")
        return _(WORDS[finding.code]).format(count=finding.count, tool=tool)
    return _("evidence is flawed") if finding.page == "integrity" else finding.code.replace("_", " ")
