"""The Chinese catalogue holds every message of the source, and no other. `make catalogue` updates it."""

import argparse
import ast
import re
from pathlib import Path
from string import Formatter

import pytest

from diagtui.cli.parser import ARGPARSE_MESSAGES
from diagtui_core.instants import SECOND
from diagtui_core.wording.chinese import COMPILED, words_of
from diagtui_core.wording.language import _, speak
from diagtui_core.wording.phrases import counted, phrase
from diagtui_core.wording.text import age, duration, elapsed, listing, sentences
from tests.chinese import flaws_in
from tools import catalogue

CATALOGUE = catalogue.committed()
MESSAGES = [message for message in CATALOGUE if message.id]
# Each form of each message, beside its translation.
PAIRS = [
    pair
    for m in MESSAGES
    for pair in (zip(m.id, m.string, strict=True) if m.pluralizable else [(m.id, m.string)])
]


def placeholders(text):
    named = {(name, spec, conversion) for _text, name, spec, conversion in Formatter().parse(text) if name}
    return named | set(re.findall(r"%(?:\(\w+\))?[sr]", text))


def test_it_has_the_messages_of_the_source_and_no_other():
    source = {(message.context, message.id) for message in catalogue.extracted() if message.id}
    held = {(message.context, message.id) for message in MESSAGES}
    assert (source - held, held - source, list(CATALOGUE.obsolete)) == (set(), set(), [])


def test_no_message_hides_in_an_f_string():
    """Babel finds those on some versions of Python only."""
    hidden = [
        f"{path.name}:{call.lineno}"
        for package in catalogue.PACKAGES
        for path in (catalogue.ROOT / package).rglob("*.py")
        for string in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(string, ast.JoinedStr)
        for call in ast.walk(string)
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") in catalogue.KEYWORDS
        if isinstance(call.args[0], ast.Constant)
    ]
    assert hidden == []


def test_every_message_is_translated_and_none_is_fuzzy():
    assert [english for english, chinese in PAIRS if not chinese] == []
    assert [message.id for message in MESSAGES if message.fuzzy] == []


def test_placeholders_match_with_their_formats():
    assert [pair for pair in PAIRS if placeholders(pair[0]) != placeholders(pair[1])] == []


def test_flags_and_codes_are_left_as_they_are():
    names = re.compile(r"--[a-z][a-z0-9-]+|\b[a-z]+(?:_[a-zN]+)+\b", re.ASCII).findall
    assert [pair for pair in PAIRS if not set(names(pair[0])) <= set(names(pair[1]))] == []


def test_it_is_spaced_and_punctuated_as_chinese():
    assert flaws_in("\n".join(chinese for _english, chinese in PAIRS)) == []
    assert [chinese for _english, chinese in PAIRS if re.search("[一-鿿]{|}[一-鿿]", chinese)] == []


def test_the_compiled_catalogue_is_not_stale():
    assert COMPILED.read_bytes() == catalogue.compiled(CATALOGUE)


def test_the_header_says_who_translated():
    assert "model-made" in CATALOGUE.header_comment


def test_argparse_still_has_the_messages_that_we_translate():
    source = Path(argparse.__file__).read_text("utf-8")
    assert [message for message in ARGPARSE_MESSAGES if message not in source] == []


def test_a_space_stands_only_between_chinese_and_latin():
    speak("zh")
    running = _("running {tool}")
    assert [running.format(tool=tool) for tool in ("bash", _("a tool"))] == [
        "正在运行 bash",
        "正在运行某个工具",
    ]
    assert running.format(tool="我的 工具") == "正在运行我的 工具"
    assert (age(65 * SECOND), age(65 * SECOND, short=True)) == ("1 分 05 秒前", "1m 05s 前")
    assert (elapsed(7500 * SECOND), duration(7500 * SECOND)) == ("2 小时 05 分", "2h 05m")
    assert elapsed(562 * 86_400 * SECOND, short=True) == "562d"
    assert listing("abcde") == "a、b、c 及另外 2 个"
    assert sentences(["一句。", "Turn 3 失败。"]) == "一句。Turn 3 失败。"
    assert _("") == ""


@pytest.mark.parametrize(
    ("count", "words"), [(1, "Turn 7 失败。"), (1200, "有 1,200 个 turn 失败，最近的是 turn 7。")]
)
def test_a_phrase_takes_the_language_in_which_it_is_read(count, words):
    failed = counted("Turn {turn} failed.", "{count} turns failed, up to turn {turn}.", count, turn=7)
    said = phrase("{message} It began at {since:time}.", message=failed, since=0)
    assert said.words().endswith(". It began at 00:00:00.")
    speak("zh")
    assert said.words() == f"{words}始于 00:00:00。"


def test_punctuation_stays_with_its_word():
    assert words_of("见（如 a_b），再看「用量」。") == [
        "见",
        "（如",
        " ",
        "a_b），",
        "再",
        "看",
        "「用",
        "量」。",
    ]
