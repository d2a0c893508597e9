"""`diagtui compare`: two runs, and a ledger against the log of its session."""

import gzip
import json

import pytest

from diagtui_core.sources.zstandard import zstd
from tests.harness_logs import call, entry, header, plain, result
from tests.ledgers import store
from tests.recorded_agents import log_of, row_named
from tests.support import RECORDINGS, rows_of

HARNESS, LEDGERS, STREAMS = (RECORDINGS / name for name in ("harness", "loopx", "stream"))
PAIRS = [
    row for row in rows_of(HARNESS / "truth.jsonl") if (HARNESS / row["name"] / "ledger.ndjson").exists()
]
KINDS = ("lost", "not_flushed_yet", "never_due", "not_in_log")
# Long after every recording.
LATER = 2**51


@pytest.fixture(autouse=True)
def _later(monkeypatch):
    monkeypatch.setattr("diagtui.clock.Clock.now", lambda _self: LATER)


@pytest.fixture
def compared(diagtui):
    return lambda *words: diagtui("compare", *words, "--format", "json").json


def recorded(name):
    """The records of the ledger, and of its session's log."""
    ledger = rows_of(HARNESS / name / "ledger.ndjson")
    logs = (zstd.decompress(path.read_bytes()).splitlines() for path in (HARNESS / name).rglob("*.zstd"))
    logs = ([*map(json.loads, lines)] for lines in logs)
    return ledger, next(log for log in logs if log[0]["id"] == ledger[0]["session_id"])


@pytest.fixture
def saved(tmp_path):
    def save(*files):
        paths = [tmp_path / f"{index}.jsonl" for index in range(len(files))]
        for path, records in zip(paths, files, strict=True):
            path.write_bytes(plain(*records))
        return paths

    return save


@pytest.fixture
def fidelity(compared, saved):
    def seqs(ledger, log):
        found = compared(*saved(ledger, log))["fidelity"]
        return {kind: [e["seq"] for e in found[kind]["events"]] for kind in KINDS if found[kind]["count"]}

    return seqs


def seq_of(record):
    return int(record.get("source_refs", {}).get("event_seq", -1))


def session(*calls, model="small"):
    records = [header(), entry(0, "turn/start"), entry(1, "request/context", model=model)]
    for tool, arguments in calls:
        seq = len(records) - 1
        records += [call(seq, tool, json.dumps(arguments)), result(seq + 1, seq)]
    return [*records, entry(len(records) - 1, "turn/end", reason={"kind": "completed"})]


READ, RUN = ("read", {"path": "PRIVATE", "limit": 5}), ("bash", {"command": "PRIVATE"})


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ((READ, RUN), None),
        ((("read", {"limit": 5, "path": "PRIVATE"}), ("bash", {**RUN[1], "description": "reworded"})), None),
        ((RUN, READ), 1),
        ((READ, ("bash", {"command": "PRIVATE too"})), 2),
        ((READ,), 2),
        ((READ, RUN, RUN), 3),
        ((), 1),
    ],
)
def test_where_two_logs_part(compared, saved, calls, expected):
    paths = saved(session(READ, RUN), session(*calls))
    for order in (paths, paths[::-1]):
        answer = compared(*order)
        assert answer["diverges_at"] == (expected and {"call": expected})
        assert answer["calls_compared_by"] == "arguments"
        assert "PRIVATE" not in json.dumps(answer)


def test_ledgers_part_by_the_names_of_tools_and_streams_by_arguments_too(compared, tmp_path):
    same = compared(LEDGERS / "healthy.ndjson", LEDGERS / "healthy-bound1.ndjson")
    assert (same["diverges_at"], same["calls_compared_by"]) == (None, "name")
    assert compared(LEDGERS / "healthy.ndjson", LEDGERS / "hang-during.ndjson")["diverges_at"] == {"call": 4}
    loop, changed = STREAMS / "tool-loop.sse", tmp_path / "changed.sse"
    head, _, tail = loop.read_text().rpartition('"input":{')
    changed.write_text(f'{head}"input":{{"more":1,{tail}')
    assert [compared(loop, other)["diverges_at"] for other in (loop, changed)] == [None, {"call": 8}]


