"""The cursor, and what is seen from it."""

from datetime import UTC, timedelta, timezone
from random import Random
from zoneinfo import ZoneInfo

import pytest

from diagtui_core.errors import InputError
from diagtui_core.instants import SECOND, Instant, iso
from diagtui_core.snapshot import View
from diagtui_core.timeline import fold
from diagtui_core.timeline.history import Mark
from diagtui_core.timeline.replay import Replay
from diagtui_core.timeline.selection import EventIndex, Filter, Query
from tests.ledgers import START_MICROS, event, lines, stats
from tests.support import RECORDINGS, read

SILENCE = lines(
    event(0, "turn_started"), event(1, seconds=0), event(2, "turn_ended", {"reason": "error"}, 3600), stats(3)
)


def replay_of(data):
    ledger = read(data)
    replay = Replay(ledger.history, from_start=True)
    replay.follow(ledger.history, ready=True)
    return ledger, replay


def everything_at(ledger, count):
    view = View(Instant(ledger.history.times[count - 1]), count)
    tables = [ledger.table(page, view) for page in ledger.pages]
    rows = [table.row(index) for table in tables for index in range(table.count)]
    return ledger.snapshot(view), [(row.cells, row.detail and row.detail()) for row in rows]


@pytest.mark.parametrize("name", ["api-retry", "two-workers", "loop-dsh021", "tool-errors"])
def test_seeking_in_any_order_gives_identical_snapshots(name, monkeypatch):
    data = (RECORDINGS / f"loopx/{name}.ndjson").read_bytes()
    plain = read(data)
    counts = list(range(1, len(plain.history) + 1))
    forwards = {count: everything_at(plain, count) for count in counts}
    monkeypatch.setattr(fold, "CHECKPOINT_EVERY", 7)
    checkpointed = read(data, (3000,))
    for count in counts[::-1] + Random(0).sample(counts, len(counts)):
        assert everything_at(checkpointed, count) == forwards[count]


def test_a_stall_appears_and_clears_as_the_cursor_crosses_a_silence():
    ledger, replay = replay_of(SILENCE)
    stalled = []
    for text in ("+4m 59s", "+1s", "13:00"):
        replay.seek_typed(text, UTC)
        signals = ledger.snapshot(View(Instant(replay.time), replay.count)).signals
        stalled.append("stall_suspected" in [signal.word for signal in signals])
    assert stalled == [False, True, False]


def test_stepping_stops_at_each_event_of_one_instant():
    _, replay = replay_of(SILENCE)
    counts = []
    for direction in (1, 1, 1, -1, -1, -1):
        replay.step(direction)
        counts.append(replay.count)
    assert counts == [2, 3, 3, 2, 1, 1]
    assert replay.jump([Mark.ERROR], 1) and replay.count == 3
    assert not replay.jump([Mark.ERROR], 1)
    assert replay.jump([Mark.TURN], -1) and replay.count == 1


@pytest.mark.parametrize(("skip", "seconds"), [(True, 3598), (False, 2)])
def test_playing_can_skip_a_silence_and_stops_at_the_end(skip, seconds):
    _, replay = replay_of(SILENCE)
    replay.playing, replay.skip_silence, replay.speed = True, skip, 2
    replay.play(SECOND)
    assert replay.time == START_MICROS + seconds * SECOND
    replay.play(9999 * SECOND)
    assert (replay.time, replay.playing) == (replay.end, False)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("14:32", 1920),
        ("14:00:30", 30),
        ("+1h", 3600),
        ("-30s", -30),
        ("+1.5m", 90),
        ("2026-09-01T12:10:00Z", 600),
        ("2026-09-01 14:20", 1200),
    ],
)
def test_typed_times(text, seconds):
    _, replay = replay_of(SILENCE)
    replay.seek_typed(text, timezone(timedelta(hours=2)))
    assert replay.time == START_MICROS + seconds * SECOND


@pytest.mark.parametrize("text", ["", "5", "5m", "soon", "25:00", "2026-09-01", "03:00", "+5x"])
def test_an_unclear_time_gets_a_message_and_moves_nothing(text):
    _, replay = replay_of(SILENCE)
    with pytest.raises(InputError):
        replay.seek_typed(text, UTC)
    assert replay.time == START_MICROS


def test_a_filter_applies_to_new_and_late_events():
    def called(number, tool, seconds):
        return event(number, "tool_called", {"tool_name": tool, "turn": number}, seconds)

    ledger = read(lines(called(1, "bash", 10), called(2, "read", 20)))
    selections = [EventIndex(ledger.history, Query(Filter.parse(text))) for text in ("TOOL -read", "turn:2")]
    for data, expected in (
        (b"", [[0], [1]]),
        (lines(called(3, "grep", 30), called(0, "read", 0)), [[1, 3], [2]]),
    ):
        ledger.feed(data)
        ledger.reach_end()
        assert not any(selection.work() for selection in selections)
        assert [list(selection.positions) for selection in selections] == expected


def test_a_late_event_changes_what_was_replayed_and_moves_the_marks():
    ledger = read(lines(event(1, "step_ended", seconds=10), event(3, "turn_ended", {"reason": "error"}, 30)))
    at_first = View(Instant(0), cursor=1)
    assert ledger.snapshot(View(Instant(0))).stage.word == "errored"
    assert dict(ledger.snapshot(at_first).counts)["steps"] == 1
    assert list(ledger.history.marks()) == [Mark.NONE, Mark.ERROR]
    ledger.feed(lines(event(0, "turn_started", seconds=0)))
    ledger.reach_end()
    ledger.snapshot(View(Instant(0)))
    assert dict(ledger.snapshot(at_first).counts)["steps"] == 0
    assert list(ledger.history.marks()) == [Mark.TURN, Mark.NONE, Mark.ERROR]


def test_a_time_in_the_hour_that_comes_twice_is_reached_both_times():
    times = ("2026-10-25T00:10:00Z", "2026-10-25T01:50:00Z")
    _, replay = replay_of(lines(*(event(n, observed_at=time) for n, time in enumerate(times))))
    reached = []
    for _ in range(2):
        replay.seek_typed("02:30", ZoneInfo("Europe/Oslo"))
        reached.append(iso(replay.time))
    assert reached == ["2026-10-25T00:30:00+00:00", "2026-10-25T01:30:00+00:00"]


def test_numbers_too_large_for_a_narrow_column_are_kept():
    turns = [1, 2**40, 3, 2**70]
    events = [event(2**33 * n, "turn_started", {"turn": turn}, 9 - n) for n, turn in enumerate(turns)]
    history = read(lines(*events), sizes=(300,)).history
    assert [history.event(position).turn for position in range(4)] == [2**63 - 1, 3, 2**40, 1]
