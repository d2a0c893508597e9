"""OpenCode's database is followed as it is written, read only where that is allowed, and may be damaged."""

import shutil
import sqlite3
import tarfile
from contextlib import closing, suppress

import apsw
import pytest

from diagtui_core import read
from diagtui_core.errors import InputError
from diagtui_core.formats.opencode import rows
from diagtui_core.instants import Instant, parse_instant
from diagtui_core.snapshot import View
from diagtui_core.sources import sqlite_vfs
from diagtui_core.subjects.texts import Texts
from tests.core.test_sqlite import writer_of
from tests.mutating import mutated_document, seeded
from tests.opencode_logs import START, Talk, Writer, recorded_events
from tests.recorded_agents import ROWS, home_of, log_of, row_id, row_named
from tests.support import Watching, codes

RECORDED = [row for row in ROWS if row["host"] == "opencode"]
FOLLOWED = ("approval-rejected", "compaction", "fork", "killed-resumed", "revert", "subagent-healthy")
AT_HOME = ".local/share/opencode/opencode.db"
LAYOUTS = pytest.mark.parametrize("events", [True, False], ids=["events", "tables"])


@pytest.fixture
def writer(home):
    yield (writer := Writer(home / AT_HOME))
    writer.sql.close()


@pytest.fixture
def columns_read(monkeypatch):
    """SQLite itself says which column of which table each statement reads."""
    seen, connect = [], sqlite_vfs.connect

    def authorize(action, table, column, *_):
        if action == apsw.SQLITE_READ:
            seen.append((table, column))
        return apsw.SQLITE_OK

    def watched(*descriptors):
        connection = connect(*descriptors)
        connection.authorizer = authorize
        return connection

    monkeypatch.setattr(sqlite_vfs, "connect", watched)
    return seen


def judged(subject, view, exactly):
    snapshot = subject.snapshot(view)
    if exactly:
        return snapshot.findings, snapshot.activity, snapshot.outlook, snapshot.counts
    alarms = [(f.code, f.resolved) for f in snapshot.findings if f.severity != "info"]
    return alarms, snapshot.activity.state, snapshot.activity.tokens, snapshot.outlook, snapshot.counts


@LAYOUTS
@pytest.mark.parametrize("row", [row for row in RECORDED if row["name"] in FOLLOWED], ids=row_id)
def test_following_each_commit_ends_where_reading_afresh_does(writer, monkeypatch, row, events):
    """Tables keep only a row's last state, so there a follower has seen more lines."""
    monkeypatch.setattr(rows, "_EVENTS_AT_ONCE", 7)
    monkeypatch.setattr(rows, "_MESSAGES_AT_ONCE", 2)
    writer.events, view = events, View(parse_instant(row["as_of"]))
    watching = Watching(writer.path, "--session-id", row["session_id"])
    for number, event in enumerate(recorded_events(row)):
        writer.write(*event)
        # Each read goes through the WAL, so a short one saves time.
        writer.sql.execute("PRAGMA wal_checkpoint(truncate)" if number % 5 == 0 else "")
        watching.read()
        if number % 41 == 40 and watching.subject.is_log:
            watching.read(after=11)
            cold = read(writer.path / row["session_id"])
            assert judged(watching.subject, view, events) == judged(cold, view, events)
    watching.read(after=11)
    cold = read(writer.path / row["session_id"])
    assert judged(watching.subject, view, events) == judged(cold, view, events)
    if events or row["name"] != "revert":
        assert cold.snapshot(view).activity.tokens == sum(v for k, v in row["usage"].items() if "tokens" in k)


@pytest.mark.parametrize("name", ["loop", "revert", "compaction", "killed-resumed"])
def test_a_replay_shows_what_the_database_then_did(writer, name):
    row = row_named(f"opencode/{name}")
    whole = read(shutil.copy(log_of(row).parent, writer.path.with_name("whole.db"))).main.evidence
    for number, event in enumerate(recorded_events(row)):
        writer.write(*event)
        if number % 17 == 16:
            cut = read(writer.path).main.evidence
            as_of = Instant(cut.head.last_time + 400_000_000)
            then, replayed = cut.snapshot(View(as_of)), whole.snapshot(View(as_of, len(cut.history)))
            assert (replayed.findings, replayed.activity) == (then.findings, then.activity)


