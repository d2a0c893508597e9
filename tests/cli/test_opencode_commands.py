"""OpenCode's database as a source, as a home and as the end of a goal's route, and that it is left alone."""

import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import pytest

from tests.core.test_sqlite import files_in
from tests.opencode_logs import START, Talk, Writer
from tests.process.test_read_only import Trace, needs_strace
from tests.recorded_agents import home_of, log_of, row_named
from tests.recorded_goals import unpack_goal

FORK, AT_HOME = row_named("opencode/fork"), ".local/share/opencode/opencode.db"
JSON = ("--format", "json")


def listed(diagtui, *words):
    return [session["session_id"] for session in diagtui("list", *words, *JSON).json["sessions"]]


def test_a_database_stands_for_its_sessions_and_an_id_or_its_end_picks_one(diagtui):
    database, id = log_of(FORK).parent, FORK["session_id"]
    assert len(listed(diagtui, database, "--as-of", FORK["as_of"])) == 2
    assert diagtui("explain", database, "--session-id", id[-6:], *JSON).json["session_id"] == id
    assert "holds 2 sessions" in diagtui("explain", database).err
    assert "has no session ses_nobody" in diagtui("explain", database, "--session-id", "ses_nobody").err


def test_a_named_database_is_read_from_its_latest_session_back(diagtui, tmp_path):
    with closing((writer := Writer(tmp_path / "copy")).sql):
        Talk(writer, "ses_old", START - 10**10)
        Talk(writer)
    assert listed(diagtui, writer.path) == ["ses_one"]
    assert "left out: 1" in diagtui("list", writer.path).err
    assert len(listed(diagtui, writer.path, "--since", "99999d")) == 2


@pytest.mark.parametrize(
    ("variable", "value", "place"),
    [
        ("XDG_DATA_HOME", "~/data", "data/opencode/opencode-beta.db"),
        ("OPENCODE_DB", "mine", ".local/share/opencode/mine"),
    ],
)
def test_a_moved_database_is_found_only_with_consent(diagtui, home, monkeypatch, variable, value, place):
    (home / place).parent.mkdir(parents=True)
    shutil.copy(log_of(FORK).parent, home / place)
    monkeypatch.setenv(variable, value)
    assert len(listed(diagtui, "--agents", "--as-of", FORK["as_of"])) == 2
    assert FORK["session_id"] not in diagtui("list", *JSON).out


def test_a_database_that_cannot_be_read_is_said_to_be(diagtui, home):
    (home / AT_HOME).parent.mkdir(parents=True)
    with closing(sqlite3.connect(home / AT_HOME)) as database:
        database.execute("CREATE TABLE other(x)")
    assert "lacks the expected tables" in diagtui("explain", home / AT_HOME).err
    outcome = diagtui("check", "--agents")
    assert outcome.code == 1 and "lacks the expected tables" in " ".join(outcome.out.split())


def test_doctor_says_that_the_layout_of_files_is_too_old(diagtui, home):
    (home / AT_HOME).with_name("storage").joinpath("session").mkdir(parents=True)
    assert "layout_too_old" in {gap["kind"] for gap in diagtui("doctor", *JSON).json["gaps"]}


def test_money_is_the_host_s_own_figure(diagtui, tmp_path):
    with closing((writer := Writer(tmp_path / "a.db")).sql):
        talk = Talk(writer).run("ls", "").ask().say("Done.").end()
    as_of = ("--as-of", "2026-09-01T12:30:00Z")
    assert talk.time < START + 60_000
    for command in ("usage", "report"):
        assert diagtui(command, writer.path, *as_of, *JSON).json["totals"]["cost_usd"] == 0.5


def test_a_goal_is_judged_by_the_sessions_that_loopx_s_bridge_bound(diagtui, home):
    unpack_goal("route-opencode", home)
    bound = sorted(path.stem for path in home.glob(".local/state/loopx/opencode/*.json"))
    with closing((writer := Writer(home / AT_HOME)).sql):
        Talk(writer, "ses_unbound")
        talk = Talk(writer, bound[0])
        for _ in range(8):
            talk.run("./deploy", "refused", 7)
    answer = diagtui(
        "explain", "--goal-id", "web.ui", "--agents", "--as-of", "2026-09-01T12:01:00Z", *JSON
    ).json
    assert [session["session_id"] for session in answer["sessions_read"]] == bound[:1]
    assert bound[1] in answer["sessions_not_found"]
    assert "tool_loop" in {finding["code"] for finding in answer["findings"]}
    assert "log_not_found" not in {gap["kind"] for gap in diagtui("doctor", *JSON).json["gaps"]}


@needs_strace
@pytest.mark.parametrize("name", ["killed", "tool-hung", "retrying"])
def test_no_system_call_writes_or_locks_and_no_credential_is_opened(tmp_path, home, name):
    row, folder = row_named(f"opencode/{name}"), (home / AT_HOME).parent
    if (written := home_of(row).parent / "as-written.tar.xz").exists():
        with tarfile.open(written) as archive:
            archive.extractall(folder, filter="data")
    else:
        folder.mkdir(parents=True)
        shutil.copy(log_of(row).parent, folder)
    (folder / "auth.json").write_text("{}")
    before, trace = files_in(folder), Trace(tmp_path)
    words = ("explain", "--agents", "--session-id", row["session_id"], "--reveal", "--as-of", row["as_of"])
    assert b"title of the work" in subprocess.run([*trace.command, *words], capture_output=True).stdout
    assert trace.logs_opened() == set()
    assert "auth.json" not in (tmp_path / "trace").read_text()
    assert files_in(folder) == before
