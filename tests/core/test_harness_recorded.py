"""Each recorded moment of a ledger and its harness log is read as what it was."""

import pytest

from diagtui.ui.selection import Selection
from tests.ledgers import store
from tests.support import RECORDINGS, Watching, assert_truth, read, rows_of, view_at

TRUTH = rows_of(RECORDINGS / "harness/truth.jsonl")


def joined(truth, root):
    folder = RECORDINGS / "harness" / truth["name"]
    data = (folder / "ledger.ndjson").read_bytes() if (folder / "ledger.ndjson").exists() else b""
    if data:
        store(root, data, truth["goal_id"])
    words = ("--goal-id", truth["goal_id"], "--runtime-root", root, "--as-of", truth["as_of"])
    return Watching(*words, "--harness-home", folder / "dsh-home", now=2**51), data


@pytest.mark.parametrize("truth", TRUTH, ids=lambda row: row["name"])
def test_activity_and_findings(truth, tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPX_DSH_SHADOW_OBSERVER_SESSION_ID", truth["session_id"])
    watching, data = joined(truth, tmp_path)
    snapshot = watching.look()
    (session,) = snapshot.sessions_read
    assert (session.activity.state, session.activity.tool) == (truth["activity"], truth.get("tool"))
    assert_truth(snapshot, truth)

    alone = read(data, goal_id=truth["goal_id"]).snapshot(view_at(truth["as_of"]))
    for part in ("stage", "counts", "signals", "integrity", "reasons"):
        assert getattr(snapshot, part) == getattr(alone, part)


def test_a_loop_counts_the_same_in_a_ledger_and_a_log_and_only_the_log_makes_it_an_alarm(tmp_path):
    truth = next(row for row in TRUTH if row["name"] == "loop-same-args-ended-dsh021")
    watching, data = joined(truth, tmp_path)
    loops = [
        next(finding for finding in snapshot.findings if finding.code == "tool_loop")
        for snapshot in (read(data).snapshot(view_at()), watching.look())
    ]
    assert [(loop.count, loop.severity) for loop in loops] == [(15, "info"), (15, "error")]
    # The ledger has caught up, and records a command that exits non-zero as ok.
    tools = Selection(watching.subject).table("tools", view_at())
    assert [cell.text for cell in tools.row(0).cells[:3]] == ["bash", "16", "15"]
