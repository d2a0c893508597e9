"""A session log under a wrong clock. Findings follow the order of writing; only the future is an alarm."""

from datetime import timedelta

import pytest

from diagtui_core.activity import Outlook
from diagtui_core.instants import Instant, micros_of
from diagtui_core.snapshot import View
from tests import claude_logs
from tests.host_logs import HOST_LOGS, START
from tests.support import read

HOUR, YEAR = timedelta(hours=1), timedelta(days=365)


@pytest.fixture(params=HOST_LOGS)
def log(request):
    return HOST_LOGS[request.param]()


def moved(log, by):
    log.time += by
    return b""


def seen(log, *doings, as_of=START + HOUR, wall=START + HOUR):
    return read(b"".join((log.header, *doings))).snapshot(
        View(Instant(micros_of(as_of)), wall=micros_of(wall))
    )


def problems(snapshot):
    return [f.code + " ✓" * f.resolved for f in snapshot.findings if f.severity != "info"]


@pytest.mark.parametrize(("ending", "expected"), [("fail", ["turn_failed"]), ("finish", [])])
def test_a_step_back_changes_no_ending(log, ending, expected):
    first = log.prompt() + log.finish() + log.prompt() + log.step(1)
    snapshot = seen(log, first, moved(log, -HOUR), log.step(2), getattr(log, ending)())
    assert problems(snapshot) == expected
    assert "clock_stepped_back" in {finding.code for finding in snapshot.findings}


def test_a_failure_is_resolved_by_a_later_turn_with_an_earlier_time(log):
    snapshot = seen(log, log.prompt(), log.fail(), moved(log, -HOUR), log.prompt(), log.finish())
    assert problems(snapshot) == ["turn_failed ✓"]


@pytest.mark.parametrize("by", [YEAR, -YEAR], ids=["future", "past"])
def test_a_stray_time_makes_no_stall_and_hides_none(log, by):
    stray = log.prompt() + log.step(1) + moved(log, by) + log.step(2) + moved(log, -by) + log.call(3)
    assert problems(seen(log, stray)) == ["tool_stalled"]
    assert problems(seen(log, stray, log.result(3, "ok"), log.finish())) == []


def test_a_real_stall_stays_on_record_after_a_step_back(log):
    stalled = log.prompt() + log.step(1) + moved(log, HOUR / 2) + log.step(2)
    assert problems(seen(log, stalled, moved(log, -HOUR / 4), log.finish())) == ["model_stalled ✓"]


def test_only_the_wall_clock_makes_the_latest_time_an_alarm(log):
    working = log.prompt() + log.call(1)
    ahead, early = (seen(log, working, as_of=START - HOUR, wall=START + by) for by in (-HOUR, HOUR))
    assert (problems(ahead), ahead.outlook) == (["clock_ahead"], Outlook.CANNOT_TELL)
    assert (early.findings, early.outlook) == ((), Outlook.WORKING)


def test_claude_code_s_replies_after_a_step_back_are_no_copies(home):
    log = claude_logs.Log(home / "log.jsonl").user().step(claude_logs.use()).request()
    log.reply(call := claude_logs.use(), after=-3600).result(call).finish()
    assert (log.told(), log.spent().calls) == (["idle", "clock_stepped_back"], 2)
