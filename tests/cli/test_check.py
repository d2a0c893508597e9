"""`diagtui check` for session logs, for many subjects, and for what a record cannot show. Budgets."""

import shutil

import pytest

from tests.ledgers import store, worked, written
from tests.recorded_agents import ROWS, home_of, log_of, row_id, row_named
from tests.support import RECORDINGS, ROOT

HEALTHY, FAILED = RECORDINGS / "loopx/healthy.ndjson", RECORDINGS / "loopx/api-outage.ndjson"
STREAM = ROOT / "fixtures/cases/guard-no-start.sse"
BOUND = row_named("codex/goal-healthy-beside-unbound-loop")


def log_and_time(name):
    row = row_named(name)
    return log_of(row), "--as-of", row["as_of"]


@pytest.fixture
def goal(home):
    """The words for a goal without a ledger, which is bound to two healthy sessions."""
    shutil.copytree(home_of(BOUND), home, dirs_exist_ok=True)
    return "--goal-id", BOUND["goal_id"], "--runtime-root", home / ".loopx", "--as-of", BOUND["as_of"]


def bound_logs(home):
    return [next(home.rglob(f"*{session}.jsonl")) for session in BOUND["bound_sessions"]]


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_a_log_passes_unless_an_error_is_open_and_trouble_is_never_ok(diagtui, row):
    words = ("check", log_of(row), "--as-of", row["as_of"])
    outcome = diagtui(*words, "--format", "json")
    problems = [f for f in outcome.json["findings"] if not f["resolved"] and f["severity"] != "info"]
    assert outcome.code == any(finding["severity"] == "error" for finding in problems)
    lenient = diagtui(*words, "--fail-on", "invalid")
    assert lenient.code == 0
    in_doubt = problems or outcome.json["outlook"] == "cannot_tell"
    assert lenient.out.startswith("passed: " if in_doubt else "ok: ")
    assert all(finding["code"] in lenient.out for finding in problems)


@pytest.mark.parametrize("ledger", ["harness/hang-turn2/ledger.ndjson", "loopx/loop-dsh021.ndjson"])
def test_a_ledger_that_may_hide_a_hang_passes_but_is_not_ok(diagtui, ledger):
    outcome = diagtui("check", RECORDINGS / ledger)
    assert (outcome.code, outcome.out.startswith("passed: "), "not seen: " in outcome.out) == (0, True, True)


def test_each_subject_gets_a_verdict(diagtui, tmp_path):
    words = ("check", HEALTHY, FAILED, "absent.ndjson", "--goal-id", "absent")
    outcome = diagtui(*words, "--format", "json")
    assert (outcome.code, outcome.json["ok"]) == (1, False)
    assert {subject["name"]: subject["failures"] for subject in outcome.json["subjects"]} == {
        "healthy": [],
        "api-outage": ["turn_failed"],
        "absent.ndjson": ["source_missing"],
        "absent": ["invalid", "no_observations"],
    }
    assert diagtui(*words).out.count("FAILED: ") == 3
    alone = diagtui("check", HEALTHY, "--format", "json").json
    assert outcome.json["subjects"][-1].keys() == {"name", *alone}


def test_a_folder_passes_if_all_in_it_do_and_there_is_one(diagtui, tmp_path):
    assert diagtui("check", tmp_path).code == diagtui("check", "--agents").code == 1
    assert diagtui("check").code == 2
    shutil.copy(HEALTHY, tmp_path)
    assert diagtui("check", tmp_path).code == 0
    shutil.copy(FAILED, tmp_path)
    assert diagtui("check", tmp_path).code == 1
    assert diagtui("check", tmp_path, "--until", "2026-12-25T16:07:05Z").code == 0


def test_a_goal_without_a_ledger_passes_by_its_sessions(diagtui, home, goal):
    assert diagtui("check", *goal, "--agents").code == 0
    without_consent = diagtui("check", *goal)
    assert (without_consent.code, "--agents reads" in without_consent.out) == (1, True)
    first, second = bound_logs(home)
    first.unlink()
    outcome = diagtui("check", *goal, "--agents")
    assert (outcome.code, outcome.out.startswith("passed"), "not found" in outcome.out) == (0, True, True)
    second.unlink()
    assert diagtui("check", *goal, "--agents").code == 1


