"""Redaction of names found in a record: whatever looks like a credential or a path is withheld."""

import re
from functools import lru_cache

from diagtui_core.wording.language import _
from diagtui_core.wording.private_shapes import looks_private

# Beyond the published shapes, which all fit inside an id: those that need a space, `=` or a backslash.
_ALSO_PRIVATE = re.compile(
    r"""
      (?<![a-z0-9:/]) [a-z]:\\\S
    | \b (?:
          (?: ak | sk | (?:access|api|secret)[_-]?key ) = \S
        | (?: token | password | secret | (?:access|refresh)[_-]?token ) = \S{12}
        | bearer \s+ \S{8}
    )
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_PLAIN_FIELD = re.compile(r"[\w.:/-]{1,60}", re.ASCII)
_PLAIN_NAME = re.compile(r"\w[\w.:/@\[\]-]{0,127}", re.ASCII)
_LONGEST_SHOWN = 240


def withheld() -> str:
    return _("(withheld)")


def is_sensitive(text: str) -> bool:
    return looks_private(text) or _ALSO_PRIVATE.search(text) is not None


def screened(text: str) -> str:
    """A name from a record that no contract vetted, made fit to show."""
    # The search sees a little past the cut, so that a key which straddles it is still caught.
    if is_sensitive(text[: 2 * _LONGEST_SHOWN]):
        return withheld()
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…"


def field_name(key: str) -> str:
    """The name of a refused field. A key can carry content just as a value can."""
    return screened(key) if _PLAIN_FIELD.fullmatch(key) else withheld()


def plain_name(text: str) -> str:
    """A tool, model, code or id from a session log. A model can choose these, so a sentence is withheld."""
    return text if len(text) <= _LONGEST_SHOWN and _is_plain(text) else text and withheld()


@lru_cache(maxsize=1024)
def _is_plain(text: str) -> bool:
    return _PLAIN_NAME.fullmatch(text) is not None and not is_sensitive(text)
