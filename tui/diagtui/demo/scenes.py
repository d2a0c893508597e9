"""What the demo's agents do. Much of it is already past at `start`."""

from itertools import cycle, islice

from diagtui.demo.agent import HarnessWriter
from diagtui.demo.logs import ClaudeWriter, CodexWriter, LogWriter, PiWriter
from diagtui_core.instants import SECOND
from diagtui_core.wording.language import _

MINUTE = 60 * SECOND
_PACES = (9, 4, 14, 3, 6, 17, 5)
_VAT_FAILURE = """FAILED tests/test_vat.py::test_rounds_each_line
    assert vat(Decimal("29.97")) == Decimal("5.69")
AssertionError: 5.70 != 5.69
1 failed, 11 passed in 0.21s"""


def asking(start: int) -> LogWriter:
    id, title = "01a2b125-8be7-7041-9427-fea9f4030b15", _("Release 1.5.0")
    log = CodexWriter(id, start - 4 * MINUTE, "storefront", "release/1.5", title)
    for file in ("package.json", "CHANGELOG.md"):
        log.use(log.EDIT, f"*** Begin Patch\n*** Update File: {file}", 25)
    log.use(log.RUN, "npm test", 40, "Tests: 212 passed")
    log.call(log.RUN, "git push origin v1.5.0 && npm publish", sandbox_permissions="require_escalated")
    return log


def failing(start: int) -> LogWriter:
    """A test that passed, and that no edit mends."""
    id, title = "5f8da44d-52c1-4b7e-9a30-7c1e62fee052", _("VAT off by a cent")
    log = ClaudeWriter(id, start - 8 * MINUTE, "invoicing", "fix/vat-rounding", title)
    _work(log, ("invoicing/totals.py", "invoicing/export.py"), "pytest tests/test_totals.py", 8)
    for _round in range(90):
        log.use(log.EDIT, "invoicing/vat.py", 14)
        log.use(log.RUN, "pytest tests/test_vat.py", 10, _VAT_FAILURE, 1)
    return log


def finishing(start: int) -> LogWriter:
    id, title = "01a2b130-44d2-7c09-b1f5-93a07d1c4e6b", _("UK postcodes")
    log = PiWriter(id, start - 2 * MINUTE, "shipping-api", "", title)
    _work(log, ("shipping/postcodes.py", "tests/test_postcodes.py"), "pytest", 5)
    log.time = start + 3 * SECOND
    log.end_turn(_("Postcodes are now accepted with or without their space. All 48 tests pass."))
    return log


def working(start: int) -> LogWriter:
    id, title = "c27e90b3-6f14-4d52-8a77-0b3d95e1a4c8", _("Add dark mode")
    log = ClaudeWriter(id, start - 3 * MINUTE, "storefront", "dark-mode", title)
    _work(log, ("src/theme.css", "src/Header.tsx", "src/Cart.tsx", "src/Footer.tsx"), "npm test", 100)
    log.end_turn(_("Every page follows the system's theme."))
    return log


def closed(start: int) -> LogWriter:
    id, title = "9a41d7e2-03bc-4f68-b5d1-72c8e6f09a35", _("Labels at 300 dpi")
    log = ClaudeWriter(id, start - 25 * MINUTE, "shipping-api", "labels", title)
    _work(log, ("shipping/labels.py",), "pytest", 3)
    log.end_turn(_("Labels are drawn at 300 dpi."))
    log.close()
    return log


def hanging_goal(start: int) -> HarnessWriter:
    """The ledger is written when a turn ends, so only the harness's log shows the call that hangs."""
    agent = HarnessWriter("upgrade-deps", start - 435 * SECOND, logged=True)
    agent.model = "deepseek-chat"
    for turn in range(3):
        agent.begin_turn()
        for tool, pace in zip(("glob", "read", "grep", "edit", "bash"), _PACES, strict=False):
            agent.use(tool, pace, 2 + turn)
        if turn < 2:
            agent.end_turn()
    agent.think(3)
    agent.call("bash", "npm install")
    return agent


def _work(log: LogWriter, files: tuple[str, ...], check: str, rounds: int) -> None:
    for file, pace in islice(zip(cycle(files), cycle(_PACES)), rounds):
        log.use(log.EDIT, file, pace)
        log.use(log.RUN, check, 12)
