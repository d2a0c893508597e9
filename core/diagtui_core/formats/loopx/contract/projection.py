"""The projection, as LoopX gives it: stage, counts and signals over the whole ledger."""

from collections.abc import Collection
from copy import copy
from itertools import pairwise
from operator import sub
from typing import Any

from msgspec import Struct

from diagtui_core.formats.loopx.contract.history import LedgerHistory
from diagtui_core.formats.loopx.contract.records import CAPABILITY
from diagtui_core.instants import Instant, whole_ms

STALL_MS = 300_000
REPETITION = 3


class ProjectionState(Struct):
    turns_started: int = 0
    turns_ended: int = 0
    steps: int = 0
    tool_calls: int = 0
    errors: int = 0
    unrecovered: int = 0
    max_gap_ms: int = 0
    run: int = 0
    run_tool: str | None = None
    longest_run: int = 0
    longest_tool: str | None = None

    def copy(self) -> "ProjectionState":
        return copy(self)


def advance(history: LedgerHistory, state: ProjectionState, start: int, stop: int) -> None:
    state.max_gap_ms = max(state.max_gap_ms, _max_gap_ms(history, max(start - 1, 0), stop))
    shapes, run, run_tool = history.label_table, state.run, state.run_tool
    for label in history.labels[start:stop]:
        kind = shapes[label].kind
        if kind == "tool_called":
            tool = shapes[label].tool_name
            state.tool_calls += 1
            run, run_tool = run + 1 if tool == run_tool else 1, tool
            if run > state.longest_run:
                state.longest_run, state.longest_tool = run, tool
        elif kind != "tool_completed" and kind != "agent_pre_step":
            run = 0
            if kind == "step_ended":
                state.steps += 1
                state.unrecovered = 0
            elif kind == "turn_started":
                state.turns_started += 1
            elif kind == "turn_ended":
                state.turns_ended += 1
                if not shapes[label].failed:
                    state.unrecovered = 0
                elif not state.unrecovered:
                    state.errors += 1
                    state.unrecovered = 1
            elif kind == "agent_error":
                state.errors += 1
                state.unrecovered += 1
    state.run, state.run_tool = run, run_tool


def _max_gap_ms(history: LedgerHistory, start: int, stop: int) -> int:
    if history.unusual_times:
        instants = map(history.instant_at, range(start, stop))
        return max((whole_ms(before, after) for before, after in pairwise(instants)), default=0)
    times = history.times[start:stop].tolist()
    return max(map(sub, times[1:], times), default=0) // 1000


def stage_of(history: LedgerHistory, count: int) -> str:
    return history.label_at(count - 1).stage if count else "unknown"


def age_of(history: LedgerHistory, count: int, as_of: Instant | None) -> int:
    """In milliseconds."""
    return whole_ms(history.instant_at(count - 1), as_of) if count and as_of else 0


def signals(stage: str, age_ms: int, state: ProjectionState, reasons: Collection[str]) -> list[str]:
    raised = {
        "stall_suspected": stage in ("running", "tool_running") and age_ms >= STALL_MS,
        "repetition_suspected": state.longest_run >= REPETITION,
        "unrecovered_error": state.unrecovered > 0,
        "event_loss": "sequence_gap" in reasons or "backpressure_drop" in reasons,
        "integrity_not_valid": bool(reasons),
    }
    return [signal for signal in raised if raised[signal]]


def project(
    history: LedgerHistory,
    count: int,
    state: ProjectionState,
    receipt: dict[str, Any],
    as_of: Instant | None,
    as_of_text: str | None = None,
) -> dict[str, Any]:
    """`state` is that of the first `count` events. Without `as_of`, the clock stands at the last of them."""
    stage, age_ms = stage_of(history, count), age_of(history, count, as_of)
    until = history.time_text_at(count - 1) if count else None
    raised = signals(stage, age_ms, state, receipt["reason_codes"])
    return {
        "schema_version": "reliability_diagnostic_projection_v0",
        "capability_id": CAPABILITY,
        "goal_id": receipt["goal_id"],
        "mode": "read_only",
        "authority": "none",
        "write_scope": "diagnostic_ledger_only",
        "worker_influence": "none",
        "provider_ids": receipt["provider_ids"],
        "stage": stage,
        "counts": {
            "turns_started": state.turns_started,
            "turns_ended": state.turns_ended,
            "steps": state.steps,
            "tool_calls": state.tool_calls,
            "errors": state.errors,
        },
        "stall": {
            "detected": "stall_suspected" in raised,
            "threshold_ms": STALL_MS,
            "last_event_age_ms": age_ms,
            "max_inter_event_gap_ms": state.max_gap_ms,
        },
        "repetition": {
            "detected": "repetition_suspected" in raised,
            "threshold": REPETITION,
            "longest_tool_run": state.longest_run,
            "tool_name": state.longest_tool,
        },
        "recovery": {
            "error_count": state.errors,
            "recovered_error_count": state.errors - state.unrecovered,
            "unrecovered_error_count": state.unrecovered,
        },
        "signals": raised,
        "integrity": {"status": receipt["status"], "reason_codes": receipt["reason_codes"]},
        "evidence": {
            "observed_event_count": receipt["observed_event_count"],
            "lost_event_count": receipt["lost_event_count"],
            "session_count": receipt["session_count"],
            "observed_from": receipt["observed_from"] if count else None,
            "observed_until": until,
            "as_of": as_of_text or until,
        },
    }
