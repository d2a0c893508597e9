"""`diagtui doctor`: each gap is named with its next step, and a sound set-up has none."""

import json
import subprocess
import sys
from importlib.resources import files

import pytest

from diagtui.doctor import observer
from diagtui_core.formats.loopx.naming import older_name
from diagtui_core.sources import processes
from tests.harness_logs import SESSION, frame, header, log_path
from tests.ledgers import GOAL, lines, stats, store, worked, written
from tests.recorded_agents import HOSTS, ROWS, home_of
from tests.support import RECORDINGS

HEALTHY = written(worked(2))
IDENTITY = json.dumps(stats(0)["run_identity"])


@pytest.fixture(autouse=True)
def proc(tmp_path, monkeypatch):
    (tmp_path / "locks").touch()
    monkeypatch.setattr(processes, "PROC", tmp_path)
    return tmp_path


@pytest.fixture
def doctor(diagtui):
    """The gaps by their kind, once all three styles are seen to tell of them."""

    def run(*words):
        outcomes = [diagtui("doctor", *words, "--format", style) for style in ("json", "text", "markdown")]
        assert [outcome.code for outcome in outcomes] == [0, 0, 0]
        assert "PRIVATE" not in str(outcomes)
        gaps = outcomes[0].json["gaps"]
        assert all(gap["message"] in outcomes[1].out and gap["next_step"] in outcomes[1].out for gap in gaps)
        assert outcomes[2].out.count("- **gap**") == len(gaps)
        return {gap["kind"]: f"{gap['message']} {gap['next_step']}" for gap in gaps}

    return run


def bind(home, **surfaces):
    threads = [{"thread_id": id, "host_surface": surface} for surface, id in surfaces.items()]
    goal = {"id": GOAL, "display_name": "PRIVATE", "coordination": {"thread_agent_bindings": threads}}
    (home / ".loopx").mkdir(exist_ok=True)
    (home / ".loopx/registry.global.json").write_text(json.dumps({"goals": [goal]}))


def pin(monkeypatch, goal=GOAL, session=SESSION, identity=IDENTITY):
    for name, value in {observer.GOAL: goal, observer.SESSION: session, observer.IDENTITY: identity}.items():
        monkeypatch.setenv(name, value)


def test_an_empty_machine_is_told_loopx_s_real_settings(doctor, home):
    gaps = doctor()
    assert gaps.keys() == {"observer_off", "no_logs"}
    manual = files("loopx.capabilities.reliability_diagnostics").joinpath("README.md").read_text("utf-8")
    for name in (
        observer.GOAL,
        observer.SESSION,
        observer.IDENTITY,
        "dsh-loopx-plugin/observer",
        "budget_id",
    ):
        assert name in gaps["observer_off"] and name in manual
    assert observer.FOLDER in manual
    assert list(home.iterdir()) == []


def test_a_sound_set_up_has_no_gap_and_is_listed(doctor, diagtui, home):
    store(home / ".loopx", HEALTHY)
    bind(home, deepseek=SESSION)
    log_path(home / ".dsh").write_bytes(frame(header()))
    assert doctor("--agents") == doctor("--agents", "--goal-id", GOAL) == {}
    report = diagtui("doctor", "--format", "json").json
    assert [(root["ledgers"], root["loopx_reads"], root["observer_writes"]) for root in report["roots"]] == [
        (1, True, False),
        (0, False, True),
    ]
    assert [(r["file"], r["goals"]) for r in report["registries"]] == [
        (f"{home}/.loopx/registry.global.json", 1)
    ]
    assert {host["host"]: host["logs"] for host in report["hosts"]} == dict.fromkeys(HOSTS, 0) | {"dsh": 1}
    assert report["goals"][0]["sessions"] == [{"session_id": SESSION, "host": "dsh", "log_found": True}]
    assert [gap["kind"] for gap in report["gaps"]] == ["agents_off"]
    assert str(home) not in diagtui("doctor", "--format", "markdown").out.replace("\\", "")


def test_why_a_ledger_is_missing_follows_the_observer_s_settings(doctor, home, monkeypatch):
    bind(home, deepseek=SESSION)
    log_path(home / ".dsh").write_bytes(frame(header()))
    words = ("--goal-id", GOAL, "--agents")
    assert doctor(*words).keys() == {"observer_off"}
    pin(monkeypatch)
    assert doctor(*words).keys() == {"first_turn"}
    pin(monkeypatch, session="another")
    assert "no log of another" in doctor(*words)["wrong_session"]
    pin(monkeypatch, goal="goal-z")
    assert "pinned here to the goal goal-z" in doctor(*words)["observer_off"]
    pin(monkeypatch, identity='{"worker_id": "PRIVATE"}')
    assert f"here: {observer.IDENTITY}." in doctor(*words)["observer_incomplete"]


