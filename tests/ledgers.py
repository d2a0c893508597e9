"""Builds ledgers for tests: single records, and whole files that are damaged and out of order."""

import json
from copy import deepcopy
from datetime import UTC, datetime, timedelta, timezone
from typing import get_args

from diagtui.demo.agent import HarnessWriter
from diagtui_core.formats.loopx.contract.records import REJECTIONS, Kind, RunIdentity
from diagtui_core.formats.loopx.naming import current_name
from diagtui_core.instants import micros_of

GOAL = "goal-a"
START = datetime(2026, 9, 1, 12, tzinfo=UTC)
START_MICROS = micros_of(START)
KINDS = get_args(Kind)


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def event(sequence, kind="step_started", summary=None, seconds=None, **fields):
    return {
        "schema_version": "reliability_observer_envelope_v0",
        "capability_id": "reliability-diagnostics",
        "provider_id": "provider",
        "observer_id": "observer-1",
        "goal_id": GOAL,
        "session_id": "session-1",
        "sequence": sequence,
        "observed_at": at(sequence if seconds is None else seconds),
        "clock": {"source": "harness_event_time", "uncertainty_ms": 0},
        "event_kind": kind,
        "summary": summary or {},
        "source_refs": {},
        **fields,
    }


def stats(accepted, dropped=0, rejections=None, **fields):
    rejected = sum((rejections or {}).values())
    return {
        "schema_version": "reliability_observer_stats_v0",
        "capability_id": "reliability-diagnostics",
        "provider_id": "provider",
        "observer_id": "observer-1",
        "goal_id": GOAL,
        "run_identity": {name: f"{name[:-3]}-1" for name in RunIdentity.__struct_fields__},
        "event_sources": ["session/event"],
        "source_fields_consumed": ["event.seq"],
        "emitted_at": at(accepted),
        "observed_event_count": accepted + dropped + rejected,
        "accepted_event_count": accepted,
        "rejected_event_count": rejected,
        "rejected_by_reason": rejections or {},
        "buffer_bound": 256,
        "backpressure_drop_count": dropped,
        "observer_failure_count": 0,
        "peak_buffered_event_count": 1,
        "flush_attempt_count": 1,
        "outbound_endpoints": [],
        "observation_entered_worker_context": False,
        "observation_entered_scheduler_inputs": False,
        "clock_source": "harness_event_time",
        **fields,
    }


def lines(*records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def written(agent):
    return b"".join(data for _, data in agent.ledger)


def worked(turns, goal=GOAL, start=START_MICROS, **settings):
    """An agent after that many healthy turns."""
    agent = HarnessWriter(goal, start, **settings)
    for _ in range(turns):
        work_a_turn(agent)
    return agent


def work_a_turn(agent, reason="completed"):
    agent.begin_turn()
    for tool in ("glob", "read", "bash"):
        agent.use(tool)
    agent.end_turn(reason)


def store(root, data, goal=GOAL):
    """Puts a ledger where LoopX keeps it."""
    path = root / "reliability_diagnostics/by-goal" / current_name(goal)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


ODD_VALUES = (
    *(None, True, False, 0, -1, 1.0, 1.5, 2**53, 2**70, float("nan"), [], ["x"], {}, {"x": 1}),
    *("", " ", "x", "x\n", "x\n\n", "a b", "a/b", "é", "\ud800", "a" * 80, "a" * 81, "a" * 121, "a" * 122),
    *(
        "sk-abcdefghijklmnop",
        "c:/users/x",
        "goal-b",
        "fixture",
        "error",
        "running",
        at(3),
        "2026-09-01T12:00:00",
    ),
)
ODD_KEYS = (
    "text",
    "Tool_Call",
    "extra",
    "turn",
    "agent_id",
    "rejected_by_reason",
    "event_id",
    "clock_invalid",
)
JUNK = (
    b"",
    b"  ",
    b"\x0c",
    b"\xc2\xa0",
    b"{",
    b"[]",
    b"null",
    b"{}",
    b"\0\0",
    b"plain text",
    b'{"a":1}{"a":2}',
)


def _spelling(rng, seconds, varied):
    moment = START + timedelta(seconds=seconds)
    if not varied:
        return at(seconds)
    return rng.choice(
        [
            at(seconds),
            moment.isoformat(),
            moment.astimezone(timezone(timedelta(hours=-5.5))).isoformat(timespec="milliseconds"),
            moment.isoformat(" ", "seconds"),
            moment.strftime("%Y%m%dT%H%M%S,%fZ"),
            moment.strftime(f"%Y-%m-%dT%H:%M:%S.%f{rng.randrange(1000):03}Z"),
        ]
    )


def _summary(rng, kind, turn):
    choices = {
        "turn_ended": {"reason": ["completed", "completed", "error", "aborted", "max-tokens", "Error"]},
        "tool_called": {"tool_name": ["bash", "bash", "read"]},
        "tool_completed": {"status": ["ok", "ok", "error"]},
        "agent_status": {"status": ["running", "idle"]},
        "unsupported": {"source_event_type": ["llm/retry", "assistant/message", "subagent/catalog"]},
        "user_message": {"message_source_kind": ["user", "repeat-tool-reminder"]},
    }.get(kind, {}) | {"turn": [turn], "step": [1, 2, 3]}
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.9}


