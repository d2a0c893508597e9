"""`status` and `receipt`: LoopX's flags, JSON and exit codes, and finding the ledger."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from diagtui_core.sources.zstandard import zstd
from tests.ledgers import GOAL, at, event, lines, stats, store, worked, written

DATA = written(worked(2, goal="team:a"))


def older_layout(root):
    (root / "reliability_diagnostics").mkdir(exist_ok=True)
    (root / "reliability_diagnostics/team_a.ndjson").write_bytes(DATA)


LAYOUTS = {
    "current": lambda root: store(root, DATA, "team:a"),
    "older": older_layout,
    "both": lambda root: (store(root, DATA, "team:a"), older_layout(root)),
    "neither": lambda root: None,
}


@pytest.mark.parametrize(
    ("layout", "words"),
    [
        ("current", ["status", "--goal-id", "team:a", "--with-receipt", "--as-of", at(900)]),
        ("older", ["status", "--goal-id", "team:a"]),
        ("older", ["receipt", "--goal-id", "team_a"]),
        ("neither", ["status", "--goal-id", "team:a", "--with-receipt"]),
        ("both", ["receipt", "--goal-id", "team:a"]),
        ("current", ["status", "--goal-id", "not an id"]),
        ("neither", ["status", "--goal-id", "team:a", "--as-of", ""]),
        ("current", ["status", "--goal-id", "team:a", "--as-of", "2026-09-01T12:00:00"]),
    ],
)
def test_the_real_loopx_command_answers_alike(diagtui, tmp_path, layout, words):
    LAYOUTS[layout](tmp_path)
    before = ["--runtime-root", tmp_path, "--format", "json"]
    command = [Path(sys.executable).with_name("loopx"), *before, "reliability-diagnostics", *words]
    theirs = subprocess.run(command, capture_output=True, text=True, check=False)
    for ours in (diagtui(*before, *words), diagtui(*words, *before)):
        assert ours.code == theirs.returncode
        if ours.code == 0:
            assert ours.json == json.loads(theirs.stdout)
        else:
            assert (ours.out, ours.err.count("\n")) == ("", 1)


def persisted(outcome):
    return outcome.json["receipt"]["persisted_event_count"]


def registry(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize(
    "place", ["home", "codex", "root variable", "observer", "project", "global", "named", "config"]
)
def test_every_default_place(diagtui, home, monkeypatch, place):
    root = {"home": home / ".loopx", "codex": home / ".codex/loopx"}.get(place, home / "elsewhere")
    store(root, lines(event(0), stats(1)))
    if place == "root variable":
        monkeypatch.setenv("LOOPX_RUNTIME_ROOT", str(root))
    elif place == "observer":
        monkeypatch.setenv("LOOPX_DSH_SHADOW_OBSERVER_LEDGER_DIR", str(root / "reliability_diagnostics"))
    elif place == "project":
        registry(home / ".loopx/registry.json", {"common_runtime_root": "elsewhere"})
    elif place == "global":
        registry(
            home / ".loopx/registry.global.json", [{"header": 1}, {"common_runtime_root": "~/elsewhere"}]
        )
    elif place == "named":
        registry(home / "a/b.json", {"common_runtime_root": "../elsewhere"})
        monkeypatch.setenv("LOOPX_REGISTRY", str(home / "a/b.json"))
    elif place == "config":
        (home / ".config/diagtui").mkdir(parents=True)
        (home / ".config/diagtui/config.toml").write_text('roots = ["~/elsewhere"]')
    words = ("receipt", "--goal-id", GOAL, "--format", "json")
    assert persisted(diagtui(*words)) == 1
    assert persisted(diagtui(*words, "--runtime-root", home / "empty")) == 0


def test_a_goal_in_two_places_is_read_from_the_newer_and_both_are_named(diagtui, home):
    older = store(home / ".loopx", lines(event(0)))
    newer = store(home / ".codex/loopx", lines(event(0), event(1)))
    os.utime(older, (1, 1))
    outcome = diagtui("receipt", "--goal-id", GOAL, "--format", "json")
    assert persisted(outcome) == 2
    assert str(older) in outcome.err and str(newer) in outcome.err


def test_a_mistyped_goal_gets_a_suggestion(diagtui, home):
    store(home / ".loopx", DATA, "team:a")
    assert "did you mean team:a?" in diagtui("status", "--goal-id", "taem:a").err


def test_a_file_s_goal_is_the_one_that_it_is_named_for(diagtui, tmp_path):
    path = store(tmp_path, lines(event(0, goal_id="intruder"), event(0), stats(1)))
    receipt = diagtui("receipt", path, "--format", "json").json["receipt"]
    assert (receipt["goal_id"], receipt["ledger_invalid_record_count"]) == (GOAL, 1)


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd.compress])
def test_an_archive_opens_under_any_name(diagtui, tmp_path, pack):
    (tmp_path / "saved").write_bytes(pack(DATA))
    outcome = diagtui("receipt", tmp_path / "saved", "--format", "json")
    assert (outcome.json["goal_id"], outcome.json["receipt"]["status"], persisted(outcome)) == (
        "team:a",
        "valid",
        45,
    )


def test_an_unfinished_archive_is_an_error(diagtui, tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(DATA)[:-30])
    outcome = diagtui("check", tmp_path / "cut.gz")
    assert outcome.code == 2
    assert "damaged or unfinished gzip" in outcome.err


def test_until_cuts_and_as_of_does_not(diagtui, tmp_path):
    path = store(tmp_path, lines(event(0, "tool_called"), event(2, "turn_ended", seconds=900), stats(2)))
    cut = diagtui("status", path, "--until", at(400), "--format", "json").json["projection"]
    whole = diagtui("status", path, "--as-of", at(400), "--format", "json").json["projection"]
    assert (cut["stage"], cut["stall"]["last_event_age_ms"]) == ("tool_running", 400_000)
    assert (whole["stage"], whole["stall"]["last_event_age_ms"]) == ("idle", -500_000)
    assert cut["integrity"] == whole["integrity"] == {"status": "degraded", "reason_codes": ["sequence_gap"]}
    assert diagtui("explain", path, "--until", at(400), "--format", "json").json["visibility"] == "mid_turn"


def test_the_readable_summary_names_damage_and_withholds_credentials(diagtui, tmp_path):
    identity = stats(1)["run_identity"] | {"model_id": "sk-SECRETSECRETSECRET"}
    path = store(tmp_path, b"\xef\xbb\xbf" + lines(event(0), event(1), stats(1, run_identity=identity)))
    text = diagtui("status", path, "--with-receipt").out
    assert "line 1: starts with a byte-order mark" in text
    assert "model_id (withheld)" in text
    assert "SECRET" not in text
