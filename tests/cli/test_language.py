"""Which language is spoken, and what never changes with it."""

import json
import os
import re
import subprocess
import sys

import pytest
from wcwidth import wcswidth

from diagtui.cli.arguments import COMMANDS
from tests.chinese import flaws_in, is_in_chinese
from tests.health_server import ATTENTION, READINESS, HealthServer, attention, readiness
from tests.recorded_agents import ROWS, home_of, log_of, row_id, row_named
from tests.support import CONFORMANCE, RECORDINGS, ROOT

AS_OF = ("--as-of", "2027-01-01T00:00:00Z")
HEALTHY = RECORDINGS / "loopx/healthy.ndjson"
FOLDERS = [RECORDINGS / name for name in ("loopx", "observation", "stream")]
FOLDERS += [CONFORMANCE / "loopx", CONFORMANCE / "observation", ROOT / "fixtures/cases"]
LOCALE = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")


def records_in(folder):
    return sorted(path for path in folder.iterdir() if path.suffix in (".ndjson", ".jsonl", ".sse"))


def write_config(home, text):
    path = home / ".config/diagtui/config.toml"
    path.parent.mkdir(parents=True)
    path.write_text(text)


def assert_unchanged(diagtui, *words):
    english = diagtui(*words, "--lang", "en")
    assert english.out or english.err
    assert diagtui(*words, "--lang", "zh") == english


def assert_translated(diagtui, *words):
    """It is judged alike: the exit code is the same, and so are the codes that are named."""
    english, chinese = (diagtui(*words, "--lang", language) for language in ("en", "zh"))
    codes = re.compile(r"\b[a-z]+(?:_[a-z0-9]+)+\b", re.ASCII).findall
    assert (chinese.code, set(codes(chinese.out))) == (english.code, set(codes(english.out)))
    assert is_in_chinese(chinese.out + chinese.err)
    assert flaws_in(chinese.out + chinese.err) == []


def assert_both_of_a_record(diagtui, source, when):
    for command in (["explain"], ["check"], ["usage"], ["list"], ["compare", HEALTHY]):
        assert_unchanged(diagtui, *command, source, *when, "--format", "json")
        assert_translated(diagtui, *command, source, *when)
    for style in ("text", "json", "markdown"):
        assert_unchanged(diagtui, "status", source, *when, "--with-receipt", "--format", style)
    assert_unchanged(diagtui, "receipt", source)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_only_what_is_for_people_changes_with_a_record(diagtui, folder):
    for source in records_in(folder):
        assert_both_of_a_record(diagtui, source, AS_OF)


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_only_what_is_for_people_changes_with_a_session_log(diagtui, row):
    assert_both_of_a_record(diagtui, log_of(row), ("--as-of", row["as_of"]))


@pytest.mark.parametrize(
    "words",
    [["doctor"], ["doctor", "--goal-id", "nobody"], ["codes"], ["codes", "tool_loop"], ["codes", "tool_lop"]],
    ids=" ".join,
)
def test_only_what_is_for_people_changes_without_a_record(diagtui, monkeypatch, home, words):
    write_config(home, "belll = true\n")
    monkeypatch.setenv("HOME", str(home_of(row_named("codex/goal-usage-limit-log-absent"))))
    assert_unchanged(diagtui, *words, "--format", "json")
    assert flaws_in("".join(diagtui(*words, "--lang", "zh", "--format", "markdown")[1:])) == []
    assert is_in_chinese("".join(diagtui(*words, "--lang", "zh")[1:]))


def test_only_what_is_for_people_changes_with_a_server(diagtui, monkeypatch):
    monkeypatch.setattr("diagtui.clock.Clock.now", lambda _clock: 1_788_264_000_000_000)
    with HealthServer({READINESS: readiness(["a", "b"], ["c"]), ATTENTION: attention("waiting")}) as server:
        assert_unchanged(diagtui, "server", server.url, "--format", "json")
        assert_translated(diagtui, "server", server.url)


def test_watch_prints_the_same_json():
    def watch(*words):
        command = [sys.executable, "-m", "diagtui", "watch", RECORDINGS / "loopx/api-outage.ndjson", *AS_OF]
        return subprocess.run([*command, "--fail-on", "error", *words], capture_output=True, timeout=60)

    english, chinese = (watch("--format", "json", "--lang", language) for language in ("en", "zh"))
    assert (chinese.returncode, chinese.stdout, chinese.stderr) == (1, english.stdout, english.stderr)
    assert "failed" in json.loads(chinese.stdout.splitlines()[0])["findings"][0]["message"]
    text = watch("--lang", "zh").stdout.decode()
    assert is_in_chinese(text)
    assert flaws_in(text) == []


