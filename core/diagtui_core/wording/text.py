"""Wording that every format and screen shares."""

from collections.abc import Iterable

from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import screened


def visible(text: str) -> str:
    """Spells out whatever a terminal would act on or hide, such as ESC or a direction override."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listing(items: Iterable[str], most: int = 3) -> str:
    names = list(items)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def in_words(value: object) -> str:
    """A single value of a receipt, for a person to read."""
    if value is None or isinstance(value, bool):
        return {None: "none", True: "yes", False: "no"}[value]
    return f"{value:,}" if isinstance(value, int) else screened(str(value))


def amount(count: int) -> str:
    """A large count to about three digits, such as 1.2M."""
    rounded = int(float(f"{count:.3g}"))
    for unit, letter in ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k")):
        if rounded >= unit:
            return f"{count / unit:,.{1 if rounded < 100 * unit else 0}f}{letter}"
    return str(count)


def duration(micros: int) -> str:
    """How long something took, to about three digits."""
    if micros < SECOND:
        return f"{micros // 1000}ms"
    if micros < 60 * SECOND:
        return f"{micros // 100_000 / 10:.1f}s"
    return elapsed(micros)


def elapsed(micros: int) -> str:
    """How long a wait has lasted, in its two largest units."""
    minutes, seconds = divmod(max(micros, 0) // SECOND, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days:,}d {hours:02}h"
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def age(micros: int) -> str:
    return f"{elapsed(-micros)} ahead" if micros <= -SECOND else f"{elapsed(micros)} ago"


def size(byte_count: int) -> str:
    if byte_count < 1024:
        return f"{byte_count} B"
    if byte_count < 1024 * 1024:
        return f"{byte_count / 1024:.1f} KiB"
    return f"{byte_count / 1024 / 1024:,.1f} MiB".replace(".0 ", " ")
