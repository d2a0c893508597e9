"""`diagtui usage`, and the Usage page that shows the same."""

import json
from random import Random

import pytest

import diagtui_core
from diagtui.cli.usage import usage_json
from diagtui.ui.selection import Selection
from diagtui_core.instants import Instant, iso
from diagtui_core.snapshot import View
from diagtui_core.sources.zstandard import zstd
from diagtui_core.tables import scaled
from tests.accounts import TOKEN_KEYS, assert_adds_up
from tests.harness_logs import log_path
from tests.ledgers import GOAL, store, worked, written
from tests.recorded_agents import ROWS, home_of, log_of, row_id, row_named
from tests.support import RECORDINGS, Watching, view_at

FLIP = row_named("dsh/long-bad-edit-flip")
LEDGER = RECORDINGS / "loopx/healthy.ndjson"
COUNTED_KEYS = ("requests", *TOKEN_KEYS, "cost_usd", "unpriced_tokens", "provisional_replies")
TIME_KEYS = ("model_ms", "tool_ms", "waiting_ms")
TROUBLE = {"tool_loop", "failing_streak", "turn_spin", "compaction_loop", "tool_stalled", "model_stalled"}


def unknown(part):
    return {key for key, value in part.items() if value is None}


def cells_of(table):
    return [[cell.text for cell in table.row(index).cells] for index in range(table.count)]


def logged(agent):
    return b"".join(data for _, data in agent.log)


def long_log(folder, turns):
    """Turn 777 costs the most."""
    agent = worked(776, logged=True)
    agent.begin_turn()
    for _ in range(3):
        agent.think(50)
        agent.emit("assistant/message", data={"usage": {"totalTokens": 500_000_000}})
    agent.end_turn()
    for _ in range(turns - 777):
        agent.begin_turn()
        agent.use("read")
        agent.end_turn()
    (path := folder / "log.jsonl").write_bytes(logged(agent))
    return path


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_it_adds_up_at_any_cut_and_only_trouble_that_was_found_costs_anything(row):
    subject = diagtui_core.read(log_of(row))
    (start, end), before = Selection(subject).span(), 0
    for until in sorted(
        Random(row["name"]).sample(range(start - 1_000_000, end + 400_000_000), 2)
        + [Random(n).randint(start, end) for n in range(6)]
    ):
        view = View(Instant(until), subject.main.evidence.count_until(Instant(until)), until=until)
        answer = usage_json(subject.at(view).usage())
        assert_adds_up(answer)
        assert before <= (before := answer["totals"]["tool_calls"])
        # A slow model is only a remark.
        alarms = (finding for finding in subject.snapshot(view).findings if finding.severity.value != "info")
        found = any(finding.code in TROUBLE for finding in alarms)
        assert any(answer["in_trouble"].values()) == found


@pytest.mark.parametrize("name", ["long-bad-edit-flip", "loop-left", "goal-spinning", "compaction-loop"])
def test_trouble_costs_the_tokens_that_the_log_has_between_the_finding_s_lines(diagtui, name):
    row = row_named(f"dsh/{name}")
    words = (log_of(row), "--as-of", row["as_of"], "--format", "json")
    finding = next(f for f in diagtui("explain", *words).json["findings"] if f["code"] in TROUBLE)
    lines = zstd.decompress(log_of(row).read_bytes()).splitlines()[finding["line"] : finding["end_line"]]
    charged = [json.loads(line)["data"].get("usage") for line in lines]
    answer = diagtui("usage", *words).json
    troubled = sum(answer["in_trouble"][key] for key in TOKEN_KEYS)
    assert troubled == sum(usage["totalTokens"] for usage in charged if usage) > 0
    assert answer["trouble_goes_on"] is not finding["resolved"]


def test_until_cuts_the_account_and_stops_the_clock(diagtui):
    whole = diagtui("usage", log_of(FLIP), "--as-of", FLIP["as_of"], "--format", "json").json
    until = whole["over_time"][2]["until"]
    cut = diagtui("usage", log_of(FLIP), "--until", until, "--format", "json").json
    assert sum(map(cut["totals"].get, TOKEN_KEYS)) == sum(part["tokens"] for part in whole["over_time"][:3])
    assert 0 < sum(map(cut["totals"].get, TIME_KEYS)) < 60_000
    assert not any(cut["in_trouble"].values())


def test_what_a_format_cannot_know_is_null(diagtui, tmp_path):
    def answer(path):
        assert_adds_up(told := diagtui("usage", path, "--format", "json").json)
        return told

    ledger, stream = answer(LEDGER), answer(RECORDINGS / "stream/tool-loop.sse")
    assert unknown(ledger["totals"]) == {*COUNTED_KEYS, "waiting_ms"}
    assert (ledger["totals"]["tool_calls"], set(ledger["in_trouble"].values())) == (12, {None})
    assert unknown(stream["totals"]) == {*COUNTED_KEYS, *TIME_KEYS}
    assert stream["in_trouble"]["tool_calls"] == 8
    observed = answer(RECORDINGS / "observation/healthy.jsonl")
    assert (set(observed["totals"].values()), observed["by_tool"]) == ({None}, [])

    records = map(json.loads, zstd.decompress(log_of(FLIP).read_bytes()).splitlines())
    stripped = [{**r, "data": {**r["data"], "usage": None}} if "seq" in r else r for r in records]
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, stripped)))
    assert unknown(answer(log)["totals"]) == set(COUNTED_KEYS)
    assert "Tokens are unknown" in diagtui("usage", log).out


