"""What may be shown of a script that a model wrote in JavaScript to call its tools."""

import re
from contextlib import suppress
from json import loads

_SEARCHED = 100_000
_COMMAND = re.compile(
    r"""\bcommand["']?\s*:\s*(?P<quote>["'`])(?P<text>(?:\\.|(?!(?P=quote))[^\\])*+)""", re.DOTALL
)
_STRING = re.compile(r"""["'`]""")


def commands_in_script(code: object) -> str:
    """Its shell commands, one to a line. Without any, its start: a string in it may be a file's contents."""
    if not isinstance(code, str):
        return ""
    if commands := [_unescaped(found["text"]) for found in _COMMAND.finditer(code, 0, _SEARCHED)]:
        return "\n".join(commands)
    start, *rest = _STRING.split(re.sub(r"\A\s*//.*", "", code), 1)
    return start.strip() + "…" * bool(rest)


def _unescaped(text: str) -> str:
    with suppress(ValueError):
        return str(loads(f'"{text}"'))
    return text
