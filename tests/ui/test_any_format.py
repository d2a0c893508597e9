"""A format that the dashboard has never heard of, with no pages, words of its own, and many findings."""

from pathlib import Path

import pytest

from diagtui.__main__ import main
from diagtui_core import formats
from diagtui_core.evidence import Evidence
from diagtui_core.formats.format import Format
from diagtui_core.snapshot import VALID, Badge, Finding, Integrity, Severity, Snapshot, Tone, View
from diagtui_core.timeline.history import History, Label
from diagtui_core.wording.phrases import phrase
from tests.ledgers import START_MICROS
from tests.support import RECORDINGS
from tests.ui.driving import append, dashboard, here, press, running, text_of

pytestmark = pytest.mark.anyio
DRIP = b'{"drip": 1}\n'
SOGGY = Integrity("soggy", Tone.WARNING, rank=2)


class Drips(Evidence):
    def __init__(self, options):
        super().__init__(options)
        self.history = History()
        self.history.add_owner("")

    def feed(self, data, arrived=None):
        for _ in range(data.count(b"\n")):
            line = len(self.history) + 1
            self.history.append(START_MICROS + line * 1000, line, 0, self.history.label_id(Label("drip")), 0)

    def reach_end(self):
        pass

    def catch_up(self):
        return False

    def receipt(self, view=None):
        return {}

    def snapshot(self, view):
        leaks = (
            Finding("leak", Severity.WARNING, phrase("漏水 {n}。", n=n), n, time=START_MICROS + n * 1000)
            for n in range(1, self.count_in(view) + 1)
        )
        return Snapshot(
            format="drips",
            name=None,
            stage=Badge("dripping", Tone.ACTIVE),
            integrity=SOGGY,
            visibility=Badge("damp", Tone.INFO, "Only drips show"),
            last_seen=None,
            findings=tuple(leaks),
        )


@pytest.fixture(autouse=True)
def drips(added_formats):
    formats.add_format(
        Format(name="drips", recognises=lambda line: b"drip" in line, evidence=Drips, statuses=(VALID, SOGGY))
    )


@pytest.mark.parametrize("size", [(50, 20), (160, 40)])
async def test_it_gets_every_screen(size):
    Path("tap.jsonl").write_bytes(DRIP * 3)
    async with running(dashboard("."), size) as pilot:
        assert "leak" in text_of(pilot.app)
        text = await press(pilot, "enter")
        assert "stage dripping" in text and "integrity soggy" in text and "Only drips show" in text
        append(Path("tap.jsonl"), DRIP)
        assert "4 open" in await press(pilot)
        assert "Line 2: drip" in await press(pilot, "j", "enter", "3", "9")
        assert "event 1/4" in await press(pilot, "w")
        assert "soggy" in await press(pilot, "tab", "i", "G")


@pytest.mark.parametrize(("word", "code"), [("soggy", 1), ("degraded", 1), ("invalid", 0)])
def test_its_own_integrity_word_has_its_rank_in_a_check(capsys, word, code):
    Path("tap").write_bytes(DRIP)
    assert main(["check", "./tap", "--fail-on", word]) == code
    assert "integrity soggy" in capsys.readouterr().out


@pytest.mark.parametrize("command", ["explain", "list", "status"])
def test_a_plain_command_tells_of_it(capsys, command):
    Path("tap").write_bytes(DRIP)
    assert (main([command, "./tap"]), "soggy" in capsys.readouterr().out) == (0, True)


async def test_thousands_of_findings_are_worded_only_as_they_come_into_sight(monkeypatch):
    Path("tap").write_bytes(DRIP * 8_000)
    worded, words = set(), View.words
    monkeypatch.setattr(View, "words", lambda view, found: worded.add(found.line) or words(view, found))
    async with running(dashboard("./tap")) as pilot:
        assert "漏水 8,000。" in await press(pilot, "G")
    assert len(worded) < 150


async def test_a_file_of_no_known_format_leads_with_that():
    async with running(dashboard(here(RECORDINGS / "loopx/truth.jsonl"))) as pilot:
        text = await press(pilot)
        assert "CANNOT TELL   This file is of no format" in text and "▌error    unknown file format" in text
