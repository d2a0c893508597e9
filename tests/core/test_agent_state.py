"""The shared model's tables: tool calls, checkpoints, and what a log says of its session."""

import json
from array import array
from enum import Enum

import pytest
from msgspec import Struct

from diagtui_core.agent import acts
from diagtui_core.agent.acts import Ending, Outcome, Role
from diagtui_core.agent.reducer import apply
from diagtui_core.agent.state import AgentState, Capabilities
from diagtui_core.evidence import Thresholds
from tests.acting import Actor
from tests.core.test_log_properties import bytes_of
from tests.recorded_agents import ROWS, row_id
from tests.support import read


def contents(thing):
    """Everything that can be reached from a state, as plain values."""
    if thing is None or isinstance(thing, int | float | str | bytes | Enum | frozenset) or callable(thing):
        return thing
    if isinstance(thing, dict):
        return {key: contents(value) for key, value in thing.items()}
    if isinstance(thing, list | tuple | array | set):
        return [contents(item) for item in thing]
    if hasattr(thing, "last") and callable(thing.last):
        # Copies of a growing list share its items by design, and differ in their length.
        return contents(thing.last(len(thing)))
    names = (
        thing.__struct_fields__
        if isinstance(thing, Struct)
        else getattr(thing, "__slots__", None) or vars(thing)
    )
    return {name: contents(getattr(thing, name)) for name in names}


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_a_checkpoint_shares_nothing_mutable_with_the_live_state(row):
    history = read(bytes_of(row)).history
    live, checkpoints = AgentState("", Capabilities(), Thresholds()), []
    for position, act in enumerate(history.acts(0, len(history))):
        if position % max(len(history) // 12, 1) == 0:
            checkpoints.append((twin := live.copy(), contents(twin)))
        apply(live, act)
    for twin, before in checkpoints:
        assert contents(twin) == before


def test_each_call_is_one_row_in_the_order_of_request():
    actor = Actor().answer()
    slow, quick, lost = (actor.begin(role=role) for role in (Role.RUN, Role.READ, Role.EDIT))
    actor.end(quick, failed=True).do(acts.CallEnded, slow, Outcome.YIELDED).answer().end(slow)
    still_open = actor.begin()
    rows = [(c.key, c.outcome, c.began.line, c.result_line) for c in actor.state.calls.requested()]
    assert rows == [
        (slow, Outcome.YIELDED, 4, 8),
        (quick, Outcome.FAILED, 5, 7),
        (lost, None, 6, None),
        (still_open, None, 11, None),
    ]


def test_an_end_that_may_be_taken_back_leaves_the_table_alone():
    actor = Actor().answer()
    key = actor.begin()
    actor.do(acts.TurnEnded, Ending.COMPLETED, tentative=True)
    assert actor.verdict().activity.state == "idle"
    actor.end(key)
    assert [call.outcome for call in actor.state.calls.requested()] == [Outcome.OK]


@pytest.mark.parametrize("row", ROWS, ids=row_id)
def test_a_call_s_request_and_result_can_be_read_back_by_offset(row):
    data = b"\xef\xbb\xbf" + bytes_of(row).replace(b"\n", b"\r\n\r\n")
    log, lines = read(data, (1, 700, 9_000)), data.splitlines()
    for call in log.head.calls.requested():
        for line in filter(None, (call.began.line, call.result_line)):
            assert data[log.offset_of(line) :].partition(b"\r")[0] == lines[line - 1] != b""


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def claude_prompt(**fields):
    return {"type": "user", "sessionId": "s", "message": {"content": "go"}, **fields}


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        (
            [
                claude_prompt(cwd="/home/u/库存", gitBranch="main"),
                {"type": "custom-title", "sessionId": "s"},
                {"type": "ai-title", "sessionId": "s"},
                claude_prompt(cwd="/home/u/库存/src", gitBranch="fix"),
            ],
            ("库存", "fix", 2),
        ),
        ([claude_prompt(cwd="C:\\Users\\u\\shop", gitBranch="HEAD")], ("shop", None, None)),
        (
            [
                {
                    "timestamp": "2026-01-01T00:00:00Z",
                    "type": "session_meta",
                    "payload": {"id": "s", "cwd": "/a/b/", "git": {"branch": "dev"}},
                }
            ],
            ("b", "dev", None),
        ),
        (
            [
                {"type": "session", "version": 3, "id": "s", "cwd": "/a/c", "timestamp": "2026-01-01T00:00Z"},
                {"type": "session_info", "id": "1", "parentId": None, "timestamp": "2026-01-01T00:00Z"},
            ],
            ("c", None, 2),
        ),
        (
            [
                {"type": "session", "version": 4, "id": "s", "cwd": "/a/d", "createdAt": 1},
                {"type": "session/title", "seq": 0, "time": 2, "data": {}},
            ],
            ("d", None, 2),
        ),
    ],
)
def test_each_parser_names_the_project_the_branch_and_the_title_s_line(records, expected):
    info = read(jsonl(*records)).parser.info
    assert (info.id, info.project, info.branch, info.title_line) == ("s", *expected)
