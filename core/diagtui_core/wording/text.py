"""Wording that every format and screen shares."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

from diagtui_core.instants import SECOND
from diagtui_core.prices import DOLLAR
from diagtui_core.wording.language import N_, _, pgettext
from diagtui_core.wording.redaction import screened

# Python has the system's reasons in English only. These are the ones that people meet.
_SYSTEM_REASONS = (
    N_("Permission denied"),
    N_("Operation not permitted"),
    N_("No such file or directory"),
    N_("Not a directory"),
    N_("Is a directory"),
    N_("File name too long"),
    N_("Too many levels of symbolic links"),
    N_("Too many open files"),
    N_("No space left on device"),
    N_("Read-only file system"),
    N_("Input/output error"),
    N_("Bad file descriptor"),
)


def visible(text: str) -> str:
    """Escapes whatever a terminal would act on or hide, such as ESC or a direction override."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def listing(items: Iterable[Any], most: int | None = 3, spell: Callable[[Any], str] = str) -> str:
    names = tuple(items)
    listed = pgettext("between names", ", ").join(map(spell, names[:most]))
    if most is None or len(names) <= most:
        return listed
    return _("{names} and {count:,} more").format(names=listed, count=len(names) - most)


def alternatives(names: Iterable[str]) -> str:
    return reduce(lambda one, other: _("{one} or {other}").format(one=one, other=other), names)


def clauses(parts: Iterable[str | None]) -> str:
    """Joins the parts that are not empty with commas."""
    return pgettext("between clauses", ", ").join(filter(None, parts))


def sentences(parts: Iterable[str]) -> str:
    return reduce(lambda text, more: _("{said} {more}").format(said=text, more=more), parts, "").strip()


def noted(text: str, note: str | None) -> str:
    return _("{text} ({note})").format(text=text, note=note) if note else text


def labelled(label: object, text: object) -> str:
    return _("{label}: {text}").format(label=label, text=text)


def on_line(line: int) -> str:
    return _("line {line:,}").format(line=line)


def strerror(error: OSError) -> str:
    reason = error.strerror or ""
    return _(reason)


def in_words(value: object) -> str:
    """A single value of a receipt, for a person to read."""
    if value is None or isinstance(value, bool):
        return {None: _("none"), True: _("yes"), False: _("no")}[value]
    return f"{value:,}" if isinstance(value, int) else screened(str(value))


def amount(count: int) -> str:
    """A large count to about three digits, such as 1.2M."""
    rounded = int(float(f"{count:.3g}"))
    for unit, letter in ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k")):
        if rounded >= unit:
            return f"{count / unit:,.{1 if rounded < 100 * unit else 0}f}{letter}"
    return str(count)


def dollars(cost: int) -> str:
    """From billionths of a US dollar. Nothing that costs anything is shown as free."""
    if cost < DOLLAR // 200:
        return "<$0.01" if cost else "0"
    return f"${cost / DOLLAR:,.{2 if cost < 1000 * DOLLAR else 0}f}"


def duration(micros: int) -> str:
    """How long something took, to about three digits."""
    if micros < SECOND:
        return f"{micros // 1000}ms"
    if micros < 60 * SECOND:
        return f"{micros // 100_000 / 10:.1f}s"
    return elapsed(micros, short=True)


def elapsed(micros: int, *, short: bool = False) -> str:
    """How long a wait has lasted, in its two largest units. A `short` one, for a column, has no words."""
    minutes, seconds = divmod(max(micros, 0) // SECOND, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if short and days >= 100:
        return f"{days:,}d"
    if days:
        template = N_("{days:,}d {hours:02}h")
    elif hours:
        template = N_("{hours}h {minutes:02}m")
    else:
        template = N_("{minutes}m {seconds:02}s") if minutes else N_("{seconds}s")
    return (template if short else _(template)).format(
        days=days, hours=hours, minutes=minutes, seconds=seconds
    )


def age(micros: int, *, short: bool = False) -> str:
    if micros <= -SECOND:
        return _("{time} ahead").format(time=elapsed(-micros, short=short))
    return _("{time} ago").format(time=elapsed(micros, short=short))


def size(byte_count: int) -> str:
    if byte_count < 1024:
        return f"{byte_count} B"
    if byte_count < 1024 * 1024:
        return f"{byte_count / 1024:.1f} KiB"
    return f"{byte_count / 1024 / 1024:,.1f} MiB".replace(".0 ", " ")
