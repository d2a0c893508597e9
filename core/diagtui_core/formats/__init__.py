"""The formats that diagtui reads, and how each is recognised."""

import re
from importlib import import_module

from diagtui_core.evidence import Evidence, Options

DEFAULT_FORMAT = "loopx"

# Each name is a package beside this file, which offers `open_evidence(options)`.
MARKERS = {
    "loopx": re.compile(rb'"reliability_(?:observer|ingest)_'),
    "observation": re.compile(rb'"schemaVersion"\s*:'),
    # Looking behind, after a literal, is many times faster than anchoring at each line's start.
    "stream": re.compile(
        rb"data:(?<![^\r\n\xbf]data:) ?[\[{]|:(?<![^\r\n\xbf]:) ?(?:stream-open|keep-alive)"
    ),
}


def recognise(data: bytes) -> str | None:
    """The format whose marker comes first."""
    if b":" not in data and b'"' not in data:
        return None
    found, end = None, len(data)
    for name, marker in MARKERS.items():
        if match := marker.search(data, 0, end):
            found, end = name, match.start()
    return found


def open_evidence(name: str, options: Options) -> Evidence:
    evidence: Evidence = import_module(f"diagtui_core.formats.{name}").open_evidence(options)
    return evidence
