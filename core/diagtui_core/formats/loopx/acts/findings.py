"""Findings about the whole ledger: receipt reasons, foreign sessions, and notes on LoopX's signals."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from diagtui_core.agent.acts import Ending
from diagtui_core.agent.rules.clock import WELL_OFF
from diagtui_core.formats.loopx.acts.translation import LedgerState
from diagtui_core.formats.loopx.acts.visibility import unbuffered
from diagtui_core.formats.loopx.contract.contents import LedgerContents
from diagtui_core.formats.loopx.contract.observers import Observer
from diagtui_core.formats.loopx.contract.projection import ProjectionState
from diagtui_core.formats.loopx.contract.receipt import REASON_STATUS, ReceiptVerdict
from diagtui_core.formats.loopx.goals.locate import newer_twin
from diagtui_core.formats.loopx.naming import is_hashed_name, is_named_for
from diagtui_core.snapshot import DEGRADED, Badge, Finding, Severity, View
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.phrases import Phrase, counted, phrase


def reason_findings(verdict: ReceiptVerdict, *, subagent: bool, replaying: bool) -> Iterator[Finding]:
    for code, reason in verdict.reasons.items():
        mild = REASON_STATUS[code] is DEGRADED or code == "no_observations"
        severity = Severity.WARNING if mild or (subagent and code == "identity_rejected") else Severity.ERROR
        message = _reason_message(code, int(reason.amount), verdict)
        message = phrase("Whole ledger: {said}", said=message) if replaying else message
        yield Finding(code, severity, message, reason.line, int(reason.amount), page="integrity")


def _reason_message(code: str, count: int, verdict: ReceiptVerdict) -> Phrase:
    events = counted("{count} event", "{count} events", count)
    match code:
        case "no_observations":
            return phrase("The ledger holds no valid event.")
        case "ledger_record_invalid":
            return counted(
                "Line {line} is invalid: {cause}.",
                "{count} lines are invalid, the first being line {line}: {cause}.",
                count,
                line=verdict.refusals[0][0],
                cause=str(verdict.refusals[0][1]),
            )
        case "observer_stats_missing":
            return counted(
                "{count} observer wrote events but no stats line.",
                "{count} observers wrote events but no stats line.",
                count,
            )
        case "outbound_endpoint_configured":
            return counted(
                "The observer declares {count} outbound endpoint; a passive one has none.",
                "The observer declares {count} outbound endpoints; a passive one has none.",
                count,
            )
        case "observer_failure":
            return counted(
                "The observer itself failed {count} time.", "The observer itself failed {count} times.", count
            )
    return Phrase(_REASONS[code], {"events": events})


_REASONS = {
    "observer_stats_mismatch": N_("The stats and the events in the file disagree by {events}."),
    "identity_rejected": N_(
        "The observer rejected {events} for their identity, so LoopX calls the ledger invalid."
    ),
    "observation_entered_worker_context": N_(
        "The observer says that observations reached the agent's context."
    ),
    "observation_entered_scheduler_inputs": N_("The observer says that observations reached the scheduler."),
    "control_field_rejected": N_("The observer refused {events} with a control field."),
    "public_safety_violation": N_("The observer refused {events} with private-looking text."),
    "sequence_gap": N_("Sequence numbers show {events} lost."),
    "sequence_duplicate": N_("Sequence numbers show {events} written twice."),
    "backpressure_drop": N_("The observer dropped {events} while its buffer was full."),
    "raw_material_rejected": N_("The observer refused {events} with raw content."),
    "unsupported_field_rejected": N_("The observer refused {events} with an unknown field."),
    "clock_uncertainty_exceeded": N_("An event's time is uncertain by more than a second."),
}


def binding_findings(
    rejecting: Iterable[Observer], folded: LedgerState, picked: str | None, until: int | None
) -> Iterator[Finding]:
    rejecting = [
        observer
        for observer in rejecting
        if until is None or observer.reasons["identity_rejected"][1].time <= until
    ]
    if foreign := [observer for observer in rejecting if observer.events]:
        words = (
            N_("The observer rejected {events} of another session. A subagent was started, and has its own.")
            if folded.started_subagent
            else N_("The observer rejected {events} of another session in the same process.")
        )
        yield _rejections("foreign_session", Severity.WARNING, words, foreign)
    if wrong := [observer for observer in rejecting if not observer.events]:
        words = N_("An observer rejected all it saw ({events}): the session it is pinned to did not run.")
        yield _rejections("wrong_session", Severity.ERROR, words, wrong)
    states = folded.run.states
    names = tuple(states)
    if len(names) > 1:
        message = phrase(
            "{count} sessions share this ledger ({names}); LoopX's answer mixes them.",
            count=len(names),
            names=names,
        )
        yield Finding("several_sessions", Severity.INFO, message, states[names[1]].first_line, len(names))
    if picked and states and picked not in states:
        message = phrase(
            "The ledger has no event of session {picked}, only of {names}.", picked=picked, names=names
        )
        yield Finding("session_not_found", Severity.ERROR, message, page="integrity")


def _rejections(code: str, severity: Severity, words: str, observers: list[Observer]) -> Finding:
    rejections = [observer.reasons["identity_rejected"] for observer in observers]
    count = sum(amount for amount, _batch in rejections)
    first = min((batch for _amount, batch in rejections), key=lambda batch: batch.line)
    message = Phrase(words, {"events": counted("{count} event", "{count} events", count)})
    return Finding(code, severity, message, first.line, count, time=first.time, page="integrity")


def file_findings(
    contents: LedgerContents, folded: LedgerState, path: Path | None, view: View
) -> Iterator[Finding]:
    goal, latest = contents.goal, folded.run.latest
    if path and goal and is_hashed_name(path.name) and not is_named_for(path.name, goal):
        message = phrase(
            "The file's name is not the hash of {goal}, so LoopX would not find it under that goal.",
            goal=goal,
        )
        yield Finding("ledger_misnamed", Severity.INFO, message, page="integrity")
    if path and goal and newer_twin(path, goal):
        message = phrase(
            "This file is in LoopX's older layout, and {goal} has a ledger under by-goal too.", goal=goal
        )
        yield Finding("ledger_superseded", Severity.WARNING, message, page="integrity")
    if latest is None or view.cursor is not None:
        return
    writer = contents.writers[folded.writers[latest]]
    batches = writer.observer.batches
    # Against the wall clock, the shared rule reports it.
    reported_elsewhere = view.wall is not None and writer.last_time >= view.wall + WELL_OFF
    if batches and batches[-1].line > writer.last_line and not reported_elsewhere:
        by = writer.last_time - batches[-1].time
        if by >= WELL_OFF:
            message = phrase(
                "The last event is dated {by:elapsed} after the stats line that follows it.", by=by
            )
            line, time = writer.last_line, writer.last_time
            yield Finding("clock_ahead", Severity.WARNING, message, line, session=latest, time=time)


def signal_notes(
    verdict: ReceiptVerdict, state: ProjectionState, folded: LedgerState, visibility: Badge
) -> dict[str, str]:
    """For each of the contract's signals, the innocent explanation that the data offers, if any."""
    latest = folded.run.states.get(folded.run.latest or "")
    cancelled = latest and latest.last_turn and latest.last_turn.how is Ending.CANCELLED
    reasons = list(verdict.reasons)
    by_subagent = reasons == ["identity_rejected"] and folded.started_subagent
    return {
        "stall_suspected": "" if visibility == unbuffered() else _stall_note(visibility.word),
        "repetition_suspected": _repetition_note(state, folded),
        "unrecovered_error": _("the turn was cancelled, not failed") if cancelled else "",
        "event_loss": _("the observer's buffer overflowed") if "backpressure_drop" in reasons else "",
        "integrity_not_valid": _("only because a subagent's events were rejected") if by_subagent else "",
    }


def _stall_note(visibility: str) -> str:
    return {
        "mid_turn": _("newer events may still be in the observer's buffer"),
        "exited_mid_turn": _("the process seems to have exited"),
    }.get(visibility, "")


def _repetition_note(state: ProjectionState, folded: LedgerState) -> str:
    count, tool = state.longest_run, state.longest_tool
    if folded.widest_batch == (count, tool):
        note = _("{count} calls of {tool} in one step, a parallel batch; healthy work raises it too")
        return note.format(count=count, tool=tool)
    return _("healthy work raises it too")
