"""A goal's own state: gates, todos, stops, and the further routes to its sessions."""

import json
import os
import shutil
import time

import pytest

from diagtui_core.monitor.monitor import Monitor
from tests.cli.test_bound_goals import GLOBAL, goal, healthy, read_in, register, save, worked_in
from tests.cli.test_watch import Watched
from tests.codex_logs import thread_id
from tests.host_logs import HOST_LOGS
from tests.ledgers import store
from tests.recorded_goals import GOAL_ROWS, change_gate, change_json, in_store, only, unpack_goal
from tests.support import RECORDINGS, Watching

ADDED = "2026-12-31T08:21:26.231003+00:00"
SELECTOR, DATABASE = ".loopx/authority/provider-*", ".loopx/authority/*/*.sqlite"


@pytest.fixture
def explain(diagtui):
    return lambda goal, *words: diagtui("explain", "--goal-id", goal, "--format", "json", *words).json


@pytest.fixture
def gate(home):
    """The goal `release`, whose agent `rel` waits at a gate. It has no ledger."""
    unpack_goal("gate-open", home)


def found(answer, code):
    return [finding for finding in answer["findings"] if finding["code"] == code]


def alarms(answer):
    return [finding["code"] for finding in answer["findings"] if finding["severity"] != "info"]


def files_in(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def with_ledger(home, name="release"):
    ledger = (RECORDINGS / "loopx/healthy.ndjson").read_text()
    recorded = json.loads(ledger.partition("\n")[0])["goal_id"]
    return store(home / ".loopx", ledger.replace(f'"{recorded}"', f'"{name}"').encode(), name)


@pytest.mark.parametrize("consent", [[], ["--agents"]], ids=["plain", "agents"])
@pytest.mark.parametrize("row", GOAL_ROWS, ids=lambda row: row["name"])
def test_a_recorded_goal_is_as_loopx_says(diagtui, explain, home, row, consent):
    unpack_goal(row["name"], home)
    before, words = files_in(home), ["--as-of", row["as_of"], *consent]
    answer = explain(row["goal_id"], *words)
    keys = ("gates", "todos_open", "todos_done", "stopped")
    assert [answer["goal_state"][key] for key in keys] == [row[key] for key in keys]
    outlook = "needs_you" if row["needs_you"] else "idle" if row["stopped"] else "cannot_tell"
    assert answer["outlook"] == outlook
    assert bool(found(answer, "goal_blocked")) == bool(row["needs_you"])
    (listed,) = diagtui("list", "--format", "json", *words).json["goals"]
    assert (listed["name"], listed["outlook"]) == (row["goal_id"], outlook)
    assert "PRIVATE" not in str(answer) + diagtui("explain", "--goal-id", row["goal_id"], *words).out
    assert files_in(home) == before


def test_a_gate_says_since_when_and_for_whom_though_it_was_edited(diagtui, explain, home, gate):
    change_gate(home, updated_at="2026-12-31T09:00:00Z")
    (blocked,) = found(answer := explain("release"), "goal_blocked")
    assert (blocked["time"], blocked["severity"]) == (ADDED, "warning")
    assert "agent rel" in blocked["message"]
    assert answer["goal_state"]["last_run"] == "2026-12-31T08:21:25+00:00"
    assert diagtui("list", "--format", "line").out == "1 needs you\n"
    change_gate(home, global_gate=True)
    assert "every agent" in found(explain("release"), "goal_blocked")[0]["message"]
    change_gate(home, task_class="user_action")
    assert alarms(explain("release")) == []


def test_a_gate_s_question_is_shown_on_request_and_masked(explain, home, gate):
    change_gate(home, text="Ship \x1b[31mit with API_KEY=FAKESECRET1234567890? \ud83d")
    assert "Ship" not in str(explain("release"))
    answer = explain("release", "--reveal")
    assert found(answer, "goal_blocked")[0]["detail"]["call"].startswith("Ship it with API_KEY=")
    assert "FAKESECRET" not in str(answer) and "PRIVATE" not in str(answer)


@pytest.mark.parametrize(
    ("fields", "code"),
    [({"quota": {"compute": 0}}, "goal_paused"), ({"activation": {"state": "stopped"}}, "goal_stopped")],
)
def test_a_goal_on_hold_says_so_and_raises_nothing(diagtui, explain, home, gate, fields, code):
    change_json(home / GLOBAL, lambda registry: registry["goals"][0].update(fields))
    answer = explain("release", "--agents")
    assert (len(found(answer, code)), alarms(answer), answer["outlook"]) == (1, [], "idle")
    assert diagtui("list", "--agents", "--format", "line").out == "1 idle\n"
    assert diagtui("check", "--goal-id", "release").code == 0


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda home: only(home, DATABASE).unlink(), "is missing"),
        (lambda home: only(home, DATABASE).write_text("PRIVATE " * 99), "not an SQLite database"),
        (lambda home: os.truncate(only(home, DATABASE), 5000), "damaged"),
        (lambda home: in_store(home, "PRAGMA user_version = 3"), "unknown version"),
        (lambda home: in_store(home, "UPDATE metadata SET store_identity = 'x'"), "not the one"),
        (lambda home: change_gate(home, status=["open"]), "unknown version"),
        (lambda home: only(home, SELECTOR).unlink(), "which store"),
        (lambda home: only(home, SELECTOR).write_text('{"provider": "postgresql"}'), "on this machine"),
        (lambda home: shutil.rmtree(home / ".loopx/authority-transition"), "only a copy"),
    ],
)
def test_a_store_that_cannot_be_read_is_never_replaced_by_its_copy(
    diagtui, explain, home, gate, spoil, cause
):
    log = healthy(home)
    # A project's name may be shown.
    log.write_text(log.read_text().replace("/PRIVATE", "/src/shop"))
    bound = goal(thread_id(1))["coordination"]
    change_json(home / GLOBAL, lambda registry: registry["goals"][0].update(coordination=bound))
    spoil(home)
    answer = explain("release", "--agents")
    assert (answer["outlook"], alarms(answer)) == ("cannot_tell", ["goal_state_unknown"])
    assert answer["goal_state"]["gates"] is None and "PRIVATE" not in str(answer)
    assert cause in found(answer, "goal_state_unknown")[0]["message"]
    assert diagtui("check", "--goal-id", "release", "--fail-on", "goal_blocked").code == 1


