"""Puts what concerns the whole ledger into words: receipt reasons, whose events these are, and signals."""

from collections.abc import Iterator
from typing import Any

from diagtui_core.formats.loopx.intake import Intake
from diagtui_core.formats.loopx.observers import Observer
from diagtui_core.formats.loopx.receipt import REASON_STATUS, Reason, Verdict
from diagtui_core.formats.loopx.session import Session
from diagtui_core.formats.loopx.sessions import Sessions
from diagtui_core.formats.loopx.shapes import CANCELLED
from diagtui_core.formats.loopx.visibility import UNBUFFERED
from diagtui_core.snapshot import Badge, Finding, Severity, Tone
from diagtui_core.wording.text import listing, plural

# A noun for the reason's amount, and a sentence around it.
_REASON_WORDS = {
    "no_observations": ("", "The ledger holds no valid event."),
    "observer_stats_missing": ("observer", "{} wrote events but no stats line."),
    "observer_stats_mismatch": ("event", "The stats and the events in the file disagree by {}."),
    "identity_rejected": (
        "event",
        "The observer rejected {} for their identity, so LoopX calls the ledger invalid.",
    ),
    "outbound_endpoint_configured": (
        "outbound endpoint",
        "The observer declares {}; a passive one has none.",
    ),
    "observation_entered_worker_context": (
        "",
        "The observer says that observations reached the agent's context.",
    ),
    "observation_entered_scheduler_inputs": (
        "",
        "The observer says that observations reached the scheduler.",
    ),
    "observer_failure": ("time", "The observer itself failed {}."),
    "control_field_rejected": ("event", "The observer refused {} with a control field."),
    "public_safety_violation": ("event", "The observer refused {} with private-looking text."),
    "sequence_gap": ("event", "Sequence numbers show {} lost."),
    "sequence_duplicate": ("event", "Sequence numbers show {} written twice."),
    "backpressure_drop": ("event", "The observer dropped {} while its buffer was full."),
    "raw_material_rejected": ("event", "The observer refused {} with raw content."),
    "unsupported_field_rejected": ("event", "The observer refused {} with an unknown field."),
    "clock_uncertainty_exceeded": ("", "An event's time is uncertain by more than a second."),
}


def reason_findings(verdict: Verdict, *, subagent: bool, replaying: bool) -> Iterator[Finding]:
    for code, reason in verdict.reasons.items():
        mild = REASON_STATUS[code] == "degraded" or code == "no_observations"
        severity = Severity.WARNING if mild or (subagent and code == "identity_rejected") else Severity.ERROR
        message = ("Whole ledger: " if replaying else "") + _reason_message(code, reason, verdict)
        yield Finding(code, severity, message, reason.line, int(reason.amount), page="integrity")


def _reason_message(code: str, reason: Reason, verdict: Verdict) -> str:
    if code == "ledger_record_invalid":
        line, refusal = verdict.refusals[0]
        if reason.amount == 1:
            return f"Line {line:,} is invalid: {refusal}."
        return f"{reason.amount:,} lines are invalid, the first being line {line:,}: {refusal}."
    noun, sentence = _REASON_WORDS[code]
    return sentence.format(plural(reason.amount, noun))


def started_subagent(sessions: Sessions) -> bool:
    return any(s.subagent_line or "subagent" in s.tools.records for s in sessions.by_name.values())


def binding_findings(
    intake: Intake, sessions: Sessions, picked: str | None, until: int | None
) -> Iterator[Finding]:
    rejecting = [
        observer
        for observer in intake.observers.values()
        if "identity_rejected" in observer.reasons
        and (until is None or observer.reasons["identity_rejected"][1].time <= until)
    ]
    if foreign := [observer for observer in rejecting if observer.events]:
        words = (
            "The observer rejected {} of another session. A subagent was started, which has its own."
            if started_subagent(sessions)
            else "The observer rejected {} of another session in the same process."
        )
        yield _rejections("foreign_session", Severity.WARNING, words, foreign)
    if wrong := [observer for observer in rejecting if not observer.events]:
        words = "An observer rejected every event it saw ({}): it is pinned to a session that did not run."
        yield _rejections("wrong_session", Severity.ERROR, words, wrong)
    if len(sessions.by_name) > 1:
        names = list(sessions.by_name)
        message = f"{len(names):,} sessions share this ledger ({listing(names)}); LoopX's answer mixes them."
        yield Finding(
            "several_sessions", Severity.INFO, message, sessions.by_name[names[1]].first_line, len(names)
        )
    if picked and sessions.by_name and picked not in sessions.by_name:
        message = f"The ledger has no event of session {picked}, only of {listing(sessions.by_name)}."
        yield Finding("session_not_found", Severity.ERROR, message, page="integrity")


def _rejections(code: str, severity: Severity, words: str, observers: list[Observer]) -> Finding:
    rejections = [observer.reasons["identity_rejected"] for observer in observers]
    count = sum(amount for amount, _ in rejections)
    first = min((batch for _, batch in rejections), key=lambda batch: batch.line)
    message = words.format(plural(count, "event"))
    return Finding(code, severity, message, first.line, count, time=first.time, page="integrity")


def signal_badges(projection: dict[str, Any], sessions: Sessions, visibility: Badge) -> tuple[Badge, ...]:
    """Each of the contract's signals, with the innocent explanation that the data offers, if any."""
    latest = sessions.by_name.get(sessions.latest or "")
    reasons = projection["integrity"]["reason_codes"]
    notes = {
        "stall_suspected": "" if visibility is UNBUFFERED else _stall_note(visibility.word),
        "repetition_suspected": _repetition_note(projection["repetition"], sessions),
        "unrecovered_error": "the turn was cancelled, not failed" if _was_cancelled(latest) else "",
        "event_loss": "the observer's buffer overflowed" if "backpressure_drop" in reasons else "",
        "integrity_not_valid": (
            "only because a subagent's events were rejected"
            if reasons == ["identity_rejected"] and started_subagent(sessions)
            else ""
        ),
    }
    return tuple(Badge(signal, Tone.WARNING, notes[signal]) for signal in projection["signals"])


def _stall_note(visibility: str) -> str:
    return {
        "mid_turn": "newer events may still be in the observer's buffer",
        "exited_mid_turn": "the process seems to have exited",
    }.get(visibility, "")


def _repetition_note(repetition: dict[str, Any], sessions: Sessions) -> str:
    run = (repetition["longest_tool_run"], repetition["tool_name"])
    if any(session.widest_batch == run for session in sessions.by_name.values()):
        return f"{run[0]} calls of {run[1]} within one step: a parallel batch"
    return ""


def _was_cancelled(session: Session | None) -> bool:
    last_turns = session.turns.last(1) if session else []
    return any(turn.outcome in CANCELLED for turn in last_turns)
