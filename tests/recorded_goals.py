"""Homes that LoopX wrote, each with one goal, and a way to change a goal's todos as LoopX would."""

import json
import sqlite3
import tarfile
from contextlib import closing

from tests.support import RECORDINGS, rows_of

GOAL_ROWS = rows_of(RECORDINGS / "goals.truth.jsonl")


def unpack_goal(name, home):
    """Each test gets a copy, since anything but diagtui that opens a database may empty its WAL."""
    prefix = f"{name}/home/"
    with tarfile.open(RECORDINGS / "goals.tar.xz") as archive:
        members = [m.replace(name=m.name.removeprefix(prefix)) for m in archive if m.name.startswith(prefix)]
        archive.extractall(home, members, filter="data")


def only(home, pattern):
    (path,) = home.glob(pattern)
    return path


def change_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def in_store(home, sql, *values):
    with closing(sqlite3.connect(only(home, ".loopx/authority/*/*.sqlite"))) as database, database:
        return database.execute(sql, values).fetchall()


def change_gate(home, **fields):
    head = json.loads(in_store(home, "SELECT projection FROM head")[0][0])
    next(todo for todo in head["todos"] if todo["role"] == "user").update(fields)
    in_store(home, "UPDATE head SET projection = ?", json.dumps(head))
