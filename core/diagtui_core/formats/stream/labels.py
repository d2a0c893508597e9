"""The label of each kind of frame, and the part that it plays in a run."""

from enum import IntEnum, auto

from diagtui_core.formats.stream.frames import DONE
from diagtui_core.snapshot import Tone
from diagtui_core.timeline.history import Label, Mark


class Cue(IntEnum):
    """The part that a frame plays in a run. The reducer relies on the order."""

    # Metadata, sources and the like, which say nothing of how the run stands.
    ASIDE = auto()
    # A file or the application's own data, which may be all of a reply.
    PART = auto()
    UNKNOWN = auto()
    INTERRUPTION = auto()
    RECOVERY = auto()
    TRUNCATION = auto()
    GAP = auto()
    DONE = auto()
    # From here on: frames of the run itself, which end a pause.
    ERROR = auto()
    ABORT = auto()
    FINISH = auto()
    # A `finish` after the provider's stream stopped without a reason.
    BREAK = auto()
    GUARDRAIL = auto()
    # From here on: frames that show the run going on.
    START = auto()
    STEP_START = auto()
    STEP_FINISH = auto()
    STEP_RESET = auto()
    BLOCK_START = auto()
    BLOCK_END = auto()
    TEXT = auto()
    REASONING = auto()
    TOOL_PROGRESS = auto()
    TOOL_DELTA = auto()
    TOOL_INPUT_ERROR = auto()
    TOOL_RESULT = auto()
    # The result of a call that is the model's structured answer.
    TOOL_ANSWER = auto()
    TOOL_ERROR = auto()
    TOOL_DENIED = auto()
    APPROVAL_REQUEST = auto()
    APPROVAL_RESPONSE = auto()


class FrameLabel(Label, frozen=True):
    cue: Cue = Cue.ASIDE
    # The first frame of a tool call, which need not be `tool-input-start`.
    begins_call: bool = False


CUES = {
    "start": Cue.START,
    "start-step": Cue.STEP_START,
    "finish-step": Cue.STEP_FINISH,
    "reset-step": Cue.STEP_RESET,
    **dict.fromkeys(("text-start", "reasoning-start"), Cue.BLOCK_START),
    **dict.fromkeys(("text-end", "reasoning-end"), Cue.BLOCK_END),
    "text-delta": Cue.TEXT,
    "reasoning-delta": Cue.REASONING,
    **dict.fromkeys(("file", "custom"), Cue.PART),
    **dict.fromkeys(("tool-input-start", "tool-input-available"), Cue.TOOL_PROGRESS),
    "tool-input-delta": Cue.TOOL_DELTA,
    "tool-input-error": Cue.TOOL_INPUT_ERROR,
    "tool-output-available": Cue.TOOL_RESULT,
    "tool-output-error": Cue.TOOL_ERROR,
    "tool-output-denied": Cue.TOOL_DENIED,
    "tool-approval-request": Cue.APPROVAL_REQUEST,
    "tool-approval-response": Cue.APPROVAL_RESPONSE,
    "data-tripwire": Cue.GUARDRAIL,
    "error": Cue.ERROR,
    "abort": Cue.ABORT,
    "finish": Cue.FINISH,
    DONE: Cue.DONE,
}
_TONES = {
    **dict.fromkeys((Cue.ASIDE, Cue.PART, Cue.UNKNOWN, Cue.DONE), Tone.MUTED),
    **dict.fromkeys((Cue.TOOL_INPUT_ERROR, Cue.TOOL_ERROR, Cue.TOOL_DENIED), Tone.WARNING),
    **dict.fromkeys((Cue.APPROVAL_REQUEST, Cue.ABORT, Cue.BREAK, Cue.GUARDRAIL), Tone.WARNING),
    **dict.fromkeys((Cue.INTERRUPTION, Cue.RECOVERY, Cue.TRUNCATION, Cue.GAP), Tone.WARNING),
    Cue.STEP_START: Tone.ACCENT,
    Cue.ERROR: Tone.ERROR,
}
FINISH_TONES = {
    **dict.fromkeys(("stop", "other", "unknown"), Tone.OK),
    **dict.fromkeys(("length", "content-filter", "tool-calls", "interrupted"), Tone.WARNING),
    "error": Tone.ERROR,
}
_MARKS = {Tone.ACCENT: Mark.TURN, Tone.WARNING: Mark.WARNING, Tone.ERROR: Mark.ERROR}


def label_of(kind: str, cue: Cue, name: str, note: str, begins_call: bool) -> FrameLabel:
    tone = FINISH_TONES.get(note, Tone.OK) if cue is Cue.FINISH else _TONES.get(cue, Tone.PLAIN)
    colours_timeline = cue is Cue.DONE or tone in (Tone.OK, Tone.WARNING, Tone.ERROR)
    # Ending on calls is how a response hands over to a person or a client, and no failure.
    hands_over = cue is Cue.FINISH and note == "tool-calls"
    mark = Mark.NONE if hands_over else _MARKS.get(tone, Mark.NONE)
    return FrameLabel(
        kind,
        name,
        note,
        tone,
        phase=tone if colours_timeline else Tone.ACTIVE,
        mark=Mark.WAIT if cue is Cue.APPROVAL_REQUEST else mark,
        routine=kind.endswith("-delta") or note == "preliminary",
        cue=cue,
        begins_call=begins_call,
    )