def test_likeness_comes_first_and_says_what_could_not_be_compared(diagtui, compared, saved):
    small, large = saved(session(READ), session(READ, model="large"))
    assert compared(small, large)["identity_differs"] == ["model"]
    assert diagtui("compare", small, large).out.splitlines()[3] == "Not alike: they differ in model"
    assert diagtui("compare", small, small).out.splitlines()[3] == "Alike in model, host_version"
    ledger = LEDGERS / "healthy.ndjson"
    assert compared(ledger, LEDGERS / "healthy-dsh021.ndjson")["identity_differs"] == [
        "task_id",
        "adapter_revision",
    ]
    unlike = compared(ledger, small)
    assert (unlike["identity_differs"], unlike["fidelity"]) == ([], None)
    assert {"model", "model_id"} <= set(unlike["identity_not_compared"])
    text = diagtui("compare", ledger, small, "--format", "markdown").out
    assert "### Whether they are alike cannot be told" in text
    assert "| model | unknown | small | not compared |" in text
    assert str(small.parent) not in text


def test_totals_and_findings_stand_side_by_side(diagtui, compared):
    looped, healthy = row_named("dsh/loop-left"), row_named("dsh/long-healthy")
    answer = compared(log_of(looped), log_of(healthy))
    for side, row in (("a", looped), ("b", healthy)):
        assert row["usage"].items() <= answer[side].items()
    assert answer["findings_only_in"] == {"a": ["tool_loop"], "b": []}
    lines = [line.split() for line in diagtui("compare", log_of(looped), log_of(healthy)).out.splitlines()]
    assert ["grep", "13", "5", "-8"] in lines
    assert ["turns:", "completed", "2", "4", "+2"] in lines
    assert ["tool_loop", "error,", "resolved", "-", "only", "in", "A"] in lines


def test_two_goals(compared, tmp_path):
    for goal in ("healthy", "tool-errors"):
        store(tmp_path, (LEDGERS / f"{goal}.ndjson").read_bytes(), goal)
    answer = compared("--goal-id", "tool-errors", "--goal-id", "healthy", "--runtime-root", tmp_path)
    assert (answer["a"]["name"], answer["b"]["tool_calls"]) == ("tool-errors", 12)
    assert answer["findings_only_in"] == {"a": ["tool_errors"], "b": []}


def test_a_record_without_an_agent_is_not_said_never_to_part(diagtui, compared):
    words = (RECORDINGS / "observation/healthy.jsonl", LEDGERS / "healthy.ndjson")
    answer = compared(*words)
    assert (answer["calls_compared_by"], answer["a"]["tool_calls"], answer["a"]["turns"]) == (None,) * 3
    assert "Where they part cannot be told" in diagtui("compare", *words).out


@pytest.mark.parametrize("words", [(), ("a",), ("a", "b", "--goal-id", "c"), ("-", "-"), ("absent", "too")])
def test_anything_but_two_runs_is_refused(diagtui, words):
    outcome = diagtui("compare", *words)
    assert (outcome.code, outcome.out, len(outcome.err.splitlines())) == (2, "", 1)


@pytest.mark.parametrize("row", PAIRS, ids=lambda row: row["name"])
def test_no_recorded_ledger_lost_anything(diagtui, compared, row):
    ledger, log = recorded(row["name"])
    logs = (HARNESS / row["name"]).rglob("*.zstd")
    paths = [
        HARNESS / row["name"] / "ledger.ndjson",
        next(p for p in logs if p.parent.name[:4] in row["session_id"]),
    ]
    found = compared(*paths)["fidelity"]
    assert found == compared(*paths[::-1])["fidelity"]
    assert (found["lost"]["count"], found["not_in_log"]["count"]) == (0, 0)
    assert found["matched"] == sum(seq_of(record) >= 0 for record in ledger)
    assert found["matched"] + found["not_flushed_yet"]["count"] + found["never_due"]["count"] == len(log) - 1
    assert "The ledger is true to the log" in diagtui("compare", *paths).out


def test_what_waits_in_the_buffer_or_died_in_it_is_not_lost(fidelity):
    assert fidelity(*recorded("hang-turn2")) == {"not_flushed_yet": [*range(31, 43)]}
    assert fidelity(*recorded("killed-resumed")) == {"never_due": [*range(31, 47)]}
    resumed = {"never_due": [31], "not_flushed_yet": [*range(32, 41)]}
    assert fidelity(*recorded("approval-pending")) == resumed