def random_records(rng, size):
    """Sound records of up to three writers, with ties, silences, gaps and repeats."""
    writers = [
        {"observer_id": f"observer-{rng.randrange(2)}", "session_id": f"session-{rng.randrange(3)}"}
        for _ in range(rng.randint(1, 3))
    ]
    numbers, counts, records = [0] * len(writers), {}, []
    skews = [rng.choice([0, 0, -3, 40]) for _ in writers]
    seconds, varied, lossy, index = 0, rng.random() < 0.3, rng.random() < 0.3, 0
    for position in range(size):
        index = rng.randrange(len(writers)) if rng.random() < 0.3 else index
        writer = writers[index]
        seconds += rng.choice([0, 0, 0.001, 0.25, 2, 299.999, 300] if rng.random() < 0.3 else [0, 0.001, 1])
        numbers[index] += rng.choice([0, 1, 1, 1, 2, 1500]) if lossy else 1
        kind = rng.choice([*KINDS, *["tool_called"] * 6, "tool_completed", "turn_ended"])
        record = event(numbers[index], kind, _summary(rng, kind, 1 + position // 8), 0, **writer)
        record["observed_at"] = _spelling(rng, seconds + skews[index], varied)
        record["source_refs"] = {
            name: f"id_{rng.randrange(4)}"
            for name in rng.sample(("event_id", "event_seq", "tool_call_id"), 2)
        }
        record["clock"]["uncertainty_ms"] = rng.choice([0] * 60 + [1000, 1001])
        observer = writer["observer_id"]
        counts[observer] = counts.get(observer, 0) + 1
        records.append(record)
        if rng.random() < 0.15:
            rejections = {rng.choice(REJECTIONS): rng.randrange(3)} if rng.random() < 0.2 else None
            records.append(
                stats(counts[observer], rng.choice([0, 0, 0, 2]), rejections, observer_id=observer)
            )
    return records + [stats(count, observer_id=name) for name, count in counts.items() if rng.random() < 0.9]


def reordered(rng, records):
    records = list(records)
    if rng.random() < 0.25:
        rng.shuffle(records)
    for _ in range(rng.choice([0, 1, 4]) if records else 0):
        records.insert(rng.randrange(len(records)), records.pop(rng.randrange(len(records))))
    return records


def mutated(rng, record):
    record = deepcopy(record)
    target = rng.choice([record, record, *(value for value in record.values() if isinstance(value, dict))])
    key = rng.choice([*target, *target, *target, rng.choice(ODD_KEYS)])
    if rng.random() < 0.2:
        target.pop(key, None)
    else:
        target[key] = rng.choice(ODD_VALUES)
    return record


def damaged_file(rng, records):
    rate, ending = rng.choice([0, 0.05, 0.4]), rng.choice([b"\n", b"\n", b"\r\n", b"\r"])
    pieces = []
    for record in records:
        line = json.dumps(
            mutated(rng, record) if rng.random() < rate else record, sort_keys=rng.random() < 0.1
        )
        line = line.encode()
        if rng.random() < rate / 2:
            repeated_key = b'{"sequence":"first",' + line[1:]
            line = rng.choice(
                [
                    line[: rng.randrange(len(line))],
                    rng.choice(JUNK) + line,
                    line + rng.choice(JUNK),
                    repeated_key,
                    rng.choice(JUNK),
                ]
            )
        pieces.append(line + (b"" if rng.random() < rate / 10 else ending))
    data = b"".join(pieces)
    return data[: len(data) - rng.choice([0, 0, 1, 2, 40])].decode(errors="ignore").encode()