def test_a_goal_s_session_counts_once_and_from_its_log(diagtui, tmp_path):
    folder = RECORDINGS / "harness/loop-same-args"
    store(tmp_path, (folder / "ledger.ndjson").read_bytes(), "loop-same-args")
    when = ("--as-of", "2026-12-25T16:27:52Z", "--format", "json")
    goal = ("--goal-id", "loop-same-args", "--runtime-root", tmp_path, *when)
    alone = diagtui("usage", next(folder.rglob("*.zstd")), *when).json["totals"]
    assert diagtui("usage", *goal, "--harness-home", folder / "dsh-home").json["totals"] == alone
    assert (diagtui("usage", *goal).json["totals"]["tool_calls"], alone["tool_calls"]) == (3, 18)


def test_a_past_run_of_a_goal_counts_and_its_open_turn_has_stopped(diagtui, tmp_path):
    killed = worked(1, session="first", logged=True)
    killed.begin_turn()
    killed.think(1)
    rerun = worked(1, start=killed.time + 3_600_000_000, session="second", logged=True)
    store(tmp_path, written(killed) + written(rerun))
    for agent in (killed, rerun):
        log_path(tmp_path, suffix="", folder=agent.session).write_bytes(logged(agent))
    words = ("--goal-id", GOAL, "--runtime-root", tmp_path, "--harness-home", tmp_path, "--format", "json")
    answer = diagtui("usage", *words, "--as-of", iso(rerun.time)).json
    assert [(part["name"], part["requests"]) for part in answer["by_agent"]] == [("first", 5), ("second", 4)]
    assert answer["totals"]["model_ms"] < 60_000
    assert not any(answer["in_trouble"].values())


def test_the_page_s_time_runs_only_during_a_turn(tmp_path):
    agent, path = worked(1, logged=True), tmp_path / "log.jsonl"
    path.write_bytes(logged(agent))
    watching = Watching(path, now=agent.time)
    selection = Selection(watching.subject)

    def page():
        watching.read(after=10)
        return selection.table("usage", watching.request.clock.view_of(watching.subject))

    idle = page()
    assert cells_of(page()) == cells_of(idle)
    agent.begin_turn()
    path.write_bytes(logged(agent))
    times = [cells_of(table)[0][3] for table in (idle, page(), page())]
    assert len(set(times)) == 3


def test_bound_sessions_add_up_and_one_can_be_picked(diagtui, monkeypatch):
    row = row_named("codex/goal-two-threads-hung-tool")
    monkeypatch.setenv("HOME", str(home_of(row)))
    words = ("usage", "--agents", "--as-of", row["as_of"], "--format", "json")
    goal = diagtui(*words, "--goal-id", row["goal_id"]).json
    assert_adds_up(goal)
    assert len(goal["by_agent"]) == 2
    for part in goal["by_agent"]:
        for whose in ((), ("--goal-id", row["goal_id"])):
            totals = diagtui(*words, *whose, "--session-id", part["name"]).json["totals"]
            assert [totals[key] for key in TOKEN_KEYS] == [part[key] for key in TOKEN_KEYS]


def test_the_report_has_bars_and_says_what_trouble_cost(diagtui):
    words = ("usage", log_of(FLIP), "--as-of", FLIP["as_of"])
    text = diagtui(*words).out
    assert "about $0.02 and 89 seconds since it went wrong" in text
    assert max(map(len, text.splitlines())) <= 80
    assert "█" in text
    assert diagtui(*words, "--ascii").out == text.replace("█", "#")
    assert "| in trouble | ██████████ | 801k |" in diagtui(*words, "--format", "markdown").out


def test_thousands_of_turns_make_a_short_report_and_a_page_with_every_one(diagtui, tmp_path):
    path = long_log(tmp_path, 2_000)
    lines = diagtui("usage", path).out.splitlines()
    assert len(lines) < 110
    assert sum(line.lstrip().startswith("777 ") for line in lines) == 2
    assert sum("1,988 smaller" in line for line in lines) == 2

    subject = diagtui_core.read(path)
    table = Selection(subject).table("usage", view_at(iso(Selection(subject).span()[1])))
    costliest, last = table.row(table.count - 2_000 + 776), table.row(table.count - 1)
    assert (costliest.cells[0].text, last.cells[0].text) == ("777", "2000")
    assert [len(scaled(row.cells[2], 30).text) for row in (costliest, last)] == [30, 1]


def test_the_page_is_the_last_of_a_subject_with_agents():
    assert "usage" not in Selection(diagtui_core.read(RECORDINGS / "observation/healthy.jsonl")).pages
    assert Selection(diagtui_core.read(LEDGER)).pages == ("turns", "tools", "integrity", "usage")
    table = Selection(diagtui_core.read(log_of(FLIP))).table("usage", view_at(FLIP["as_of"]))
    assert table.lead[0].text == "801k tokens and 89 seconds since it went wrong"
    rows = cells_of(table)
    assert [row[:2] for row in rows[:2]] == [["total", "1.2M"], ["in trouble", "801k"]]
    assert [row[0] for row in rows if len(row) == 1] == ["By tool", "By turn"]


def test_the_page_of_a_ledger_says_what_is_unknown():
    table = Selection(diagtui_core.read(LEDGER)).table("usage", view_at())
    assert table.note == "unknown: tokens"
    assert ("tokens", ("unknown", "muted")) in table.row(1).detail().facts
    assert cells_of(table)[1][:2] == ["in trouble", "unknown"]
