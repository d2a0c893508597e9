"""Event shapes: what is left of an event without its numbers and ids. A ledger has a few dozen."""

from msgspec import UnsetType

from diagtui_core.formats.loopx.contract.records import SUMMARY_TOKENS
from diagtui_core.snapshot import Tone
from diagtui_core.timeline.history import Label, Mark

Token = str | UnsetType
# The kind, then the summary's tokens in the order of `SUMMARY_TOKENS`.
ShapeKey = tuple[str, Token, Token, Token, Token, Token, Token]

CANCELLED = frozenset({"aborted", "cancelled", "canceled"})
FAILED = frozenset({"error", "failed", "failure", "timeout"}) | CANCELLED
COMPLETED = frozenset({"completed", ""})
# The contract counts these endings as no failure, but the turn did not do its work.
UNFINISHED = frozenset({"blocked", "interrupted"})
CUT_SHORT = "max-tokens"
RETRY = "llm/retry"

STAGE_TONES = {
    "unknown": Tone.MUTED,
    "idle": Tone.PLAIN,
    "running": Tone.ACTIVE,
    "tool_running": Tone.ACCENT,
    "errored": Tone.ERROR,
    "disposed": Tone.MUTED,
}
_STAGES = {
    "unsupported": "unknown",
    "session_started": "idle",
    "turn_ended": "idle",
    "tool_called": "tool_running",
    "agent_error": "errored",
    "session_disposed": "disposed",
}
# The contract calls whatever it has no kind for `unsupported`. These are recognised by their source's name.
_READS_AS = {
    RETRY: ("model_retried", Mark.WARNING),
    "approval/asked": ("person_asked", Mark.WAIT),
    "compaction/summary": ("compacted", Mark.COMPACTION),
}
_MARK_TONES = {Mark.ERROR: Tone.ERROR, Mark.WARNING: Tone.WARNING, Mark.WAIT: Tone.WARNING}
_KIND_TONES = {"turn_started": Tone.ACTIVE, "tool_called": Tone.ACCENT, "unsupported": Tone.MUTED}


class EventShape(Label, frozen=True, kw_only=True):
    """`name` is for display: a `tool_completed` borrows its call's. `tool_name` is the record's own."""

    stage: str
    fields: tuple[str, ...]
    tool_name: str | None
    reason: str
    error_class: str
    failed: bool


def shape_of(key: ShapeKey) -> EventShape:
    kind = key[0]
    summary = {
        name: token for name, token in zip(SUMMARY_TOKENS, key[1:], strict=True) if isinstance(token, str)
    }
    reason, status, error_class = (summary.get(name, "") for name in ("reason", "status", "error_class"))
    name = (
        summary.get("tool_name") or summary.get("source_event_type") or summary.get("message_source_kind", "")
    )
    stage = _STAGES.get(kind, "running")
    failed = kind == "agent_error"
    if kind == "turn_ended" and reason in FAILED:
        stage, failed = "errored", True
    elif kind == "agent_status" and status != "running":
        stage = "idle"
    elif kind == "tool_completed":
        failed = status.lower() in FAILED or bool(error_class)
    reads_as, mark = "", _mark(kind, reason, failed)
    if kind == "unsupported":
        reads_as, mark = _READS_AS.get(name, ("other", mark))
    tone = _MARK_TONES.get(mark, _KIND_TONES.get(kind, Tone.PLAIN))
    return EventShape(
        kind,
        name,
        " ".join(filter(None, (reason, status, error_class))),
        Tone.OK if kind == "turn_ended" and reason == "completed" else tone,
        Tone.MUTED if stage == "idle" else STAGE_TONES[stage],
        mark,
        routine=kind == "unsupported" and mark is Mark.NONE and not name.startswith("subagent/"),
        reads_as=reads_as,
        stage=stage,
        fields=tuple(summary),
        tool_name=summary.get("tool_name"),
        reason=reason,
        error_class=error_class,
        failed=failed,
    )


def _mark(kind: str, reason: str, failed: bool) -> Mark:
    if kind == "turn_started":
        return Mark.TURN
    if failed:
        return Mark.WARNING if kind == "tool_completed" or reason in CANCELLED else Mark.ERROR
    ended_early = kind == "turn_ended" and (reason == CUT_SHORT or reason in UNFINISHED)
    return Mark.WARNING if ended_early else Mark.NONE
