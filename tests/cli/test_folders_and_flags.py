"""Set-ups of folders, flags and configs. Where LoopX has an answer, the real one gives it."""

import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import tarfile

import pytest
from rich.cells import cell_len

from diagtui.cli.arguments import parse
from diagtui.cli.dashboard import launch_for
from diagtui.cli.request import Request
from diagtui_core.formats.loopx.naming import older_name
from diagtui_core.sources.zstandard import zstd
from tests.ledgers import GOAL, at, event, lines, stats, store, work_a_turn, worked, written
from tests.support import RECORDINGS, Watching, read

HEALTHY = written(worked(2))
SOON = ("--as-of", at(600))


def failed():
    agent = worked(0)
    work_a_turn(agent, "error")
    return written(agent)


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def registry(path, root):
    return put(path, json.dumps({"common_runtime_root": str(root), "goals": []}))


def loopx_s_projection(*flags):
    command = ["--format", "json", "reliability-diagnostics", "status", "--goal-id", GOAL]
    done = subprocess.run(
        [sys.executable, "-m", "loopx.cli", *flags, *command], capture_output=True, check=True
    )
    return json.loads(done.stdout)["projection"]


def by_flag(home, _):
    return "--registry", registry(home / "a/r.json", home / "theirs")


def by_variable(home, monkeypatch):
    monkeypatch.setenv("LOOPX_REGISTRY", str(registry(home / "a/r.json", "../theirs")))


def by_project(home, monkeypatch):
    registry(home / "project/.loopx/registry.json", "~/theirs")
    monkeypatch.chdir(home / "project")


def by_link(home, monkeypatch):
    (home / "deep/project/.loopx").mkdir(parents=True)
    (home / "deep/project/.loopx/registry.json").symlink_to(registry(home / "dotfiles/r.json", "../theirs"))
    monkeypatch.chdir(home / "deep/project")


def by_global_registry(home, _):
    registry(home / ".loopx/registry.global.json", home / "theirs")


@pytest.mark.parametrize("naming", [by_flag, by_variable, by_project, by_link, by_global_registry])
def test_a_registry_s_root_is_read_though_another_has_a_newer_ledger(diagtui, home, monkeypatch, naming):
    os.utime(store(home / "theirs", failed()), (1, 1))
    other = store(home / ".loopx", HEALTHY)
    flags = naming(home, monkeypatch) or ()
    ours = diagtui("status", "--goal-id", GOAL, "--format", "json", *flags)
    assert ours.json["projection"] == loopx_s_projection(*flags)
    assert ours.json["projection"]["stage"] == "errored"
    assert (str(other) in ours.err) == (not flags)
    assert diagtui("check", "--goal-id", GOAL, *SOON, *flags).code == 1
    assert diagtui("check", "--goal-id", GOAL, *SOON, "--runtime-root", home / ".loopx").code == 0


def test_a_named_registry_s_root_is_the_only_one_even_without_a_ledger(diagtui, home):
    store(home / ".loopx", HEALTHY)
    flags = by_flag(home, None)
    ours = diagtui("status", "--goal-id", GOAL, "--format", "json", *flags)
    assert ours.json["projection"] == loopx_s_projection(*flags)
    assert diagtui("check", "--goal-id", GOAL, *SOON, *flags).code == 1


def test_the_observer_s_ledger_is_followed_until_the_registry_s_root_has_one(home, monkeypatch):
    by_project(home, monkeypatch)
    observers = store(home / ".codex/loopx", HEALTHY)
    watching = Watching("--goal-id", GOAL)
    watching.read()
    source = watching.subject.main.source
    assert (source.path, f"{home}/theirs" in source.remark) == (observers, True)
    os.utime(store(home / "theirs", failed()), (1, 1))
    assert watching.look().stage.word == "errored"


