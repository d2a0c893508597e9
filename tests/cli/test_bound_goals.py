"""From a LoopX goal to the sessions bound to it."""

import json
import os
import time
from pathlib import Path

import pytest

from diagtui.ui.selection import Selection
from diagtui_core.monitor.changes import ChangeKind
from diagtui_core.monitor.monitor import Monitor
from tests import harness_logs
from tests.codex_logs import Rollout, thread_id
from tests.host_logs import HOST_LOGS
from tests.support import Watching, codes

GLOBAL, PROJECT = ".loopx/registry.global.json", "project/.loopx/registry.json"


def goal(*threads, id="shop", surface="codex-app", **more):
    bindings = [{"thread_id": thread, "host_surface": surface, "agent_id": "worker"} for thread in threads]
    coordination = {"thread_agent_bindings": bindings} if threads else {}
    return {"id": id, "display_name": "PRIVATE objective", "coordination": coordination, **more}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
    return path


def register(home, *goals):
    return save(home / GLOBAL, {"goals": goals})


def healthy(home, number=1):
    return Rollout(number).prompt().edit().finish().write(home / ".codex")


def failed(home, number=2):
    return Rollout(number).prompt().fail().write(home / ".codex")


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


@pytest.fixture
def explain(diagtui):
    return lambda *words: diagtui("explain", "--goal-id", "shop", "--agents", "--format", "json", *words).json


@pytest.fixture
def opened(monkeypatch):
    """The threads whose logs were opened."""
    threads, real_open = set(), Path.open

    def spy(path, *args, **named):
        if path.name.startswith("rollout-") and args[:1] != ("wb",) and named.get("mode") != "wb":
            threads.add(path.stem[-36:])
        return real_open(path, *args, **named)

    monkeypatch.setattr(Path, "open", spy)
    return threads


def read_in(answer):
    return [session["session_id"] for session in answer["sessions_read"]]


def open_in(answer):
    return [finding["code"] for finding in answer["findings"] if finding["severity"] != "info"]


@pytest.mark.parametrize("with_header", [False, True])
@pytest.mark.parametrize("place", [GLOBAL, ".codex/loopx/registry.global.json", PROJECT, "flag", "variable"])
def test_a_goal_is_judged_by_its_worst_session_in_any_registry(
    explain, home, monkeypatch, place, with_header
):
    healthy(home), failed(home)
    registry = {"goals": [goal(thread_id(1), thread_id(2))]}
    path = save(home / place, [{"schema_version": "1"}, registry] if with_header else registry)
    if place == PROJECT:
        monkeypatch.chdir(home / "project")
    elif place == "variable":
        monkeypatch.setenv("LOOPX_REGISTRY", str(path))
    answer = explain(*(["--registry", path] if place == "flag" else []))
    assert (read_in(answer), open_in(answer)) == ([thread_id(2), thread_id(1)], ["turn_failed"])


def test_a_binding_in_two_registries_is_one_and_an_odd_entry_hides_no_other(explain, home, monkeypatch):
    healthy(home), failed(home)
    register(home, "PRIVATE", {"id": 7}, goal(thread_id(1), None))
    save(home / PROJECT, {"goals": [goal(thread_id(1))]})
    monkeypatch.chdir(home / "project")
    assert (read_in(explain()), open_in(explain())) == ([thread_id(1)], [])


@pytest.mark.parametrize("surface", ["codex-cli-tui", "codex-app-ssh", "shell", None])
def test_a_surface_of_codex_or_of_no_known_host_leads_to_the_log(explain, home, surface):
    healthy(home)
    register(home, goal(thread_id(1), surface=surface))
    assert read_in(explain()) == [thread_id(1)]


def test_runs_that_loopx_drives_itself(explain, home):
    healthy(home)
    register(home, goal(repo=str(home / "project")))
    harness_log = harness_logs.log_path(home / "project/.local/.dsh-sessions", suffix="")
    harness_log.write_bytes(harness_logs.plain(harness_logs.header(), harness_logs.entry(0, "turn/start")))
    runs = home / ".loopx/goals/shop/turn-sessions"
    save(runs / "a.json", {"goal_id": "shop", "session_id": thread_id(1)})
    save(runs / "b.json", {"goal_id": "shop", "session_id": harness_logs.SESSION, "host": "dsh"})
    save(runs / "c.json", ["PRIVATE"])
    assert [session["host"] for session in explain()["sessions_read"]] == ["dsh", "codex"]


def test_a_project_s_foreground_sessions(explain, home, monkeypatch):
    healthy(home), failed(home)
    bindings = [
        {"session_id": thread_id(1), "foreground_goal_id": "shop"},
        {"session_id": thread_id(2), "foreground_goal_id": "docs"},
    ]
    save(home / PROJECT, {"goals": [goal(), goal(id="docs")], "session_bindings": bindings})
    monkeypatch.chdir(home / "project")
    assert read_in(explain()) == [thread_id(1)]


