"""A ledger of many sessions: what an append costs, counted in calls, and that the short cuts are exact."""

import gc
import sys
from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict

from diagtui.demo.agent import Agent
from diagtui_core.agent.assessment import judge, with_assessments
from diagtui_core.agent.state import AgentState
from diagtui_core.evidence import Options
from diagtui_core.formats.loopx.ledger import Ledger
from diagtui_core.formats.loopx.walker import LedgerToActs
from diagtui_core.instants import SECOND, Instant
from diagtui_core.monitor.changes import ChangeKind, ChangeTracker
from diagtui_core.monitor.monitor import Monitor
from diagtui_core.snapshot import Bulk, View
from diagtui_core.subjects.summary import SubjectSummary
from diagtui_core.timeline import fold
from tests.ledgers import GOAL, START_MICROS, work_a_turn, worked, written
from tests.support import Watching, read

LATER = START_MICROS + 86_400 * SECOND


def failed_session(number, start, *, is_open=False):
    agent = Agent(GOAL, start, session=f"session-{number}")
    agent.begin_turn()
    agent.use("bash", error="EXIT")
    if is_open:
        agent.flush()
    else:
        agent.end_turn("error")
    return written(agent)


def calls_during(work):
    count = 0

    def note(_frame, event, _value):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(note)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


def cost_of_following(path, sessions, is_open):
    """The calls for an append, and for a tick of the clock."""
    starts = enumerate(range(START_MICROS, LATER, 5 * SECOND)[:sessions])
    path.write_bytes(b"".join(failed_session(number, start, is_open=is_open) for number, start in starts))
    watching = Watching("watch", path, "--no-config", "--harness", now=LATER)
    monitor, told = Monitor(watching.scheduler, watching.request.clock), []

    def look():
        snapshot = watching.look(after=3)
        told.extend(monitor.update())
        assert snapshot.first_problem and snapshot.worst_open and snapshot.session_count >= sessions

    for number in range(3):
        look()
        told.clear()
        with path.open("ab") as file:
            file.write(failed_session(sessions + number, watching.now - 3 * SECOND, is_open=is_open))
        append = calls_during(look)
    assert {change.session for change in told if change.kind is ChangeKind.OPENED} == {
        f"session-{sessions + 2}"
    }
    look()
    return append, calls_during(look)


@pytest.mark.parametrize("is_open", [False, True])
def test_following_costs_the_same_however_many_sessions_have_findings(tmp_path, is_open):
    few, many = (cost_of_following(tmp_path / f"{count}.ndjson", count, is_open) for count in (10, 1_000))
    assert many[0] < few[0] + 500 and many[1] < few[1] + 50


def test_every_session_s_findings_are_listed():
    data = b"".join(failed_session(number, START_MICROS + number * 5 * SECOND) for number in range(300))
    findings = read(data).snapshot(View(Instant(LATER))).findings
    assert [f.session for f in findings if f.code == "turn_failed"] == [
        f"session-{n}" for n in (299, *range(299))
    ]


@pytest.fixture
def walked(monkeypatch):
    counts, advance = [], LedgerToActs.advance
    monkeypatch.setattr(LedgerToActs, "advance", lambda *a: (counts.append(a[3] - a[2]), advance(*a)))
    return counts


def interleaved(turns):
    agents = [worked(turns, session=f"session-{number}") for number in range(400)]
    return b"".join(batch for _, batch in sorted(write for agent in agents for write in agent.ledger))


def test_a_second_late_event_among_many_sessions_is_cheap(walked):
    ledger, view = read(interleaved(turns=2)), View(Instant(LATER))
    events = len(ledger.history)
    for number in (400, 401):
        ledger.snapshot(view)
        walked.clear()
        ledger.feed(failed_session(number, ledger.history.times[events - 1] - 1))
        ledger.reach_end()
        assert ledger.snapshot(view).session_count == number + 1
    assert 0 < sum(walked) < events / 4


def test_interleaved_sessions_are_walked_and_held_about_once(walked):
    data = interleaved(turns=3)
    gc.collect()
    before = sum(type(thing) is AgentState for thing in gc.get_objects())
    ledger = Ledger(Options())
    for start in range(0, len(data), 1 << 18):
        ledger.feed(data[start : start + (1 << 18)])
        ledger.catch_up()
    ledger.reach_end()
    assert ledger.snapshot(View(Instant(LATER))).session_count == 400
    assert sum(walked) < 1.1 * len(ledger.history)
    assert sum(type(thing) is AgentState for thing in gc.get_objects()) - before <= 2 * 400
    observers = list(ledger._intake.observers.values())
    identities = {id(batch.stats.run_identity) for observer in observers for batch in observer.batches}
    assert len(identities) < 200


def random_writes(rng):
    """Sessions that overlap, fail, recover, fall silent and exit, as their observers would flush them."""
    writes = []
    for number in range(rng.randint(2, 12)):
        agent = Agent(GOAL, START_MICROS + rng.randrange(600) * SECOND, session=f"session-{number}", bound=16)
        for _ in range(rng.randint(1, 3)):
            work_a_turn(agent, rng.choice(["completed", "error", "aborted"]))
            agent.wait(rng.choice([1, 200]))
        if rng.random() < 0.5:
            agent.begin_turn()
            agent.use("bash", error="EXIT")
            agent.flush()
        writes += agent.ledger
    # A stats line may come apart from its events.
    parts = ((time, batch.splitlines(keepends=True)) for time, batch in sorted(writes))
    return [(time, b"".join(part)) for time, batch in parts for part in (batch[:-1], batch[-1:])]


def judged_afresh(ledger, view, without):
    agents = (agent for agent in ledger.agents(view) if agent.name not in without)
    return with_assessments(
        ledger.record(view), [judge(agent, ledger.moment(view)) for agent in agents], Bulk()
    )


def told_of(tracker, snapshot, events):
    changes = tracker.go_on(SubjectSummary(GOAL, "file", snapshot, events=events))
    return Counter((change.kind, change.state, repr(change.findings)) for change in changes)


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 2**32))
def test_judging_only_what_has_changed_tells_the_same_as_judging_all(seed):
    rng, ledger, without = Random(seed), Ledger(Options()), set()
    quick, thorough = (ChangeTracker(SubjectSummary(GOAL, "file"), 0) for _ in range(2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fold, "CHECKPOINT_EVERY", 20)
        for time, data in random_writes(rng):
            ledger.feed(data)
            ledger.reach_end()
            count = len(ledger.history)
            cursor = rng.randint(0, count) if rng.random() < 0.1 else None
            view = View(Instant(time + rng.choice([0] * 9 + [400]) * SECOND), cursor)
            if rng.random() < 0.1:
                without = without ^ {f"session-{rng.randrange(3)}"}
            record = ledger.record(view)
            snapshot = with_assessments(record, *ledger.verdicts(view, record.session, without))
            expected = judged_afresh(ledger, view, without)
            assert asdict(snapshot) == asdict(expected)
            assert (snapshot.first_problem, snapshot.worst_open) == (
                expected.first_problem,
                expected.worst_open,
            )
            if cursor is None:
                assert told_of(quick, snapshot, count) == told_of(thorough, expected, count)
