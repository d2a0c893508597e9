"""Parses a block's event times at once, and keeps enough to print each exactly as its record did."""

import re
from datetime import datetime
from typing import NamedTuple

from diagtui_core.instants import SECOND, micros_of, moment_of, parse_instant
from diagtui_core.wording.private_shapes import looks_private

_USUAL = re.compile(
    r"[12]\d{3}-\d\d-\d\dT(?:[01]\d|2[0-3]):\d\d:\d\d(?:\.(\d{1,6}))?(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))",
    re.ASCII,
)
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
UNUSUAL = 0


class Times(NamedTuple):
    micros: list[int]
    styles: list[int]
    # By index: the text, and the fraction of a microsecond, where the style is `UNUSUAL`.
    unusual: dict[int, tuple[str, int]]
    refused: list[int]


def parse_times(texts: list[str]) -> Times:
    try:
        return _parse_alike(texts) or _parse_each(texts)
    except ValueError:
        return _parse_each(texts)


def format_time(micros: int, style: int) -> str:
    """A usual time is rebuilt from its instant and a style: how many digits, and which zone."""
    digits, zone = (style - 1) % 7, _zone_of(style)
    moment = moment_of(micros, datetime.fromisoformat(f"1970-01-01T00:00{zone}").tzinfo)
    return moment.isoformat(timespec="microseconds")[: 20 + digits if digits else 19] + zone


def _style_of(text: str) -> int:
    usual = _USUAL.fullmatch(text)
    if usual is None:
        return UNUSUAL
    fraction, sign, hours, minutes = usual.groups("")
    zone = sign and 1 + (sign == "-") + 2 * (60 * int(hours) + int(minutes))
    return 1 + len(fraction) + 7 * (zone or 0)


def _zone_of(style: int) -> str:
    if not (zone := (style - 1) // 7):
        return "Z"
    minutes, is_west = divmod(zone - 1, 2)
    return f"{'+-'[is_west]}{minutes // 60:02}:{minutes % 60:02}"


def _parse_alike(texts: list[str]) -> Times | None:
    """The common case: all have one layout and one zone."""
    # They are mostly in order, and then sorting is quicker than `min` and `max`.
    ordered = sorted(texts)
    earliest, latest = ordered[0], ordered[-1]
    style = _style_of(earliest)
    if style == UNUSUAL or style != _style_of(latest):
        return None
    joined = "\n".join([*texts, ""]).encode()
    pattern = joined[: len(texts[0]) + 1].translate(_DIGITS_TO_ZERO)
    if joined.translate(_DIGITS_TO_ZERO) != pattern * len(texts):
        return None
    if (zone := _zone_of(style)) != "Z" and joined.count(f"{zone}\n".encode()) != len(texts):
        return None
    # Times of one layout sort as their texts do, and a difference is quicker to count than a date.
    base = micros_of(first := datetime.fromisoformat(earliest))
    gaps = (moment - first for moment in map(datetime.fromisoformat, texts))
    micros = [(gap.days * 86_400 + gap.seconds) * SECOND + gap.microseconds + base for gap in gaps]
    return Times(micros, [style] * len(texts), {}, [])


def _parse_each(texts: list[str]) -> Times:
    times = Times([], [], {}, [])
    for index, text in enumerate(texts):
        instant, style = parse_instant(text), _style_of(text)
        if instant is None or (style == UNUSUAL and looks_private(text)):
            times.refused.append(index)
        elif style == UNUSUAL:
            times.unusual[index] = (text, instant.fine)
        times.micros.append(instant.micros if instant else 0)
        times.styles.append(style)
    return times
