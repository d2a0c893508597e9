"""What may be shown of a script that a model wrote in JavaScript to call its tools."""

import re

_SEARCHED = 100_000
_QUOTE = re.compile(r"""["'`]""")
# Comments and other strings are matched too, so that nothing inside them is taken for a command.
# So is one that is never closed, or the search would go over it again from each quote inside.
_STRING = re.compile(
    r"""
      //.*
    | (?P<is_command> ["']? \b (?:cmd|command) ["']? \s*:\s* (?:String\.raw)? )?
      (?: "(?P<double> (?:[^"\\\n]|\\.)*+ )"? | '(?P<single> (?:[^'\\\n]|\\.)*+ )'?
        | `(?P<template> (?:[^`\\]|\\[\s\S])*+ )`? )
    """,
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}


def commands_in_script(code: object) -> str:
    """Its shell commands, one to a line. Without any, its start: a string in it may be a file's contents."""
    if not isinstance(code, str):
        return ""
    if commands := commands_in(code):
        return "\n".join(commands)
    start, *rest = _QUOTE.split(re.sub(r"\A\s*//.*", "", code), 1)
    return start.strip() + "…" * bool(rest)


def commands_in(code: str) -> list[str]:
    """A script's shell commands, as far as they are written out as strings."""
    return [
        unescaped(found["double"] or found["single"] or found["template"] or "")
        for found in _STRING.finditer(code, 0, _SEARCHED)
        if found["is_command"]
    ]


def unescaped(text: str) -> str:
    units = _ESCAPE.sub(lambda e: chr(int(e[1], 16)) if e[1] else _ESCAPED.get(e[2], e[2]), text)
    # An escape is a unit of UTF-16, and two may make one character.
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
