"""`diagtui report`."""

import csv
import io
import json
import shutil
import time
from datetime import UTC, datetime
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import astuple, replace

import diagtui_core
from diagtui_core.evidence import Options
from diagtui_core.instants import SECOND, parse_instant
from diagtui_core.prices import PriceList
from diagtui_core.reports.report import report_of, subject_report
from diagtui_core.reports.session_report import _causes
from diagtui_core.reports.spending import NOTHING, Window
from diagtui_core.snapshot import Finding, Severity, View
from diagtui_core.wording.phrases import verbatim
from tests.claude_logs import SESSION, START, Log, use
from tests.desk import DESK_AS_OF, DESK_ROWS, desk_home, desk_log
from tests.recorded_agents import HEADLESS_ROWS, ROWS, log_of, row_id
from tests.recorded_goals import unpack_goal
from tests.support import RECORDINGS

KINDS = ("project", "day", "model", "host", "tool")
DESK = (*(desk_log(row["name"]) for row in DESK_ROWS), "--as-of", DESK_AS_OF)


def at(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


def report(diagtui, *words):
    """The JSON, once it is known to add up."""
    answer = diagtui("report", *words, "--format", "json").json
    for kind in KINDS:
        rows = answer[f"by_{kind}"]
        for whole, parts in (
            (answer["totals"], rows),
            (answer["in_trouble"], [r["in_trouble"] for r in rows]),
        ):
            for key, total in whole.items():
                assert sum(part[key] or 0 for part in parts) == pytest.approx(total or 0, rel=1e-12), (
                    kind,
                    key,
                )
    return answer


def session(folder, id=SESSION, project="shop", **settings):
    return Log(folder / f"{id}.jsonl", sessionId=id, cwd=f"/home/someone/{project}", **settings)


def test_the_desk_s_totals_are_the_sum_of_each_session_s_usage(diagtui, monkeypatch):
    monkeypatch.setenv("HOME", str(desk_home()))
    answer = report(diagtui, "--agents", "--as-of", DESK_AS_OF)
    usages = [diagtui("usage", log, *DESK[-2:], "--format", "json").json for log in DESK[:-2]]
    assert (answer["sessions"], answer["not_read"]) == (14, [])
    for part in ("totals", "in_trouble"):
        for key, total in answer[part].items():
            # Each session's milliseconds are cut on their own.
            slack = len(usages) if key.endswith("_ms") else 1e-9
            assert total == pytest.approx(sum(usage[part][key] for usage in usages), abs=slack), (part, key)
    for tool in answer["by_tool"]:
        rows = [row for usage in usages for row in usage["by_tool"] if row["name"] == tool["name"]]
        for key in ("tool_calls", "tool_failures", "output_tokens", "cost_usd"):
            assert tool[key] == pytest.approx(sum(row[key] for row in rows)), (tool["name"], key)


def test_it_says_who_needs_you_then_the_dearest_trouble_then_what_was_spent(diagtui):
    answer = report(diagtui, *DESK)
    expected = {
        r["session_id"]: r["outlook"] for r in DESK_ROWS if r["outlook"] in ("needs_you", "stuck", "stopped")
    }
    assert {need["session_id"]: need["outlook"] for need in answer["needs_you"]} == expected
    costs = [incident["spent"]["cost_usd"] for incident in answer["incidents"]]
    assert costs == sorted(costs, reverse=True)
    assert [incident["project"] for incident in answer["incidents"][:2]] == ["shipping-api", "invoicing"]
    assert sum(costs) == pytest.approx(answer["in_trouble"]["cost_usd"])
    text = diagtui("report", *DESK).out
    places = [
        text.index(title)
        for title in ("Needs you now", "What went wrong", "By project", "By tool", "list prices")
    ]
    assert places == sorted(places)
    assert "Turns that are still open" in text


@pytest.mark.parametrize("style", ["text", "markdown", "json", "csv"])
def test_commands_and_errors_are_shown_only_on_request(diagtui, style, home):
    (home / ".config/diagtui").mkdir(parents=True)
    (home / ".config/diagtui/config.toml").write_text("reveal = true\n")
    hidden, shown = (diagtui("report", *DESK, "--format", style, *more).out for more in ((), ("--reveal",)))
    for text in ("python3 -m unittest tests.test_vat", "AssertionError: 5.7 != 5.69", "VAT off by a cent"):
        assert (text in hidden, text in shown) == (False, True)
    assert "****" not in shown


def test_a_project_narrows_every_part(diagtui):
    whole, answer = report(diagtui, *DESK), report(diagtui, *DESK, "--project", "invoicing")
    assert answer["by_project"][0]["cost_usd"] == next(
        r["cost_usd"] for r in whole["by_project"] if r["name"] == "invoicing"
    )
    assert {item["project"] for item in answer["needs_you"] + answer["incidents"]} == {"invoicing"}
    assert len(answer["by_project"]) == 1


@cache
def priced(path):
    return diagtui_core.read(path, Options(prices=PriceList()))


def figures_in(subject, view, since, until):
    window = Window(since, until, UTC)
    whole = report_of([next(filter(None, subject_report(subject, view, window, reveal=False)))], window)
    return {
        (kind, row.whole.name, side): row[side].spent
        for kind, rows in {**whole.breakdowns, "all": [whole.totals]}.items()
        for row in rows
        for side in (0, 1)
    }


@pytest.mark.parametrize("row", ROWS + HEADLESS_ROWS, ids=row_id)
@settings(max_examples=4)
@given(data=st.data())
def test_two_adjoining_windows_add_up_to_the_whole(row, data):
    subject = priced(log_of(row))
    view = View(parse_instant(row["as_of"]))
    state = subject.at(view).agents[0].state
    start, end = 0, max(view.as_of.micros, state.last_time, subject.last_written) + 3600 * SECOND
    journal = state.accounts.journal
    edges = [entry.time for entry in journal.between(0, len(journal)) if entry.time] or [view.as_of.micros]
    cut = data.draw(st.sampled_from(edges)) - data.draw(st.sampled_from([0, 1, 700, SECOND, 40 * SECOND]))
    early, late, whole = (
        figures_in(subject, view, *span) for span in ((start, cut), (cut, end), (start, end))
    )
    for key in {*early, *late, *whole}:
        assert early.get(key, NOTHING) + late.get(key, NOTHING) == whole.get(key, NOTHING), key
    for part in (early, late):
        spent, troubled = (astuple(part["all", "", side]) for side in (0, 1))
        assert all(0 <= trouble <= all for trouble, all in zip(troubled[:9], spent[:9], strict=True))
    usage = subject.at(view).usage()
    # Trouble may hold the final counts of earlier replies, which is shown as no provisional reply.
    in_trouble = replace(usage.in_trouble.spent, provisional=max(usage.in_trouble.spent.provisional, 0))
    assert (whole["all", "", 0], whole["all", "", 1]) == (usage.totals.spent, in_trouble)


def test_only_what_happened_inside_the_window_counts(diagtui, tmp_path):
    log, call = session(tmp_path).user(), use("Read", file_path="f")
    for _ in range(6):
        log.step(use(command="make"), "Exit code 2", True)
    log.finish().user(after=7200).request().reply(call).result(call, after=200).finish()
    whole = report(diagtui, log.path, "--as-of", at(log.second))
    assert (whole["totals"]["requests"], whole["totals"]["tool_failures"]) == (9, 6)
    assert whole["incidents"]
    late = report(diagtui, log.path, "--as-of", at(log.second), "--since", "62s")
    assert [late["totals"][key] for key in ("requests", "tool_calls", "waiting_ms", "model_ms")] == [
        1,
        0,
        60_000,
        2_000,
    ]
    assert (late["incidents"], late["in_trouble"]["requests"]) == ([], 0)
    between = report(diagtui, log.path, "--as-of", at(5000), "--since", "1h")
    assert (between["sessions"], between["by_day"], between["incidents"]) == (0, [], [])


@pytest.mark.parametrize("by_flag", [True, False])
def test_days_are_the_zone_s_own_even_when_clocks_go_back(diagtui, tmp_path, monkeypatch, request, by_flag):
    request.addfinalizer(time.tzset)
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC" if by_flag else "Europe/Oslo")
        time.tzset()
        start = int(datetime.fromisoformat("2024-10-26T23:00:00+02:00").timestamp()) - START
        log, call = session(tmp_path, second=start - 7).user(), use("Read", file_path="f")
        log.request().reply(call).result(call, after=27 * 3600).finish()
        zone = ("--timezone", "Europe/Oslo") * by_flag
        answer = report(diagtui, log.path, "--as-of", at(log.second), "--since", "7d", *zone)
    assert [(day["name"], day["waiting_ms"] / 3.6e6, day["requests"]) for day in answer["by_day"]] == [
        ("2024-10-26", 1, 1),
        ("2024-10-27", 25, 0),
        ("2024-10-28", 1, 1),
    ]


def test_a_reply_that_a_fork_copied_counts_once(diagtui, tmp_path):
    original = session(tmp_path, old=True).user().step(use()).finish()
    id = SESSION.replace("1", "0")
    fork = session(tmp_path, id, old=True, second=original.second)
    fork.path.write_text(original.path.read_text().replace(SESSION, id))
    fork.user().finish(output=7)
    for logs in ((original.path, fork.path), (fork.path, original.path)):
        answer = report(diagtui, *logs, "--as-of", at(100))
        assert [answer["totals"][key] for key in ("requests", "output_tokens", "tool_calls")] == [3, 407, 1]
        assert answer["sessions"] == 2


def test_a_run_that_is_there_twice_counts_once(diagtui, tmp_path):
    copy = shutil.copy(desk_log("claude-failing"), tmp_path / "copy.jsonl")
    assert report(diagtui, copy, *DESK) == report(diagtui, *DESK)

    recorded = RECORDINGS / "harness/hang-turn2"
    log, ledger = next((recorded / "dsh-home").rglob("*.jsonl*")), recorded / "ledger.ndjson"
    window = ("--as-of", "2027-06-01T00:00:00Z", "--since", "900d")
    alone, both = report(diagtui, log, *window), report(diagtui, ledger, log, *window)
    assert report(diagtui, ledger, *window)["totals"]["tool_calls"] > 0
    assert (both["sessions"], both["totals"]) == (1, alone["totals"])


def test_a_subagent_counts_once_though_its_log_is_named_too(diagtui, tmp_path):
    log = session(tmp_path).user().step(use("Agent", prompt="PRIVATE"))
    child = log.subagent("a1").finish()
    assert report(diagtui, log.path, child.path, "--as-of", at(60))["totals"]["requests"] == 2


def test_what_could_not_be_read_is_named(diagtui, tmp_path):
    log = session(tmp_path).user().finish()
    log.path.write_bytes(log.path.read_bytes() + b"{torn\n")
    (junk := tmp_path / "junk.jsonl").write_text("no record\n")
    words = (log.path, junk, tmp_path / "gone.jsonl", "--as-of", at(60))
    answer = report(diagtui, *words)
    assert sorted(gap["name"] for gap in answer["not_read"]) == ["gone.jsonl", "junk.jsonl", "shop"]
    assert (answer["totals"]["requests"], answer["unpriced_models"]) == (1, ["opus"])
    assert "gone.jsonl" in diagtui("report", *words).out.partition("Not read")[2]
    assert "Not everything" in diagtui("report", *words).out.partition("Needs you")[0]


@pytest.mark.parametrize("project", ["=1+1", "+cmd|' C'!A0", "@SUM(A1)", "-2", "a;=1", '[x](y) *b* <i>, "q"'])
def test_names_stay_text(diagtui, tmp_path, project):
    words = ("report", session(tmp_path, project=project).user().finish().path, "--as-of", at(60), "--format")
    name = diagtui(*words, "json").json["by_project"][0]["name"]
    rows = list(csv.DictReader(io.StringIO(diagtui(*words, "csv").out)))
    (cell,) = (row["name"] for row in rows if row["part"] == "by_project")
    assert cell.replace("'", "") == name.replace("'", "")
    assert not any(part.startswith(tuple("=+-@")) for part in cell.split(";"))
    (line,) = diagtui(*words, "markdown").out.partition("By project\n\n")[2].splitlines()[2:3]
    assert line.replace("\\|", "").count("|") == 9
    assert not any(markup in line for markup in (" [x]", " *b", " <i>", " @SUM"))


def test_a_gate_needs_you_under_its_goal_s_name_even_beside_a_stuck_session(diagtui, home):
    unpack_goal("gate-open", home)
    (need,) = report(diagtui, "--as-of", "2026-12-31T10:00:00Z")["needs_you"]
    assert (need["name"], need["code"], need["duration_ms"] > 3600_000) == ("release", "goal_blocked", True)
    snapshot = priced(desk_log("claude-failing")).snapshot(View(parse_instant(DESK_AS_OF)))
    gate = Finding("goal_blocked", Severity.WARNING, verbatim("A gate."))
    causes = _causes(replace(snapshot, findings=(*snapshot.findings, gate)))
    assert [(cause.code, outlook) for cause, outlook in causes] == [
        ("failing_streak", "stuck"),
        ("goal_blocked", "needs_you"),
    ]


def headless_log(name):
    return log_of(next(row for row in HEADLESS_ROWS if row["name"].endswith(name)))


def test_tokens_that_came_as_a_sum_are_unknown_for_each_tool(diagtui):
    answer = report(diagtui, headless_log("codex-healthy"), "--since", "9000d")
    outputs = {row["name"]: row["output_tokens"] for row in answer["by_tool"]}
    assert outputs.pop("(no tool)") == answer["totals"]["output_tokens"] > 0
    assert set(outputs.values()) == {None}


def test_what_nothing_knows_gets_no_column_and_one_row_no_breakdown(diagtui):
    text = diagtui("report", headless_log("codex-failing-streak"), "--since", "9000d").out
    assert ("By project" in text, "By tool" in text, "By host" in text) == (True, True, False)
    assert "Calls" in text and "unknown  " not in text


def test_a_bill_below_the_list_prices_lowers_every_tool_s_share(diagtui, tmp_path):
    *before, last = headless_log("claude-loop").read_text().splitlines(keepends=True)
    path = tmp_path / "run.jsonl"
    path.write_text("".join(before) + json.dumps(json.loads(last) | {"total_cost_usd": 0.01}))
    in_report, in_usage = (
        {row["name"]: row["cost_usd"] for row in answer["by_tool"]}
        for words in (("report", "--since", "9000d"), ("usage",))
        for answer in [diagtui(*words, path, "--format", "json").json]
    )
    assert in_report == pytest.approx(in_usage)
    assert sum(in_report.values()) == pytest.approx(0.01)
    assert min(in_report.values()) >= 0 and in_report["Bash"] > in_report["(no tool)"]


@pytest.mark.parametrize(("hours", "counts"), [(9, True), (200, False)])
def test_a_turn_that_hung_all_night_counts_and_one_that_was_abandoned_does_not(
    diagtui, tmp_path, hours, counts
):
    log = session(tmp_path).user().step(use()).request()
    as_of = ("--as-of", at(log.second + hours * 3600))
    answer = report(diagtui, log.path, *as_of, "--since", "30d")
    usage = diagtui("usage", log.path, *as_of, "--format", "json").json
    (incident,) = answer["incidents"]
    for taken in (answer["totals"]["model_ms"], usage["totals"]["model_ms"], incident["duration_ms"]):
        assert (taken >= 3600_000) is counts


def test_a_subagent_s_log_without_its_session_s_is_named(diagtui, home):
    parent = desk_log("pi-green")
    orphan = home / ".pi/agent/sessions/project" / parent.stem / "f0e4b9e7/run-0/session.jsonl"
    orphan.parent.mkdir(parents=True)
    shutil.copyfile(parent, orphan)
    assert [gap["name"] for gap in report(diagtui, "--agents")["not_read"]] == [parent.stem]
    assert report(diagtui)["not_read"] == []
    shutil.copyfile(parent, orphan.parents[3] / parent.name)
    assert report(diagtui, "--agents")["not_read"] == []
