"""A response's ending, stage and visibility, from its frames and the state of its source."""

from diagtui_core.formats.stream.frames import TRUNCATED
from diagtui_core.formats.stream.response import OPEN, Response
from diagtui_core.snapshot import Badge, Tone, Trouble
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.phrases import counted

CUT_OFF = "cut_off"
PAUSES = ("interrupted", "recovering")

_TONES = {OPEN: Tone.ACTIVE, "finished": Tone.OK, "errored": Tone.ERROR, CUT_OFF: Tone.ERROR}
# A few words for each reason why evidence is incomplete.
_BRIEFLY = {
    CUT_OFF: N_("no ending recorded"),
    "done_missing": N_("no [DONE]"),
    "run_start_missing": N_("beginning missing"),
    "stream_gap": N_("gap at a reconnect"),
    "frame_unreadable": N_("unreadable lines"),
    "interrupted": N_("the relay ended early"),
    "recovering": N_("run is being recovered"),
    TRUNCATED: N_("ledger truncated"),
    "connection_lost": N_("connection lost"),
    "ledger_incomplete": N_("409: evidence missing"),
    "no_active_stream": N_("204: no active stream"),
    "access_denied": N_("access denied"),
    "method_refused": N_("405: GET refused"),
    "redirect_refused": N_("redirect not followed"),
    "unexpected_status": N_("unexpected status"),
    "not_an_event_stream": N_("not an event stream"),
    "source_missing": N_("no such file"),
    "source_unreadable": N_("cannot be read"),
}


def brief_reason(reason: str) -> str:
    return _(_BRIEFLY.get(reason, reason))


def ending_of(response: Response, trouble: Trouble | None, *, more_expected: bool) -> str:
    if response.closed and response.outcome:
        return response.outcome.ending
    if response.pause:
        return response.pause.ending
    if trouble and trouble.code in PAUSES:
        return trouble.code
    if more_expected and not response.done and not trouble:
        return OPEN
    return response.outcome.ending if response.outcome else CUT_OFF


def has_ended(response: Response, ending: str) -> bool:
    return response.closed or ending == "errored"


def stage_of(response: Response, ending: str, trouble: Trouble | None) -> Badge:
    return Badge(ending, _TONES.get(ending, Tone.WARNING), _stage_note(response, ending, trouble))


def visibility_of(response: Response, ending: str, frames: int) -> Badge:
    if not frames:
        return Badge("no_frames", Tone.WARNING, _("No event has been read, which says nothing about the run"))
    if ending == OPEN:
        return Badge("streaming", Tone.ACTIVE, _("Events show as they come; a running tool may send none"))
    if has_ended(response, ending):
        return Badge("response_ended", Tone.MUTED, _("The response has ended"))
    return Badge("rest_unseen", Tone.WARNING, _("The source stops early; the run may have gone on"))


def _stage_note(response: Response, ending: str, trouble: Trouble | None) -> str:
    if ending == CUT_OFF and (trouble or response.total(TRUNCATED)):
        return brief_reason(trouble.code if trouble else TRUNCATED)
    if (ask := response.state.blocking_question) and ending in (OPEN, "waiting_for_approval"):
        return _("{tool} needs approval").format(tool=ask.tool)
    if step := response.step:
        running = next(reversed(response.state.calls.open.values()), None)
        if running and running.began.line > step.line:
            return _("{tool}, step {step:,}").format(tool=running.tool, step=step.number)
        return _("in step {step:,}").format(step=step.number)
    if not response.step_count:
        return _("no step recorded")
    return counted("after {count} step", "after {count} steps", response.step_count).words()
