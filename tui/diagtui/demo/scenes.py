"""What the demo's agents do. Much of it is already past at `start`."""

from itertools import cycle, islice
from typing import NamedTuple

from diagtui.demo.agent import HarnessWriter
from diagtui.demo.logs import ClaudeWriter, CodexWriter, PiWriter
from diagtui_core.instants import SECOND
from diagtui_core.wording.language import _

MINUTE = 60 * SECOND
_PACES = (9, 4, 14, 3, 6, 17, 5)


class MainScene(NamedTuple):
    log: CodexWriter
    # Each caption, with the time at which it appears.
    captions: list[tuple[int, str]]
    # From here the clock runs fast for a while.
    skip_at: int


def main_scene(start: int) -> MainScene:
    """Healthy work, a wait for approval, and then a test that no edit mends."""
    log = CodexWriter("01a2b125-8be7-7041-9427-fea9f4030b15", start - 760 * SECOND)
    for steps in (13, 19, 12):
        log.begin_turn()
        _work(log, steps, 1)
        if steps > 15:
            log.compact()
        log.end_turn()
        log.wait(60)
    log.time = start - start % 1000 - SECOND
    captions = [(0, _("Demo: a LoopX goal's Codex session is at work."))]
    log.begin_turn()
    log.use("update_plan", 0.2, 0.1, plan=[{"status": "completed"}] * 3 + [{"status": "pending"}] * 2)
    _work(log, 7, 0.1)
    captions.append((log.time + SECOND, _("Demo: it asks for an approval, and waits.")))
    log.use("exec_command", 1, 7, cmd="install", sandbox_permissions="require_escalated")
    captions.append((log.time, _("Demo: approved. Now a test fails, whatever it edits.")))
    _edit_in_vain(log, 9, 0.3)
    skip_at = log.time + 2 * SECOND
    captions.append((skip_at, _("Demo: stuck. The clock skips five minutes.")))
    ending = _("Demo: try w for where it went wrong, 6 for what it cost, Esc for the others.")
    captions.append((skip_at + 5 * MINUTE, ending))
    _edit_in_vain(log, 45, 8)
    log.end_turn("usage_limit_exceeded")
    return MainScene(log, captions, skip_at)


def hanging_scene(start: int) -> HarnessWriter:
    """The ledger is written when a turn ends, so only the harness's log shows the call that hangs."""
    agent = HarnessWriter("upgrade-deps", start - 3 * MINUTE, logged=True)
    for turn in range(3):
        agent.begin_turn()
        for tool, pace in zip(("glob", "read", "grep", "edit", "bash"), _PACES, strict=False):
            agent.use(tool, pace, 2 + turn)
        if turn < 2:
            agent.end_turn()
    agent.think(3)
    agent.call("bash")
    return agent


def asking_scene(start: int) -> ClaudeWriter:
    log = ClaudeWriter("5f8da44d-52c1-4b7e-9a30-7c1e62fee052", start - 4 * MINUTE)
    log.begin_turn()
    for tool, pace in islice(zip(cycle(("Read", "Grep", "Edit", "Bash")), cycle(_PACES)), 18):
        log.use(tool, pace, 2)
    log.call("AskUserQuestion")
    return log


def working_scene(start: int) -> PiWriter:
    log = PiWriter("01a2b130-44d2-7c09-b1f5-93a07d1c4e6b", start - 2 * MINUTE)
    log.begin_turn()
    for tool, pace in islice(zip(cycle(("read", "edit", "bash")), cycle(_PACES)), 70):
        log.use(tool, 4, pace)
    log.end_turn()
    return log


def _work(log: CodexWriter, steps: int, speed: float) -> None:
    tools = cycle(("exec_command", "exec_command", "apply_patch", "view_image", "apply_patch"))
    for step, (tool, pace) in enumerate(islice(zip(tools, cycle(_PACES)), steps)):
        log.use(tool, pace * speed, 5 * speed, exit_code=int(step == 10))


def _edit_in_vain(log: CodexWriter, rounds: int, pace: float) -> None:
    for _round in range(rounds):
        log.use("apply_patch", pace, 0.1)
        log.use("exec_command", pace, pace, exit_code=1, cmd="test")
