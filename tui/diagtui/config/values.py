"""Parsers for values that flags and the config file share."""

import re
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from diagtui_core.errors import InputError
from diagtui_core.instants import parse_duration
from diagtui_core.wording.language import LANGUAGES, _
from diagtui_core.wording.text import alternatives


def language_named(name: str) -> str:
    if name not in LANGUAGES:
        raise InputError(_("{value} is not {known}").format(value=name, known=alternatives(LANGUAGES)))
    return name


def zone_named(name: str) -> tzinfo | None:
    if name.lower() in ("local", "utc"):
        return UTC if name.lower() == "utc" else None
    # The header prints an offset with UTC before it.
    offset = re.sub(r"^(?i:utc)(?=[+-])", "", name)
    if short := re.fullmatch(r"([+-])([0-9]{1,2})(:[0-9]{2})?", offset):
        offset = f"{short[1]}{short[2]:0>2}{short[3] or ':00'}"
    try:
        return datetime.strptime(offset, "%z").tzinfo if offset.startswith(("+", "-")) else ZoneInfo(name)
    except (ValueError, KeyError, OSError):
        raise InputError(
            _("{value} is not a time zone such as local, UTC, +05:30 or Europe/Oslo").format(value=name)
        ) from None


def duration_named(text: str) -> int:
    micros = parse_duration(text)
    if not micros:
        raise InputError(_("{value} is not a length of time such as 90m, 2h or 7d").format(value=text))
    return micros
