"""The dashboard in Chinese. test_snapshots.py has its pictures."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from diagtui.ui.lines import at_most, clipped, styled, width_of, wrapped
from diagtui_core.wording.language import speak
from tests.chinese import flaws_in
from tests.support import CONFORMANCE, RECORDINGS
from tests.ui.driving import agent, dashboard, here, press, recording, running, text_of, with_harness

pytestmark = pytest.mark.anyio

SUBJECTS = {
    "log": lambda: agent("codex/subagents-healthy"),
    "goal": lambda: with_harness("hang-turn2"),
    "ledger": lambda: dashboard(here(CONFORMANCE / "loopx/rejected-control_field_rejected.ndjson")),
    "observation": lambda: dashboard(here(RECORDINGS / "observation/timeout.jsonl")),
    "stream": lambda: dashboard(here(RECORDINGS / "stream/tool-loop.sse")),
    "demo": lambda: dashboard("--demo", "--no-reveal"),
}
TOUR = ["enter"] + [key for tab in "123456" for key in (tab, "E", "i", "escape")]
TOUR += ["1", "s", "escape", "r", "S", "escape", "question_mark", "G", "escape", "ctrl+p", "escape", "escape"]
CHINESE = st.lists(
    st.sampled_from(["账本", "完整性，", "（见上）", " turn 3 ", "失败。", " a_b，重放"]), min_size=1
)


@pytest.fixture(autouse=True)
def chinese():
    speak("zh")


def text_in(line):
    return "".join(run.text for run in line)


@pytest.mark.parametrize("width", [50, 80])
@pytest.mark.parametrize("subject", SUBJECTS)
async def test_every_screen_is_chinese_and_fills_its_cells_exactly(subject, width):
    async with running(SUBJECTS[subject](), (width, 24)) as pilot:
        for key in TOUR:
            text = await press(pilot, key)
            assert set(map(cell_len, text.splitlines())) == {width}, text
            assert flaws_in(text) == []


async def test_the_palette_searches_in_chinese():
    async with running(recording("healthy")) as pilot:
        found = await press(pilot, "ctrl+p", *"完整")
        assert "页签：完整性" in found
        assert "主题" not in found
        assert "针对整个账本" in await press(pilot, "enter")


async def test_the_table_is_filtered_by_its_chinese_words():
    async with running(dashboard("--demo")) as pilot:
        assert "upgrade-deps" in await press(pilot, "escape")
        found = await press(pilot, "slash", *"等你", "enter")
        assert "待批准" in found
        assert "upgrade-deps" not in found


async def test_help_says_that_a_model_translated():
    async with running(recording("healthy")) as pilot:
        assert "由模型生成" in await press(pilot, "question_mark", "G")


async def test_ascii_changes_the_drawing_and_keeps_the_words():
    async with running(recording("api-outage", "--ascii")) as pilot:
        drawn = text_of(pilot.app)
        assert "完整性" in drawn
        assert "??" not in drawn
        assert not any("\x7f" < character < "\u3000" for character in drawn)


@given(CHINESE, st.integers(8, 40))
def test_wrapping_loses_nothing_and_strands_no_punctuation(parts, width):
    text = "".join(parts)
    lines = wrapped([styled(text)], width)
    assert "".join(map(text_in, lines)).replace(" ", "") == text.replace(" ", "")
    for line in lines:
        assert width_of(line) <= width
        assert not text_in(line).startswith(tuple("，。）"))
        assert not text_in(line).endswith("（")


def test_a_number_stays_with_its_unit():
    lines = wrapped([styled("已超过 9 分 50 秒")], 9)
    assert [text_in(line).strip() for line in lines] == ["已超过", "9 分", "50 秒"]


def test_a_cut_leaves_no_half_character_and_no_stray_space():
    assert [text_in(clipped([styled("完整性回执")], width)) for width in (5, 6, 7)] == [
        "完整…",
        "完整…",
        "完整性…",
    ]
    assert text_in(at_most(wrapped([styled("账本（见上）")], 7), 1, 7)[0]) == "账本（…"
