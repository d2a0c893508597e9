"""How a run ended as far as its frames and its source tell, and how much of it can be seen."""

from diagtui_core.formats.stream.frames import TRUNCATED
from diagtui_core.formats.stream.run import OPEN, Run
from diagtui_core.snapshot import Badge, Tone, Trouble
from diagtui_core.wording.text import plural

CUT_OFF = "cut_off"
PAUSES = ("interrupted", "recovering")
# The run itself said that it was over.
CONCLUSIVE = ("finished", "stopped_after_tools", "waiting_for_approval", "aborted", "errored")

_TONES = {OPEN: Tone.ACTIVE, "finished": Tone.OK, "errored": Tone.ERROR, CUT_OFF: Tone.ERROR}
# A few words for each reason why evidence is incomplete.
BRIEFLY = {
    CUT_OFF: "no ending recorded",
    "done_missing": "no [DONE]",
    "frame_unreadable": "unreadable lines",
    "interrupted": "the relay ended early",
    "recovering": "run is being recovered",
    TRUNCATED: "ledger truncated",
    "connection_lost": "connection lost",
    "ledger_incomplete": "409: evidence missing",
    "no_active_stream": "204: no active stream",
    "access_denied": "access denied",
    "method_refused": "405: GET refused",
    "redirect_refused": "redirect not followed",
    "unexpected_status": "unexpected status",
    "not_an_event_stream": "not an event stream",
    "source_missing": "no such file",
    "source_unreadable": "cannot be read",
}


def ending_of(run: Run, trouble: Trouble | None, *, more_expected: bool) -> str:
    if run.closed and run.outcome:
        return run.outcome.ending
    if run.pause:
        return run.pause.ending
    if trouble and trouble.code in PAUSES:
        return trouble.code
    if more_expected and not run.done and not trouble:
        return OPEN
    return run.outcome.ending if run.outcome else CUT_OFF


def stage_of(run: Run, ending: str, trouble: Trouble | None) -> Badge:
    return Badge(ending, _TONES.get(ending, Tone.WARNING), _stage_note(run, ending, trouble))


def visibility_of(run: Run, ending: str, frames: int) -> Badge:
    if not frames:
        return Badge("no_frames", Tone.WARNING, "No frame has been read, which says nothing about the run")
    if ending == OPEN:
        return Badge("streaming", Tone.ACTIVE, "Frames show as they come; a running tool may send none")
    if run.closed or ending in CONCLUSIVE:
        return Badge("response_ended", Tone.MUTED, "The response said how it ended")
    return Badge("rest_unseen", Tone.WARNING, "The record stops early; the run may have gone on")


def _stage_note(run: Run, ending: str, trouble: Trouble | None) -> str:
    if ending == CUT_OFF and trouble:
        return BRIEFLY.get(trouble.code, "")
    if ending == CUT_OFF and TRUNCATED in run.tallies:
        return BRIEFLY[TRUNCATED]
    if run.approvals and ending in (OPEN, "waiting_for_approval"):
        return f"{next(iter(run.approvals.values())).tool} needs approval"
    if run.step:
        running = next(reversed(run.tools.open.values()), None)
        if running and running.line > run.step.line:
            return f"{running.tool}, step {run.step.number:,}"
        return f"in step {run.step.number:,}"
    return f"after {plural(run.step_count, 'step')}" if run.step_count else "before any step"
