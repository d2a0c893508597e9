"""What could not be read or understood is said by every command, and is never health."""

import gzip
import json
import lzma
import os
import re
import shutil
import subprocess
import time

import pytest

from diagtui_core.instants import SECOND
from tests.cli.test_watch import Watched
from tests.host_logs import HOST_LOGS
from tests.machine import begun, hanging, healthy, looping, save, save_subagent
from tests.process.terminal import DIAGTUI, PATIENCE
from tests.ui.driving import append

every_host = pytest.mark.parametrize("host", HOST_LOGS)
every_packing = pytest.mark.parametrize("pack", [gzip.compress, lzma.compress])
# Root reads anything, unless it gives that right up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
needs_a_user = pytest.mark.skipif(bool(AS_A_USER) and not shutil.which("setpriv"), reason="runs as root")


def as_a_user(*words):
    command = [*AS_A_USER, DIAGTUI, *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)


@needs_a_user
@pytest.mark.parametrize("mode", [0, 0o444])
def test_a_folder_that_cannot_be_searched_has_a_row(home, mode):
    for number, host in enumerate(HOST_LOGS):
        save(begun(host, 60, number), home, looping).parent.chmod(mode)
    checked = as_a_user("check", "--agents")
    assert (checked.returncode, checked.stdout.count("Permission denied")) == (1, len(HOST_LOGS))
    assert as_a_user("doctor", "--agents").stdout.count("Permission denied") == len(HOST_LOGS)
    assert as_a_user("list", "--agents", "--format", "line").stdout == f"{len(HOST_LOGS)} unknown\n"


@needs_a_user
@pytest.mark.parametrize(
    ("host", "whole_folder"), [*((h, False) for h in HOST_LOGS), ("claude", True), ("pi", True)]
)
def test_a_subagent_s_log_that_cannot_be_read(home, host, whole_folder):
    log = begun(host, 100)
    named = lambda: log.child(begun(host, 0, 99).id) if hasattr(log, "child") else b""  # noqa: E731
    path = save(log, home, lambda _: log.prompt() + named() + log.step("a") + log.finish())
    subagent = save_subagent(host, log, home, looping, 60)
    (subagent.parent if whole_folder else subagent).chmod(0)
    answer = json.loads(as_a_user("check", path, "--format", "json").stdout)
    assert (answer["outlook"], answer["failures"]) == ("cannot_tell", ["source_unreadable"])
    assert "Permission denied" in as_a_user("usage", path).stdout


@pytest.mark.parametrize(("is_over", "outlook"), [(True, "idle"), (False, "cannot_tell")])
def test_a_subagent_without_a_log_is_in_doubt_until_its_end_is_told(diagtui, home, is_over, outlook):
    log = begun("dsh", 100)
    told = lambda: log.settled("child") + log.step("b") + log.finish() if is_over else b""  # noqa: E731
    path = save(
        log, home, lambda _: log.prompt() + log.child("child") + log.step("a") + log.finish() + told()
    )
    assert diagtui("explain", path, "--format", "json").json["outlook"] == outlook
    assert diagtui("check", path).out.startswith("passed: ")


@every_host
@every_packing
@pytest.mark.parametrize(
    ("doing", "line"), [(healthy, "1 unknown"), (hanging, "1 unknown"), (looping, "1 stuck")]
)
def test_a_cut_archive_shows_only_trouble_that_is_known(diagtui, home, host, pack, doing, line):
    (home / "cut").write_bytes(pack(save(begun(host, 4000), home, doing).read_bytes())[:-4])
    assert diagtui("list", "cut", "--format", "line").out.strip() == line
    assert "damaged or unfinished" in diagtui("list", "cut").out


@every_packing
def test_an_archive_that_is_replaced_is_read_again(capsys, home, pack):
    log, archive = begun("claude", 100), home / "run.gz"
    archive.write_bytes(pack(before := healthy(log)))
    watch = Watched(capsys, archive, now=int(time.time() * SECOND))
    archive.write_bytes(pack(before + looping(log)))
    assert "opened tool_loop" in watch.news()


def test_a_tail_of_unknown_records(diagtui, capsys, home):
    path = save(log := begun("codex", 100), home, healthy)
    watch = Watched(capsys, path, now=int(time.time() * SECOND))
    append(path, re.sub(rb'("ordinal": \d+, "type": ")', rb"\1new_", looping(log)))
    assert watch.news() == ["opened records_unknown"]
    assert diagtui("check", path).out.startswith(f"passed: {log.id}: cannot tell")
    for command in ("check", "explain", "list", "usage"):
        assert "that diagtui does not know" in diagtui(command, path).out, command


def test_a_file_of_no_known_format_gets_loopx_s_receipt_and_none_of_a_ledger_s_findings(diagtui, home):
    (home / "other.jsonl").write_text('{"level":"info","msg":"hello"}\n' * 3)
    answer = diagtui("explain", "other.jsonl", "--format", "json").json
    assert ([f["code"] for f in answer["findings"]], answer["outlook"]) == (["format_unknown"], "cannot_tell")
    as_ledger = diagtui("receipt", "other.jsonl", "--input-format", "loopx", "--format", "json").json
    assert diagtui("receipt", "other.jsonl", "--format", "json").json == as_ledger
