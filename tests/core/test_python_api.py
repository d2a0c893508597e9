"""The public Python names: those of the first release, and the short way to open a source."""

import re
from importlib import import_module

import pytest

import diagtui_core
from diagtui_core.errors import InputError
from diagtui_core.evidence import Options, Thresholds
from diagtui_core.instants import parse_instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Finding, Severity, Snapshot, View
from diagtui_core.sources.opening import path_source
from tests.recorded_agents import log_of, row_named
from tests.support import RECORDINGS, ROOT, rows_of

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


PUBLIC = {
    "diagtui_core": ["read"],
    "diagtui_core.reading": ["Reading"],
    "diagtui_core.sources.opening": ["path_source"],
    "diagtui_core.evidence": ["Options", "Thresholds"],
    "diagtui_core.snapshot": ["View", "Snapshot", "Finding", "Severity"],
    "diagtui_core.instants": ["parse_instant"],
    "diagtui_core.errors": ["InputError"],
}


@pytest.mark.parametrize(("module", "name"), [(m, name) for m, names in PUBLIC.items() for name in names])
def test_each_public_name_stays_where_the_manual_says(module, name):
    assert callable(getattr(import_module(module), name))
    assert re.search(rf"\b{name}\b", (ROOT / "docs/script.md").read_text("utf-8"))


def test_the_public_members_keep_their_names():
    reading = Reading(
        source=path_source(path=log_of(row_named("dsh/subagent-hung")), follow=False), options=Options()
    )
    reading.read_all()
    view = View(as_of=parse_instant("2030-01-01T00:00:00Z"))
    snapshot = reading.evidence.snapshot(view)
    assert reading.evidence.receipt(view)["status"] == snapshot.integrity.word == "valid"
    assert reading.evidence.projection(None, view)["stage"] == snapshot.stage.word
    assert {"outlook", "findings", "counts", "signals", "activity"} <= set(Snapshot.__struct_fields__)
    assert {"code", "severity", "resolved", "line", "time", "count"} <= set(Finding.__struct_fields__)
    assert [severity.value for severity in Severity] == ["info", "warning", "error"]
