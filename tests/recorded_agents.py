"""The hosts' recordings, laid out as under a user's home, and the check of an answer against its truth."""

import atexit
import shutil
import tarfile
import tempfile
from functools import cache
from pathlib import Path

from diagtui_core import formats
from tests.support import RECORDINGS, rows_of

HOSTS = [known.name for known in formats.every() if known.host]
ROWS = [
    {**row, "host": host, "format": host}
    for host in HOSTS
    for row in rows_of(RECORDINGS / f"agents/{host}.truth.jsonl")
]
HEADLESS_ROWS = [
    {**row, "host": "headless", "format": row["name"].partition("-")[0] + "-headless"}
    for row in rows_of(RECORDINGS / "agents/headless.truth.jsonl")
]
# Those whose log is a file of lines.
FILE_ROWS = [row for row in ROWS if not row["log"].endswith(".db")]
_LOOPS = {"tool_loop", "failing_streak"}


def row_id(row):
    return f"{row['host']}/{row['name']}"


def row_named(name):
    return next(row for row in ROWS if row_id(row) == name)


@cache
def unpacked(host):
    folder = tempfile.mkdtemp(prefix="diagtui-recordings-")
    atexit.register(shutil.rmtree, folder)
    with tarfile.open(RECORDINGS / f"agents/{host}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Path(folder)


def home_of(row):
    """Shared between tests: copy it before changing anything."""
    return unpacked(row["host"]) / row["name"] / "home"


def log_of(row):
    """A session in a database goes by `DATABASE/SESSION`."""
    log = home_of(row).parent / row["log"]
    return log / row["session_id"] if log.suffix == ".db" else log


def assert_explained(answer, row):
    findings = answer["findings"]

    def has(code, resolved):
        return any(
            f["resolved"] == resolved and f["code"] in (_LOOPS if code in _LOOPS else {code})
            for f in findings
        )

    assert [code for code in row["open"] if not has(code, False)] == [], findings
    assert [code for code in row.get("resolved", ()) if not has(code, True)] == [], findings
    assert [f for f in findings if f["code"] in row.get("absent", ())] == []
    if "quiet" in row:
        assert row["quiet"] == all(f["resolved"] or f["severity"] == "info" for f in findings), findings
    for key, name in (("activity", "state"), ("tool", "tool"), ("tokens", "tokens")):
        if key in row:
            assert answer["activity"][name] == row[key]
    if "first_problem_line" in row:
        off_by = abs(answer["first_problem"]["line"] - row["first_problem_line"])
        assert off_by <= row.get("first_problem_slack", 2), answer["first_problem"]
    if "integrity" in row:
        assert answer["integrity"]["status"] == row["integrity"]
    if "ending" in row:
        assert answer["ending"] == row["ending"]
