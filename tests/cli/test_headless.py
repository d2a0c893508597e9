"""The recorded headless runs through the commands: as files, through a pipe, and beside their hosts' logs."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from diagtui_core.evidence import Options
from diagtui_core.monitor.scheduler import ReadScheduler
from diagtui_core.reading import Reading
from diagtui_core.sources.opening import path_source
from diagtui_core.subjects.subject import Subject
from tests.accounts import assert_adds_up
from tests.host_logs import Claude, Codex
from tests.recorded_agents import HEADLESS_ROWS, assert_explained, log_of

RUNS = {row["name"]: row for row in HEADLESS_ROWS}
ENDED_WELL = {name for name, row in RUNS.items() if row.get("quiet")}
every_run = pytest.mark.parametrize("name", RUNS)


def lines_of(name):
    return log_of(RUNS[name]).read_bytes().splitlines(keepends=True)


def answer_of(diagtui, command, name, *words):
    return diagtui(command, log_of(RUNS[name]), "--as-of", RUNS[name]["as_of"], *words, "--format", "json")


@every_run
def test_a_run_is_read_as_what_it_was(diagtui, name):
    row, outcome = RUNS[name], answer_of(diagtui, "explain", name)
    answer = outcome.json
    assert (answer["format"], answer["session_id"]) == (row["format"], row["session_id"])
    assert (answer["integrity"]["status"], "PRIVATE" in outcome.out) == ("valid", False)
    assert_explained(answer, row)


@every_run
def test_usage(diagtui, name):
    answer = answer_of(diagtui, "usage", name).json
    totals = answer["totals"]
    assert RUNS[name]["usage"] == {key: totals[key] for key in RUNS[name]["usage"]}
    last = json.loads(lines_of(name)[-1])
    if last["type"] == "result":
        assert totals["cost_usd"] == pytest.approx(last["total_cost_usd"], abs=1e-8)
        # The total is exact, while each tool's share of the output stays a lower bound.
        assert totals.pop("provisional_replies") == 0
    elif name.startswith("claude"):
        assert totals["provisional_replies"] == totals["requests"]
    else:
        assert (totals["cost_usd"], totals["requests"], totals["model_ms"]) == (None, None, None)
    assert_adds_up(answer)


@pytest.mark.parametrize(
    ("model", "cost"), [("claude-sonnet-4-5", 0.5), ("claude-sonnet-4-5", 0.01), ("own", 0.5)]
)
def test_the_host_s_own_cost_stands_whatever_the_list_prices(diagtui, tmp_path, model, cost):
    *before, last = (
        line.replace(b"claude-sonnet-4-5", model.encode()) for line in lines_of("claude-healthy")
    )
    path = tmp_path / "run.jsonl"
    path.write_bytes(b"".join(before) + json.dumps(json.loads(last) | {"total_cost_usd": cost}).encode())
    answer = diagtui("usage", path, "--format", "json").json
    assert (answer["totals"]["cost_usd"], answer["unpriced_models"]) == (pytest.approx(cost), [])
    for breakdown in ("by_turn", "by_tool", "by_model", "by_agent"):
        assert sum(part["cost_usd"] or 0 for part in answer[breakdown]) == pytest.approx(cost)


@every_run
def test_check_passes_only_a_run_that_ended_well(diagtui, name):
    assert answer_of(diagtui, "check", name).code == (name not in ENDED_WELL)


@pytest.mark.parametrize("name", sorted(ENDED_WELL))
def test_check_fails_a_run_that_was_cut_off_unless_told_what_to_fail_on(diagtui, tmp_path, name):
    path = tmp_path / "run.jsonl"
    path.write_bytes(b"".join(lines_of(name)[:-1]))
    words = ("check", path, "--as-of", RUNS[name]["as_of"], "--format", "json")
    assert diagtui(*words).json["failures"] == ["end_missing"]
    assert diagtui(*words, "--fail-on", "error").code == 0


def test_check_fails_a_healthy_run_that_a_signal_aborted(diagtui, tmp_path):
    path, lines = tmp_path / "run.jsonl", lines_of("claude-interrupted")
    path.write_bytes(b"".join(lines[:5] + lines[-2:]))
    assert diagtui("check", path, "--format", "json").json["failures"] == ["turn_cancelled"]


@pytest.mark.parametrize(
    ("name", "failures"),
    [
        ("claude-tool-hung", ["exited_mid_turn"]),
        ("codex-tool-hung", ["exited_mid_turn"]),
        ("codex-resumed", []),
    ],
)
def test_a_pipe_that_closes_in_an_open_turn_means_that_the_process_ended(name, failures):
    words = (sys.executable, "-m", "diagtui", "check", "-", "--format", "json")
    done = subprocess.run(
        words, input=b"Reading prompt...\n" + b"".join(lines_of(name)), capture_output=True, check=False
    )
    assert json.loads(done.stdout)["failures"] == failures


@pytest.mark.parametrize(
    ("name", "call", "output"),
    [
        ("claude-api-error", None, "API Error: Request rejected (429)"),
        ("claude-loop", "./job.sh", "registry refused"),
        ("codex-api-error", None, "high demand"),
        ("codex-failing-streak", "./check.sh", "FAILED"),
    ],
)
def test_reveal(diagtui, name, call, output):
    details = [
        f.get("detail") or {} for f in answer_of(diagtui, "explain", name, "--reveal").json["findings"]
    ]
    assert any(
        output in (d.get("output") or "") and (d.get("call") or "").startswith(call or "") for d in details
    )


@pytest.mark.parametrize(("name", "host"), [("claude-api-error", Claude), ("codex-api-error", Codex)])
def test_a_run_is_known_by_its_host_s_log_but_its_ending_still_gates(diagtui, tmp_path, name, host):
    log, folder = host(), tmp_path / "runs"
    log.id = RUNS[name]["session_id"]
    log.header = log.header.replace(host().id.encode(), log.id.encode())
    log.write(folder, log.prompt(), log.step(1), log.finish())
    shutil.copy(log_of(RUNS[name]), folder / "run.jsonl")
    sources = (folder / "run.jsonl", log.path(folder), "--format", "json")
    (listed,) = diagtui("list", *sources).json["goals"]
    assert listed["format"] == name.partition("-")[0]
    assert diagtui("report", *sources, "--since", "99999d").json["totals"]["tool_calls"] == 1
    answer = diagtui("check", *sources).json
    assert (len(answer["subjects"]), answer["failures"]) == (1, ["turn_failed"])


def test_of_several_runs_of_one_session_the_latest_has_the_totals(diagtui, tmp_path):
    lines = lines_of("claude-resumed")
    for number, part in enumerate((lines[:11], lines[11:])):
        (path := tmp_path / f"run{number}.jsonl").write_bytes(b"".join(part))
        os.utime(path, (2e9 - number, 2e9 - number))
    totals = diagtui("report", tmp_path, "--as-of", RUNS["claude-resumed"]["as_of"], "--format", "json").json[
        "totals"
    ]
    assert totals["cost_usd"] == pytest.approx(json.loads(lines[-1])["total_cost_usd"])


def test_tokens_that_came_as_a_total_are_blamed_on_no_tool_or_trouble(diagtui, tmp_path):
    path = tmp_path / "run.jsonl"
    path.write_bytes(b"".join(lines_of("codex-failing-streak") + lines_of("codex-healthy")[-2:]))
    usage = diagtui("usage", path, "--format", "json").json
    assert (usage["in_trouble"]["input_tokens"], usage["trouble_goes_on"]) == (None, True)
    assert [part["name"] for part in usage["by_tool"] if part["input_tokens"] is not None] == ["(no tool)"]
    assert "tokens in trouble" not in diagtui("explain", path).out


def test_a_followed_output_gives_way_once_its_host_s_log_appears(tmp_path):
    row, log = RUNS["claude-healthy"], Claude()
    log.id = row["session_id"]
    paths = (log_of(row), log.path(tmp_path))
    output, logged = (Subject(Reading(path_source(path, follow=True), Options())) for path in paths)
    scheduler = ReadScheduler([output, logged])

    def shown():
        scheduler.poll(0)
        while scheduler.step(0):
            pass
        return scheduler.subjects

    assert shown() == [output, logged]
    log.write(tmp_path, log.prompt(), log.finish())
    assert shown() == [logged]


def test_a_cost_budget_says_when_the_output_names_no_model(diagtui):
    answer = answer_of(diagtui, "check", "codex-healthy", "--max-cost", "5").json
    assert answer["not_seen"] == ["The cost budget cannot be checked: the source names no model."]
