"""A server's health, followed round by round."""

from queue import Queue

import pytest
from msgspec.structs import replace

from diagtui_core.activity import Outlook
from diagtui_core.formats.server.poll import ATTENTION, ENDPOINTS, METRICS, READINESS
from diagtui_core.instants import clock_time
from diagtui_core.monitor.monitor import Monitor
from tests.health_server import HealthServer, attention, metrics, readiness
from tests.run_server import Answer
from tests.support import Watching, codes


class Rounds(Watching):
    """Stands in for the pause between rounds, which the test ends."""

    def __init__(self, server):
        super().__init__("--server", server.url, "--timezone", "UTC")
        self.server, self._pauses, self._go = server, Queue(), Queue()
        self.subject.main.source._closed.wait = self._pause
        self.monitor = Monitor(self.scheduler, self.request.clock)
        self.monitor.update()
        self.read(0)
        self._settle()

    def _pause(self, seconds):
        self._pauses.put(seconds)
        return self._go.get()

    def _settle(self):
        self.pause = self._pauses.get(timeout=30)
        self.snapshot = self.look(0)
        self.news = [
            f.code for change in self.monitor.update() if change.kind == "opened" for f in change.findings
        ]
        return self.snapshot

    def next(self, answers=()):
        self.server.answers.update(answers)
        self.now += int(self.pause * 1_000_000)
        self._go.put(False)
        return self._settle()

    def stop(self):
        self._go.put(True)


@pytest.fixture
def rounds():
    with HealthServer() as server:
        yield (rounds := Rounds(server))
        rounds.stop()


def missing(snapshot):
    return [finding for finding in snapshot.findings if finding.code == "tools_missing"]


def test_each_change_of_a_set_is_news_and_says_when(rounds):
    assert (rounds.snapshot.findings, rounds.pause) == ((), 5)
    rounds.next({READINESS: readiness(["a", "b"])})
    assert rounds.news == ["tools_missing", "server_degraded"]
    rounds.next({READINESS: readiness(["b", "a"])})
    assert rounds.news == []
    new, old = missing(rounds.next({READINESS: readiness(["a"])}))
    assert (rounds.news, new.resolved, old.resolved, old.end_time) == (
        ["tools_missing"],
        False,
        True,
        rounds.now,
    )
    assert new.message.endswith(f": a. This changed at {clock_time(rounds.now, rounds.request.clock.zone)}.")
    rounds.next({READINESS: readiness(["a", "b"])})
    assert rounds.news == ["tools_missing"]
    healed = rounds.next({READINESS: readiness()})
    assert (healed.worst_open, len(missing(healed))) == (None, 3)


def test_another_argument_is_news_and_another_time_is_not(rounds):
    for argument, at, is_news in (("x", "01", True), ("x", "02", False), ("y", "02", True)):
        rounds.next(
            {READINESS: readiness(drift=[{"tool": "a", "of": argument, "at": f"2026-01-{at}T00:00Z"}])}
        )
        assert ("argument_drift" in rounds.news) == is_news


def test_silence_resolves_nothing_and_is_asked_ever_less_often(rounds):
    sound = dict(rounds.server.answers)
    seen = rounds.next({READINESS: readiness(["a"]), ATTENTION: attention("needs_action")}).last_seen
    pauses = [rounds.next(dict.fromkeys(ENDPOINTS)) and rounds.pause for _ in range(5)]
    down = rounds.snapshot
    assert pauses == [10, 20, 40, 60, 60]
    assert codes(down, resolved=False) == {
        "server_unreachable",
        "tools_missing",
        "server_degraded",
        "work_needs_action",
    }
    assert (down.outlook, down.cause.code, down.last_seen) == (
        Outlook.CANNOT_TELL,
        "server_unreachable",
        seen,
    )
    assert (down.stage.word, down.counts, down.extra["metrics"]) == ("unreachable", (), None)
    assert (codes(rounds.next(sound), resolved=True), rounds.pause) == (codes(down), 5)


def test_retry_after_holds_back_that_endpoint(rounds):
    rounds.next({METRICS: Answer(429, headers={"retry-after": "12"})})
    assert [rounds.next() and rounds.server.asked(METRICS) for _ in range(3)] == [2, 2, 3]
    assert rounds.server.asked(READINESS) == 5
    rounds.next({READINESS: Answer(429, headers={"retry-after": "90"})})
    assert rounds.pause == 90


def test_counters_have_rates_but_not_across_a_restart(rounds):
    def rates(**values):
        return [
            series["rate"] for series in rounds.next({METRICS: metrics(**values)}).extra["metrics"].values()
        ]

    assert rates(accepted=25, slots=1) == [3, None, 0, 0, 0]
    assert rates(accepted=2) == [None] * 5
    assert rates(accepted=7)[0] == 1


def test_only_changes_are_kept_and_replay_shows_each(rounds):
    for accepted in range(3):
        rounds.next({METRICS: metrics(accepted), ATTENTION: attention(*["running"] * accepted)})
    assert len(rounds.subject.main.evidence.history) == 1
    rounds.next({READINESS: readiness(packs="unavailable")})
    rounds.next({READINESS: readiness()})
    subject, view = rounds.subject, rounds.request.clock.view_of(rounds.subject)
    views = [replace(view, cursor=cursor) for cursor in range(len(subject.main.evidence.history) + 1)]
    assert [[f.resolved for f in subject.snapshot(v).findings] for v in views] == [
        [],
        [],
        [],
        [False],
        [False],
        [True],
    ]
    assert all(
        subject.main.evidence.table("health", v).count and not subject.main.evidence.table("metrics", v).count
        for v in views
    )
