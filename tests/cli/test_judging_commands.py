"""`explain`, `check`, `list` and `codes`, and the command line around them."""

import os
import subprocess

import pytest

from diagtui import __version__
from diagtui_core.formats import code_map
from tests.ledgers import START_MICROS, at, event, lines, stats, store, work_a_turn, worked, written
from tests.machine import on_linux
from tests.support import RECORDINGS, rows_of

LOOPX = RECORDINGS / "loopx"


def test_explain_as_json(diagtui):
    answer = diagtui("explain", LOOPX / "api-outage.ndjson", "--format", "json", "--as-of", at(0)).json
    assert (answer["format"], answer["as_of"], answer["visibility"]) == ("loopx", at(0), "between_turns")
    assert answer["findings"] == [answer["first_problem"]]
    expected = {"code": "turn_failed", "severity": "error", "resolved": False, "line": 41, "count": 3}
    assert expected.items() <= answer["first_problem"].items()


@pytest.mark.parametrize(
    ("name", "fail_on", "code"),
    [
        ("healthy", None, 0),
        ("api-error-recovered", None, 0),
        ("api-outage", None, 1),
        ("api-outage", "invalid", 0),
        ("loop-dsh021", None, 0),
        ("loop-dsh021", "warning", 0),
        ("loop-dsh021", "turn_failed,tool_loop", 1),
        ("api-error-recovered", "turn_failed", 0),
        ("healthy-bound4", None, 1),
        ("healthy-bound4", "degraded", 1),
        ("healthy-bound4", "quarantined", 0),
        ("subagent", "degraded", 1),
        ("parallel-reads", "repetition_suspected", 1),
        ("healthy", "tool_lop", 2),
        ("healthy", "valid", 2),
    ],
)
def test_check(diagtui, name, fail_on, code):
    assert (
        diagtui("check", LOOPX / f"{name}.ndjson", *(["--fail-on", fail_on] if fail_on else [])).code == code
    )


def test_check_uses_the_current_time_unless_told_otherwise(diagtui, tmp_path):
    path = store(tmp_path, lines(event(0, observed_at="2020-01-01T00:00:00Z"), stats(1, buffer_bound=1)))
    assert diagtui("check", path, "--fail-on", "silent").code == 1
    assert diagtui("check", path, "--fail-on", "silent", "--as-of", "2020-01-01T00:01:00Z").code == 0


def test_what_is_missing_never_passes(diagtui):
    assert diagtui("check", "--goal-id", "absent", "--fail-on", "tool_loop").code == 1
    assert diagtui("check", "absent.ndjson", "--fail-on", "tool_loop").code == 2
    assert (
        diagtui("check", LOOPX / "healthy.ndjson", "--session-id", "absent", "--fail-on", "tool_loop").code
        == 1
    )


def test_the_harness_log_is_off_unless_asked_for_and_binds_before_any_ledger(diagtui, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(RECORDINGS / "harness/hang-turn1/dsh-home"))
    monkeypatch.setenv("LOOPX_DSH_SHADOW_OBSERVER_SESSION_ID", "session-hang-turn1")
    words = ("explain", "--goal-id", "hang-turn1", "--format", "json")
    assert "activity" not in diagtui(*words).json
    assert diagtui(*words, "--harness").json["activity"]["tool"] == "bash"
    monkeypatch.setenv("LOOPX_DSH_SHADOW_OBSERVER_GOAL_ID", "another-goal")
    assert diagtui(*words, "--harness").json["activity"] is None


@pytest.mark.parametrize("truth", rows_of(RECORDINGS / "harness/truth.jsonl"), ids=lambda row: row["name"])
def test_no_output_holds_the_conversation(diagtui, tmp_path, truth):
    folder = RECORDINGS / "harness" / truth["name"]
    if (folder / "ledger.ndjson").exists():
        store(tmp_path, (folder / "ledger.ndjson").read_bytes(), truth["goal_id"])
    words = ["--goal-id", truth["goal_id"], "--session-id", truth["session_id"], "--runtime-root", tmp_path]
    words += ["--harness-home", folder / "dsh-home", "--as-of", truth["as_of"]]
    outcomes = [
        diagtui(c, *words, "--format", f)
        for c in ("explain", "check", "list")
        for f in ("text", "json", "markdown")
    ]
    assert truth["activity"] in outcomes[0].out
    assert "PRIVATE" not in "".join(outcome.out + outcome.err for outcome in outcomes)


def test_check_does_not_pass_on_a_log_that_it_could_not_read(diagtui):
    ledger = RECORDINGS / "harness/hang-turn2/ledger.ndjson"
    for flags in ((), ("--harness-home", "nowhere")):
        outcome = diagtui("check", ledger, *flags, "--fail-on", "tool_stalled", "--format", "json")
        assert (outcome.code, outcome.json["failures"]) == (1, ["harness_unavailable"])
    outcome = diagtui("check", ledger, "--harness-home", "nowhere")
    assert (outcome.code, "no log of session" in outcome.err) == (0, True)


