"""The public Python names: those of the first release, and the short way to open a source."""

import pytest

import diagtui_core
from diagtui_core.errors import InputError
from diagtui_core.evidence import Options, Thresholds
from diagtui_core.instants import parse_instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Severity, View
from diagtui_core.sources.opening import path_source
from tests.recorded_agents import log_of, row_named
from tests.support import RECORDINGS, rows_of

TRUTH = {row["file"]: row for row in rows_of(RECORDINGS / "loopx/truth.jsonl")}


@pytest.mark.parametrize(
    ("name", "stage", "integrity", "errors"),
    [
        ("healthy", "disposed", "valid", []),
        ("api-outage", "errored", "valid", ["turn_failed"]),
        ("sigterm-midturn", "tool_running", "valid", ["exited_mid_turn"]),
    ],
)
def test_a_program_written_against_the_first_release(name, stage, integrity, errors):
    truth = TRUTH[f"{name}.ndjson"]
    source = path_source(RECORDINGS / "loopx" / truth["file"], follow=False)
    reading = Reading(source, Options(thresholds=Thresholds(stall_seconds=60)))
    reading.read_all()
    view = View(parse_instant(truth["as_of"]))
    snapshot = reading.evidence.snapshot(view)
    assert reading.evidence.receipt(view) == truth["loopx"]["receipt"]
    assert reading.evidence.projection(truth["as_of"], view) == truth["loopx"]["projection"]
    assert (snapshot.stage.word, snapshot.integrity.word) == (stage, integrity)
    assert [finding.code for finding in snapshot.findings if finding.severity is Severity.ERROR] == errors


def test_the_short_way_reads_a_session_with_its_subagents():
    row = row_named("dsh/subagent-hung")
    snapshot = diagtui_core.read(log_of(row)).snapshot(View(parse_instant(row["as_of"])))
    assert (snapshot.outlook, snapshot.cause.code) == ("stuck", "tool_stalled")
    assert "db_query has been silent since" in snapshot.cause.message
    with pytest.raises(InputError, match="does not exist"):
        diagtui_core.read("nowhere.jsonl")
