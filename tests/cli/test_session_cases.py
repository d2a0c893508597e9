"""The hosts' everyday habits raise no alarm, and each kind of silent stop or waste does."""

import tarfile

import pytest

from tests.recorded_agents import assert_explained
from tests.support import ROOT, rows_of

SETS = ("cases/sessions", "recordings/habits")
ROWS = [{**row, "set": name} for name in SETS for row in rows_of(ROOT / f"fixtures/{name}.truth.jsonl")]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sessions")
    for name in SETS:
        with tarfile.open(ROOT / f"fixtures/{name}.tar.xz") as archive:
            archive.extractall(folder / name, filter="data")
    return folder


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['set']}/{row.get('file') or row['name']}")
def test_a_session_is_read_as_what_it_was(diagtui, unpacked, row):
    log = unpacked / row["set"] / (row.get("file") or f"{row['name']}/{row['log']}")
    words = (log, "--as-of", row["as_of"], "--format", "json")
    outcome = diagtui("explain", *words)
    assert_explained(outcome.json, {"open": [], **row})
    assert outcome.json["outlook"] == row.get("outlook", outcome.json["outlook"])
    assert "PRIVATE" not in outcome.out
    if said := row.get("message_has"):
        assert any(said in finding["message"] for finding in outcome.json["findings"])
    if usage := row.get("usage"):
        totals = diagtui("usage", *words).json["totals"]
        assert usage == {key: totals[key] for key in usage}
