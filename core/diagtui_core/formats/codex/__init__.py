"""Codex's session log, which it calls a rollout."""

from diagtui_core.agent.parsing import fields_of
from diagtui_core.formats.codex.home import HOST
from diagtui_core.formats.format import Format, imported_late
from diagtui_core.wording.language import N_

_TYPES = ("session_meta", "event_msg", "response_item", "turn_context", "token_usage_record")


def predates_envelopes(line: bytes) -> bool:
    """Until September 2025 a log began with a bare header, and its records had no times."""
    fields = fields_of(line)
    is_header = (
        {"id", "timestamp", "instructions"} <= fields.keys() <= {"id", "timestamp", "instructions", "git"}
    )
    return is_header or fields == {"record_type": "state"}


def _recognises(line: bytes) -> bool:
    fields = fields_of(line)
    return (fields.get("type") in _TYPES and "payload" in fields) or predates_envelopes(line)


FORMAT = Format(
    name="codex",
    title="Codex",
    recognises=_recognises,
    parser=imported_late(f"{__name__}.parser", "CodexParser"),
    host=HOST,
    blind_spots=(
        N_("A reply in progress, or a running command's output"),
        N_("Retries of a request to the model"),
        N_("Whether a call that asked for approval has been approved and is running"),
        N_("Whether a command that the agent keeps polling is slow or hung"),
        N_("A goal that Codex itself has blocked or parked"),
        N_("In older versions, why a turn failed"),
    ),
)