def test_lost_events_are_listed_by_number_time_and_type(diagtui, compared, saved):
    ledger, log = recorded("idle")
    paths = saved([record for record in ledger if seq_of(record) not in (14, 15)], log)
    lost = compared(*paths)["fidelity"]["lost"]
    assert [(event["seq"], event["type"]) for event in lost["events"]] == [
        (14, "tool/call"),
        (15, "tool/result"),
    ]
    assert set(lost["events"][0]) == {"seq", "time", "type"}
    text = diagtui("compare", *paths).out
    assert "The ledger is not true to the log" in text
    before_totals = map(str.split, text.partition("Totals")[0].splitlines())
    assert ["seq", "14", "-", "tool/call", lost["events"][0]["time"][11:23]] in before_totals


def test_a_flush_that_was_due_makes_the_ledger_s_missing_end_a_loss(fidelity, monkeypatch):
    ledger, log = recorded("idle")
    short = [record for record in ledger if seq_of(record) < 28]
    assert fidelity(short, log) == {"lost": [28, 29, 30]}
    monkeypatch.setattr("diagtui.clock.Clock.now", lambda _self: log[-1]["time"] * 1000)
    assert fidelity(short, log) == {"not_flushed_yet": [28, 29, 30]}


def test_a_full_buffer_and_a_closed_session_flush_too(fidelity):
    def with_buffer(ledger, size):
        small = {"buffer_bound": size, "peak_buffered_event_count": 1}
        return [record | small if "buffer_bound" in record else record for record in ledger]

    ledger, log = recorded("hang-turn2")
    assert fidelity(with_buffer(ledger, 10), log) == {"lost": [*range(31, 41)], "not_flushed_yet": [41, 42]}
    closed = ledger[0] | {"event_kind": "session_disposed", "observed_at": "2027-01-01T00:00:00Z"}
    assert fidelity([*ledger, closed], log) == {"lost": [*range(31, 43)]}
    ledger, log = recorded("killed-resumed")
    assert fidelity(with_buffer(ledger, 1), log) == {"lost": [*range(31, 43)], "never_due": [43, 44, 45, 46]}


def test_a_copy_must_agree_in_time_and_type_and_be_valid_and_single(fidelity):
    ledger, log = recorded("idle")
    changes = {
        7: {"observed_at": "2026-12-25T00:00:00Z"},
        14: {"event_kind": "step_ended"},
        20: {"text": "PRIVATE"},
        21: {"observed_at": "yesterday"},
        22: {"goal_id": "another"},
    }
    changed = [record | changes.get(seq_of(record), {}) for record in ledger]
    assert fidelity([*changed, ledger[3]], log) == {"lost": [7, 14, 20, 21, 22], "not_in_log": [7, 14, 2]}
    assert fidelity(ledger, log[:-2]) == {"not_in_log": [29, 30]}
    assert fidelity(ledger[::-1], log) == {}


def test_a_fork_s_inherited_events_are_never_due(fidelity):
    ledger, (head, *events) = recorded("idle")
    fork = head | {"isSeeded": True, "createdAt": events[13]["time"]}
    own = [record for record in ledger if not 0 <= seq_of(record) < 13]
    assert fidelity(own, [fork, *events]) == {"never_due": [*range(13)]}


def test_a_ledger_s_other_sessions_stay_out_of_it(compared, saved):
    ledger, log = recorded("idle")
    others = {"session_id": "another", "observer_id": "another"}
    earlier = [record | others for record in ledger if "sequence" in record]
    answer = compared(*saved([*earlier, *ledger], log))
    assert (answer["a"]["tool_calls"], answer["diverges_at"], answer["fidelity"]["matched"]) == (3, None, 31)


def test_files_as_people_save_them(compared, saved):
    paths = saved(*recorded("killed-resumed"))
    expected = compared(*paths)["fidelity"]
    for path in paths:
        path.write_bytes(gzip.compress(path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip()))
    assert compared(*paths)["fidelity"] == expected


def test_a_type_that_is_a_sentence_is_withheld(diagtui, saved):
    ledger, log = recorded("idle")
    log[3]["type"] = "PRIVATE words"
    for style in ("text", "json"):
        said = diagtui("compare", *saved(ledger, log), "--format", style).out
        assert "(withheld)" in said
        assert "PRIVATE" not in said
