"""A long read is shared with a fork, and gives the answers that one process gives."""

import errno
import fcntl
import os
import threading
from random import Random

import pytest

from diagtui_core import limits, reading
from diagtui_core.sources import file
from diagtui_core.sources.helper import Helper
from tests import ledgers
from tests.host_logs import Claude
from tests.recorded_agents import ROWS, log_of, row_id

AS_OF = ("--as-of", "2027-01-01T00:00:00Z", "--format", "json")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@pytest.fixture
def both(diagtui, monkeypatch):
    """Runs a command alone, and then with a helper for any file. Counts the helpers that finished."""
    monkeypatch.setattr(file, "CHUNK_BYTES", 700)
    monkeypatch.setattr(Helper, "_has_failed", False)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    closed, close = [], Helper.close
    monkeypatch.setattr(Helper, "close", lambda helper: closed.append(close(helper)))

    def run(*words):
        closed.clear()
        monkeypatch.setattr(reading, "_WORTH_A_HELPER", 2**60)
        alone = diagtui(*words, *AS_OF)
        assert not closed
        monkeypatch.setattr(reading, "_WORTH_A_HELPER", 1)
        assert diagtui(*words, *AS_OF) == alone
        return len(closed)

    return run


@pytest.fixture
def log(home):
    host = Claude()
    return host.write(home, host.prompt(), *map(host.step, range(40)), host.call(40))


@pytest.mark.parametrize("row", [row for row in ROWS if row["log"].endswith(".jsonl")], ids=row_id)
def test_a_recorded_log(both, row):
    path = log_of(row)
    assert both("explain", path) or path.stat().st_size < 10_000 or len(path.read_bytes().splitlines()) < 3
    assert not Helper._has_failed


@pytest.mark.parametrize("seed", range(60))
def test_a_damaged_and_disordered_ledger(both, home, seed):
    rng = Random(seed)
    records = ledgers.reordered(rng, ledgers.random_records(rng, 80))
    records = [ledgers.mutated(rng, record) if rng.random() < 0.05 else record for record in records]
    (path := home / "ledger.ndjson").write_bytes(ledgers.damaged_file(rng, records))
    assert both("status", path, "--with-receipt") and both("explain", path, "--input-format", "loopx")
    assert not Helper._has_failed


def test_a_ledger_with_a_line_past_the_limit(both, home, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 2_000)
    events = [ledgers.lines(ledgers.event(number)) + b"x" * 3_000 + b"\n" for number in range(9)]
    (path := home / "ledger.ndjson").write_bytes(b"".join(events))
    assert both("explain", path) and not Helper._has_failed


@pytest.mark.parametrize("ending", [b"\r\n", b"\r", b"\n\njunk\n"])
def test_a_log_with_other_line_ends_and_half_a_last_line(both, log, ending):
    log.write_bytes(log.read_bytes().replace(b"\n", ending)[:-40])
    assert both("explain", log) == 1 and not Helper._has_failed


def test_the_log_is_read_again_if_the_helper_dies(both, log, monkeypatch):
    ask = Helper.ask

    def ask_and_kill(helper, request):
        ask(helper, request)
        if helper._asked == 5:
            os.kill(helper._pid, 9)

    monkeypatch.setattr(Helper, "ask", ask_and_kill)
    assert both("explain", log) == 1 and Helper._has_failed


def test_no_helper_is_needed(both, log, monkeypatch):
    def refuse():
        raise OSError(errno.EAGAIN, "no more processes")

    monkeypatch.setattr(os, "fork", refuse)
    assert both("explain", log) == 0


def test_a_pipe_that_cannot_be_widened_will_do(both, log, monkeypatch):
    monkeypatch.delattr(fcntl, "F_SETPIPE_SZ")
    assert both("explain", log) == 1 and not Helper._has_failed


def test_none_is_forked_beside_another_thread(both, log, monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    assert both("explain", log) == 0
