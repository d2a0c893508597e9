"""The SQLite source gives committed states only, and leaves the database and its writer alone."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from diagtui_core.errors import InputError
from diagtui_core.sources.sqlite import DatabaseBusy, database_version, read_database
from tests.machine import on_linux
from tests.process.test_read_only import CHANGING_CALL, TRACED, needs_strace

# Another process, since closing a file drops every lock that its own process has on it.
WRITER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
for line in sys.stdin:
    database.executescript(line)
    print(flush=True)
"""
# Each commit gives one number to rows on many pages. With no timeout, any lock of ours would end it.
BUSY_WRITER = """
import itertools, select, sqlite3, sys
for number in itertools.count(1):
    if number % 40 == 1:
        database = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
        database.execute("PRAGMA synchronous=off")
    database.execute("UPDATE t SET n = ? WHERE rowid % 2 = ?", (number, number % 2))
    if number % 3 == 0:
        mode = ("PASSIVE", "RESTART", "TRUNCATE")[number // 3 % 3]
        assert database.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()[0] == 0
    if number % 40 == 0:
        database.close()
    if select.select([sys.stdin], [], [], 0.001)[0]:
        break
"""
TABLE = "CREATE TABLE t(n, padding); INSERT INTO t VALUES (1, '');"
MANY_ROWS = (
    "WITH RECURSIVE c(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < {})"
    " INSERT INTO t SELECT 0, zeroblob(3000) FROM c;"
)


