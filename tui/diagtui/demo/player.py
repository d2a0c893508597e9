"""Plays the scripts against a clock, as sources."""

from collections.abc import Sequence

from diagtui.clock import Clock
from diagtui.demo import observation_run, run_stream, scenes
from diagtui.demo.agent import Write
from diagtui_core import formats
from diagtui_core.evidence import Options, Thresholds
from diagtui_core.instants import SECOND
from diagtui_core.reading import Reading
from diagtui_core.sources import Source
from diagtui_core.watch.board import Board
from diagtui_core.watch.joining import Joined
from diagtui_core.watch.session import Session
from diagtui_core.watch.subject import Subject

_SKIP_AFTER = 3 * SECOND
_SKIP_SPEED = 60
_SKIP_LASTS = 5 * SECOND


class DemoClock(Clock):
    """Runs fast for a few seconds, so that nobody waits five minutes for a stall."""

    def __init__(self, wall: Clock, skip_at: int) -> None:
        super().__init__(wall.fixed, wall.zone)
        self._wall = wall
        self._skip_at = skip_at

    def now(self) -> int:
        wall = self._wall.now()
        return wall + (_SKIP_SPEED - 1) * min(max(wall - self._skip_at, 0), _SKIP_LASTS)

    @property
    def mode(self) -> str:
        return f"DEMO {_SKIP_SPEED}x" if 0 < self._wall.now() - self._skip_at < _SKIP_LASTS else "DEMO"

    @property
    def tick_seconds(self) -> float:
        """No file changes to wake the feed while the scripts play."""
        return 0.1 if self._wall.now() < self._skip_at + _SKIP_LASTS else super().tick_seconds


class Script(Source):
    """Gives each write once the clock has reached it."""

    def __init__(
        self, name: str, writes: Sequence[Write], clock: Clock, captions: Sequence[tuple[int, str]] = ()
    ):
        super().__init__(name)
        self._writes, self._clock, self._captions = writes, clock, captions

    def read(self) -> bytes:
        now = self._clock.now()
        due = [write for write in self._writes if write[0] <= now]
        self.modified = due[-1][0] if due else None
        self.remark = next((f"Demo: {text}" for time, text in reversed(self._captions) if time <= now), "")
        data = b"".join(data for _, data in due)[self.position :]
        self.position += len(data)
        return data

    def read_line_at(self, offset: int) -> bytes:
        return b"".join(data for _, data in self._writes)[offset:].partition(b"\n")[0]


def open_demo(wall: Clock, thresholds: Thresholds) -> tuple[Board, Clock]:
    start = wall.now()
    story = scenes.main_story(start)
    clock = DemoClock(wall, story.hangs_at + _SKIP_AFTER)
    ending = (
        story.hangs_at + 300 * SECOND,
        "a stall. Try r to replay, 2 to 5 for more, Esc for other sources.",
    )
    options = Options(thresholds=thresholds)
    session = Session(formats.named("dsh"), story.agent.session, options, None, follow=True)
    session.root.readings = [Reading(Script("demo log", story.agent.log, clock), options)]
    ledger = Script("demo ledger and harness log", story.agent.ledger, clock, [*story.captions, ending])
    subjects = [
        Subject(Reading(ledger, options), join=lambda _record, _now: Joined([session])),
        Subject(Reading(Script("demo ledger", scenes.ledger_only_story(start).ledger, clock), options)),
    ]
    for name, script in (("observation-run", observation_run.script), ("run-stream", run_stream.script)):
        writes = [(start + round(seconds * SECOND), data) for seconds, data in script(start)]
        subjects.append(Subject(Reading(Script(name, writes, clock), options)))
    return Board(subjects), clock