def test_a_store_under_another_root_is_not_the_goal_s(explain, home, gate):
    shutil.copytree(home / ".loopx", home / ".codex/loopx")
    change_gate(home, status="done")
    change_json(home / GLOBAL, lambda registry: registry["goals"][0].update(synced_at="2027-01-01T00:00:00Z"))
    assert explain("release")["goal_state"]["gates"] == 0
    assert explain("release", "--runtime-root", home / ".codex/loopx")["goal_state"]["gates"] == 1
    shutil.rmtree(home / ".loopx/authority")
    assert explain("release")["goal_state"]["gates"] is None


@pytest.mark.parametrize(
    ("later", "waits"),
    [
        ({"classification": "operator_gate_approved"}, False),
        ({"classification": "quota_slot_spent"}, True),
        ({"classification": "state_refreshed", "progress_scope": "agent_lane"}, True),
        ({"classification": "state_refreshed", "generated_at": "2026-12-31T16:00:00+08:00"}, True),
    ],
)
def test_the_latest_run_that_counts_says_whether_approval_is_wanted(explain, home, later, waits):
    unpack_goal("operator-deferred", home)
    with only(home, ".loopx/goals/*/runs/index.jsonl").open("a") as runs:
        print(json.dumps({"generated_at": "2026-12-31T08:30:00Z"} | later), '{"half', sep="\n", file=runs)
    assert (explain("audit")["outlook"] == "needs_you") == waits


def test_markdown_as_an_editor_saves_it_gives_the_same(explain, home):
    unpack_goal("markdown-only", home)
    clean, path = explain("legacy")["goal_state"], only(home, "src/*/.loopx/goals/*/*.md")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b" \r\n"))
    assert explain("legacy")["goal_state"] == clean and clean["gates"] == 1


