"""The demo's sources, which deliver the scripted writes as the clock reaches them."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter

from diagtui.clock import Clock
from diagtui.demo import scenes
from diagtui.demo.agent import Write
from diagtui_core import formats
from diagtui_core.evidence import Options, Thresholds
from diagtui_core.monitor.scheduler import ReadScheduler
from diagtui_core.prices import PriceList
from diagtui_core.reading import Reading
from diagtui_core.sources import Source
from diagtui_core.subjects.session import Session
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.language import _


class DemoClock(Clock):
    """The wall clock, under a badge which says that nothing is real."""

    def __init__(self, wall: Clock) -> None:
        super().__init__(wall.fixed, wall.zone)
        self._wall = wall

    def now(self) -> int:
        return self._wall.now()

    @property
    def mode(self) -> str:
        return _("DEMO")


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


def open_demo(wall: Clock, thresholds: Thresholds) -> tuple[ReadScheduler, Clock]:
    start, clock = wall.now(), DemoClock(wall)
    options = Options(thresholds=thresholds, prices=PriceList(deferred=True))

    def log(writes: Sequence[Write]) -> Reading:
        return Reading(ScriptedSource(_("a log in memory"), writes, clock), options)

    agent = scenes.hanging_goal(start)
    session = Session(formats.named("dsh"), agent.session, options, None, follow=True)
    session.root.readings = [log(agent.log)]
    goal = Subject(
        Reading(ScriptedSource(_("a ledger in memory"), agent.ledger, clock), options), bound=[session]
    )
    plain = (scenes.asking, scenes.failing, scenes.finishing, scenes.working, scenes.closed)
    return ReadScheduler([*(Subject(log(scene(start).writes)) for scene in plain), goal]), clock
