"""Turns lines into typed records. A line that the fast decoder refuses gets a slow, exact second look."""

import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec

from diagtui_core.formats.loopx.contract import records
from diagtui_core.formats.loopx.contract.records import (
    EventClock,
    EventRecord,
    InvalidLine,
    RunIdentity,
    Stats,
    Summary,
)
from diagtui_core.sources.causes import why_unreadable
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.redaction import field_name
from diagtui_core.wording.text import listing

# None is a blank line.
DecodedLine = EventRecord | Stats | InvalidLine | None

UNEXPLAINED = InvalidLine(N_("not examined"))
_decode: Callable[[bytes], DecodedLine] = msgspec.json.Decoder(EventRecord | Stats).decode
_FAILURES = (msgspec.DecodeError, ValueError, RecursionError)
_SCHEMAS: dict[str, type[EventRecord | Stats]] = {
    records.EVENT_SCHEMA: EventRecord,
    records.STATS_SCHEMA: Stats,
}
_PARTS: dict[str, type[msgspec.Struct]] = {
    "clock": EventClock,
    "summary": Summary,
    "run_identity": RunIdentity,
}

_CONTROL_KEYS = re.compile(
    "commands?|send|prompt|inject|schedule|retry|stop|resume|pause|cancel|gate(decision)?"
    "|tool(call|invocation)|workerstate|continuation|callback|(outbound)?endpoint"
)
_RAW_KEYS = re.compile(
    "transcript|messages|content|text|arguments|result|(tool)?output|std(out|err)|logs?|trace"
    "|(local)?path|cwd|credentials?|token|secret"
)
_FIELD_REASONS = {
    "capability_id": "schema_mismatch",
    "sequence": "sequence_invalid",
    "observed_at": "clock_invalid",
    "clock": "clock_invalid",
    "event_kind": "event_kind_invalid",
    "summary": "summary_invalid",
    "source_refs": "source_ref_invalid",
}
_EXPECTED = {
    "capability_id": N_("{field} is not reliability-diagnostics"),
    "sequence": N_("{field} is not a whole number from 0, below 2^53"),
    "event_kind": N_("{field} is not a known kind of event"),
    "source": N_("{field} is not a known clock"),
    "clock_source": N_("{field} is not a known clock"),
    "buffer_bound": N_("{field} is not a whole number from 1 to 65536"),
    "source_refs": N_("{field} is not an object of ids under known keys"),
    "rejected_by_reason": N_("{field} is not an object of counts under known reasons"),
}


def decode_lines(
    lines: list[bytes], *, explain: bool, decode: Callable[[bytes], DecodedLine] = _decode
) -> list[DecodedLine]:
    """`decode` is used up to the first line that it refuses."""
    decoded: list[DecodedLine] = []
    try:
        decoded.extend(map(decode, lines))
    except _FAILURES:
        decoded += [_decode_one(line, explain) if line.strip() else None for line in lines[len(decoded) :]]
    return decoded


def _decode_one(line: bytes, explain: bool) -> DecodedLine:
    # An exception costs more than a decode, so plain junk is spared it.
    try:
        return _decode(line) if b"}" in line else examine(line, explain=explain)
    except _FAILURES:
        return examine(line, explain=explain)


def is_whole(line: bytes) -> bool:
    """Whether an unterminated line already is all that it will be: one JSON object."""
    return _object_in(line) is not None


def examine(line: bytes, *, explain: bool = True) -> DecodedLine:
    """Reads a line as LoopX does, which is laxer than msgspec about white space and repeated keys."""
    value = _object_in(line)
    if value is None:
        if not line.decode(errors="replace").strip():
            return None
        return InvalidLine(why_unreadable(line)) if explain else UNEXPLAINED
    schema = value.get("schema_version")
    record_type = _SCHEMAS.get(schema) if isinstance(schema, str) else None
    if record_type is None:
        return _foreign_record(value)
    if record_type is Stats and not value.get("rejected_by_reason"):
        value["rejected_by_reason"] = {}
    try:
        return msgspec.convert(value, record_type)
    except _FAILURES:
        del value["schema_version"]
        return _schema_error(value, record_type) if explain else UNEXPLAINED


def _object_in(line: bytes) -> dict[str, Any] | None:
    if b"}" not in line:
        return None
    try:
        value = json.loads(line.decode().strip())
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _foreign_record(value: dict[str, Any]) -> InvalidLine:
    if value.get("schema_version") != records.VIOLATION_SCHEMA:
        return InvalidLine(N_("{field} is missing or unknown"), "schema_mismatch", "schema_version")
    counts = value.get("rejected_by_reason")
    reasons = [reason for reason in records.REJECTIONS if isinstance(counts, dict) and counts.get(reason)]
    return InvalidLine(N_("a marker that `loopx ingest` left after refusing input"), listing(reasons))


def _schema_error(value: dict[str, Any], record_type: type[msgspec.Struct]) -> InvalidLine:
    if record_type is EventRecord and (unknown := value.keys() - _fields(EventRecord).keys()):
        return _worst_unknown_key(sorted(unknown))
    field, cause = _first_schema_error(value, record_type)
    if record_type is Stats:
        return InvalidLine(cause, field=field)
    return InvalidLine(cause, _FIELD_REASONS.get(field.partition(".")[0], "identity_invalid"), field)


def _worst_unknown_key(keys: list[str]) -> InvalidLine:
    for pattern, reason in (
        (_CONTROL_KEYS, "control_field_rejected"),
        (_RAW_KEYS, "raw_material_field_rejected"),
    ):
        for key in keys:
            if pattern.fullmatch(re.sub("[^a-z0-9]", "", key.lower())):
                return InvalidLine(N_("{field} is a forbidden field"), reason, field_name(key))
    return InvalidLine(N_("{field} is an unknown field"), "unsupported_field_rejected", field_name(keys[0]))


def _first_schema_error(value: dict[str, Any], struct: type[msgspec.Struct]) -> tuple[str, str]:
    """Tries field by field, because msgspec's own messages may quote the value."""
    fields = _fields(struct)
    if unknown := sorted(value.keys() - fields.keys()):
        return field_name(unknown[0]), N_("{field} is an unknown field")
    for name, field in fields.items():
        if name not in value:
            if field.required:
                return name, N_("{field} is missing")
        elif not _fits(value[name], field.type):
            if name in _PARTS and isinstance(value[name], dict):
                inner, cause = _first_schema_error(value[name], _PARTS[name])
                return f"{name}.{inner}", cause
            return name, _EXPECTED.get(name) or _expected_of(name, field.type)
    return _("the record"), N_("{field} does not fit its schema")


def _fits(value: object, expected: Any) -> bool:
    try:
        msgspec.convert(value, expected)
    except _FAILURES:
        return False
    return True


def _expected_of(name: str, expected: Any) -> str:
    if name in _PARTS:
        return N_("{field} is not an object")
    samples = {
        N_("{field} is not a whole number from 0"): 0,
        N_("{field} is not true or false"): True,
        N_("{field} is not text"): "",
    }
    return next(
        (words for words, sample in samples.items() if _fits(sample, expected)),
        N_("{field} is not a list of names"),
    )


@cache
def _fields(struct: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.name: field for field in msgspec.structs.fields(struct)}
