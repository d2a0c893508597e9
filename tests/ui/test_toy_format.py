"""A session log's format that exists only here gets everything, for the price of a parser."""

import json
from pathlib import Path

import pytest

from diagtui.__main__ import main
from diagtui_core import formats
from diagtui_core.agent import acts
from diagtui_core.agent.parsing import Parser
from diagtui_core.formats.format import Format
from diagtui_core.instants import SECOND
from tests.ledgers import START_MICROS, at
from tests.ui.driving import append, dashboard, press, running

pytestmark = pytest.mark.anyio
LOG = Path("toy.jsonl")


class Toy(Parser):
    def read(self, line, number):
        _mark, second, verb, *words = line.decode().split()
        time, self.info.id = START_MICROS + int(second) * SECOND, "plaything"
        match verb, words:
            case "hears", _:
                return [acts.TurnStarted(time, number), acts.Prompted(time, number)]
            case "tries", [tool, *arguments]:
                answered = acts.ModelAnswered(time, number, "tin", acts.Tokens(90, 0, 10))
                return [answered, acts.CallRequested(time, number, 1, tool, digest=hash((tool, *arguments)))]
            case "gets", [outcome, *result]:
                return [acts.CallEnded(time, number, 1, acts.Outcome(outcome), hash(tuple(result)))]
        return [acts.TurnEnded(time, number, acts.Ending(verb))]


def written(*doings, start=1):
    return "".join(f"toy: {second} {doing}\n" for second, doing in enumerate(doings, start)).encode()


HEALTHY = written("hears PRIVATE", "tries wind PRIVATE", "gets ok PRIVATE", "completed")
LOOPING = written("hears PRIVATE", *["tries spin PRIVATE", "gets ok PRIVATE"] * 15, start=5)


@pytest.fixture(autouse=True)
def toy(added_formats):
    formats.add_format(Format(name="toy", recognises=lambda line: line.startswith(b"toy:"), parser=Toy))


@pytest.fixture
def answer(capsys):
    def run(*words, second=60):
        code = main([*map(str, words), "--as-of", at(second), "--format", "json"])
        said = capsys.readouterr().out
        assert "PRIVATE" not in said
        return code, json.loads(said)

    return run


@pytest.mark.parametrize(
    ("more", "second", "found"),
    [
        (b"", 60, []),
        (LOOPING, 60, ["tool_loop"]),
        (written("hears", "tries wind", start=5), 900, ["tool_stalled"]),
        (written("hears", "failed", start=5), 60, ["turn_failed"]),
        (b"toy: PRIVATE\n", 60, ["line_unreadable"]),
    ],
    ids=["healthy", "loop", "stall", "failure", "damage"],
)
def test_it_is_recognised_and_judged_by_the_shared_rules(answer, more, second, found):
    LOG.write_bytes(HEALTHY + more)
    _code, explained = answer("explain", LOG, second=second)
    assert (explained["format"], [finding["code"] for finding in explained["findings"]]) == ("toy", found)
    assert answer("check", LOG, "--fail-on", "warning", second=second)[0] == bool(found)


def test_it_is_listed_and_its_usage_is_told(answer):
    LOG.write_bytes(HEALTHY + LOOPING)
    (session,) = answer("list", ".")[1]["sessions"]
    assert (session["session_id"], session["host"]) == ("plaything", "toy")
    assert session["worst_finding"]["code"] == "tool_loop"
    usage = answer("usage", LOG, "--input-format", "toy")[1]
    assert (usage["totals"]["tool_calls"], usage["totals"]["output_tokens"]) == (16, 160)


@pytest.mark.parametrize("size", [(80, 24), (160, 40)])
async def test_it_gets_the_table_following_every_tab_and_replay(size):
    LOG.write_bytes(HEALTHY)
    async with running(dashboard("."), size) as pilot:
        text = await press(pilot)
        assert "plaything" in text and "idle" in text
        await press(pilot, "enter")
        append(LOG, LOOPING)
        tabs = {
            "1": "going in circles",
            "2": "×15 call",
            "3": "completed",
            "4": "wind",
            "5": "valid",
            "6": "tin",
        }
        for key, expected in tabs.items():
            text = await press(pilot, key)
            assert "stuck" in text.lower() and expected in text and "PRIVATE" not in text, text
        text = await press(pilot, "1", "r", "g")
        assert "REPLAY" in text and "stuck" not in text.lower()
        assert "STUCK" in await press(pilot, "G")


def test_a_repeated_name_or_code_is_refused():
    with pytest.raises(ValueError, match="toy already"):
        formats.add_format(formats.named("toy"))
    (codes := Path("codes.toml")).write_text(
        '[tool_loop]\nkind = "finding"\nmeaning = "Another."\nproduced_by = ""\nlands_in = ""\nlook_at = ""\n'
    )
    with pytest.raises(ValueError, match="repeats the code tool_loop"):
        formats.add_format(Format(name="twin", recognises=bool, parser=Toy, codes=codes))
    assert "twin" not in formats.names() and formats.look_up("tool_loop").format == "any"
