"""The rules behind findings and visibility, on scenarios other than the recorded ones."""

from random import Random

import pytest

from diagtui.demo.agent import HarnessWriter
from diagtui_core.evidence import Thresholds
from diagtui_core.instants import SECOND, Instant
from diagtui_core.snapshot import View
from tests.ledgers import GOAL, START_MICROS, event, lines, stats, work_a_turn, worked, written
from tests.support import RECORDINGS, read, view_at


def snapshot_of(agent, later=0, **options):
    return read(written(agent), **options).snapshot(View(Instant(agent.time + later * SECOND)))


def finding(snapshot, code):
    return next((finding for finding in snapshot.findings if finding.code == code), None)


def repeating(times, parallel=1):
    agent = HarnessWriter(GOAL, START_MICROS)
    agent.begin_turn()
    for _ in range(times):
        agent.think(1)
        for call in [agent.call("grep") for _ in range(parallel)]:
            agent.finish(call)
        agent.emit("step/end")
    agent.end_turn()
    return agent


def test_a_loop_takes_ten_steps_and_a_parallel_batch_counts_once():
    assert finding(snapshot_of(repeating(9, parallel=4)), "tool_loop") is None
    loop = finding(snapshot_of(repeating(10, parallel=4)), "tool_loop")
    assert (loop.count, loop.resolved, loop.line) == (10, False, 7)


def test_a_parallel_batch_explains_the_repetition_signal():
    (signal,) = snapshot_of(repeating(1, parallel=5)).signals
    assert signal.word == "repetition_suspected"
    assert "parallel batch" in signal.note


def test_thresholds_move_findings_and_not_the_contract():
    agent = repeating(4)
    agent.begin_turn()
    agent.think(1)
    agent.call("bash")
    agent.flush()
    data, view = written(agent)[:-1].rpartition(b"\n")[0], View(Instant(agent.time + 20 * SECOND))
    usual, strict = read(data), read(data, thresholds=Thresholds(stall_seconds=10, loop_steps=4))
    added = {f.code for f in strict.snapshot(view).findings} - {f.code for f in usual.snapshot(view).findings}
    assert added == {"tool_loop", "silent"}
    assert strict.projection("x", view) == usual.projection("x", view)


def test_a_loop_and_tool_errors_resolve_with_a_clean_turn():
    agent = repeating(12)
    agent.begin_turn()
    agent.use("read", error="FS_NOT_FOUND")
    agent.use("glob")
    agent.end_turn()
    stray = snapshot_of(agent)
    assert finding(stray, "tool_loop").resolved
    assert (finding(stray, "tool_errors").severity, finding(stray, "tool_errors").resolved) == ("info", False)
    agent.begin_turn()
    agent.use("edit", error="DENIED")
    agent.end_turn()
    errors = finding(snapshot_of(agent), "tool_errors")
    assert (errors.severity, errors.message) == (
        "warning",
        "The only call of the last turn failed. In all: read FS_NOT_FOUND, edit DENIED.",
    )
    work_a_turn(agent)
    assert finding(snapshot_of(agent), "tool_errors").resolved


@pytest.mark.parametrize(
    ("reason", "resolves"), [("completed", True), ("max-tokens", False), ("aborted", False)]
)
def test_only_a_completed_turn_resolves_a_failed_one(reason, resolves):
    agent = worked(1)
    work_a_turn(agent, "timeout")
    work_a_turn(agent, reason)
    assert finding(snapshot_of(agent), "turn_failed").resolved == resolves


def test_an_open_loop_is_named_and_not_a_longer_one_that_was_resolved():
    agent = repeating(15)
    work_a_turn(agent)
    agent.begin_turn()
    for _ in range(11):
        agent.use("edit")
    agent.end_turn()
    loop = finding(snapshot_of(agent), "tool_loop")
    assert (loop.resolved, loop.message.partition(".")[0]) == (
        False,
        "edit was called in 11 steps in a row",
    )


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        (event(1, "turn_ended", {"turn": 1, "reason": "blocked"}), "turn_unfinished"),
        (event(1, "turn_ended", {"turn": 1, "reason": "interrupted"}), "turn_unfinished"),
        (event(1, "turn_ended", {"turn": 1, "reason": "forked"}), None),
        (event(1, "session_disposed", {}), "turn_unfinished"),
        (event(2, "session_disposed", {}), None),
        (event(0, "turn_started", {"turn": 2}, 1, observer_id="second"), "exited_mid_turn"),
        (event(2, "turn_started", {"turn": 2}), None),
    ],
)
def test_a_turn_that_did_not_finish_is_a_finding_unless_its_end_may_have_been_dropped(ending, code):
    snapshot = read(lines(event(0, "turn_started", {"turn": 1}), ending)).snapshot(view_at())
    assert [f.code for f in snapshot.findings if f.session and f.code != "silent"] == ([code] if code else [])


def test_a_ledger_that_begins_at_a_later_turn_misses_none():
    agent = HarnessWriter(GOAL, START_MICROS)
    agent.turn = 40
    work_a_turn(agent)
    assert snapshot_of(agent).findings == ()
    agent.turn += 3
    work_a_turn(agent)
    assert finding(snapshot_of(agent), "turn_missing").count == 3


def test_a_short_batch_means_an_exit_unless_a_subagent_explains_it():
    def cut_off(rejected):
        agent = worked(1)
        agent.begin_turn()
        agent.use("read", 5)
        agent.rejected = rejected
        agent.flush()
        return snapshot_of(agent).visibility.word

    assert (cut_off(0), cut_off(20)) == ("exited_mid_turn", "mid_turn")


