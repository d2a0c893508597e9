"""Recorded and damaged runs give the verifier's stored answers, and the findings their scenarios call for."""

import json

import pytest

from diagtui_core.formats import look_up
from tests.support import CONFORMANCE, RECORDINGS, ROOT, assert_truth, codes, read, rows_of, view_at

RUNS = RECORDINGS / "observation"
DAMAGED = sorted((CONFORMANCE / "observation").glob("*.jsonl"))
TRUTH = rows_of(RUNS / "truth.jsonl")
RECORDED = [RUNS / row["file"] for row in TRUTH]
REGISTRY = ROOT / "fixtures/observation-registry.json"
ONLY_A_REGISTRY_CAN_TELL = {"bad-enum-value", "missing-data-field", "unknown-data-field", "unknown-stage"}


def stem(path):
    return path.stem


def load(path, sizes=(1 << 20,), **options):
    return read(path.read_bytes(), sizes, "observation", **options)


def expected(path):
    return json.loads(path.with_suffix(".expected.json").read_text())


def answer(run):
    receipt = run.receipt()
    return {"errors": receipt["errors"], "summary": receipt["summary"]}


def rows(run, page, view=None):
    table = run.table(page, view or view_at())
    return [table.row(index) for index in range(table.count)]


def texts(row):
    return [cell.text.strip() for cell in row.cells]


def everything(run, view):
    pages = [
        [(row.cells, row.line, row.detail and row.detail()) for row in rows(run, page, view)]
        for page in run.pages
    ]
    return run.snapshot(view), pages, [run.event(position) for position in range(run.count_in(view))]


@pytest.mark.parametrize("path", DAMAGED, ids=stem)
def test_damaged_runs_get_the_verifier_s_answer(path):
    run = load(path, stage_registry=REGISTRY)
    assert answer(run) == expected(path)
    assert run.receipt()["fields_checked"]
    snapshot = run.snapshot(view_at())
    assert snapshot.integrity.word == ("incomplete" if expected(path)["errors"] else "complete")
    assert ("absence proves nothing" in snapshot.visibility.note) == bool(expected(path)["errors"])
    # Each of these files has one thing wrong with it, however many errors that causes.
    assert list(snapshot.reasons) == expected(path)["errors"][:1]
    words = [*expected(path)["errors"], *codes(snapshot), snapshot.integrity.word, snapshot.visibility.word]
    assert [word for word in words if look_up(word) is None] == []


@pytest.mark.parametrize("path", RECORDED + DAMAGED, ids=stem)
def test_without_a_registry_the_structure_is_checked(path):
    for contract_only in (True, False):
        run = load(path, contract_only=contract_only)
        assert not run.receipt()["fields_checked"]
        if path.stem in ONLY_A_REGISTRY_CAN_TELL:
            assert run.receipt()["errors"] == []
        else:
            assert answer(run) == expected(path)


@pytest.mark.parametrize("truth", TRUTH, ids=lambda row: row["file"])
def test_findings_match_what_happened(truth):
    snapshot = read((RUNS / truth["file"]).read_bytes()).snapshot(view_at())
    assert snapshot.format == "observation"
    assert_truth(snapshot, truth)
    assert all(look_up(code) for code in codes(snapshot))
    if truth["first_problem_line"]:
        assert snapshot.first_problem.line == truth["first_problem_line"]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("server-down", {"network_error"}),
        ("http-500", {"http_error", "failure_absorbed"}),
        ("slow", {"operation_slow"}),
        ("timeout", {"operation_timeout", "failure_absorbed"}),
        ("tool-guard", {"tool_refused"}),
        ("shutdown-deadline", {"operation_unfinished", "deadline_reached", "run_end_missing"}),
    ],
)
def test_each_fault_has_its_own_name(name, found):
    assert codes(load(RUNS / f"{name}.jsonl").snapshot(view_at())) == found