def test_the_ledger_s_contract_and_its_copies_know_no_gate(diagtui, explain, home, gate):
    ledger = with_ledger(home)
    words = ["--goal-id", "release", "--format", "json", "--as-of", ADDED]
    with_gate = [diagtui(command, *words).out for command in ("status", "receipt")]
    assert explain("release")["outlook"] == "needs_you"
    assert diagtui("explain", ledger, "--format", "json").json["outlook"] == "needs_you"
    copy = shutil.copy(ledger, home)
    assert diagtui("explain", copy, "--format", "json").json["goal_state"] is None
    change_gate(home, status="done")
    assert [diagtui(command, *words).out for command in ("status", "receipt")] == with_gate


def test_today_s_state_is_not_the_past_s(explain, home, gate):
    with_ledger(home)
    answer = explain("release", "--until", "2026-12-31T08:00:00Z")
    assert (answer["goal_state"], found(answer, "goal_blocked")) == (None, [])
    assert found(answer, "goal_state_unknown") and answer["outlook"] != "needs_you"


@pytest.mark.parametrize(
    ("has_ledger", "status", "fail_on", "failures"),
    [
        (False, "open", None, ["invalid", "no_observations"]),
        (False, "done", None, ["invalid", "no_observations"]),
        (False, "open", "goal_blocked", ["goal_blocked"]),
        (False, "done", "goal_blocked", []),
        (True, "open", None, []),
        (True, "open", "goal_blocked", ["goal_blocked"]),
        (True, "done", "goal_blocked", []),
    ],
)
def test_check(diagtui, home, gate, has_ledger, status, fail_on, failures):
    if has_ledger:
        with_ledger(home)
    change_gate(home, status=status)
    words = ["check", "--goal-id", "release", *(["--fail-on", fail_on] if fail_on else [])]
    assert diagtui(*words, "--format", "json").json["failures"] == failures
    printed = diagtui(*words)
    assert printed.code == bool(failures)
    assert ("needs you" in printed.out, "goal_blocked: A gate" in printed.out) == (status == "open",) * 2


