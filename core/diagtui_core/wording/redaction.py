"""Recognises text that looks like a credential or a local path."""

import re

WITHHELD = "(withheld)"

_FOLDERS = "users|home|volumes|private|tmp|var|etc|opt|srv|mnt|root|data|workspaces?"
_PRIVATE = re.compile(
    rf"""
      (?<![a-z0-9:/]) (?: [a-z]:[/\\] | /(?:{_FOLDERS})/ ) \S
    | :/(?:users|private|tmp)/
    | \b (?:
          file://
        | (?<!:) path:/\S
        | (?: ak | sk | (?:access|api|secret)[_-]?key ) [:=] \S
        | (?: token | password | secret | (?:access|refresh)[_-]?token ) [:=] \S{{12}}
        | bearer \s+ \S{{8}}
        | [as]k [-_:] [\w-]{{10}}
        | [sr]k_ (?:live|test) _ [a-z0-9]{{12}}
        | npm_ [a-z0-9]{{20}}
        | github_pat_ \w{{20}}
        | (?:pypi-|aiza) [\w-]{{20}}
        | xox[baprs]- [a-z0-9-]{{10}}
        | gh[pousr]_ [a-z0-9]{{16,}} \b
        | a[ks]ia [a-z0-9]{{16}} \b
        | eyj [\w-]{{10,}} \. [\w-]{{10,}} \. [\w-]{{10,}} \b
    )
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_PLAIN_NAME = re.compile(r"[\w.:/-]{1,60}", re.ASCII)
_LONGEST_SHOWN = 240


def looks_private(text: str) -> bool:
    return _PRIVATE.search(text) is not None


def screened(text: str) -> str:
    """A name from a record that no contract vetted, made fit to show."""
    # The search sees a little past the cut, so that a key which straddles it is still caught.
    if looks_private(text[: 2 * _LONGEST_SHOWN]):
        return WITHHELD
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "…"


def field_name(key: str) -> str:
    """The name of a refused field. A key can carry content just as a value can."""
    return screened(key) if _PLAIN_NAME.fullmatch(key) else WITHHELD
