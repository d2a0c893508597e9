"""The label of each kind of frame, and the part that it plays in a run."""

from enum import IntEnum, auto

from diagtui_core.formats.stream.frames import DONE
from diagtui_core.snapshot import Tone
from diagtui_core.timeline.history import Label, Mark


class Role(IntEnum):
    # Metadata, sources, files and the like, which say nothing of how the run stands.
    ASIDE = auto()
    UNKNOWN = auto()
    START = auto()
    STEP_START = auto()
    STEP_FINISH = auto()
    STEP_RESET = auto()
    TEXT = auto()
    REASONING = auto()
    TOOL_PROGRESS = auto()
    TOOL_INPUT = auto()
    TOOL_INPUT_ERROR = auto()
    TOOL_RESULT = auto()
    TOOL_ERROR = auto()
    TOOL_DENIED = auto()
    APPROVAL_REQUEST = auto()
    APPROVAL_RESPONSE = auto()
    ERROR = auto()
    ABORT = auto()
    FINISH = auto()
    INTERRUPTION = auto()
    RECOVERY = auto()
    TRUNCATION = auto()
    DONE = auto()


class Shape(Label, frozen=True):
    role: Role = Role.ASIDE
    # The first frame of a tool call, which need not be `tool-input-start`.
    begins_call: bool = False


FINISH_REASONS = (
    "stop",
    "length",
    "content-filter",
    "tool-calls",
    "error",
    "other",
    "unknown",
    "interrupted",
)

ROLES = {
    "start": Role.START,
    "start-step": Role.STEP_START,
    "finish-step": Role.STEP_FINISH,
    "reset-step": Role.STEP_RESET,
    **dict.fromkeys(("text-start", "text-delta", "text-end"), Role.TEXT),
    **dict.fromkeys(("reasoning-start", "reasoning-delta", "reasoning-end"), Role.REASONING),
    "tool-input-start": Role.TOOL_PROGRESS,
    "tool-input-delta": Role.TOOL_PROGRESS,
    "tool-input-available": Role.TOOL_INPUT,
    "tool-input-error": Role.TOOL_INPUT_ERROR,
    "tool-output-available": Role.TOOL_RESULT,
    "tool-output-error": Role.TOOL_ERROR,
    "tool-output-denied": Role.TOOL_DENIED,
    "tool-approval-request": Role.APPROVAL_REQUEST,
    "tool-approval-response": Role.APPROVAL_RESPONSE,
    "error": Role.ERROR,
    "abort": Role.ABORT,
    "finish": Role.FINISH,
    DONE: Role.DONE,
}

_TONES = {
    Role.ASIDE: Tone.MUTED,
    Role.UNKNOWN: Tone.MUTED,
    Role.DONE: Tone.MUTED,
    Role.STEP_START: Tone.ACCENT,
    Role.TOOL_INPUT_ERROR: Tone.WARNING,
    Role.TOOL_ERROR: Tone.WARNING,
    Role.TOOL_DENIED: Tone.WARNING,
    Role.APPROVAL_REQUEST: Tone.WARNING,
    Role.ABORT: Tone.WARNING,
    Role.INTERRUPTION: Tone.WARNING,
    Role.RECOVERY: Tone.WARNING,
    Role.TRUNCATION: Tone.WARNING,
    Role.ERROR: Tone.ERROR,
}
_FINISH_TONES = {
    "error": Tone.ERROR,
    **dict.fromkeys(("length", "content-filter", "tool-calls", "interrupted"), Tone.WARNING),
}
_MARKS = {Tone.ACCENT: Mark.TURN, Tone.WARNING: Mark.WARNING, Tone.ERROR: Mark.ERROR}


def shape_of(kind: str, role: Role, name: str, note: str, begins_call: bool) -> Shape:
    tone = _FINISH_TONES.get(note, Tone.OK) if role is Role.FINISH else _TONES.get(role, Tone.PLAIN)
    colours_timeline = role is Role.DONE or tone in (Tone.OK, Tone.WARNING, Tone.ERROR)
    return Shape(
        kind,
        name,
        note,
        tone,
        phase=tone if colours_timeline else Tone.ACTIVE,
        mark=_MARKS.get(tone, Mark.NONE),
        routine=kind.endswith("-delta") or note == "preliminary",
        role=role,
        begins_call=begins_call,
    )
