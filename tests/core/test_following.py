"""Whatever happens to the file, following it ends in the state of a cold read, and says what happened."""

import io
import os
import shutil
from pathlib import Path

import pytest

from diagtui_core.evidence import Options
from diagtui_core.formats.loopx.goals.source import GoalSource
from diagtui_core.instants import SECOND, Instant
from diagtui_core.reading import Reading
from diagtui_core.sources import file as file_module
from tests.ledgers import GOAL, START_MICROS, event, lines, stats, store, work_a_turn, worked, written
from tests.support import read

AS_OF = Instant(START_MICROS + 3600 * SECOND)


class Follower:
    def __init__(self, *roots):
        self.now = 4_000_000_000 * SECOND
        self.reading = Reading(
            GoalSource(GOAL, [root / "reliability_diagnostics" for root in roots]), Options(goal_id=GOAL)
        )

    def look(self, after=10.0):
        self.now += int(after * SECOND)
        while self.reading.step(self.now):
            pass
        return self.reading.evidence.snapshot(self.reading.view(AS_OF, self.now))

    def assert_as_cold(self, data):
        self.look()
        cold = read(data, goal_id=GOAL)
        assert self.reading.evidence.receipt() == cold.receipt()
        assert self.look() == cold.snapshot(self.reading.view(AS_OF, self.now))


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


@pytest.fixture
def ledger(tmp_path):
    return store(tmp_path, written(worked(6)))


@pytest.fixture
def follower(tmp_path, ledger):
    follower = Follower(tmp_path)
    assert follower.look().integrity.word == "valid"
    return follower


def test_a_ledger_that_does_not_exist_yet(tmp_path):
    follower = Follower(tmp_path / "one", tmp_path / "two")
    assert follower.look().visibility.word == "nothing"
    assert follower.reading.trouble.code == "source_missing"
    store(tmp_path / "two", data := written(worked(1)))
    follower.assert_as_cold(data)
    assert follower.reading.trouble is None


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def rewrite_in_the_middle(path):
    data, before = path.read_bytes(), path.stat()
    middle = data.index(b'"bash"', len(data) // 2)
    with path.open("r+b") as file:
        file.seek(middle)
        file.write(b'"b sh"')
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns + 1))


def rewrite_longer(path):
    path.write_bytes(written(worked(9, session="session-2")))


def rewrite_the_end_and_grow(path):
    """Only the check of the last bytes read can notice this."""
    data = path.read_bytes()
    path.write_bytes(data[:-300] + data[-300:].replace(b"flush_attempt", b"FLUSH_ATTEMPT") + lines(stats(0)))


def replace_by_rename(path):
    path.with_suffix(".new").write_bytes(written(worked(7)))
    path.with_suffix(".new").rename(path)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (truncate, "truncated"),
        (rewrite_in_the_middle, "rewritten"),
        (rewrite_longer, "rewritten"),
        (rewrite_the_end_and_grow, "rewritten"),
        (replace_by_rename, "replaced"),
    ],
)
def test_a_file_that_changes_under_the_reader(follower, ledger, change, said):
    change(ledger)
    follower.assert_as_cold(ledger.read_bytes())
    assert said in follower.reading.notice.message


def test_a_touched_file_is_not_reduced_again(follower, ledger):
    evidence = follower.reading.evidence
    os.utime(ledger, (1, 1))
    follower.look()
    assert follower.reading.evidence is evidence
    assert follower.reading.notice is None


def test_the_folder_deleted_and_recreated(follower, tmp_path):
    shutil.rmtree(tmp_path / "reliability_diagnostics")
    follower.assert_as_cold(b"")
    assert "deleted" in follower.reading.notice.message
    store(tmp_path, data := written(worked(2)))
    follower.assert_as_cold(data)
    assert "recreated" in follower.reading.notice.message


def test_permission_lost_and_regained(follower, ledger, monkeypatch):
    def denied(*_):
        raise PermissionError(13, "Permission denied")

    # Modes mean nothing to root, so the refusal is staged.
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", denied)
        os.utime(ledger, (1, 1))
        assert follower.look().visibility.word == "nothing"
        assert "Permission denied" in follower.reading.trouble.message
    follower.assert_as_cold(ledger.read_bytes())