@contextmanager
def writer_of(path):
    command = [sys.executable, "-c", WRITER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run(script):
            print(script, file=process.stdin, flush=True)
            assert process.stdout.readline() == "\n"

        yield run


def made(path, script=f"PRAGMA journal_mode=wal; {TABLE}"):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def numbers(path):
    return read_database(path, lambda query: [n for (n,) in query("SELECT n FROM t", ())])


def files_in(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data/a.db"


@needs_strace
@pytest.mark.parametrize("state", ["live", "only_in_wal", "closed"])
def test_every_open_is_read_only_and_nothing_is_locked(tmp_path, path, state):
    with writer_of(made(tmp_path / "live.db")) as write:
        write("INSERT INTO t VALUES (2, '')")
        if state == "live":
            path = tmp_path / "live.db"
        elif state == "closed":
            made(path, f"PRAGMA journal_mode=wal; {TABLE} INSERT INTO t VALUES (2, '')")
        else:
            for suffix in ("", "-wal"):
                shutil.copy(tmp_path / f"live.db{suffix}", f"{path}{suffix}")
        before = files_in(tmp_path / "data")
        script = (
            "import sys; from diagtui_core.sources.sqlite import *; database_version(sys.argv[1]);"
            "print(read_database(sys.argv[1], lambda query: query('SELECT n FROM t ORDER BY -n', ())))"
        )
        trace = ["strace", "-f", "-qq", "-e", f"trace={TRACED}", "-o", tmp_path / "trace"]
        done = subprocess.run([*trace, sys.executable, "-B", "-c", script, path], capture_output=True)
    calls = (tmp_path / "trace").read_text().splitlines()
    assert done.stdout == b"[(2,), (1,)]\n"
    assert any(f'{path}", O_RDONLY' in call for call in calls)
    assert [call for call in calls if CHANGING_CALL.search(call)] == []
    assert files_in(tmp_path / "data") == before


def test_a_busy_writer_is_never_blocked_and_no_row_is_wrong(path):
    made(path, f"PRAGMA journal_mode=wal; CREATE TABLE t(n, padding); {MANY_ROWS.format(40)}")
    seen = [0]
    with subprocess.Popen([sys.executable, "-c", BUSY_WRITER, path], stdin=subprocess.PIPE) as writer:
        while seen[-1] < 600 and writer.poll() is None:
            try:
                rows = numbers(path)
            except DatabaseBusy:
                continue
            latest = max(rows)
            assert len(rows) == 40 and len(set(rows[::2])) == len(set(rows[1::2])) == 1
            assert min(rows) == max(latest - 1, 0) and latest >= seen[-1]
            seen.append(latest)
    assert writer.returncode == 0 and len(set(seen)) > 10


@pytest.mark.parametrize("coarse_times", [False, True])
def test_a_read_that_a_checkpoint_overtook_is_made_again(path, monkeypatch, coarse_times):
    if coarse_times:
        monkeypatch.setattr("diagtui_core.sources.sqlite.version_of", lambda _path: 0)
    with writer_of(made(path, f"PRAGMA journal_mode=wal; {TABLE} CREATE TABLE u AS SELECT 1 n")) as write:
        write("UPDATE t SET padding = 'x'")

        def both(query):
            first = query("SELECT n FROM t", ())
            if first == [(1,)]:
                write("BEGIN; UPDATE t SET n = 2; UPDATE u SET n = 2; COMMIT; PRAGMA wal_checkpoint")
            return first + query("SELECT n FROM u", ())

        assert read_database(path, both) == [(2,), (2,)]


def test_the_version_changes_with_each_commit_and_not_with_a_read(path):
    with writer_of(made(path)) as write:
        versions = []
        for number in range(2, 12):
            write(f"PRAGMA wal_checkpoint(RESTART); UPDATE t SET n = {number}")
            versions.append(database_version(path))
            assert numbers(path) == [number] and database_version(path) == versions[-1]
    assert len(set(versions)) == 10


def test_only_the_pages_that_a_query_needs_are_read(path, monkeypatch):
    made(path, f"PRAGMA journal_mode=wal; {TABLE} {MANY_ROWS.format(2000)}")
    amounts, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *arguments: amounts.append(arguments[1]) or pread(*arguments))
    assert read_database(path, lambda query: query("SELECT n FROM t WHERE rowid = ?", (1500,))) == [(0,)]
    assert 0 < sum(amounts) < path.stat().st_size / 100


@pytest.mark.parametrize(
    "name", ["a b?mode=rw#%41&.db", "库存\n.db", pytest.param(os.fsdecode(b"\xff.db"), marks=on_linux)]
)
def test_a_link_leads_to_the_wal_whatever_the_name(tmp_path, path, name):
    with writer_of(made(path.with_name(name))) as write:
        write("UPDATE t SET n = 2")
        (tmp_path / "link").symlink_to(path.with_name(name))
        assert numbers(tmp_path / "link") == [2]


def test_an_unfinished_write_is_never_read(path):
    with writer_of(made(path, TABLE + MANY_ROWS.format(100))) as write:
        write("PRAGMA cache_size=1; BEGIN; UPDATE t SET n = 7")
        before = files_in(path.parent)
        with pytest.raises(DatabaseBusy, match="unfinished"):
            numbers(path)
        assert files_in(path.parent) == before
        write("")
        assert set(numbers(path)) == {7}


def test_half_a_commit_in_the_wal_is_left_out(tmp_path, path):
    with writer_of(made(tmp_path / "live.db")) as write:
        write("UPDATE t SET n = 2; UPDATE t SET n = 3")
        shutil.copy(tmp_path / "live.db", path)
        path.with_name("a.db-wal").write_bytes((tmp_path / "live.db-wal").read_bytes()[:-100])
    assert numbers(path) == [2]
    path.with_name("a.db-wal").write_bytes(b"")
    assert numbers(path) == [1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "cannot be read: "),
        (lambda path: path.write_bytes(b""), "not an SQLite database"),
        (lambda path: path.write_text("PRIVATE " * 900), "not an SQLite database"),
        (lambda path: made(path, "CREATE TABLE other(n)"), "lacks the expected tables"),
        (lambda path: made(path, "CREATE VIEW t AS SELECT 1 n"), "lacks the expected tables"),
        (lambda path: path.write_bytes(made(path).read_bytes()[:4096] + b"\xff" * 4096), "is damaged"),
        (lambda path: path.write_bytes(made(path).read_bytes()[:2000]), "is damaged"),
        (os.mkfifo, "regular file|pipe"),
    ],
)
def test_a_damaged_or_foreign_database_gets_a_clear_message(path, make, message):
    make(path)
    with pytest.raises(InputError, match=message):
        numbers(path)
