"""Every recording of a real host, and every small case, is read as what it was."""

import pytest

from tests.accounts import assert_adds_up
from tests.recorded_agents import ROWS, assert_explained, home_of, log_of, row_id
from tests.support import ROOT, rows_of

CASES = rows_of(ROOT / "fixtures/cases/truth.jsonl")


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_a_log_as_the_source(diagtui, row):
    answer = diagtui("explain", log_of(row), "--as-of", row["as_of"], "--format", "json").json
    assert (answer["format"], answer["session_id"]) == (row["host"], row["session_id"])
    assert answer["integrity"]["status"] == "valid"
    assert_explained(answer, row)


@pytest.mark.parametrize("row", [row for row in ROWS if "goal_id" in row], ids=row_id)
def test_a_goal_is_judged_by_its_worst_bound_session(diagtui, monkeypatch, row):
    monkeypatch.setenv("HOME", str(home_of(row)))
    words = ("--goal-id", row["goal_id"], "--agents", "--as-of", row["as_of"], "--format", "json")
    answer = diagtui("explain", *words).json
    read = [session["session_id"] for session in answer["sessions_read"]]
    assert sorted(read + answer["sessions_not_found"]) == sorted(row["bound_sessions"])
    assert_explained(answer, row)


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_usage(diagtui, row):
    answer = diagtui("usage", log_of(row), "--as-of", row["as_of"], "--format", "json").json
    assert row["usage"] == {key: answer["totals"][key] for key in row["usage"]}
    assert_adds_up(answer)


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_no_command_shows_the_conversation(diagtui, monkeypatch, row):
    monkeypatch.setenv("HOME", str(home_of(row)))
    outcomes = [
        *(diagtui(command, log_of(row), "--format", "json") for command in ("explain", "receipt", "check")),
        diagtui("explain", log_of(row), "--format", "markdown"),
        *(diagtui("usage", log_of(row), "--format", style) for style in ("json", "text")),
        diagtui("compare", log_of(row), log_of(ROWS[0])),
        listed := diagtui("list", "--agents", "--since", "99999d"),
    ]
    assert row.get("goal_id", row["session_id"]) in listed.out
    assert "PRIVATE" not in "".join(outcome.out + outcome.err for outcome in outcomes)


@pytest.mark.parametrize("row", CASES, ids=lambda row: row["file"])
def test_a_case(diagtui, row):
    path = ROOT / "fixtures/cases" / row["file"]
    as_of = ("--as-of", row["as_of"]) if "as_of" in row else ()
    outcome = diagtui("explain", path, *as_of, "--format", "json")
    assert_explained(outcome.json, row)
    assert "PRIVATE" not in outcome.out
