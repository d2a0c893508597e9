"""Every recorded ledger gives LoopX's stored answers, and the findings that its scenario calls for."""

import pytest

from tests.support import CONFORMANCE, RECORDINGS, assert_truth, read, rows_of, view_at

TRUTH = rows_of(RECORDINGS / "loopx/truth.jsonl")
CASES = [(CONFORMANCE / "loopx" / row["file"], row) for row in rows_of(CONFORMANCE / "loopx/expected.jsonl")]
CASES += [(RECORDINGS / "loopx" / row["file"], {**row, **row["loopx"]}) for row in TRUTH]


@pytest.mark.parametrize(("path", "expected"), CASES, ids=[path.stem for path, _ in CASES])
def test_receipt_and_projection_are_loopx_s(path, expected):
    data = path.read_bytes()
    for sizes, contract_only in (((1 << 20,), True), ((1 << 20,), False), ((1, 97, 701), False)):
        ledger = read(data, sizes, goal_id=expected["goal_id"], contract_only=contract_only)
        assert ledger.receipt() == expected["receipt"]
        assert ledger.projection(expected["as_of"], view_at(expected["as_of"])) == expected["projection"]


@pytest.mark.parametrize("truth", TRUTH, ids=lambda row: row["file"])
def test_findings_match_what_happened(truth):
    ledger = read((RECORDINGS / "loopx" / truth["file"]).read_bytes())
    snapshot = ledger.snapshot(view_at(truth["as_of"]))
    assert snapshot.name == truth["goal_id"]
    assert snapshot.visibility.word == truth["visibility"]
    assert_truth(snapshot, truth)
