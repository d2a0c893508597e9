"""A command that needs no past events frees a ledger's as it reads, and answers as if it had kept them."""

import json
import subprocess
import sys
from unittest.mock import patch

import pytest

from diagtui_core.evidence import Options
from diagtui_core.formats.loopx.acts import ledger as ledger_module
from diagtui_core.instants import SECOND
from diagtui_core.reading import Reading
from diagtui_core.sources.file import FileSource
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.summary import summary_of
from tests.host_logs import Dsh
from tests.ledgers import START_MICROS, store, work_a_turn, worked, written
from tests.support import Watching

AS_OF = ("--as-of", "2027-01-01T00:00:00Z", "--format", "json")


@pytest.fixture(autouse=True)
def evict_early(monkeypatch):
    monkeypatch.setattr(ledger_module, "_WORTH_EVICTING", 1)


@pytest.fixture(scope="module")
def ledger():
    agent = worked(2)
    work_a_turn(agent, "error")
    for _ in range(900):
        work_a_turn(agent)
    return written(agent)


def with_a_late_turn(ledger):
    late = worked(0, start=START_MICROS + SECOND, session="session-late")
    work_a_turn(late, "error")
    return ledger + written(late)


def assert_same_as_whole(diagtui, *source):
    evicted = diagtui("explain", *source, *AS_OF).json
    with patch.object(Subject, "keep_history"):
        assert diagtui("explain", *source, *AS_OF).json == evicted
    return evicted


def test_few_events_are_held_at_any_time(tmp_path, ledger):
    record, held = Reading(FileSource(store(tmp_path, ledger)), Options()), []
    record.keep_history = False
    while record.step(0):
        held.append(len(record.evidence.history))
    assert 0 < max(held) < record.evidence.history.total / 2


def test_a_row_counts_every_event(tmp_path, ledger):
    watching = Watching(store(tmp_path, ledger))
    watching.read()
    row = summary_of(watching.subject, watching.request.clock.view_of(watching.subject))
    assert len(watching.subject.main.evidence.history) < row.events == ledger.count(b"observer_envelope")


@pytest.mark.parametrize("change", [bytes, with_a_late_turn])
def test_a_ledger(diagtui, tmp_path, ledger, change):
    answer = assert_same_as_whole(diagtui, store(tmp_path, change(ledger)))
    assert "turn_failed" in {finding["code"] for finding in answer["findings"]}


def test_a_pipe_that_ends_with_a_late_turn(diagtui, tmp_path, ledger):
    path = store(tmp_path, with_a_late_turn(ledger))
    command = [sys.executable, "-m", "diagtui", "explain", "-", *AS_OF]
    piped = subprocess.run(command, input=path.read_bytes(), capture_output=True, check=True)
    assert json.loads(piped.stdout)["findings"] == diagtui("explain", path, *AS_OF).json["findings"]


def test_the_doctor_counts_every_event(diagtui, home, ledger):
    store(home / ".loopx", ledger)
    count = ledger.count(b"observer_envelope")
    assert f" {count:,} " in diagtui("doctor", "--runtime-root", home / ".loopx").out


def test_a_subagents_trouble_keeps_its_line_in_the_parents_log(diagtui, home):
    parent = Dsh()
    child = Dsh(2, parent=parent.id)
    beginning = parent.prompt() + parent.child(child.id)
    child.time = parent.time
    child.write(home, child.prompt(), child.fail())
    path = parent.write(home, beginning, *(parent.step(key) for key in range(2_500)))
    (finding,) = (found for found in Watching(path).look().findings if found.code == "turn_failed")
    assert finding.line