def test_an_older_layout_s_ledger_beside_a_newer_one_is_marked(diagtui, home):
    newer = store(home / ".loopx", HEALTHY)
    older = newer.parent.parent / older_name(GOAL)
    older.write_bytes(written(worked(1)))

    def worst_by_source(*words):
        rows = diagtui("list", *words, *SOON, "--format", "json").json["goals"]
        return {row["source"]: row["worst_finding"] and row["worst_finding"]["code"] for row in rows}

    assert worst_by_source() == worst_by_source(home / ".loopx")
    assert worst_by_source() == {str(older): "ledger_superseded", str(newer): None}
    (home / "link.ndjson").symlink_to(older)
    for path in (older, home / "link.ndjson"):
        findings = diagtui("explain", path, *SOON, "--format", "json").json["findings"]
        assert [(f["code"], f["severity"]) for f in findings] == [("ledger_superseded", "warning")]
    newer.unlink()
    assert worst_by_source() == {str(older): None}


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (
            "[thresholds]\nstall_second = 9",
            "thresholds.stall_second is not a setting, and is ignored; did you mean stall_seconds?",
        ),
        (
            "stall_seconds = 9",
            "stall_seconds is ignored where it stands; did you mean stall_seconds under [thresholds]?",
        ),
        ("stall-second = 9", "did you mean stall_seconds under [thresholds]?"),
        ('[keys]\npause = "p"\nstall_seconds = 9', "keys.stall_seconds is ignored where it stands"),
        ("[thresholds]\nagents = true", "did you mean agents, above the first table?"),
        ("[threshold]\nstall_seconds = 9", "did you mean thresholds?"),
        ('pause = "p"', "did you mean pause under [keys]?"),
        ('"\\u001b[2J" = 1', "\\x1b[2J is not a setting, and is ignored\n"),
    ],
)
def test_a_stray_config_key_is_named_and_the_rest_is_used(diagtui, home, text, told):
    path = put(home / ".config/diagtui/config.toml", f'timezone = "+03:00"\n{text}')
    outcome = diagtui("explain", RECORDINGS / "loopx/healthy.ndjson")
    assert (outcome.code, "UTC+03:00" in outcome.out, outcome.err.count("\n")) == (0, True, 1)
    assert f"config {path}: " in outcome.err and told in outcome.err
    assert len(launch_for(Request(parse([]))).notes) == 1


def test_a_sound_config_gets_no_note(diagtui, home):
    put(
        home / ".config/diagtui/config.toml", 'bell = true\n[thresholds]\nloop_steps = 4\n[keys]\npause = "p"'
    )
    assert diagtui("explain", RECORDINGS / "loopx/healthy.ndjson").err == ""


@pytest.mark.parametrize(
    ("zone", "label"),
    [
        ("-08:00", "04:10:00 UTC-08:00"),
        ("-0800", "04:10:00 UTC-08:00"),
        ("UTC-08:00", "04:10:00 UTC-08:00"),
        ("UTC+05:30", "17:40:00 UTC+05:30"),
        ("utc+5:30", "17:40:00 UTC+05:30"),
        ("UTC+8", "20:10:00 UTC+08:00"),
    ],
)
def test_an_offset_is_taken_as_people_write_it(diagtui, home, zone, label):
    path = store(home, HEALTHY)
    assert label in diagtui("explain", path, *SOON, "--timezone", zone).out
    assert label in diagtui("--timezone", zone, "explain", path, *SOON).out


@pytest.mark.parametrize("zone", ["-25:00", "UTC+", "--ascii"])
def test_what_is_no_offset_is_refused(diagtui, home, zone):
    assert diagtui("explain", store(home, HEALTHY), "--timezone", zone).code == 2


def test_an_event_s_details_keep_the_time_as_it_was_recorded():
    stamp = "2026-09-01T20:00:01.123456789+08:00"
    data = lines(event(0, observed_at=stamp))
    assert dict(read(data + lines(stats(1))).event_facts(0, data))["recorded as"].text == stamp


def test_an_xz_file_is_read_and_a_cut_one_is_named(diagtui, home):
    (home / "a.xz").write_bytes(lzma.compress(HEALTHY))
    (home / "cut.xz").write_bytes(lzma.compress(HEALTHY)[:-30])
    packed, plain = (diagtui("receipt", path, "--format", "json") for path in ("a.xz", store(home, HEALTHY)))
    assert packed.json["receipt"] == plain.json["receipt"]
    assert diagtui("check", "cut.xz")[::2] == (2, "diagtui: cut.xz is a damaged or unfinished xz file\n")


@pytest.mark.parametrize("layout", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress, zstd.compress])
@pytest.mark.parametrize("member", ["loopx/healthy.ndjson", "stream", "observation/healthy.jsonl"])
def test_a_tar_archive_is_named_as_such_and_not_judged(diagtui, home, member, pack, layout):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w", format=layout) as archive:
        archive.add(RECORDINGS / member, member)
    (home / "saved").write_bytes(pack(data.getvalue()))
    assert diagtui("check", "saved") == (
        2,
        "",
        "diagtui: saved: a tar archive, which must be unpacked first\n",
    )


def test_columns_line_up_whatever_the_script(diagtui, home):
    for name in ("修复解析器的目标", "cafe\u0301", "ｆｕｌｌ🙂", "plain"):
        (home / f"{name}.ndjson").touch()
    header, *rows = diagtui("list", home).out.splitlines()
    assert [cell_len(row[: row.index("unknown")]) for row in rows] == [header.index("Stage")] * 4


def test_a_narrow_table_loads_no_library_for_widths(home):
    store(home / ".loopx", HEALTHY)
    script = "import sys; from diagtui.__main__ import main; main(['list']); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert GOAL in out and not {"wcwidth", "rich"} & set(out.split())