def test_a_bound_session_without_a_log_is_never_healthy(diagtui, explain, home):
    healthy(home)
    register(home, goal(thread_id(1)))
    check = ("check", "--goal-id", "shop", "--agents", "--fail-on", "warning")
    assert diagtui(*check).code == 0
    for threads in ([thread_id(1), thread_id(9)], [thread_id(9)]):
        register(home, goal(*threads))
        assert (explain()["sessions_not_found"], open_in(explain())) == ([thread_id(9)], ["log_not_found"])
        assert diagtui(*check).code == 1


def worked_in(folder, log, home):
    path = log.write(home, log.prompt(), log.fail())
    opening, *rest = map(json.loads, path.read_text().splitlines())
    opening.get("payload", opening)["cwd"] = folder
    path.write_text("".join(f"{json.dumps(line)}\n" for line in (opening, *rest)))
    return path


@pytest.mark.parametrize("host", HOST_LOGS.values())
def test_a_goal_without_bindings_is_offered_its_folder_s_sessions_and_never_judged_by_them(
    explain, home, host
):
    worked_in("/PRIVATE/shop/src", host(1), home)
    worked_in("/PRIVATE/shopping", host(2), home)
    worked_in("/PRIVATE/shop", host(3), home)
    age(worked_in("/PRIVATE/shop", host(4), home), 2)
    worked_in("/PRIVATE/shop", HOST_LOGS["codex"](5, parent=thread_id(1)), home)
    register(home, goal(repo="/PRIVATE/shop"), goal(thread_id(3), id="docs", surface="shell"))
    answer = explain()
    (guess,) = [finding for finding in answer["findings"] if finding["code"] == "session_guessed"]
    assert (guess["severity"], guess["count"], thread_id(1) in guess["message"]) == ("info", 1, True)
    assert (read_in(answer), "turn_failed" in open_in(answer), "PRIVATE" in str(answer)) == ([], False, False)
    assert thread_id(4) in str(explain("--since", "3d"))
    register(home, goal(thread_id(2), repo="/PRIVATE/shop", surface="shell"))
    assert thread_id(1) not in str(explain())


@pytest.mark.parametrize(
    ("fields", "stopped"),
    [
        ({"activation": {"state": "stopped"}}, True),
        ({"activation_state": "stopped"}, True),
        ({"activation": {"state": "active"}}, False),
        ({"activation": ["stopped"]}, False),
    ],
)
def test_a_goal_that_was_stopped_on_purpose_says_so_and_is_still_judged(explain, home, fields, stopped):
    failed(home)
    register(home, goal(thread_id(2), **fields))
    assert ("goal_stopped" in str(explain()), open_in(explain())) == (stopped, ["turn_failed"])


def test_a_damaged_registry_is_named(explain, home):
    (registry := register(home)).write_text('{"goals": [PRIVATE')
    (said,) = [finding["message"] for finding in explain()["findings"] if finding["code"] == "log_not_found"]
    assert (str(registry) in said, "PRIVATE" in said) == (True, False)


def test_a_bound_log_that_cannot_be_read_says_why(explain, home):
    healthy(home).write_text('{"id":"x","timestamp":"2025-08-20T10:00:00Z","instructions":"PRIVATE"}\n')
    register(home, goal(thread_id(1)))
    assert any("too old to read" in finding["message"] for finding in explain()["findings"])


