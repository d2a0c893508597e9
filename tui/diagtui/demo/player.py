"""The demo's sources, which deliver the scripted writes as the clock reaches them."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter

from msgspec.structs import replace

from diagtui.clock import Clock
from diagtui.demo import scenes
from diagtui.demo.agent import Write
from diagtui_core import formats
from diagtui_core.evidence import Options, Thresholds
from diagtui_core.instants import SECOND
from diagtui_core.monitor.scheduler import ReadScheduler
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Trouble
from diagtui_core.sources import Source
from diagtui_core.subjects.session import Session
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.language import _

_SKIP_SPEED = 60
_SKIP_LASTS = 5 * SECOND


class DemoClock(Clock):
    """A clock that runs fast for a few seconds, so that nobody waits five minutes for a stall."""

    def __init__(self, wall: Clock, skip_at: int) -> None:
        super().__init__(wall.fixed, wall.zone)
        self._wall = wall
        self._skip_at = skip_at

    def now(self) -> int:
        wall = self._wall.now()
        return wall + (_SKIP_SPEED - 1) * min(max(wall - self._skip_at, 0), _SKIP_LASTS)

    @property
    def mode(self) -> str:
        skipping = 0 < self._wall.now() - self._skip_at < _SKIP_LASTS
        return _("DEMO {speed}x").format(speed=_SKIP_SPEED) if skipping else _("DEMO")

    @property
    def tick_seconds(self) -> float:
        """Short while the scripts play, as no file changes to wake the refresh loop."""
        return 0.1 if self._wall.now() < self._skip_at + _SKIP_LASTS else super().tick_seconds


class ScriptedSource(Source):
    """A source in memory that delivers each write once the clock has reached it."""

    def __init__(self, name: str, writes: Sequence[Write], clock: Clock) -> None:
        super().__init__(name)
        self._writes, self._clock, self._delivered = writes, clock, 0

    def read(self) -> bytes:
        due = self._writes[self._delivered : bisect_right(self._writes, self._clock.now(), key=itemgetter(0))]
        self._delivered += len(due)
        self.modified = due[-1][0] if due else self.modified
        data = b"".join(data for _time, data in due)
        self.position += len(data)
        return data

    def rewind(self) -> None:
        self.position = self._delivered = 0

    def read_line_at(self, offset: int) -> bytes:
        return b"".join(data for _time, data in self._writes)[offset:].partition(b"\n")[0]


class MissingLedger(ScriptedSource):
    """The source of a goal with no ledger, as is usual outside dsh. It carries the demo's captions."""

    def __init__(self, goal: str, clock: Clock, captions: Sequence[tuple[int, str]] = ()) -> None:
        super().__init__(goal, (), clock)
        self.goal, self.trouble, self._captions = goal, Trouble("source_missing", goal), captions

    def read(self) -> bytes:
        now = self._clock.now()
        self.remark = next((text for time, text in reversed(self._captions) if time <= now), "")
        return b""


def open_demo(wall: Clock, thresholds: Thresholds) -> tuple[ReadScheduler, Clock]:
    start, options = wall.now(), Options(thresholds=thresholds)
    main, hanging = scenes.main_scene(start), scenes.hanging_scene(start)
    asking, working = scenes.asking_scene(start), scenes.working_scene(start)
    clock = DemoClock(wall, main.skip_at)

    def log(writes: Sequence[Write]) -> Reading:
        return Reading(ScriptedSource(_("a log in memory"), writes, clock), options)

    def goal(ledger: Source, host: str, id: str, writes: Sequence[Write]) -> Subject:
        session = Session(formats.named(host), id, options, None, follow=True)
        session.root.readings = [log(writes)]
        record = Reading(ledger, replace(options, goal_id=ledger.goal))
        return Subject(record, bound=[session])

    flaky_tests = MissingLedger("fix-flaky-tests", clock, main.captions)
    upgrade_deps = ScriptedSource(_("a ledger in memory"), hanging.ledger, clock)
    subjects = [
        goal(flaky_tests, "codex", main.log.session, main.log.writes),
        goal(upgrade_deps, "dsh", hanging.session, hanging.log),
        goal(MissingLedger("add-dark-mode", clock), "claude", asking.session, asking.writes),
        Subject(log(working.writes)),
    ]
    return ReadScheduler(subjects), clock
