"""Shared by the tests: fixtures, and reading bytes the way the commands do."""

import json
from itertools import cycle
from pathlib import Path

from diagtui.cli.arguments import parse
from diagtui.cli.request import Request
from diagtui_core.evidence import Options
from diagtui_core.instants import Instant, parse_instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import View
from diagtui_core.sources import CHUNK_BYTES, Source

ROOT = Path(__file__).parent.parent
CONFORMANCE = ROOT / "fixtures/conformance"
RECORDINGS = ROOT / "fixtures/recordings"


def rows_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


class Drip(Source):
    """Gives bytes in chunks of the given sizes, and seems to end after each, as a growing file does."""

    def __init__(self, data, sizes=(CHUNK_BYTES,)):
        super().__init__("drip")
        self.data, self._sizes = data, cycle(sizes)
        self.size = 0

    def read(self):
        data = self.data[self.position : self.size]
        self.position += len(data)
        return data

    def read_line_at(self, offset):
        return self.data[offset:].splitlines()[0]

    def wait(self):
        before, self.size = self.size, min(self.size + next(self._sizes), len(self.data))
        return self.size > before


def read(data, sizes=(CHUNK_BYTES,), input_format=None, **options):
    reading = Reading(Drip(data, sizes), Options(**options), input_format)
    reading.read_all()
    assert reading.failure is None, reading.failure
    return reading.evidence


def view_at(as_of=None, **fields):
    return View(parse_instant(as_of) if as_of else Instant(0), **fields)


def codes(snapshot, resolved=None):
    return {f.code for f in snapshot.findings if resolved is None or f.resolved == resolved}


def assert_truth(snapshot, truth):
    """Checks what every format's truth.jsonl says of findings."""
    assert set(truth["open"]) <= codes(snapshot, resolved=False)
    assert set(truth.get("resolved", ())) <= codes(snapshot, resolved=True)
    assert not set(truth.get("absent", ())) & codes(snapshot)
    if truth.get("quiet"):
        assert snapshot.worst_open is None, snapshot.findings


class Watching:
    """Follows as the dashboard does, from real arguments, against a wall clock that the test moves."""

    def __init__(self, *words, now=1_788_264_000_000_000):
        self.now = now
        self.request = Request(parse([*map(str, words)]))
        self.request.clock.now = lambda: self.now
        self.scheduler = self.request.scheduler()

    @property
    def subject(self):
        (subject,) = self.scheduler.subjects
        return subject

    def read(self, after=2):
        self.now += int(after * 1_000_000)
        for _ in range(2):
            self.scheduler.poll(self.now)
            while self.scheduler.step(self.now):
                pass

    def look(self, after=2):
        self.read(after)
        return self.subject.snapshot(self.request.clock.view_of(self.subject))
