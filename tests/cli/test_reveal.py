"""The plain commands on the desk: names, `--project`, `--reveal`, and turns that finish under `watch`."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from diagtui_core.instants import SECOND, parse_instant
from tests.cli.test_watch import Watched
from tests.desk import DESK_AS_OF, DESK_ROWS, desk_home, desk_log, desk_row
from tests.host_logs import HOST_LOGS, START, Claude, Codex
from tests.ui.driving import append

AS_OF = ("--as-of", DESK_AS_OF)
EVERY = ("--agents", "--since", "9999d", *AS_OF)
NOW = int(START.timestamp()) * SECOND


@pytest.fixture
def desk(home):
    shutil.copytree(desk_home(), home, dirs_exist_ok=True)


@pytest.mark.parametrize("row", DESK_ROWS, ids=lambda row: row["name"])
def test_each_session_of_the_desk_is_told_as_it_was(diagtui, row):
    words = ("explain", desk_log(row["name"]), *AS_OF, "--format", "json")
    hidden, shown = diagtui(*words), diagtui(*words, "--reveal")
    for key in row.keys() & {"project", "branch", "pane", "outlook", "last_check"}:
        assert hidden.json[key] == shown.json[key] == row[key]
    assert not any(f'"{key}"' in hidden.out for key in ("title", "last_answer", "detail"))
    assert shown.json["title"] == row.get("title")
    assert bool(shown.json["last_answer"]) == (row["outlook"] == "idle")
    details = [finding["detail"] for finding in shown.json["findings"] if finding["detail"]]
    for key, part in (("command", "call"), ("output_has", "output")):
        assert key not in row or any(row[key] in (detail[part] or "") for detail in details)
    assert not any(mark in shown.out for mark in ("PRIVATE", "FAKESECRET", "\\u001b"))


@pytest.mark.parametrize("style", ["text", "json", "markdown"])
@pytest.mark.parametrize("command", ["list", "check"])
def test_only_the_flag_reveals_and_never_the_config(diagtui, desk, command, style):
    Path("config.toml").write_text("reveal = true")
    words = (command, *EVERY, "--config", "config.toml", "--format", style)
    hidden, shown = diagtui(*words).out, diagtui(*words, "--reveal").out
    assert "fix/vat-rounding" in hidden
    for text in ("VAT off by a cent", "zipfile"):
        assert text in shown and text not in hidden
    assert "PRIVATE" not in shown and "FAKESECRET" not in shown


@pytest.mark.parametrize("style", ["text", "json"])
def test_watch_names_a_session_and_reveals_only_for_the_flag(capsys, style):
    Path("config.toml").write_text("reveal = true")
    words = (desk_log("claude-failing"), "--config", "config.toml")
    hidden, shown = (
        Watched(capsys, *words, *flag, now=parse_instant(DESK_AS_OF).micros, style=style).first[0]
        for flag in ((), ("--reveal",))
    )
    for text in ("VAT off by a cent", "tests.test_vat", "5.7 != 5.69"):
        assert text in str(shown) and text not in str(hidden)
    id = desk_row("claude-failing")["session_id"]
    if style == "json":
        assert (hidden["subject"], hidden["project"], hidden["last_check"]) == (id, "invoicing", "failed")
    else:
        assert hidden.split()[1:3] == ["started", f"{id}:"] and "integrity" not in hidden
        assert hidden.endswith("[invoicing · fix/vat-rounding]")
        assert shown.startswith(f"{hidden} | VAT off by a cent | ")
        assert shown.split(" | ")[-1].startswith("AssertionError: 5.7 != 5.69") and "---" not in shown


def test_a_report_to_paste_has_no_names_unless_revealed_and_then_text_stays_text(diagtui):
    words = ("explain", desk_log("codex-failing"), *AS_OF, "--format", "markdown")
    hidden, shown = diagtui(*words).out, diagtui(*words, "--reveal").out
    assert "shipping" not in hidden and "retry-webhooks" not in hidden
    assert "shipping-api · retry-webhooks" in shown and "\n    .ERROR [bold]webhook refused[" in shown


def test_a_plain_session_is_headed_by_its_name_and_says_only_what_bears_on_it(diagtui):
    for command in ("explain", "check", "usage"):
        out = diagtui(command, desk_log("claude-green"), *AS_OF).out
        assert "库存管理 · low-stock-alerts" in out.splitlines()[0]
        assert "integrity" not in out and "cannot show" not in out
    assert "cannot show" in diagtui("explain", desk_log("pi-hung"), *AS_OF).out
    Path("torn.jsonl").write_bytes(desk_log("claude-green").read_bytes() + b"torn\n")
    for command in ("explain", "check"):
        assert "integrity degraded" in " ".join(diagtui(command, "torn.jsonl", *AS_OF).out.split())


def test_a_project_narrows_list_check_and_watch(diagtui, desk, capsys):
    wanted = {row["session_id"] for row in DESK_ROWS if row["project"] in ("invoicing", "库存管理")}
    words = (*EVERY, "--project", "invoicing", "--project", "../elsewhere/库存管理/")
    for command, key in (("list", "sessions"), ("check", "subjects")):
        assert {row["session_id"] for row in diagtui(command, *words, "--format", "json").json[key]} == wanted
    assert {line["subject"] for line in Watched(capsys, *words).first} == wanted
    assert not Watched(capsys, *EVERY, "--project", "nowhere", "--fail-on", "error").watch.failed
    assert "named nowhere" in diagtui("list", *EVERY, "--project", "nowhere").out
    assert diagtui("check", desk_log("pi-green"), *AS_OF, "--project", "nowhere").code == 1


def finished(watch):
    return [line for line in watch.lines(30) if line["change"] == "finished"]


@pytest.mark.parametrize("host", HOST_LOGS)
def test_a_turn_that_ends_well_is_told_once_even_between_two_looks(capsys, home, host):
    log = HOST_LOGS[host](time=START - timedelta(seconds=20))
    path = log.write(home, log.prompt(), log.step(1), log.finish())
    watch = Watched(capsys, path, now=NOW)
    assert [line["change"] for line in watch.first] == ["started"] and not finished(watch)
    append(path, log.prompt() + log.step(2))
    assert not finished(watch)
    append(path, log.finish())
    (line,) = finished(watch)
    assert (line["session_id"], line["state"], line["last_check"]) == (log.id, "idle", None)
    assert "PRIVATE" not in str(line) and not finished(watch)
    append(path, log.prompt() + log.step(3) + log.finish())
    assert len(finished(watch)) == 1
    append(path, log.prompt() + log.step(4) + log.fail())
    assert not finished(watch)


def test_a_finished_line_says_how_the_last_check_went(capsys):
    lines, path = desk_log("pi-done-on-red").read_bytes().splitlines(keepends=True), Path("log.jsonl")
    path.write_bytes(b"".join(lines[:-1]))
    watch = Watched(capsys, path, now=parse_instant(DESK_AS_OF).micros, style="text")
    append(path, lines[-1])
    assert watch.lines()[-1].endswith(": last check failed [库存管理]")


def test_an_interrupt_and_a_schedule_s_tick_are_not_finished(capsys, home):
    codex, claude = Codex(), Claude(2)
    paths = codex.write(home, codex.prompt()), claude.write(home, claude.prompt(), claude.finish())
    watch = Watched(capsys, *paths, now=NOW)
    append(paths[0], codex._record("event_msg", type="turn_aborted", reason="interrupted"))
    tick = json.loads(claude.prompt()) | {"turnOrigin": "scheduled"}
    append(paths[1], json.dumps(tick).encode() + b"\n" + claude.step(1) + claude.finish())
    assert not finished(watch)
    append(paths[1], claude.prompt() + claude.finish())
    assert len(finished(watch)) == 1


def test_a_row_says_what_is_going_on_once_a_failed_turn_is_followed_by_another(diagtui, home):
    log, as_of = Claude(), ("--as-of", (START + timedelta(seconds=30)).isoformat())
    path = log.write(home, log.prompt(), log.fail())
    assert "the turn failed" in diagtui("list", path, *as_of).out
    append(path, log.prompt())
    row = diagtui("list", path, *as_of).out
    assert "waiting for the model" in row and "failed" not in row