@pytest.mark.parametrize("words", [["--goal-id", "release"], []])
def test_a_gate_opens_and_is_resolved_live_but_not_by_losing_its_store(home, gate, words):
    def news():
        watching.read()
        watching.read()
        return [(change.kind.value, f.code) for change in monitor.update() for f in change.findings]

    # More rows than one poll steps through unasked.
    others = [goal(id=f"other-{number}", quota={"compute": 0}) for number in range(60)]
    change_json(home / GLOBAL, lambda registry: registry.update(goals=[*others, *registry["goals"]]))
    change_gate(home, status="done")
    watching = Watching(*words, now=time.time_ns() // 1000)
    monitor = Monitor(watching.scheduler, watching.request.clock)
    assert news() == []
    change_gate(home, status="open")
    assert news() == [("opened", "goal_blocked")]
    (home / ".loopx/authority").rename(home / "away")
    assert news() == [("opened", "goal_state_unknown")]
    (home / "away").rename(home / ".loopx/authority")
    assert news() == [("resolved", "goal_state_unknown")]
    change_gate(home, status="done")
    assert news() == [("resolved", "goal_blocked")]


@pytest.mark.parametrize("newer", [".loopx", ".codex/loopx"])
def test_a_goal_under_two_roots_is_listed_once(diagtui, home, newer):
    unpack_goal("two-roots", home)
    os.utime(ledger := only(home, f"{newer}/*/by-goal/*"), (time.time() + 5,) * 2)
    assert [row["source"] for row in diagtui("list", "--format", "json").json["goals"]] == [str(ledger)]


def test_a_chat_session_leads_to_its_log(explain, home):
    unpack_goal("loopx-chat-session", home)
    words = ["ship-report", "--agents", "--as-of", "2026-12-28T09:15:04Z"]
    assert (explain(*words)["outlook"], alarms(explain(*words))) == ("stuck", ["model_stalled"])
    (home / ".codex").rename(home / "own")
    change_json(only(home, ".loopx/chat/*/*/*"), lambda chat: chat.update(codex_home=str(home / "own")))
    assert explain(*words)["outlook"] == "stuck"


def test_closed_chats_and_other_goals_chats_are_left_out(explain, home):
    unpack_goal("route-chat", home)
    assert sorted(name[-2:] for name in explain("support", "--agents")["sessions_not_found"]) == ["a1", "b2"]


def test_opencode_s_bindings_are_found_by_the_goal_that_they_name(explain, home, monkeypatch):
    unpack_goal("route-opencode", home)
    save(home / ".local/state/loopx/opencode2/web.ui.json", {"goalId": "web_ui", "sessionID": "ses_other"})
    assert len(explain("web.ui", "--agents")["sessions_not_found"]) == 3
    monkeypatch.setenv("LOOPX_OPENCODE_STATE_DIR", str(home / "elsewhere"))
    assert explain("web.ui", "--agents")["sessions_not_found"] == ["ses_40bb15d3affeQr11St22Uv33Wx"]


def test_an_armed_goal_is_offered_claude_code_s_sessions_as_a_guess(diagtui, explain, home):
    project = home / "shop"
    worked_in(str(project), HOST_LOGS["claude"](2), home)
    worked_in(str(project), HOST_LOGS["codex"](3), home)
    healthy(home)
    register(home, goal(thread_id(1), repo=str(project)))
    (project / ".claude").mkdir(parents=True)
    (project / ".claude/loop.md").write_text('<!-- loopx:armed {"goal_id": "docs", "agent_id": "a"} -->')
    assert found(explain("shop", "--agents"), "session_guessed") == []
    (project / ".claude/loop.md").write_text('<!-- loopx:armed {"goal_id": "shop", "agent_id": "a"} -->')
    (guess,) = found(answer := explain("shop", "--agents"), "session_guessed")
    assert (guess["count"], thread_id(2) in guess["message"], "armed" in guess["message"]) == (1, True, True)
    assert read_in(answer) == [thread_id(1)]
    register(home, goal(repo=str(project)))
    assert "armed for Claude Code" in diagtui("explain", "--goal-id", "shop").out


@pytest.mark.parametrize(("name", "count"), [("store-missing", 1), ("gate-open", 0)])
def test_doctor_names_a_store_that_cannot_be_read(diagtui, home, name, count):
    unpack_goal(name, home)
    assert diagtui("doctor").out.count("are unknown: the store is missing") == count


def test_a_cut_after_the_last_event_has_no_gate_that_opened_later(explain, home, gate):
    healthy(home)
    change_json(home / GLOBAL, lambda registry: registry["goals"][0].update(goal(thread_id(1), id="release")))
    assert explain("release", "--agents")["outlook"] == "needs_you"
    answer = explain("release", "--agents", "--until", "2026-12-31T08:00:00Z")
    assert (answer["goal_state"], found(answer, "goal_blocked"), answer["outlook"]) == (None, [], "idle")


@pytest.mark.parametrize("has_ledger", [False, True])
def test_a_pause_is_told_and_resolves_no_gate(capsys, home, gate, has_ledger):
    def with_quota(compute):
        change_json(home / GLOBAL, lambda registry: registry["goals"][0].update(quota={"compute": compute}))
        return watched.news(2)

    if has_ledger:
        with_ledger(home)
    watched = Watched(capsys, "--goal-id", "release", now=time.time_ns() // 1000)
    assert [with_quota(0), with_quota(1), with_quota(0)] == [
        ["activity paused"],
        ["activity resumed"],
        ["activity paused"],
    ]
    change_gate(home, status="done")
    assert watched.news(2) == ["resolved goal_blocked"]


@pytest.mark.parametrize("flags", [[], ["--reveal"]])
def test_watch_gives_a_gate_s_question_on_request_though_there_is_no_session(capsys, home, gate, flags):
    change_gate(home, text="Ship it?")
    (line,) = Watched(capsys, "--goal-id", "release", *flags, style="text").first
    assert ("Ship it?" in line) == bool(flags)


def test_a_list_has_the_goal_s_state(diagtui, explain, gate):
    (row,) = diagtui("list", "--format", "json").json["goals"]
    assert (row["goal_state"], row["goal_state"]["gates"]) == (explain("release")["goal_state"], 1)


def test_a_damaged_registry_may_hide_a_gate_and_says_so_without_consent(diagtui, explain, home):
    register(home).write_text('{"goals": [')
    assert diagtui("list", "--format", "line").out == "1 unknown\n"
    assert "goals may be missing" in diagtui("list").out
    with_ledger(home)
    answer = explain("release")
    assert (answer["outlook"], "log_not_found" in alarms(answer)) == ("cannot_tell", True)