@pytest.mark.parametrize(
    ("locale", "language"),
    [
        ({}, "en"),
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_TW.Big5"}, "zh"),
        ({"LANG": "zh-Hans"}, "zh"),
        ({"LANG": "zha_CN"}, "en"),
        ({"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "C"}, "en"),
        ({"LC_MESSAGES": "en_GB", "LC_ALL": "zh_SG"}, "zh"),
        ({"LC_ALL": "", "LANG": "zh"}, "zh"),
        ({"LC_ALL": "zh_CN", "LANGUAGE": "en_US:zh_CN"}, "en"),
        ({"LC_ALL": "fr_FR", "LANGUAGE": "fr:zh_CN:en"}, "zh"),
    ],
    ids=str,
)
def test_the_locale_chooses(diagtui, monkeypatch, locale, language):
    for name in LOCALE:
        monkeypatch.setenv(name, locale.get(name, ""))
    assert is_in_chinese(diagtui("codes", "valid").out) == (language == "zh")


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS)], ids=str)
def test_the_flag_beats_the_config_and_that_beats_the_locale(diagtui, home, command):
    write_config(home, 'lang = "zh"\n')
    assert diagtui(*command, "--help").out.startswith("用法：diagtui")
    assert diagtui("--lang", "en", *command, "--help").out.startswith("usage: diagtui")
    assert diagtui(*command, "--help", "--no-config").out.startswith("usage: diagtui")
    assert diagtui(*command, "--help", "--no-config", "--lang=zh").out.startswith("用法：diagtui")


@pytest.mark.parametrize("columns", [50, 80])
def test_help_wraps_by_cells(diagtui, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    text = diagtui("check", "--help", "--lang", "zh").out
    lines = text[text.index("位置参数：") :].splitlines()
    assert max(wcswidth(line) for line in lines if is_in_chinese(line)) in range(columns - 6, columns - 1)
    assert not any(line.lstrip().startswith(tuple("，。、；：）")) for line in lines)
    assert flaws_in(text) == []


def test_only_the_chinese_help_says_that_a_model_translated(diagtui):
    assert "由模型生成" in diagtui("--help", "--lang", "zh").out
    assert diagtui("--help").out.endswith("lists a command's flags.\n")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["explain", "nothing"], "nothing 不存在"),
        (["explain", "."], "explain 需要一个 --goal-id"),
        (["list", "--since"], "参数 --since：需要一个值"),
        (["list", "--max-tokens", "x"], "不是有效的 int 值"),
        (["list", "--format", "xml"], "无效的取值"),
        (["list", "--bogus"], "无法识别：--bogus（参见 diagtui list --help）"),
        (["server"], "缺少必需的参数：URL"),
        (["explain", "x" * 300], "文件名过长"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_errors_are_translated(diagtui, words, said):
    outcome = diagtui("--lang", "zh", *words)
    assert outcome.code == 2
    assert said in outcome.err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('lang = "zh"\nbell = 3\n', "取值有误（"),
        ('lang = "zh"\nsince = "soon"\n', "since：soon 不是时长"),
        ('lang = "zh_CN"\n', "lang: zh_CN is not zh or en"),
        ('lang = "zh"\n[[', "config "),
    ],
)
def test_a_bad_config_is_refused_in_its_language_if_that_can_be_read(diagtui, home, text, said):
    write_config(home, text)
    outcome = diagtui("list")
    assert outcome.code == 2
    assert said in outcome.err


def test_a_table_aligns_in_cells(diagtui):
    lines = diagtui("list", RECORDINGS / "loopx", *AS_OF, "--lang", "zh").out.splitlines()
    title = wcswidth(lines[0][: lines[0].index("计数")])
    assert {wcswidth(line[: line.rindex("turn ")]) for line in lines[1:] if "步骤" in line} == {title}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_ascii_changes_the_drawing_and_keeps_the_names(diagtui, home, language):
    (home / "账本é.ndjson").write_bytes(b"")
    text = diagtui("list", HEALTHY, "账本é.ndjson", "--ascii", "--lang", language).out
    assert "账本é" in text
    assert not re.search("[▁-█]", text)


@pytest.mark.parametrize(
    ("environ", "opening"),
    [({"LC_ALL": "zh_XX.UTF-8"}, "用法"), ({"LANG": "zh_CN", "PYTHONIOENCODING": "ascii"}, "\\u7528")],
)
def test_a_locale_that_is_not_installed_and_an_output_that_cannot_hold_chinese(environ, opening):
    kept = {name: value for name, value in os.environ.items() if name not in LOCALE}
    done = subprocess.run(
        [sys.executable, "-m", "diagtui", "--help"], env=kept | environ, capture_output=True
    )
    assert (done.returncode, done.stdout.decode()[: len(opening)]) == (0, opening)


def test_the_python_api_speaks_english_whatever_the_locale():
    program = (
        "import diagtui_core\ntry: diagtui_core.read('nothing')\nexcept Exception as error: print(error)"
    )
    done = subprocess.run([sys.executable, "-c", program], env={"LANGUAGE": "zh"}, capture_output=True)
    assert done.stdout == b"nothing does not exist\n"