@pytest.mark.parametrize("path", RECORDED + DAMAGED, ids=stem)
def test_chunking_changes_nothing(path):
    whole, pieces = load(path), load(path, (1, 97, 701))
    assert pieces.receipt() == whole.receipt()
    assert everything(pieces, view_at()) == everything(whole, view_at())


@pytest.mark.parametrize("name", ["timeout", "http-500", "kill9-in-flight", "two-sessions"])
def test_replay_shows_what_watching_showed(name):
    lines = (RUNS / f"{name}.jsonl").read_bytes().splitlines(keepends=True)
    run = read(b"".join(lines))
    for count in (152, 1, len(lines) - 1, 150, 60):
        as_of = json.loads(lines[count - 1])["ts"]
        then, pages_then, _ = everything(read(b"".join(lines[:count])), view_at(as_of, growing=True))
        replayed, pages, _ = everything(run, view_at(as_of, cursor=count))
        for field in ("stage", "counts", "findings", "session", "session_count", "last_seen"):
            assert getattr(replayed, field) == getattr(then, field)
        assert pages[:-1] == pages_then[:-1]
        assert replayed.integrity == run.snapshot(view_at()).integrity


def test_expected_records_are_a_condition_of_completeness():
    run = load(RUNS / "healthy.jsonl", expectations=RUNS / "expectations.json")
    receipt = run.receipt()
    assert receipt["missed_expectations"] == json.loads((RUNS / "expectations.expected.json").read_text())
    assert answer(run) == expected(RUNS / "healthy.jsonl")
    assert not receipt["complete"]
    assert run.snapshot(view_at()).reasons == ("expectation_missed",)


def test_the_saved_hash_is_a_condition_of_completeness():
    path = RUNS / "healthy.jsonl"
    saved = expected(path)["summary"]["evidenceSha256"]
    for spelling in (saved, saved.upper(), saved.removeprefix("sha256:")):
        receipt = load(path, evidence_sha256=spelling).receipt()
        assert receipt["evidence_sha256_matches"] and receipt["complete"]
    run = load(path, evidence_sha256="0" * 64)
    assert not run.receipt()["complete"]
    assert answer(run) == expected(path)
    assert run.snapshot(view_at()).reasons == ("evidence_hash_mismatch",)


def test_a_failure_stands_beside_the_operation_before_it():
    operations = rows(load(RUNS / "timeout.jsonl"), "operations")
    search = next(row for row in operations if "timeout" in texts(row))
    failure = next(row for row in operations if row.line == 161)
    assert texts(search)[2:] == ["POST /search/search", "timeout", "15.0s", "15.0s"]
    assert texts(failure)[0] == texts(search)[0]
    assert "POST /api/v1/search/search: timeout" in failure.detail().text
    assert {"hook context", "> POST /search/search"} <= {span.label for span in search.detail().spans}


def test_decisions_and_state_show_their_values():
    run = load(RUNS / "server-down.jsonl")
    decision = next(row for row in rows(run, "decisions") if row.line == 39)
    assert texts(decision)[1:] == ["tool_availability", "unavailable", "connected false, tool viking_search"]
    change = next(row for row in rows(run, "state") if row.line == 54)
    assert texts(change)[3].startswith("pending 7 → 8")


def test_picking_a_session_narrows_everything_but_the_verdict():
    run = load(RUNS / "two-sessions.jsonl")
    whole = run.snapshot(view_at())
    second, first = (choice.session for choice in run.sessions(view_at()))
    assert (whole.session, whole.session_count, dict(whole.counts)["prompts"]) == (second, 2, 2)
    for picked, lines in ((first, range(157)), (second, range(159, 366))):
        snapshot = run.snapshot(view_at(session=picked))
        assert (snapshot.session, dict(snapshot.counts)["prompts"]) == (picked, 1)
        assert snapshot.integrity == whole.integrity
        assert all(row.line in lines for row in rows(run, "operations", view_at(session=picked)))
    assert codes(run.snapshot(view_at(session="no-such-session"))) == {"session_not_found"}
    assert run.snapshot(view_at()) == whole
