"""The JSON that several commands share. Its keys are a promise: add to them, and never change them."""

from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from msgspec.structs import asdict

from diagtui.cli.revealing import texts_if_asked
from diagtui_core.activity import Activity, UsageTotals
from diagtui_core.agent import figures
from diagtui_core.agent.usage import KnownFigures, UsageRow
from diagtui_core.instants import Instant, iso
from diagtui_core.prices import DOLLAR
from diagtui_core.snapshot import Finding, GoalState, Lag, SessionRead, Snapshot, View
from diagtui_core.subjects.subject import Subject
from diagtui_core.subjects.texts import Texts

_SPENT_KEYS = {
    "requests": (figures.REQUESTS, 1),
    "input_tokens": (figures.INPUT, 1),
    "cached_tokens": (figures.CACHED, 1),
    "output_tokens": (figures.OUTPUT, 1),
    "tool_calls": (figures.CALLS, 1),
    "tool_failures": (figures.FAILURES, 1),
    "model_ms": (figures.MODEL, 1000),
    "tool_ms": (figures.TOOLS, 1000),
    "waiting_ms": (figures.WAITING, 1000),
}


def time_json(micros: int | None) -> str | None:
    return None if micros is None else iso(micros)


def as_of_json(args: Namespace, as_of: Instant) -> str:
    """A time that the user gave is repeated as they spelled it."""
    return str(args.as_of or args.until or iso(as_of.micros))


def explained(snapshot: Snapshot, subject: Subject, view: View, args: Namespace) -> dict[str, Any]:
    main, read = subject.main, snapshot.sessions_read
    recorded = [choice.session for choice in main.evidence.sessions(subject.view_of(main, view))]
    texts = texts_if_asked(args, subject, view)
    logs_were_asked_for = (
        read or snapshot.sessions_not_found or subject.related.why_no_log or subject.sessions
    )
    return {
        "format": snapshot.format,
        "goal_id": snapshot.name,
        "source": main.source.name,
        "as_of": as_of_json(args, view.as_of),
        "until": args.until,
        "session_id": snapshot.session,
        "sessions": list(dict.fromkeys([*recorded, *(session.id for session in read)])),
        "stage": snapshot.stage.word,
        "counts": counts_json(snapshot, subject, view),
        "signals": [{"code": signal.word, "note": signal.note or None} for signal in snapshot.signals or ()],
        "integrity": {
            "status": snapshot.integrity.word,
            "reason_codes": snapshot.reasons,
            "scope": "whole_ledger",
        },
        "last_seen": time_json(snapshot.last_seen),
        "visibility": snapshot.visibility.word,
        "visibility_note": snapshot.visibility.note,
        "outlook": snapshot.outlook.value,
        "goal_state": goal_state_json(snapshot.goal_state),
        **session_facts(read[0] if read else None, texts),
        **snapshot.extra,
        **(
            {"activity": activity_json(read[0].activity, snapshot.lag, view) if read else None}
            if logs_were_asked_for or args.agents
            else {}
        ),
        "sessions_read": [_session_json(session) | session_facts(session, texts) for session in read],
        "sessions_not_found": snapshot.sessions_not_found,
        "findings": [finding_json(finding, view, texts) for finding in snapshot.findings],
        "first_problem": finding_json(snapshot.first_problem, view, texts),
    }


def goal_state_json(state: GoalState | None) -> dict[str, Any] | None:
    if state is None:
        return None
    return {
        "gates": None if state.gates is None else len(state.gates),
        "todos_open": state.todos_open,
        "todos_done": state.todos_done,
        "stopped": state.stopped,
        "paused": state.paused,
        "last_run": time_json(state.last_run),
    }


def counts_json(snapshot: Snapshot, subject: Subject, view: View) -> dict[str, Any]:
    """A contract names its own counts. A session log's include its subagents."""
    if snapshot.authority is None:
        return snapshot.counts_by_key
    return dict(subject.main.evidence.projection(None, subject.view_of(subject.main, view))["counts"])


def activity_json(activity: Activity, lag: Lag | None, view: View) -> dict[str, Any]:
    return {
        "state": activity.state.value,
        "tool": activity.tool,
        "since": time_json(activity.since),
        "elapsed_ms": None if activity.since is None else (view.as_of.micros - activity.since) // 1000,
        "session_id": activity.agent,
        "turn": activity.turn,
        "step": activity.step,
        "last_event_at": time_json(activity.last_event),
        "ledger_lag": lag and {"events": lag.events, "ms": lag.micros // 1000},
        "subagents": [{"state": below.state.value, "tool": below.tool} for below in activity.subagents],
        "tokens": activity.tokens,
        "model": activity.model,
        "writer": activity.writer.value,
        "context": {"used": activity.context, "window": activity.context_window},
        "plan": activity.plan and {"done": activity.plan.part, "total": activity.plan.whole},
        "rate_limits": [
            {**asdict(limit), "resets_at": time_json(limit.resets_at)} for limit in activity.rate_limits
        ],
    }


def _session_json(session: SessionRead) -> dict[str, Any]:
    return {
        "session_id": session.id,
        "host": session.host,
        "source": session.source,
        "activity": session.activity.state.value,
        "writer": session.activity.writer.value,
    }


def session_facts(session: SessionRead | None, texts: Texts | None) -> dict[str, str | None]:
    """Which session it is and how its last check went. With `texts`, its title and last answer too."""
    facts = {
        "project": session.project if session else None,
        "branch": session.branch if session else None,
        "pane": session.pane if session else None,
        "last_check": session.activity.last_check if session else None,
    }
    if texts:
        facts["title"] = texts.title(session.id) or None if session else None
        facts["last_answer"] = texts.last_answer(session.activity) or None if session else None
    return facts


def finding_json(finding: Finding | None, view: View, texts: Texts | None = None) -> dict[str, Any] | None:
    if finding is None:
        return None
    call, output = texts.finding(finding) if texts else ("", "")
    detail = {"call": call or None, "output": output or None} if call or output else None
    return {
        "code": finding.code,
        "severity": finding.severity.value,
        "resolved": finding.resolved,
        "line": finding.line,
        "count": finding.count,
        "message": view.words(finding),
        "session_id": finding.session,
        "time": time_json(finding.time),
        "line_of": finding.other_file or "source",
        "end_line": finding.end_line,
        "end_time": time_json(finding.end_time),
        "subagent": finding.subagent and {"id": finding.subagent, "line": finding.subagent_line},
        **({"detail": detail} if texts else {}),
    }


def spent_json(part: UsageRow, before: UsageTotals | None = None) -> dict[str, float | None]:
    """Milliseconds are cut from the running sum that began with `before`, so that a list of them adds up."""
    start = before or UsageTotals()
    end = start + part.spent
    counts = {
        key: figure.of(end) // unit - figure.of(start) // unit if figure.needs in part.known else None
        for key, (figure, unit) in _SPENT_KEYS.items()
    }
    return {
        **counts,
        "cost_usd": part.spent.cost / DOLLAR if figures.COST.is_known(part) else None,
        "unpriced_tokens": max(part.spent.unpriced, 0) if KnownFigures.COST in part.known else None,
        "provisional_replies": max(part.spent.provisional, 0) if KnownFigures.TOKENS in part.known else None,
    }


def breakdown_json(parts: Iterable[UsageRow]) -> list[dict[str, Any]]:
    entries, before = [], UsageTotals()
    for part in parts:
        entries.append({"name": part.name, **spent_json(part, before)})
        before += part.spent
    return entries