@pytest.mark.parametrize("words", [["--goal-id", "shop"], []])
def test_bindings_and_logs_are_picked_up_live(home, words):
    def goal_now():
        watching.read()
        watching.read()
        subject = next(subject for subject in watching.scheduler.subjects if subject.name == "shop")
        snapshot = subject.snapshot(watching.request.clock.view_of(subject))
        return [read.id for read in snapshot.sessions_read], codes(snapshot) - {"no_observations"}

    register(home, goal())
    healthy(home)
    watching = Watching("--agents", *words, now=time.time_ns() // 1000)
    assert goal_now() == ([], set())
    registry = register(home, goal(thread_id(1), thread_id(2)))
    assert goal_now() == ([thread_id(1)], {"log_not_found"})
    failed(home)
    assert goal_now() == ([thread_id(2), thread_id(1)], {"turn_failed"})
    assert [subject.name for subject in watching.scheduler.subjects] == ["shop"]
    registry.write_text('{"goals": [')
    assert goal_now() == ([thread_id(2), thread_id(1)], {"turn_failed"})
    register(home, goal(thread_id(1)))
    assert goal_now() == ([thread_id(1)], set())


def test_a_look_at_one_session_silences_no_other(home):
    def news():
        watching.read()
        watching.read()
        return [(c.session, c.findings[0].code) for c in monitor.update() if c.kind is ChangeKind.OPENED]

    register(home, goal(thread_id(1), thread_id(2)))
    healthy(home, 1)
    other = healthy(home, 2)
    watching = Watching("--agents", "--goal-id", "shop", now=time.time_ns() // 1000)
    monitor = Monitor(watching.scheduler, watching.request.clock)
    assert news() == []
    (subject,) = watching.scheduler.subjects
    selection = Selection(subject)
    selection.pick(thread_id(1))
    assert news() == []
    assert Rollout(2).prompt().edit().finish().prompt().fail().write(home / ".codex") == other
    assert news() == [(thread_id(2), "turn_failed")]
    view = watching.request.clock.view_of(subject)
    assert "turn_failed" not in codes(subject.snapshot(selection.narrow(view)))
    assert "turn_failed" in codes(subject.snapshot(view))
    selection.pick(None)
    assert news() == []


def test_a_check_counts_the_failures_that_share_a_code(diagtui, home):
    failed(home, 1), failed(home, 2)
    register(home, goal(thread_id(1), thread_id(2)))
    (line,) = (s for s in diagtui("check", "--goal-id", "shop", "--agents").out.splitlines() if s[0] == "-")
    assert line.startswith("- turn_failed: ") and line.endswith("(and 1 more)")


def test_nothing_private_of_a_goal_is_shown(diagtui, home):
    failed(home)
    more = {"domain": "PRIVATE", "repo": "/PRIVATE", "activation": {"state": "stopped", "reason": "PRIVATE"}}
    register(home, goal(thread_id(2), "PRIVATE words \x1b[2J", **more))
    one = ("--goal-id", "shop", "--agents")
    for words in (("explain", *one), ("check", *one), ("usage", *one), ("list", "--agents"), ("doctor",)):
        for style in ((), ("--format", "json")):
            outcome = diagtui(*words, *style)
            assert outcome.out
            assert "PRIVATE" not in outcome.out + outcome.err
    assert "shop" in diagtui("list", "--agents").out


def test_no_log_is_opened_without_consent(diagtui, home, opened):
    failed(home)
    register(home, goal(thread_id(2)))
    explained = diagtui("explain", "--goal-id", "shop")
    for words in (("list",), ("doctor",), ("check", "--goal-id", "shop", "--harness")):
        diagtui(*words)
    watching = Watching("--goal-id", "shop")
    assert "--agents" in watching.look().hint
    assert ("--agents" in explained.err, opened) == (True, set())
    watching.request.logs.agents = True
    assert ("turn_failed" in codes(watching.look()), opened) == (True, {thread_id(2)})


def test_a_goal_opens_no_log_that_is_too_old_to_be_its_subagent_s(explain, home, opened):
    age(healthy(home), 3000), age(failed(home), 3001)
    register(home, goal(thread_id(1)))
    assert (open_in(explain()), opened) == ([], {thread_id(1)})


def test_old_logs_are_opened_only_when_their_goal_is_named(diagtui, explain, home, opened):
    age(healthy(home), 3000), age(failed(home), 3000), healthy(home, 3)
    register(home, goal(thread_id(1)))
    assert thread_id(3) in diagtui("list", "--agents").out
    assert opened == {thread_id(3)}
    assert read_in(explain()) == [thread_id(1)]
    assert thread_id(2) in diagtui("list", "--agents", "--since", "3001d").out


def test_session_id_picks_one_session(diagtui, explain, home):
    age(healthy(home), 30), failed(home)
    register(home, goal(thread_id(1), thread_id(2)))
    of_goal = explain("--session-id", thread_id(1))
    alone = diagtui("explain", "--agents", "--session-id", thread_id(1), "--format", "json").json
    assert (read_in(of_goal), open_in(of_goal)) == (read_in(alone), open_in(alone)) == ([thread_id(1)], [])
    by_its_end = diagtui("explain", "--agents", "--session-id", thread_id(1)[9:], "--format", "json").json
    assert read_in(by_its_end) == [thread_id(1)]
    assert "several sessions" in diagtui("explain", "--agents", "--session-id", thread_id(1)[-8:]).err
    missing = diagtui("explain", "--agents", "--session-id", thread_id(9))
    assert (missing.code, "no log of session" in missing.err) == (2, True)


def test_a_review_is_part_of_the_session_that_asked_for_it(diagtui, home):
    healthy(home)
    review = Rollout(2, parent_thread_id=thread_id(1), source={"subagent": "review"})
    review.prompt().write(home / ".codex")
    (listed,) = diagtui("list", "--agents", "--format", "json").json["sessions"]
    assert (listed["session_id"], listed["worst_finding"]["code"]) == (thread_id(1), "model_stalled")