@pytest.mark.parametrize("has_ledger", [False, True])
@pytest.mark.parametrize(
    ("spoil", "failure"),
    [(lambda data: data + b"{junk\n", "degraded"), (lambda _: b"", "invalid"), (None, "source_unreadable")],
)
def test_a_goal_s_logs_must_be_sound(diagtui, home, goal, has_ledger, spoil, failure):
    if has_ledger:
        store(home / ".loopx", written(worked(1, BOUND["goal_id"])), BOUND["goal_id"])
    assert diagtui("check", *goal, "--agents").code == 0
    log = bound_logs(home)[0]
    data = log.read_bytes()
    log.unlink()
    log.write_bytes(spoil(data)) if spoil else log.symlink_to(log)
    assert failure in diagtui("check", *goal, "--agents", "--format", "json").json["failures"]


def test_under_agents_an_unbound_session_answers_for_itself(diagtui, goal):
    subjects = diagtui("check", *goal[2:], "--agents", "--since", "99999d", "--format", "json").json[
        "subjects"
    ]
    assert sorted((subject["goal_id"] or "", subject["ok"]) for subject in subjects) == sorted(
        [("", False), ("docs", False), (BOUND["goal_id"], True)]
    )


@pytest.mark.parametrize(
    ("words", "fail_on", "failures"),
    [
        ([HEALTHY], "tool_stalled", ["harness_unavailable"]),
        ([HEALTHY], "failing_streak", ["harness_unavailable"]),
        ([HEALTHY], "writer_gone", ["harness_unavailable"]),
        ([HEALTHY, "--max-tokens", 5], "over_budget", ["budget_unchecked"]),
        ([STREAM, "--max-time", "1s"], "over_budget", ["budget_unchecked"]),
        (log_and_time("pi/tool-hung"), "writer_gone", ["writer_unknown"]),
        ([STREAM], "failing_streak", []),
        (log_and_time("pi/long-healthy"), "writer_gone,tool_stalled,failing_streak", []),
    ],
)
def test_what_a_record_cannot_show_does_not_pass(diagtui, words, fail_on, failures):
    assert diagtui("check", *words, "--fail-on", fail_on, "--format", "json").json["failures"] == failures


@pytest.mark.parametrize("fail_on", ["waiting_for_approval", "tool_loop", "operation_timeout"])
def test_what_a_ledger_shows_badly_or_never_is_said(diagtui, fail_on):
    outcome = diagtui("check", HEALTHY, "--fail-on", fail_on)
    assert (outcome.code, outcome.out.startswith("passed"), fail_on in outcome.out) == (0, True, True)


@pytest.mark.parametrize(
    "name", ["codex/subagents-healthy", "claude/subagent-healthy", "pi/long-healthy", "dsh/long-healthy"]
)
def test_a_token_budget_counts_input_and_output_without_cache_reads(diagtui, name):
    usage = row_named(name)["usage"]
    used = usage["input_tokens"] + usage["output_tokens"]
    assert diagtui("check", *log_and_time(name), "--max-tokens", used).code == 0
    over = diagtui("check", *log_and_time(name), "--max-tokens", used - 1)
    assert (over.code, f"over_budget: {used:,} tokens" in over.out) == (1, True)


def test_a_goal_s_sessions_share_its_budget(diagtui, home, goal):
    totals = [diagtui("usage", log, "--format", "json").json["totals"] for log in bound_logs(home)]
    used = sum(total["input_tokens"] + total["output_tokens"] for total in totals)
    assert [diagtui("check", *goal, "--agents", "--max-tokens", most).code for most in (used, used - 1)] == [
        0,
        1,
    ]


def test_a_time_budget_stops_with_the_work(diagtui):
    def is_over(name, budget):
        words = (log_of(row_named(name)), "--as-of", "2040-01-01T00:00:00Z", "--max-time", budget)
        return "over_budget" in diagtui("explain", *words).out

    assert is_over("pi/long-healthy", "1s") and not is_over("pi/long-healthy", "2h")
    assert is_over("pi/tool-hung", "7d")


def test_budgets_come_from_the_config_and_flags_win(diagtui, tmp_path):
    config = tmp_path / "config.toml"
    for key, flag in (("max_tokens = 10", "--max-tokens=99999999"), ('max_time = "1s"', "--max-time=7d")):
        config.write_text(key)
        words = ("check", *log_and_time("pi/long-healthy"), "--config", config)
        assert (diagtui(*words).code, diagtui(*words, flag).code) == (1, 0)


@pytest.mark.parametrize("command", ["explain", "check"])
def test_a_budget_that_cannot_be_checked_says_so(diagtui, command):
    outcome = diagtui(command, HEALTHY, "--max-tokens", 1)
    assert (outcome.code, "cannot be checked" in outcome.out) == (0, True)


@pytest.mark.parametrize("flag", ["--max-tokens=0", "--max-time=soon", "--fail-on=over_budget"])
def test_a_budget_that_is_none_is_refused(diagtui, flag):
    assert diagtui("check", HEALTHY, flag).code == 2
