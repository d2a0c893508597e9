"""Hostile sizes and shapes, read by the real command under a memory cap."""

import gzip
import json
import os
import resource
import subprocess
import sys

import pytest

from diagtui_core import limits
from diagtui_core.sources.zstandard import zstd
from tests.ledgers import event, lines, stats
from tests.process.terminal import DIAGTUI, PATIENCE
from tests.support import RECORDINGS

MEMORY_CAP = 400 * limits.MIB
SAMPLES = {
    "loopx": RECORDINGS / "loopx/healthy.ndjson",
    "observation": RECORDINGS / "observation/healthy.jsonl",
    "stream": RECORDINGS / "stream/healthy.sse",
}


def capped(*words, open_files=256, **streams):
    def cap():
        # macOS refuses a cap on memory.
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, open_files))

    return subprocess.run(
        [DIAGTUI, *words],
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE,
        check=False,
        preexec_fn=cap,
        **streams,
    )


def explain(*words, **streams):
    return capped("explain", "--format", "json", *words, **streams)


def assert_one_message(done, words):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr


@pytest.mark.parametrize("name", SAMPLES)
def test_bad_lines_hide_no_good_ones(tmp_path, name):
    clean = SAMPLES[name].read_bytes()
    bad = [
        b"x" * 50_000_000,
        b"\xff\xfe\x80",
        b"\0" * 4096,
        b'{"a":' + b"[" * 200_000,
        b'{"a":' + b"9" * 100_000 + b"}",
    ]
    prefix = b"data: " if name == "stream" else b""
    middle = clean.index(b"\n", len(clean) // 2) + 1
    damage = b"".join(b"\n" + prefix + line + b"\n\n" for line in bad)
    (tmp_path / "damaged").write_bytes(clean[:middle] + damage + clean[middle:] + b"y" * 50_000_000)
    damaged, sound = (json.loads(explain(path).stdout) for path in (tmp_path / "damaged", SAMPLES[name]))
    assert damaged["format"] == name
    assert damaged["integrity"]["status"] in ("invalid", "incomplete")
    assert {"turns", "steps", "tool_calls", "operations"} & damaged["counts"].keys()
    for count in {"steps", "tool_calls", "operations"} & sound["counts"].keys():
        assert damaged["counts"][count] == sound["counts"][count]
    assert "longer than the limit of 16 MiB" in str(damaged["findings"])


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (
            lambda text: json.dumps(
                json.loads(text.splitlines()[0].removeprefix("data:")), indent=2
            ).encode(),
            "pretty-printed",
        ),
    ],
    ids=["utf-16", "pretty"],
)
def test_another_encoding_or_layout_is_named(tmp_path, name, saved, cause):
    (tmp_path / "saved").write_bytes(saved(SAMPLES[name].read_text("utf-8")))
    assert cause in explain(tmp_path / "saved").stdout


def test_millions_of_invalid_lines_are_all_counted(tmp_path):
    (tmp_path / "junk").write_bytes(b"junk\n" * 2_000_000 + lines(event(0, "turn_ended"), stats(1)))
    answer = json.loads(explain(tmp_path / "junk").stdout)
    assert (answer["first_problem"]["count"], answer["counts"]["turns_ended"]) == (2_000_000, 1)


@pytest.mark.parametrize("field", ["session_id", "observer_id", "tool_name", "agent_id"])
def test_endless_distinct_ids_stop_at_a_limit(field):
    record = event(0, "tool_called", {"tool_name": "@"}) if field == "tool_name" else event(0, **{field: "@"})
    before, after = json.dumps(record).split("@")
    script = ["awk", "-v", f"a={before}", "-v", f"b={after}", "BEGIN { for (n = 0; ; n++) print a n b }"]
    with subprocess.Popen(script, stdout=subprocess.PIPE) as writer:
        assert_one_message(explain("-", stdin=writer.stdout), "distinct")


@pytest.mark.parametrize(
    ("pack", "filling", "limit"),
    [
        (gzip.compress, b"\0", "128 MiB without a line ending"),
        (zstd.compress, b"\n", "3,000,000 lines"),
        (zstd.compress, b"x" * 4095 + b"\n", "1,024 MiB"),
    ],
    ids=["one-line", "lines", "bytes"],
)
def test_an_archive_that_expands_without_end(tmp_path, pack, filling, limit):
    (tmp_path / "bomb").write_bytes(pack(filling * (16 * limits.MIB // len(filling))) * 500)
    assert_one_message(explain(tmp_path / "bomb"), limit)


def test_an_endless_pipe_stops_at_the_memory_limit():
    with open("/dev/urandom", "rb") as noise:  # noqa: PTH123
        assert_one_message(explain("-", stdin=noise), "128 MiB of memory")


def test_a_fifo_or_a_device_is_refused_without_blocking(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for path in (tmp_path / "fifo", "/dev/zero"):
        assert_one_message(explain(path), "diagtui -")


def test_extreme_dates_and_numbers_are_shown(tmp_path):
    first = event(0, "turn_started", {"turn": 1}, observed_at="0001-01-01T00:00:00+23:59")
    last = event(1, "turn_started", {"turn": 10**400}, observed_at="9999-12-31T23:59:59-23:59")
    (tmp_path / "extreme").write_bytes(lines(first, last, stats(2, dropped=10**4000)))
    done = explain(tmp_path / "extreme", "--format", "text", "--timezone", "+14:00")
    assert (done.returncode, "turn_missing" in done.stdout) == (0, True)
