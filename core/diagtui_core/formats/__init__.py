"""The formats that diagtui reads. Each is a package beside this file that offers a `FORMAT`.

One named `host-variant` lies inside its host's package.
"""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from diagtui_core.formats.format import Format
from diagtui_core.wording.codes import SHARED_CODES, Code, read_codes

# In the order in which they are tried on a line. The first is also what anything unknown is read as.
_BUILT_IN = (
    "loopx",
    "stream",
    "dsh",
    "codex",
    "pi",
    "gemini",
    "opencode",
    "claude",
    "claude-headless",
    "codex-headless",
    "observation",
    "server",
)
DEFAULT_FORMAT = _BUILT_IN[0]

_added: dict[str, Format] = {}


def add_format(new: Format) -> None:
    """For a format that lives outside this package."""
    if new.name in names():
        raise ValueError(f"there is a format named {new.name} already")
    _with_codes_of(new, dict(code_map()))
    _added[new.name] = new
    code_map.cache_clear()


def names() -> tuple[str, ...]:
    return (*_BUILT_IN, *_added)


def named(name: str) -> Format:
    found: Format = _added.get(name) or import_module(f"{__name__}.{name.replace('-', '.')}").FORMAT
    return found


def every() -> Iterator[Format]:
    """Each is imported only when its turn comes."""
    return map(named, names())


@cache
def code_map() -> dict[str, Code]:
    """One table of every reason, signal, state and finding."""
    entries = {entry.code: entry for entry in read_codes(SHARED_CODES, "any")}
    for owner in every():
        _with_codes_of(owner, entries)
    return entries


def look_up(code: str) -> Code | None:
    """Finds `record_9_seq` too: a number within a code is written N in the map."""
    entry = code_map().get(code) or code_map().get(re.sub(r"_\d+_", "_N_", code))
    return entry and entry.translated()


def _with_codes_of(owner: Format, entries: dict[str, Code]) -> None:
    for entry in read_codes(owner.codes, owner.name) if owner.codes else ():
        if entry.code in entries:
            raise ValueError(f"{owner.name} repeats the code {entry.code}, which has one meaning already")
        entries[entry.code] = entry
