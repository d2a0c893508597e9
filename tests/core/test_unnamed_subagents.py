"""A subagent is tied to its parent by its own header, though the parent never names it."""

import os

import pytest

from diagtui_core.discovery import headers, subagents
from diagtui_core.formats import named
from diagtui_core.instants import SECOND
from diagtui_core.sources.file import FileSource
from tests.codex_logs import Rollout, usage
from tests.host_logs import Dsh
from tests.support import Watching

GUARDIAN = {"subagent": {"other": "guardian"}}


def child_of(parent, number, **header):
    child = Rollout(number, parent_thread_id=parent.id, **header)
    child.time = parent.time
    return child.begin()


@pytest.mark.parametrize("named", [True, False])
def test_its_hang_is_its_parent_s_at_any_depth(home, named):
    path = (parent := Rollout().prompt().finish()).write(home / ".codex")
    watching = Watching(*([path] if named else ["--agents", "--since", "99999d"]), now=parent.time)
    assert watching.look().outlook == "idle"
    (child := child_of(parent, 100).finish()).write(home / ".codex")
    (grandchild := child_of(child, 200).call("query", "mcp__db")).write(home / ".codex")
    cause = watching.look(400).cause
    assert (cause.code, cause.subagent, cause.session) == ("tool_stalled", grandchild.id, parent.id)


def test_the_harness_ties_it_too(home):
    parent = Dsh()
    child = Dsh(2, parent=parent.id)
    child.write(home, child.prompt(), child.call(1, "bash"))
    cause = Watching(parent.write(home, parent.prompt(), parent.call(1, "workflow"))).look(9000).cause
    assert (cause.code, cause.subagent) == ("tool_stalled", child.id)


def test_a_header_that_is_still_being_written_is_read_again(home):
    parent = Rollout().prompt().finish()
    child = child_of(parent, 100).call("query", "mcp__db")
    child.write(home / ".codex").write_bytes(child.data[:30])
    watching = Watching(parent.write(home / ".codex"), now=parent.time)
    assert watching.look().outlook == "idle"
    child.write(home / ".codex")
    assert watching.look(400).outlook == "stuck"


@pytest.mark.parametrize(("repeated", "has_log"), [(True, True), (True, False), (False, True)])
def test_a_reviewer_s_tokens_count_once_beside_another_subagent_s(home, repeated, has_log):
    parent = Rollout().prompt()
    if repeated:
        parent.event("raw_response_completed", response_id="a", guardian={}, token_usage=usage())
    if has_log:
        reviewer = child_of(parent, 100, source=GUARDIAN)
        reviewer.add("token_usage_record", response_id="a", usage=usage()).finish().write(home / ".codex")
    child_of(parent, 200).add("token_usage_record", usage=usage(5, 0, 2)).finish().write(home / ".codex")
    path = parent.finish().write(home / ".codex")
    assert Watching(path, now=parent.time + 60 * SECOND).look().activity.tokens == 1207


def test_each_header_is_read_once_and_none_that_is_older_than_the_parent(home, monkeypatch):
    parent, opened, read_parent = Rollout(100).prompt().finish(), [], subagents.read_parent
    monkeypatch.setattr(subagents, "read_parent", lambda *log: opened.append(log[1]) or read_parent(*log))
    os.utime(Rollout(1).prompt().write(home / ".codex"), (1e9, 1e9))
    watching = Watching(path := parent.write(home / ".codex"), now=parent.time)
    watching.look()
    newer = Rollout(200).prompt().write(home / ".codex")
    watching.look(20), watching.look(20)
    assert opened == [path, newer]


def test_a_chain_of_any_depth_is_found_in_one_round(home):
    path = (last := Rollout().prompt().finish()).write(home / ".codex")
    for number in range(100, 130):
        (last := child_of(last, number).finish()).write(home / ".codex")
    subject = Watching(path).subject
    while not subject.sessions:
        subject.step(0)
    assert subject.member(last.id).depth == 30


def test_a_log_that_names_no_parent_is_not_parsed(home, monkeypatch):
    parent = Rollout().prompt().finish()
    paths = [log.write(home / ".codex") for log in (parent, child_of(parent, 100))]
    assert [headers.read_parent(named("codex"), path) for path in paths] == ["", parent.id]
    monkeypatch.setattr(headers, "read_header", None)
    assert headers.read_parent(named("codex"), paths[0]) == ""


def test_a_log_that_is_archived_while_its_header_is_read_ends_nothing(home, monkeypatch):
    (path := home / "log.jsonl").write_bytes(b"{}\n")
    read = FileSource.read
    monkeypatch.setattr(FileSource, "read", lambda source: (read(source), path.unlink(missing_ok=True))[0])
    assert headers.read_header(named("codex"), path).parent is None
