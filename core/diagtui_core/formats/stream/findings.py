"""Puts what went wrong in a run, or with its record, into words."""

from collections.abc import Callable, Iterator
from typing import Any

from diagtui_core.agent.tallies import Tally
from diagtui_core.formats.stream.ending import CUT_OFF, PAUSES
from diagtui_core.formats.stream.frames import TRUNCATED
from diagtui_core.formats.stream.integrity import Verdict
from diagtui_core.formats.stream.run import OPEN, Run
from diagtui_core.formats.stream.server import MANUAL_RECOVERY, TRUNCATION_MESSAGE, pause_message
from diagtui_core.snapshot import Finding, Severity, Trouble
from diagtui_core.timeline.history import NO_NUMBER
from diagtui_core.wording.phrases import verbatim
from diagtui_core.wording.text import elapsed, listing, plural


def _finding(code: str, severity: Severity, text: str, *where: Any, **more: Any) -> Finding:
    return Finding(code, severity, verbatim(text), *where, **more)


def tallied_findings(run: Run) -> Iterator[Finding]:
    for code, tally in run.tallies.items():
        severity, wording = _WORDINGS[code]
        resolved = not tally.standing
        message = wording(run, tally) + ("; the run finished later." if resolved else ".")
        yield _finding(code, severity, message, tally.line, tally.total, resolved)


def ending_findings(
    run: Run, ending: str, last_line: int | None, trouble: Trouble | None
) -> Iterator[Finding]:
    if run.approvals and ending not in ("aborted", "errored"):
        calls = list(run.approvals.values())
        waits = "waits for approval and has" if len(calls) == 1 else "wait for approval and have"
        subject = f"A call of {calls[0].tool}" if len(calls) == 1 else f"{len(calls):,} tool calls"
        yield _finding(
            "waiting_for_approval", Severity.WARNING, f"{subject} {waits} not run.", calls[0].line, len(calls)
        )
    if run.pause:
        severity = Severity.ERROR if run.pause.note == MANUAL_RECOVERY else Severity.WARNING
        yield _finding(ending, severity, f"{pause_message(ending, run.pause.note)}.", run.pause.line)
    elif ending in PAUSES and run.closed and run.outcome:
        yield _finding(ending, Severity.WARNING, "The response finished as interrupted.", run.outcome.line)
    elif ending == "stopped_after_tools" and run.outcome:
        yield _finding(ending, Severity.WARNING, _stopped_after_tools(run), run.outcome.line)
    elif ending == "finished" and run.tools.open:
        calls = list(run.tools.open.values())
        message = (
            f"The response finished with no result for {plural(len(calls), 'call')} ({_open_tools(run)})."
        )
        yield _finding("tool_result_missing", Severity.INFO, message, calls[0].line, len(calls))
    # Where the source or the server says why the frames stop, that is the finding.
    elif ending == CUT_OFF and not trouble and TRUNCATED not in run.tallies:
        yield _finding(ending, Severity.ERROR, _cut_off(run, last_line), last_line)


def record_findings(verdict: Verdict, last_line: int | None) -> Iterator[Finding]:
    if count := verdict.unreadable.lines:
        line, cause = verdict.unreadable.faults[0]
        subject = (
            "1 line could not be read" if count == 1 else f"{count:,} lines could not be read; the first"
        )
        yield _finding(
            "frame_unreadable", Severity.WARNING, f"{subject}: {cause}.", line, count, page="integrity"
        )
    if "done_missing" in verdict.reasons:
        message = "The response ended, but the closing [DONE] is missing, so later frames may be too."
        yield _finding("done_missing", Severity.WARNING, message, last_line, page="integrity")


def silence_findings(run: Run, ending: str, waited: int, last_line: int | None) -> Iterator[Finding]:
    if ending == OPEN and not run.approvals:
        during = f" while {_open_tools(run)} has no result" if run.tools.open else ""
        message = f"No frame has arrived for {elapsed(waited)}{during}; slow and hung look the same."
        yield _finding("stream_silent", Severity.WARNING, message, last_line)


def _open_tools(run: Run) -> str:
    return listing(dict.fromkeys(call.tool for call in run.tools.open.values()), most=2)


def _stopped_after_tools(run: Run) -> str:
    if run.tools.open:
        return f"The response ended with no result for {_open_tools(run)}, as when the client runs the tool."
    return f"The response ended on tool calls after {plural(run.step_count, 'step')}, as at a step limit."


def _cut_off(run: Run, last_line: int | None) -> str:
    if last_line is None:
        return "The source holds no frame: that is missing evidence, not an empty reply."
    if run.done:
        return "[DONE] came without a finish, an abort or an error, so how the run ended is unknown."
    where = f" in step {run.step.number:,}" if run.step else ""
    during = f", with no result for {_open_tools(run)}" if run.tools.open else ""
    return f"The stream stops{where}{during}; a broken model stream and a cut connection look the same."


def _where(tally: Tally) -> str:
    return "" if tally.last_turn == NO_NUMBER else f" in step {tally.last_turn:,}"


def _failed(_run: Run, tally: Tally) -> str:
    errors = "an error" if tally.total == 1 else f"{tally.total:,} errors, the last"
    where = _where(tally) or " outside any step"
    return f"The run reported {errors}{where}" + (f" ({tally.note})" if tally.note else "")


def _tool_loop(run: Run, _tally: Tally) -> str:
    steps, tool = run.longest_loop
    return f"{tool} was called with identical input in {plural(steps, 'consecutive step')}"


def _tool_errors(run: Run, tally: Tally) -> str:
    return f"{plural(tally.total, 'tool error')} reported: {run.tools.error_summary()}"


def _denied(_run: Run, tally: Tally) -> str:
    if tally.total == 1:
        return f"A call of {tally.note} was denied and did not run"
    return f"{tally.total:,} tool calls were denied and did not run, the last of {tally.note}"


def _unknown(run: Run, tally: Tally) -> str:
    return f"Skipped {plural(tally.total, 'frame')} of unknown type, such as {listing(run.unknown_types)}"


def _resumed(_run: Run, tally: Tally) -> str:
    return f"Frames went on after {'a recovery' if tally.note == 'recovering' else 'an interruption'}"


_WORDINGS: dict[str, tuple[Severity, Callable[[Run, Tally], str]]] = {
    "turn_failed": (Severity.ERROR, _failed),
    "turn_cancelled": (Severity.WARNING, lambda _, tally: f"The response was aborted{_where(tally)}"),
    "turn_cut_short": (Severity.WARNING, lambda *_: "The model reached its output limit"),
    "content_filtered": (Severity.WARNING, lambda *_: "The provider's content filter ended the response"),
    "tool_loop": (Severity.WARNING, _tool_loop),
    "tool_errors": (Severity.WARNING, _tool_errors),
    "tool_denied": (Severity.WARNING, _denied),
    TRUNCATED: (Severity.WARNING, lambda *_: TRUNCATION_MESSAGE),
    "frame_unknown": (Severity.INFO, _unknown),
    "stream_resumed": (Severity.INFO, _resumed),
}