@pytest.mark.parametrize("name", ["subagent-healthy", "old-1.14.48"])
def test_only_the_allowed_columns_are_read(home, columns_read, name):
    row = row_named(f"opencode/{name}")
    shutil.copytree(home_of(row), home, dirs_exist_ok=True)
    watching = Watching("--agents", now=parse_instant(row["as_of"]).micros)
    snapshot = watching.look()
    texts = Texts(watching.subject, View(Instant(watching.now)))
    assert texts.title(snapshot.session) and texts.last_answer(snapshot.activity)
    times = {"time_created", "time_updated"}
    allowed = {
        "session": {"id", "parent_id", "directory", "title", "version", "permission", *times},
        "message": {"id", "session_id", "data", *times},
        "part": {"id", "session_id", "message_id", "data", *times},
        "event": {"id", "aggregate_id", "seq", "type", "data"},
        "sqlite_master": {"name", "type"},
    }
    assert ("part", "time_updated") in columns_read
    assert [(table, column) for table, column in columns_read if column not in allowed.get(table, ())] == []


def test_old_sessions_are_not_read_and_a_still_database_is_not_opened(writer, columns_read):
    for number in range(30):
        Talk(writer, f"ses_old{number}", START - 10**10).run("ls", "")
    talk, watching = Talk(writer), Watching("--agents", now=START * 1000)
    assert watching.look().session == talk.id
    assert len(watching.scheduler.subjects) == 1 and columns_read.count(("session", "directory")) < 5
    columns_read.clear()
    watching.read()
    assert columns_read == []
    Talk(writer, "ses_new")
    watching.read()
    assert {subject.name for subject in watching.scheduler.subjects} == {"ses_one", "ses_new"}


def test_a_deleted_session_is_missed(writer):
    Talk(writer).ask()
    watching = Watching(writer.path, "--session-id", "ses_one", now=START * 1000)
    watching.read()
    writer.sql.execute("DELETE FROM session")
    assert watching.look().outlook == "cannot_tell"
    assert watching.subject.main.trouble.code == "source_missing"


def test_a_message_dated_before_all_time_is_no_reason_to_start_over(writer):
    writer.events = False
    talk = Talk(writer).ask().say("Done.").end()
    writer.sql.execute("UPDATE message SET time_created = -5 WHERE rowid = 1")
    assert talk.snapshot().activity.state == "idle"


def test_an_open_turn_has_lost_its_writer_once_nobody_has_the_database_open(writer):
    Talk(writer).ask().writer.sql.close()
    watching = Watching("--agents", now=(START + 60_000) * 1000)
    with writer_of(writer.path) as run:
        run("UPDATE session SET slug = 'x'")
        assert codes(watching.look()) == set()
    assert codes(watching.look()) == {"writer_gone"}


@pytest.mark.parametrize("name", ["killed", "tool-hung"])
def test_the_files_as_they_were_written_give_the_same_answer(tmp_path, name):
    row = row_named(f"opencode/{name}")
    with tarfile.open(home_of(row).parent / "as-written.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    view, logs = (
        View(parse_instant(row["as_of"])),
        (tmp_path / "opencode.db" / row["session_id"], log_of(row)),
    )
    assert len({repr(judged(read(log), view, False)) for log in logs}) == 1


@pytest.mark.parametrize("damage", ["events", "tables", "bytes"])
@pytest.mark.parametrize("row", RECORDED, ids=row_id)
def test_damage_crashes_nothing_and_shows_no_conversation(tmp_path, row, damage):
    for seed, random in enumerate(seeded(row["name"])):
        path = tmp_path / f"{seed}.db"
        data = bytearray(log_of(row).parent.read_bytes())
        for _ in range(random.choice((3, 30, 300)) if damage == "bytes" else 0):
            data[random.randrange(16, len(data))] = random.randrange(256)
        path.write_bytes(data)
        if damage != "bytes":
            damage_rows(path, random, keep_events=damage == "events")
        with suppress(InputError):
            snapshot = read(path / row["session_id"]).snapshot(View(Instant(2**51)))
            assert "PRIVATE" not in repr((snapshot, [f.message for f in snapshot.findings])), seed


def damage_rows(path, random, *, keep_events):
    odd = (None, "", "PRIVATE text", b"\xff", -1, 2**62, 0.5, 1e999)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("DELETE FROM event WHERE NOT ?", [keep_events])
        for table in ("event", "message", "part", "session") * 3:
            cursor = database.execute(f"SELECT rowid, * FROM {table}")
            columns, found = [column[0] for column in cursor.description], cursor.fetchall()
            for row in random.sample(found, min(len(found), 2)):
                column = random.choice(columns[1:] + ["data"] * 6 * ("data" in columns))
                value = random.choice(odd)
                if column == "data" and random.random() < 0.8:
                    value = mutated_document(str(row[-1]).encode(), random)
                if column != "directory":
                    database.execute(
                        f"UPDATE OR IGNORE {table} SET {column} = ? WHERE rowid = ?", (value, row[0])
                    )
