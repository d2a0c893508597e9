"""Whether a line is of a Codex log, told without loading the parser."""

from diagtui_core.agent.parsing import fields_of

_TYPES = ("session_meta", "event_msg", "response_item", "turn_context", "token_usage_record")


def recognises(line: bytes) -> bool:
    fields = fields_of(line)
    return (fields.get("type") in _TYPES and "payload" in fields) or predates_envelopes(line)


def predates_envelopes(line: bytes) -> bool:
    """Until September 2025 a log began with a bare header, and its records had no times."""
    fields = fields_of(line)
    is_header = (
        {"id", "timestamp", "instructions"} <= fields.keys() <= {"id", "timestamp", "instructions", "git"}
    )
    return is_header or fields == {"record_type": "state"}