@pytest.mark.parametrize(
    ("words", "told"),
    [(["stauts"], "did you mean status?"), (["list", "--session-id", "s"], "needs one --goal-id")],
)
def test_a_request_that_would_wait_in_vain_is_refused(diagtui, words, told):
    outcome = diagtui(*words)
    assert (outcome.code, told in outcome.err) == (2, True)


def test_a_turn_left_open_long_ago_does_not_outrank_todays_failure(diagtui, home):
    abandoned, failed = worked(1, "abandoned", START_MICROS - 90 * 86_400_000_000), worked(1, "failed")
    abandoned.begin_turn()
    abandoned.rejected = 1
    abandoned.flush()
    work_a_turn(failed, "error")
    store(home / ".loopx", written(abandoned), "abandoned")
    store(home / ".loopx", written(failed), "failed")
    goals = diagtui("list", "--format", "json", "--as-of", at(7200)).json["goals"]
    assert [(goal["goal_id"], goal["visibility"]) for goal in goals] == [
        ("failed", "between_turns"),
        ("abandoned", "mid_turn"),
    ]


def test_list_puts_live_trouble_first_and_gives_every_odd_file_a_row(diagtui, home):
    day = 86_400_000_000
    finished, failing = worked(1, "old-failure", START_MICROS - 3 * day), worked(1, "live-warning")
    work_a_turn(finished, "error")
    finished.dispose()
    work_a_turn(failing, "max-tokens")
    for goal, agent in {"old-failure": finished, "live-warning": failing, "fine": worked(1, "fine")}.items():
        store(home / ".loopx", written(agent), goal)
    folder = home / ".codex/loopx/reliability_diagnostics"
    folder.mkdir(parents=True)
    (folder / "a_b.ndjson").write_bytes(written(worked(1, "a:b")) + written(worked(2, "a_b")))
    (folder / "goal-a.ndjson").write_bytes(lines(stats(0)))
    (folder / "empty.ndjson").touch()
    (folder / "junk.ndjson").write_bytes(b"\xff\xfe junk")
    os.mkfifo(folder / "fifo.ndjson")
    goals = diagtui("list", "--format", "json", "--as-of", at(60)).json["goals"]
    order = [goal["goal_id"] for goal in goals]
    assert order.index("live-warning") < order.index("old-failure") < order.index("fine") == len(goals) - 1
    assert {
        goal["goal_id"]: goal["counts"]["turns_ended"] for goal in goals if goal["name"] in ("a:b", "a_b")
    } == {"a:b": 1, "a_b": 2}
    assert {goal["name"]: goal["condition"] for goal in goals if goal["condition"]} == {
        "goal-a": "stats_only",
        "empty.ndjson": "empty",
        "junk.ndjson": "junk",
        "fifo.ndjson": "unreadable",
    }
    assert "hit the output limit" in diagtui("list").out


def test_list_without_ledgers_says_where_it_looked(diagtui, home):
    text = diagtui("list").out
    assert str(home / ".codex/loopx") in text
    assert "LOOPX_DSH_SHADOW_OBSERVER_RUN_IDENTITY_JSON" in text


@pytest.mark.parametrize("style", ["text", "markdown", "json"])
@on_linux
def test_a_hostile_file_name_stays_text(diagtui, tmp_path, style):
    path = tmp_path / "\x1b]0;x\x07[a](b)<img>|\u202e\udcff.ndjson"
    path.touch()
    printed = (
        diagtui("explain", path, "--format", style).out + diagtui("list", tmp_path, "--format", style).out
    )
    assert printed.replace("\n", "").isprintable()
    assert "x1b]0" in printed.replace("\\", "").replace("u001b", "x1b")
    if style == "markdown":
        assert r"\[a\](b)\<img\>\|" in printed


def test_codes(diagtui):
    assert len(diagtui("codes", "--format", "json").json["codes"]) == len(code_map())
    assert "comes from" in diagtui("codes", "sequence_gap").out
    assert "record_N_seq" in diagtui("codes", "record_12_seq").out
    unknown = diagtui("codes", "sequense_gap")
    assert (unknown.code, "did you mean sequence_gap" in unknown.err) == (2, True)


@pytest.mark.parametrize(
    "words",
    [
        ["status"],
        ["status", "a", "b"],
        ["receipt", "x", "--as-of", at(0)],
        ["--theme", "none"],
        ["list", "--timezone", "Mars/Base"],
        ["explain", "--heder", "SECRET"],
        ["status", "/dev/zero"],
        [],
    ],
    ids=" ".join,
)
def test_a_usage_error_is_one_line_and_exit_2(diagtui, words):
    outcome = diagtui(*words)
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert "SECRET" not in outcome.err


def test_help_version_and_completion(diagtui):
    assert "diagtui --goal-id X" in diagtui("--help").out
    assert "--fail-on" in diagtui("check", "--help").out
    assert diagtui("--version").out == f"diagtui {__version__}\n"
    script = (
        diagtui("completion", "bash").out
        + "\nCOMP_WORDS=(diagtui check --fail); COMP_CWORD=2; _shtab_diagtui; echo $COMPREPLY"
    )
    assert (
        subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True).stdout
        == "--fail-on\n"
    )
