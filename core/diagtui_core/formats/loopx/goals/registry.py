"""Reads LoopX's registry files. Of a goal, only ids, states and paths are kept, never its texts."""

import codecs
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Raw, Struct

from diagtui_core import limits
from diagtui_core.errors import InputError
from diagtui_core.sources.file import bytes_of, open_regular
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


class GoalQuota(Struct):
    compute: object = None


class GoalEntry(Struct):
    id: str
    repo: str | None = None
    state_file: object = None
    synced_at: object = None
    quota: Raw = Raw()
    coordination: GoalCoordination | None = None
    activation: Raw = Raw()
    activation_state: object = None

    @property
    def is_stopped(self) -> bool:
        activation = decode_as(self.activation, GoalActivation) or GoalActivation()
        return (activation.state or self.activation_state) == "stopped"

    @property
    def is_paused(self) -> bool:
        compute = (decode_as(self.quota, GoalQuota) or GoalQuota()).compute
        return compute == 0 and compute is not False


class GoalPlace(NamedTuple):
    """Where a goal's own state lies, and what its registry says of it."""

    goal: str
    # More than one only where the registry does not say which.
    roots: tuple[Path, ...]
    project: Path | None = None
    markdown: Path | None = None
    stopped: bool = False
    paused: bool = False


class ForegroundBinding(Struct):
    session_id: str
    foreground_goal_id: str


class GoalRegistry(Struct):
    goals: list[Raw] | None = None
    session_bindings: list[Raw] | None = None
    common_runtime_root: object = None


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
    return _root_named(registry, content.get("common_runtime_root") if isinstance(content, dict) else None)


def place_of(goal: GoalEntry, file: Path, registry: GoalRegistry, roots: list[Path]) -> GoalPlace:
    """Of the searched `roots`, the goal's is the one that its registry names, or else lies in."""
    named = _root_named(file, registry.common_runtime_root)
    wanted = (os.path.realpath(root) for root in (named, file.parent) if root and os.path.lexists(root))
    own = next((root for real in wanted for root in roots if os.path.realpath(root) == real), None)
    project = path_in(goal.repo)
    # A registry's paths are absolute, and go stale when its home is moved or mounted elsewhere.
    if project and own and named and not os.path.lexists(project) and project.is_relative_to(named.parent):
        project = own.parent / project.relative_to(named.parent)
    markdown = project / name if project and (name := path_in(goal.state_file)) else None
    found = (own,) if own else tuple(roots)
    return GoalPlace(goal.id, found, project, markdown, goal.is_stopped, goal.is_paused)


def path_in(value: object) -> Path | None:
    return Path(value) if isinstance(value, str) and value and not re.search(_IN_NO_PATH, value) else None


def _root_named(registry: Path, value: object) -> Path | None:
    if (root := path_in(value)) is None:
        return None
    base = registry.resolve().parent
    return (base.parent if base.name == ".loopx" else base) / os.path.expanduser(root)  # noqa: PTH111


def read_bounded(path: Path) -> bytes:
    return bytes_of(path, limits.LOG_LINE_BYTES).removeprefix(codecs.BOM_UTF8)


def decode_as(content: bytes | Raw, shape: type[ShapeT]) -> ShapeT | None:
    with suppress(msgspec.DecodeError, ValueError, RecursionError):
        return msgspec.json.decode(content, type=shape)
    return None


def each_as(items: list[Raw] | None, shape: type[ShapeT]) -> Iterator[ShapeT]:
    """The entries that have this shape. One odd entry does not hide the others."""
    return (found for item in items or () if (found := decode_as(item, shape)) is not None)
