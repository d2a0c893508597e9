"""Redaction: which `data` values may be shown.

A registry is an allowlist, so what it admitted is shown unless it looks like a credential. Without one,
text is shown only where both the field and the form of its value are those of a name.
"""

import json
import re

from diagtui_core.formats.observation.javascript import Record, is_number, scalar
from diagtui_core.formats.observation.rules import HASH
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.wording.redaction import field_name, screened, withheld

SHORT_HASH = 12

_WORD = re.compile(r"[a-z][a-z0-9]{0,19}(?:[_-][a-z0-9]{1,19}){0,5}")
_WORD_FIELDS = """stage phase mode hook reason operation entryType outcome branch trigger tool eligibility
    status fromStatus toStatus current from to errorClass errorCode disposition"""
_FORMS = {
    **dict.fromkeys(_WORD_FIELDS.split(), _WORD),
    "method": re.compile(r"[A-Z]{3,7}"),
    "route": re.compile(r"other|(?:/(?:[a-z][a-z_-]{0,23}[0-9]?|\{[a-z]{1,12}\})){1,6}"),
    "traceId": re.compile(r"[0-9a-f-]{16,36}"),
}
_HASH_FIELD = re.compile(r"from|to|current|(?:from|to)?(?:checkpoint|currentarchive|rawtailstart)", re.I)
_FIELDS_SHOWN = 40


def shown(field: str, value: object, *, allowlisted: bool) -> str:
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if is_number(value):
        return str(scalar(round(value, 3)))
    if not isinstance(value, str):
        return withheld()
    if HASH.fullmatch(value) and (allowlisted or _HASH_FIELD.fullmatch(field)):
        return value[:SHORT_HASH]
    return (
        screened(value) if allowlisted or (field in _FORMS and _FORMS[field].fullmatch(value)) else withheld()
    )


def shown_fields(data: Record, *, allowlisted: bool) -> dict[str, str]:
    return {
        field_name(name): shown(name, data[name], allowlisted=allowlisted)
        for name in list(data)[:_FIELDS_SHOWN]
    }


def as_facts(fields: dict[str, str]) -> list[tuple[str, Cell]]:
    return [
        (name, Cell(value, Tone.MUTED if value == withheld() else Tone.PLAIN))
        for name, value in fields.items()
    ]