def test_the_goal_that_the_observer_is_pinned_to_is_looked_for(doctor, monkeypatch):
    pin(monkeypatch)
    assert GOAL in doctor()["first_turn"]


@pytest.mark.parametrize(
    ("data", "kind"),
    [(b"", "ledger_empty"), (lines(stats(0)), "ledger_empty"), (b"PRIVATE\n", "ledger_unreadable")],
)
def test_why_a_ledger_is_empty(doctor, home, data, kind):
    store(home / ".loopx", data)
    assert doctor().keys() == doctor("--goal-id", GOAL).keys() == {kind}


def test_an_observer_that_rejected_everything(doctor, home):
    store(home / ".loopx", (RECORDINGS / "loopx/wrong-session.ndjson").read_bytes(), "wrong-session")
    assert doctor().keys() == {"wrong_session"}


def test_writer_and_reader_in_different_roots(doctor, home):
    store(home / ".codex/loopx", HEALTHY)
    assert doctor() == {}
    assert "these flags leave out" in doctor("--goal-id", GOAL, "--runtime-root", home / "x")["roots_differ"]
    (home / ".loopx").mkdir()
    (home / ".loopx/registry.json").write_text('{"common_runtime_root": ".loopx"}')
    assert f"--runtime-root {home}/.codex/loopx," in doctor()["roots_differ"]


def test_both_layouts(doctor, home):
    newer = store(home / ".loopx", HEALTHY)
    (newer.parent.parent / older_name(GOAL)).write_bytes(HEALTHY)
    assert doctor().keys() == doctor("--goal-id", GOAL).keys() == {"both_layouts"}


def test_a_bound_session_without_a_log_needs_no_observer(doctor, home):
    bind(home, pi="gone-1")
    gaps = doctor()
    assert (gaps.keys(), "gone-1" in gaps["log_not_found"]) == ({"log_not_found"}, True)


def test_a_mistyped_goal(doctor, diagtui, home):
    store(home / ".loopx", HEALTHY)
    assert GOAL in doctor("--goal-id", "gaol-a")["goal_unknown"]
    assert diagtui("doctor", "--goal-id", "no id").code == 2


def test_broken_files_and_no_proc_are_gaps_and_no_errors(doctor, home, proc):
    store(home / ".loopx", HEALTHY)
    (home / "c.toml").write_text("stall_seconds = 3")
    assert "[thresholds]" in doctor("--config", "c.toml")["config_note"]
    (home / "c.toml").write_text("bell = ")
    (proc / "locks").unlink()
    gaps = doctor("--config", "c.toml", "--registry", "c.toml")
    assert gaps.keys() == {"config_unreadable", "registry_unreadable", "no_proc"}


AUDITED = """
import sys
from diagtui.__main__ import main
sys.addaudithook(lambda event, args: event == "open" and print(args[0], file=sys.stderr))
main(["doctor", "--format", "json"])
"""


@pytest.mark.parametrize("host", HOSTS)
def test_each_host_s_logs_are_counted_and_none_is_opened(host):
    rows = [row for row in ROWS if row["host"] == host]
    row = max(rows, key=lambda row: "goal_id" in row)
    done = subprocess.run(
        [sys.executable, "-c", AUDITED],
        env={"HOME": str(home_of(row))},
        capture_output=True,
        text=True,
        check=True,
    )
    report = json.loads(done.stdout)
    assert [found["host"] for found in report["hosts"] if found["logs"]] == [host]
    assert all(session["log_found"] for goal in report["goals"] for session in goal["sessions"])
    assert "agents_off" in {gap["kind"] for gap in report["gaps"]}
    assert "survey" in done.stderr and ".jsonl" not in done.stderr and ".db" not in done.stderr


def test_a_working_folder_that_was_removed_is_no_internal_error(diagtui, home, monkeypatch):
    (home / "gone").mkdir()
    monkeypatch.chdir(home / "gone")
    (home / "gone").rmdir()
    assert diagtui("list", "--agents").code == 0
    for said in (diagtui("doctor"), diagtui("explain", "log.jsonl")):
        assert (said.code, "working folder no longer exists" in said.err) == (2, True)