def test_a_newer_ledger_of_the_goal_elsewhere_takes_over(tmp_path):
    older = store(tmp_path / "one", written(worked(1)))
    os.utime(older, (1, 1))
    follower = Follower(tmp_path / "one", tmp_path / "two")
    follower.look()
    newer = store(tmp_path / "two", data := written(worked(3)))
    follower.assert_as_cold(data)
    remark = follower.reading.source.remark
    assert remark.index(str(newer)) < remark.index("most recently written") < remark.index(str(older))


def test_a_half_line_is_pending_then_invalid_then_healed(tmp_path):
    path = store(tmp_path, lines(event(0), stats(1)))
    follower = Follower(tmp_path)
    follower.look()
    rest = lines(event(1), stats(2))
    append(path, rest[:50])
    assert follower.look().integrity[::2] == ("valid", "last line pending")
    assert follower.look(after=1.9).integrity.word == "valid"
    overdue = follower.look(after=0.1)
    assert overdue.reasons == ("ledger_record_invalid",)
    assert any("half a line" in finding.message for finding in overdue.findings)
    append(path, rest[50:])
    assert follower.look(after=0.1).integrity[::2] == ("valid", "2 of 2 events")


def test_events_wait_two_seconds_for_their_stats_line(tmp_path):
    path = store(tmp_path, lines(event(0), stats(1)))
    follower = Follower(tmp_path)
    follower.look()
    append(path, lines(event(1)))
    assert follower.look().integrity[::2] == ("valid", "stats line pending")
    # Further events do not extend the grace of the first.
    append(path, lines(event(2)))
    assert follower.look(after=1.5).integrity.word == "valid"
    assert follower.look(after=0.5).reasons == ("observer_stats_mismatch",)
    append(path, lines(stats(3)))
    assert follower.look(after=0.1).integrity.word == "valid"


def test_grace_does_not_hide_an_earlier_mismatch(tmp_path):
    path = store(tmp_path, lines(event(0), stats(5)))
    follower = Follower(tmp_path)
    follower.look()
    append(path, lines(event(1)))
    assert follower.look().reasons == ("observer_stats_mismatch",)


def test_a_whole_last_line_that_goes_on_after_all(tmp_path):
    path = store(tmp_path, lines(stats(1), event(0))[:-1])
    follower = Follower(tmp_path)
    assert follower.look().integrity.word == "valid"
    append(path, lines(event(1)))
    follower.assert_as_cold(path.read_bytes())
    assert follower.reading.evidence.receipt()["persisted_event_count"] == 0


def test_an_append_reads_and_reduces_little_more_than_itself(tmp_path, monkeypatch):
    agent = worked(400)
    path = store(tmp_path, written(agent))
    follower = Follower(tmp_path)
    follower.look()
    evidence, size, taken = follower.reading.evidence, path.stat().st_size, []

    class Counted(io.BufferedReader):
        def read(self, count):
            taken.append(len(data := super().read(count)))
            return data

    monkeypatch.setattr(file_module, "open_regular", lambda path: Counted(path.open("rb", buffering=0)))
    work_a_turn(agent)
    append(path, agent.ledger[-1][1])
    assert dict(follower.look().counts)["turns"] == (401, 401)
    assert follower.reading.evidence is evidence
    assert evidence.history.reorderings == 0
    assert len(agent.ledger[-1][1]) <= sum(taken) < size // 100


def test_a_table_row_keeps_little_history_and_still_takes_a_very_late_event(tmp_path):
    path = store(tmp_path, written(worked(400)))
    follower = Follower(tmp_path)
    follower.reading.keep_history = False
    full = read(path.read_bytes())
    assert follower.look().counts == full.snapshot(follower.reading.view(AS_OF, 0)).counts
    assert len(follower.reading.evidence.history) < 4096 < len(full.history)
    append(path, lines(event(0, "turn_ended", {"reason": "error"}, 1, session_id="late"), stats(1)))
    follower.look()
    follower.reading.restore_history()
    follower.assert_as_cold(path.read_bytes())
    assert len(follower.reading.evidence.history) == len(full.history) + 1
