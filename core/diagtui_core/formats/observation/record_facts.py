"""The fields of one record's `data` that may be shown."""

from diagtui_core.formats.observation.javascript import parse
from diagtui_core.formats.observation.redaction import shown_fields
from diagtui_core.formats.observation.run_history import RunHistory
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.wording.redaction import withheld


def kept_fields(history: RunHistory, position: int, *, allowlisted: bool) -> dict[str, str]:
    """Only the lines of records that kept the rules are kept, and not the very long ones."""
    record = parse(history.kept.at(position))
    return shown_fields(record["data"], allowlisted=allowlisted) if isinstance(record, dict) else {}


def as_facts(fields: dict[str, str]) -> list[tuple[str, Cell]]:
    return [
        (name, Cell(value, Tone.MUTED if value == withheld() else Tone.PLAIN))
        for name, value in fields.items()
    ]