def test_silence_is_reported_at_the_threshold_whatever_the_last_row():
    agent = HarnessWriter(GOAL, START_MICROS, bound=3)
    agent.begin_turn()
    agent.think(0)
    assert snapshot_of(agent).stage.word == "unknown"
    assert finding(snapshot_of(agent, 299), "silent") is None
    assert "Unconfirmed" in finding(snapshot_of(agent, 300), "silent").message


def test_a_picked_session_shows_its_own_findings_and_keeps_the_ledger_wide_answer():
    data = (RECORDINGS / "loopx/two-workers.ndjson").read_bytes()
    every, healthy, failed = (
        read(data, session_id=s).snapshot(view_at()) for s in (None, "session-a", "session-b")
    )
    assert (every.session, failed.session) == ("session-a", "session-b")
    assert finding(healthy, "turn_failed") is None
    assert failed.findings[0].code == "turn_failed"
    assert every.counts == healthy.counts == failed.counts
    assert (
        finding(read(data, session_id="other").snapshot(view_at()), "session_not_found").severity == "error"
    )


def test_findings_and_turns_do_not_depend_on_the_order_of_lines():
    agent = repeating(11)
    work_a_turn(agent, "error")
    *shuffled, last = written(agent).splitlines(keepends=True)
    Random(1).shuffle(shuffled)

    def told(data):
        ledger = read(data, (999,))
        turns = ledger.table("turns", view_at())
        found = [(f.code, f.message, f.time) for f in ledger.snapshot(view_at()).findings]
        return found, [turns.row(index).cells for index in range(turns.count)]

    assert told(b"".join([*shuffled, last])) == told(written(agent))


def test_a_turn_splits_into_model_time_and_tool_time():
    records = [
        event(0, "step_started", {"turn": 1, "step": 1}, 0),
        *(
            event(n, "tool_called", {"tool_name": "read"}, 2, source_refs={"tool_call_id": f"c{n}"})
            for n in (1, 2)
        ),
        event(3, "tool_completed", {}, 5, source_refs={"tool_call_id": "c2"}),
        event(4, "tool_completed", {}, 9, source_refs={"tool_call_id": "c1"}),
        event(5, "turn_ended", {"turn": 1, "reason": "completed"}, 10),
    ]
    ledger = read(lines(*records))
    turn, tool = ledger.table("turns", view_at()).row(0), ledger.table("tools", view_at()).row(0)
    assert [cell.text for cell in turn.cells[2:6]] == ["completed", "10.0s", "3.0s", "7.0s"]
    assert [(span.end - span.start) // SECOND for span in turn.detail().spans] == [2, 7, 3]
    assert [cell.text for cell in tool.cells] == ["read", "2", "0", "3.0s", "7.0s", "0"]


@pytest.mark.parametrize(
    ("records", "code", "line"),
    [
        ([event(0), event(2), event(1), event(5), stats(4)], "sequence_gap", 4),
        ([event(0), event(1), event(1), stats(3)], "sequence_duplicate", 3),
        ([event(0), stats(1), stats(1, dropped=1), stats(1, dropped=4)], "backpressure_drop", 3),
        ([event(0), stats(1), event(1), event(2)], "observer_stats_mismatch", 3),
        ([stats(0), event(0, observer_id="other")], "observer_stats_missing", 2),
        (
            [event(0), event(1, clock={"source": "fixture", "uncertainty_ms": 5000}), stats(2)],
            "clock_uncertainty_exceeded",
            2,
        ),
    ],
)
def test_a_reason_points_at_the_line_where_it_arose(records, code, line):
    assert finding(read(lines(*records)).snapshot(view_at()), code).line == line


SOUND = lines(event(1))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"\xef\xbb\xbf" + SOUND, "byte-order mark"),
        (SOUND[:90] + b"\n", "half a line"),
        (SOUND[:90] + SOUND, "half a line"),
        (SOUND[:-1] + SOUND, "two records"),
        (b'{"a": "SECRET\xff"}\n', "not UTF-8"),
        (b'  "SECRET": "x",\n', "pretty-printed"),
        (b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}\n", "nested too deeply"),
        (b'{"a":' + b"9" * 5000 + b"}\n", "integer too long"),
        (lines(event(1, goal_id="SECRET")), "goal_id names another goal"),
        (lines(event(1, text="SECRET")), "text is a forbidden field (raw_material_field_rejected)"),
        (
            lines(event(1, text="SECRET", Tool_Call=1)),
            "Tool_Call is a forbidden field (control_field_rejected)",
        ),
        (lines(event(1, **{"token:SECRETSECRET": 1})), "(withheld) is an unknown field"),
        (lines(event(1, **{"my SECRET words": 1})), "(withheld) is an unknown field"),
        (b"\x1f\x8b\x08\0SECRET\n", "gzip data"),
        (lines(event(1, "SECRET")), "event_kind is not a known kind"),
        (lines(event(1, summary={"turn": "SECRET"})), "summary.turn is not a whole number"),
        (lines(event(1, summary={"reason": "a SECRET"})), "summary.reason is not a token"),
        (lines(event(1, summary={"reason": "sk-SECRETSECRET"})), "summary.reason looks like a credential"),
        (lines(stats(1, clock_source="SECRET")), "clock_source is not a known clock"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_invalid_line_names_its_cause_and_none_of_its_values(line, cause):
    ledger = read(lines(event(0)) + line + lines(stats(1, buffer_bound=1)))
    (invalid,) = ledger.snapshot(view_at()).findings
    assert (invalid.code, invalid.line) == ("ledger_record_invalid", 2)
    assert cause in invalid.message
    page = ledger.table("integrity", view_at())
    assert "SECRET" not in invalid.message + str([page.row(index).cells for index in range(page.count)])
