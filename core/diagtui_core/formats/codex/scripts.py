"""What can be told of a script from its source. In code mode nearly every call is one, in JavaScript."""

import re
from contextlib import suppress
from typing import NamedTuple

from diagtui_core.agent.acts import Role
from diagtui_core.agent.parsing import timeout_of
from diagtui_core.formats.codex.tools import PATCH, POLLS, TYPING, YIELDS_AFTER

_POLLS = POLLS | {TYPING}
_PRAGMA = re.compile(r"\s*// @exec:(?:.*?yield_time_ms\W+([0-9.e]{1,20}))?.*")
_INNER_TOOL = re.compile(r"tools\.(\w+)\(")
_TIMER = re.compile(r"setTimeout\(\s*\w+\s*,")
_REPEATS = re.compile(r"\bwhile\s*\(|\bfor\s*\([^;)]{0,200};")
_TYPES_SOMETHING = re.compile(r"""chars["']?\s*:\s*+(?!""|''|``)""")


class Script(NamedTuple):
    # Without the first line's pragma.
    code: str
    timeout: int
    # The tools that it names.
    uses: frozenset[str]
    role: Role
    # It sleeps between its calls, or makes them all together.
    sleeps: bool
    is_batch: bool


def read_script(source: str) -> Script:
    code, timeout = source, 0
    if pragma := _PRAGMA.match(source):
        code = source[pragma.end() :]
        with suppress(ValueError):
            timeout = timeout_of(float(pragma[1] or 0), 1000)
    uses = frozenset(name.rpartition("__")[2] for name in _INNER_TOOL.findall(code))
    sleeps = PATCH not in uses and ("sleep" in uses or bool(_TIMER.search(code)))
    role = Role.SCRIPT
    if sleeps or (uses and uses <= _POLLS and not _TYPES_SOMETHING.search(code)):
        role = Role.WAIT_FOR_AGENT if "wait_agent" in uses else Role.WAIT
    is_batch = "Promise.all" in code and not _REPEATS.search(code)
    return Script(code.strip(), timeout or YIELDS_AFTER, uses, role, sleeps, is_batch)
