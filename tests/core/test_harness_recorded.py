"""Each recorded moment of a ledger and its harness log is read as what it was."""

from functools import partial

import pytest

from diagtui_core.formats.dsh.stored import StoredLog
from tests.support import RECORDINGS, assert_truth, read, rows_of, view_at

TRUTH = rows_of(RECORDINGS / "harness/truth.jsonl")


def evidence_of(truth, **options):
    ledger = RECORDINGS / "harness" / truth["name"] / "ledger.ndjson"
    return read(ledger.read_bytes() if ledger.exists() else b"", goal_id=truth["goal_id"], **options)


@pytest.mark.parametrize("truth", TRUTH, ids=lambda row: row["name"])
def test_activity_and_findings(truth):
    home = RECORDINGS / "harness" / truth["name"] / "dsh-home"
    joined = evidence_of(truth, open_log=partial(StoredLog, home), observed_session=truth["session_id"])
    view = view_at(truth["as_of"])
    snapshot = joined.snapshot(view)
    assert snapshot.extra["activity"]["state"] == truth["activity"]
    assert snapshot.extra["activity"]["tool"] == truth.get("tool")
    assert_truth(snapshot, truth)

    alone = evidence_of(truth)
    assert joined.receipt() == alone.receipt()
    assert joined.projection(truth["as_of"], view) == alone.projection(truth["as_of"], view)
