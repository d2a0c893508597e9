"""What holds for every host's log: replay equals the log cut there, and damage breaks and reveals nothing."""

import json
from random import Random

import pytest

from diagtui_core.discovery.stores import log_named
from diagtui_core.evidence import Options
from diagtui_core.instants import Instant, parse_instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import View
from diagtui_core.sources.opening import path_source
from diagtui_core.sources.zstandard import zstd
from diagtui_core.timeline import fold
from tests.mutating import mutated, seeded
from tests.recorded_agents import HEADLESS_ROWS, ROWS, log_of, row_id
from tests.support import Drip, read


def bytes_of(row):
    if row["host"] == "opencode":
        return b"".join(iter(path_source(log_named(log_of(row), None), follow=False).read, b""))
    data = log_of(row).read_bytes()
    return zstd.decompress(data) if log_of(row).suffix.startswith(".zst") else data


def judged(log, view):
    snapshot = log.snapshot(view)
    return snapshot.findings, snapshot.activity, snapshot.outlook, snapshot.counts


@pytest.mark.parametrize("row", ROWS + HEADLESS_ROWS, ids=row_id)
def test_a_replay_cursor_shows_what_the_log_cut_there_does(row, monkeypatch):
    monkeypatch.setattr(fold, "CHECKPOINT_EVERY", 13)
    monkeypatch.setattr("diagtui_core.agent.act_history._PAGE", 5)
    data, random = bytes_of(row), Random(row["name"])
    whole, lines = read(data), data.splitlines(keepends=True)
    for kept in random.sample(range(3, len(lines) + 1), 4):
        cut = read(b"".join(lines[:kept]), input_format=row["format"])
        # Without times, a replay stands for the moment at which the last line had just arrived.
        for silence in (0, 400_000_000) if cut.parser.timed else (1,):
            as_of = Instant(cut.head.last_time + silence)
            if cut.history:
                assert judged(whole, View(as_of, len(cut.history))) == judged(
                    cut, View(as_of, growing=True, live=True)
                )


@pytest.mark.parametrize("row", ROWS + HEADLESS_ROWS, ids=row_id)
def test_it_does_not_matter_how_the_bytes_arrived_or_were_saved(row):
    data, view = bytes_of(row), View(parse_instant(row["as_of"]))
    expected = judged(read(data), view)
    resorted = (json.dumps(json.loads(line), sort_keys=True) for line in data.splitlines())
    assert judged(read(data, (1, 700, 9_000)), view) == expected
    assert judged(read(b"\xef\xbb\xbf" + "\r\n".join(resorted).encode()), view) == expected


def everything_shown(log, view):
    snapshot = log.snapshot(view)
    tables = [log.table(page, view) for page in log.pages]
    rows = [table.row(index) for table in tables for index in range(table.count)]
    facts = [log.event_facts(position, b"") for position in range(0, len(log.history), 7)]
    details = [(row.cells, row.detail and row.detail()) for row in rows]
    return repr((snapshot, [f.message for f in snapshot.findings], log.history.label_table, details, facts))


@pytest.mark.parametrize("row", ROWS + HEADLESS_ROWS, ids=row_id)
def test_a_damaged_log_crashes_nothing_and_shows_no_conversation(row):
    data = bytes_of(row)
    for seed, random in enumerate(seeded(row["name"])):
        reading = Reading(Drip(mutated(data, random)), Options(), row["format"])
        reading.read_all()
        shown = (
            reading.failure.message
            if reading.failure
            else everything_shown(reading.evidence, View(Instant(2**51)))
        )
        assert "PRIVATE" not in shown, seed
