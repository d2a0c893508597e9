"""A ledger of many sessions: each is judged, and the cache of assessments is exact."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diagtui.demo.agent import HarnessWriter
from diagtui_core.agent.assessment import judge
from diagtui_core.evidence import Options
from diagtui_core.formats.loopx.acts.ledger import LedgerEvidence
from diagtui_core.formats.loopx.acts.translation import LedgerToActs
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import View
from diagtui_core.timeline import fold
from tests.ledgers import GOAL, START_MICROS, work_a_turn, worked, written
from tests.support import read

LATER = START_MICROS + 86_400 * SECOND


def failed_session(number, start, *, is_open=False):
    agent = HarnessWriter(GOAL, start, session=f"session-{number}")
    agent.begin_turn()
    agent.use("bash", error="EXIT")
    if is_open:
        agent.flush()
    else:
        agent.end_turn("error")
    return written(agent)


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


def test_interleaved_sessions_are_walked_about_once(walked):
    data = interleaved(turns=3)
    ledger = LedgerEvidence(Options())
    for start in range(0, len(data), 1 << 18):
        ledger.feed(data[start : start + (1 << 18)])
        ledger.catch_up()
    ledger.reach_end()
    assert ledger.snapshot(View(Instant(LATER))).session_count == 400
    assert sum(walked) < 1.1 * len(ledger.history)


def random_writes(rng):
    """Sessions that overlap, fail, recover, fall silent and exit, as their observers would flush them."""
    writes = []
    for number in range(rng.randint(2, 12)):
        agent = HarnessWriter(
            GOAL, START_MICROS + rng.randrange(600) * SECOND, session=f"session-{number}", bound=16
        )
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
    return [judge(agent, ledger.moment(view)) for agent in agents]


@settings(max_examples=40, deadline=None)
@given(st.integers(0, 2**32))
def test_cached_assessments_equal_fresh_ones(seed):
    rng, ledger, without = Random(seed), LedgerEvidence(Options()), set()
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
            assert ledger.assessments(view, without) == judged_afresh(ledger, view, without)
