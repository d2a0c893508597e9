"""The rules that one record must keep, in the contract's order."""

import re
from typing import Any, NamedTuple

from diagtui_core.formats.observation.javascript import ABSENT, Record, is_integer
from diagtui_core.formats.observation.registry import DataSchema, FieldRule, Registry, Stage
from diagtui_core.wording.language import _
from diagtui_core.wording.redaction import field_name

START, END = "observe_run_start", "observe_run_end"
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", re.ASCII)
HASH = re.compile(r"[0-9a-f]{64}")
UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[1-5][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}", re.A | re.I)
_KEYS = frozenset(("schemaVersion", "ts", "run", "seq", "session", "kind", "stage", "op", "data"))

# What each kind must carry whatever its stage: all that can be checked without a registry.
_TEXT = FieldRule("string")
_ENDING = DataSchema({"outcome": _TEXT, "durationMs": FieldRule("number", min=0)})
_DISPOSITION = FieldRule("string", frozenset(("degrade", "retry", "ignore", "abort_operation")))
_MINIMUM = {
    stage.kind: stage
    for stage in (
        Stage(
            "boundary", DataSchema(variant_field="phase", variants={"begin": DataSchema(), "end": _ENDING})
        ),
        Stage("decision", DataSchema({"branch": _TEXT})),
        Stage(
            "state",
            DataSchema(variant_field="mode", variants={"snapshot": DataSchema(), "change": DataSchema()}),
        ),
        Stage(
            "failure",
            DataSchema(
                {"errorClass": _TEXT, "errorCode": _TEXT, "disposition": _DISPOSITION, "branch": _TEXT}
            ),
        ),
    )
}


class Refusal(NamedTuple):
    """The first rule that a line breaks. `cause` may name a field, never a value."""

    rule: str
    cause: str


def refusal_of(record: Any, registry: Registry | None) -> Refusal | None:
    if type(record) is not dict:
        return Refusal("record_type", _("not a JSON object"))
    if not _KEYS.issuperset(record):
        unknown = next(key for key in record if key not in _KEYS)
        return Refusal("unknown_top_field", _("unknown field {field}").format(field=field_name(unknown)))
    return _envelope_refusal(record) or _stage_refusal(record, registry)


def _envelope_refusal(record: Record) -> Refusal | None:
    version, ts, run, seq = map(record.get, ("schemaVersion", "ts", "run", "seq"))
    if version != 1 or version is True:
        return Refusal("schema_version", _("schemaVersion is not 1"))
    if type(ts) is not str or not TIMESTAMP.fullmatch(ts):
        return Refusal("timestamp", _("ts is not a UTC time with milliseconds"))
    if type(run) is not str or not UUID.fullmatch(run):
        return Refusal("run", _("run is not a UUID"))
    if not is_integer(seq) or seq < 1:
        return Refusal("seq", _("seq is not an integer from 1"))
    session = record.get("session", ABSENT)
    if session is not None and (type(session) is not str or not HASH.fullmatch(session)):
        return Refusal("session", _("session is neither null nor 64 hex digits"))
    return None


def _stage_refusal(record: Record, registry: Registry | None) -> Refusal | None:
    kind, name = record.get("kind"), record.get("stage")
    if type(kind) is not str or kind not in _MINIMUM:
        return Refusal("stage_kind", _("kind is not one of the four"))
    if type(name) is not str or not name:
        return Refusal("stage_kind", _("stage is not a name"))
    stage = _MINIMUM.get(kind) if registry is None else registry.get(name)
    if stage is None or stage.kind != kind:
        return Refusal("stage_kind", _("the registry has no such stage of this kind"))
    op = record.get("op", ABSENT)
    if (op is not ABSENT or kind == "boundary") and not (is_integer(op) and op >= 1):
        return Refusal("op", _("op is not an integer from 1"))
    return _data_refusal(record.get("data"), stage.data, closed=registry is not None)


def _data_refusal(data: object, fields: DataSchema, *, closed: bool) -> Refusal | None:
    if fields.variant_field is not None:
        variant = data.get(fields.variant_field) if isinstance(data, dict) else None
        if type(variant) is not str or variant not in fields.variants:
            return Refusal(
                "data_variant", _("data.{field} is missing or unknown").format(field=fields.variant_field)
            )
        fields = fields.variants[variant]
    if not isinstance(data, dict):
        return Refusal("data_type", _("data is not an object"))
    if closed:
        for name in data:
            if name not in fields.required and name not in fields.optional:
                return Refusal(
                    "unknown_data_field", _("unknown field data.{field}").format(field=field_name(name))
                )
    for name, rule in fields.required.items():
        if not rule.admits(data.get(name, ABSENT)):
            message = _("data.{field} breaks its rule") if name in data else _("data.{field} is missing")
            return Refusal("required_data_field", message.format(field=name))
    for name, rule in fields.optional.items():
        if name in data and not rule.admits(data[name]):
            return Refusal("optional_data_field", _("data.{field} breaks its rule").format(field=name))
    return None
