"""Reads LoopX's registry files. Of a goal, only ids, states and paths are kept, never its texts."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from diagtui_core import limits
from diagtui_core.errors import InputError
from diagtui_core.sources.file import open_regular
from diagtui_core.wording.language import _
from diagtui_core.wording.text import strerror

# NUL, and the halves of a surrogate pair that stand for no byte.
_IN_NO_PATH = r"[\0\ud800-\udc7f\udd00-\udfff]"
ShapeT = TypeVar("ShapeT")


class ThreadBinding(Struct):
    thread_id: str
    host_surface: str | None = None


class GoalCoordination(Struct):
    thread_agent_bindings: list[Raw] | None = None


class GoalActivation(Struct):
    state: object = None


class GoalEntry(Struct):
    id: str
    repo: str | None = None
    coordination: GoalCoordination | None = None
    activation: Raw = Raw()
    activation_state: object = None


class ForegroundBinding(Struct):
    session_id: str
    foreground_goal_id: str


class GoalRegistry(Struct):
    goals: list[Raw] | None = None
    session_bindings: list[Raw] | None = None


def read_registry(path: Path) -> GoalRegistry | None:
    """None if it cannot be read. A registry is one object, or a list of a header and that object."""
    parts = decode_as(content := read_bounded(path), list[Raw])
    return decode_as(parts[-1] if parts else content, GoalRegistry)


def root_in(registry: Path) -> Path | None:
    try:
        with open_regular(registry) as file:
            content = json.load(file)
    except OSError as error:
        raise InputError(
            _("cannot read the registry {path}: {cause}").format(path=registry, cause=strerror(error))
        ) from None
    except (ValueError, RecursionError):
        raise InputError(_("the registry {path} is not JSON").format(path=registry)) from None
    if isinstance(content, list) and content:
        content = content[-1]
    root = content.get("common_runtime_root") if isinstance(content, dict) else None
    if not isinstance(root, str) or not root or re.search(_IN_NO_PATH, root):
        return None
    base = registry.resolve().parent
    return (base.parent if base.name == ".loopx" else base) / os.path.expanduser(root)  # noqa: PTH111


def read_bounded(path: Path) -> bytes:
    with suppress(OSError, InputError), open_regular(path) as file:
        return file.read(limits.LOG_LINE_BYTES).removeprefix(b"\xef\xbb\xbf")
    return b""


def decode_as(content: bytes | Raw, shape: type[ShapeT]) -> ShapeT | None:
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        return msgspec.json.decode(content, type=shape)
    return None


def each_as(items: list[Raw] | None, shape: type[ShapeT]) -> Iterator[ShapeT]:
    """The entries that have this shape. One odd entry does not hide the others."""
    return (found for item in items or () if (found := decode_as(item, shape)) is not None)
