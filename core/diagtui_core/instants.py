"""Points in time: exact parsing, differences and display."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

SECOND = 1_000_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_UNITS = {"ms": 1000, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND, "d": 86_400 * SECOND}
_FINE_DIGITS = 100
_PAST_MICROSECOND = re.compile(r"[.,][0-9]{6}([0-9]+)")
_MILLISECONDS_UTC = re.compile(r"[0-9T:-]{19}\.[0-9]{3}Z")
_FRACTIONAL_OFFSET = re.compile(r"([+-])[0-9:]+([.,][0-9]+)$")


class Instant(NamedTuple):
    """Microseconds since 1970, and the fraction of a microsecond that a long spelling adds."""

    micros: int
    fine: int = 0


def micros_of(moment: datetime) -> int:
    return (moment - EPOCH) // _MICROSECOND


def parse_moment(text: str) -> datetime | None:
    """Reads an ISO 8601 time that carries a zone."""
    try:
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        return None
    return moment if moment.tzinfo else None


def parse_instant(text: str) -> Instant | None:
    """The same, keeping the digits that `datetime` cuts off."""
    if (moment := parse_moment(text)) is None:
        return None
    micros, fine = micros_of(moment), 0
    if _MILLISECONDS_UTC.fullmatch(text):
        return Instant(micros)
    local = text.replace("Z", "+00:00")
    if offset := _FRACTIONAL_OFFSET.search(local):
        # `datetime` ignores the fraction of an offset under one second, so it is applied here.
        moment = datetime.fromisoformat(local[: offset.start(2)])
        sign = 1 if offset[1] == "-" else -1
        micros = micros_of(moment) + sign * int(offset[2][1:7].ljust(6, "0"))
        fine = sign * _fine_part(offset[2])
        local = local[: offset.start()]
    carry, fine = divmod(fine + _fine_part(local), 10**_FINE_DIGITS)
    return Instant(micros + carry, fine)


def _fine_part(text: str) -> int:
    digits = _PAST_MICROSECOND.search(text)
    return int(digits[1][:_FINE_DIGITS].ljust(_FINE_DIGITS, "0")) if digits else 0


def parse_duration(text: str) -> int | None:
    """Microseconds, from such as `90m`, `1.5h` or `1h 30m`."""
    if not re.fullmatch(r"(?:\s*\d{1,9}(?:\.\d{1,9})?\s*(?:ms|[smhd]))+", text):
        return None
    return round(
        sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(r"([\d.]+)\s*(ms|[smhd])", text))
    )


def whole_ms(earlier: Instant, later: Instant) -> int:
    """The difference in milliseconds, cut toward zero."""
    if later < earlier:
        return -whole_ms(later, earlier)
    return (later.micros - earlier.micros - (later.fine < earlier.fine)) // 1000


# A day's margin keeps every zone's rendering inside the years that `datetime` can hold.
_EARLIEST = micros_of(datetime(1, 1, 2, tzinfo=UTC))
_LATEST = micros_of(datetime(9999, 12, 30, tzinfo=UTC))


def moment_of(micros: int, zone: tzinfo | None) -> datetime:
    """The time in `zone`, where None is the machine's own."""
    return (EPOCH + timedelta(microseconds=min(max(micros, _EARLIEST), _LATEST))).astimezone(zone)


def iso(micros: int) -> str:
    return moment_of(micros, UTC).isoformat()


def clock_time(micros: int, zone: tzinfo | None, *, ms: bool = False) -> str:
    return moment_of(micros, zone).time().isoformat("milliseconds" if ms else "seconds")


def dated_time(micros: int, zone: tzinfo | None, *, seen_from: int | None = None) -> str:
    """Date and time, less the date when `seen_from` falls on the same day."""
    day = moment_of(micros, zone).date()
    if seen_from is not None and moment_of(seen_from, zone).date() == day:
        return clock_time(micros, zone)
    return f"{day} {clock_time(micros, zone)}"


def zone_label(micros: int, zone: tzinfo | None) -> str:
    offset = moment_of(micros, zone).strftime("%z")
    return f"UTC{offset[:3]}:{offset[3:5]}"
