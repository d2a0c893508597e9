"""The shapes of credentials and local paths that LoopX's contract refuses. Exact: add nothing here."""

import re

_FOLDERS = "users|home|volumes|private|tmp|var|etc|opt|srv|mnt|root|data|workspaces?"
_PRIVATE = re.compile(
    rf"""
      (?<![a-z0-9:/]) (?: [a-z]:/ | /(?:{_FOLDERS})/ ) \S
    | :/(?:users|private|tmp)/
    | \b (?:
          file://
        | (?<!:) path:/\S
        | (?: ak | sk | (?:access|api|secret)[_-]?key ) : \S
        | (?: token | password | secret | (?:access|refresh)[_-]?token ) : \S{{12}}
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


def looks_private(text: str) -> bool:
    return _PRIVATE.search(text) is not None
