"""The ways in which the harness waits for its subagents."""

from datetime import timedelta

import pytest

import diagtui_core
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import View
from tests.host_logs import Dsh
from tests.support import codes


def found(path, time):
    return codes(diagtui_core.read(path).snapshot(View(Instant(int(time.timestamp()) * SECOND))))


@pytest.mark.parametrize(("tool", "told"), [("workflow", set()), ("bash", {"tool_stalled"})])
def test_a_workflow_s_subagent_is_a_sign_of_life_for_its_call(tmp_path, tool, told):
    parent = Dsh()
    child = Dsh(2, parent=parent.id, time=parent.time + timedelta(hours=1))
    child.write(tmp_path, child.prompt(), child.step(1))
    path = parent.write(tmp_path, parent.prompt(), parent.call(1, tool), parent.child(child.id))
    assert found(path, child.time) == told


def test_short_turns_that_acknowledge_subagents_are_no_spin(tmp_path):
    log = Dsh()
    first = log.prompt() + log.step(1) + log.finish()
    notes = [log.settled(f"child-{number}") + log.finish() for number in range(9)]
    assert "turn_spin" not in found(log.write(tmp_path, first, *notes), log.time)
