"""Finds ledgers. LoopX and its observer can disagree on where they are, so every place of both is tried."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from diagtui_core.errors import InputError
from diagtui_core.formats.loopx.contract.rules import NOT_AN_ID, is_id, is_public
from diagtui_core.formats.loopx.goals.registry import root_in
from diagtui_core.formats.loopx.naming import (
    BY_GOAL,
    LEDGER_FOLDER,
    SUFFIX,
    current_name,
    is_named_for,
    older_name,
)
from diagtui_core.sources.file import bytes_of
from diagtui_core.sources.folders import link_target
from diagtui_core.wording.language import _

_DEFAULT_ROOTS = ("~/.loopx", "~/.codex/loopx")
_PROJECT_REGISTRY = Path(".loopx/registry.json")
GLOBAL_REGISTRY = "registry.global.json"
_OBSERVER_VARIABLE = "LOOPX_DSH_SHADOW_OBSERVER_LEDGER_DIR"
_GOAL_FIELD = re.compile(rb'"goal_id"\s*:\s*"([^"\\]{1,121})"')
_PEEK_BYTES = 16 * 1024


def ledger_folders(
    environ: Mapping[str, str],
    runtime_root: Path | None,
    registry: Path | None,
    extra_roots: Iterable[Path] = (),
) -> list[Path]:
    if runtime_root is not None:
        return [runtime_root / LEDGER_FOLDER]
    if registry is not None and (root := root_in(registry)):
        return [root / LEDGER_FOLDER]
    roots = _usual_roots(environ)
    registered = _registered_roots(registries(environ, None, registry, roots))
    folders = [root / LEDGER_FOLDER for root in (*registered, *roots, *extra_roots)]
    if environ.get(_OBSERVER_VARIABLE):
        folders.insert(0, observer_folder(environ))
    distinct: dict[str, Path] = {}
    for folder in folders:
        distinct.setdefault(os.path.realpath(folder), folder)
    return list(distinct.values())


def observer_folder(environ: Mapping[str, str]) -> Path:
    return Path(environ.get(_OBSERVER_VARIABLE) or f"{_DEFAULT_ROOTS[1]}/{LEDGER_FOLDER}").expanduser()


def loopx_folder(environ: Mapping[str, str], runtime_root: Path | None, registry: Path | None) -> Path | None:
    """Where LoopX would read, run here. None if it would refuse to choose."""
    root = runtime_root or _default_root()
    return registered_folder(environ, runtime_root, registry) or (root and root / LEDGER_FOLDER)


def registered_folder(
    environ: Mapping[str, str], runtime_root: Path | None, registry: Path | None
) -> Path | None:
    """Where LoopX would read, run here, if a registry decides that."""
    if runtime_root is not None:
        return None
    chosen = named_registries(environ, registry) or list(filter(os.path.lexists, [_PROJECT_REGISTRY]))
    if not chosen and (default := _default_root()):
        chosen = [default / GLOBAL_REGISTRY]
    return next((root / LEDGER_FOLDER for root in _registered_roots(chosen)), None)


def named_registries(environ: Mapping[str, str], registry: Path | None) -> list[Path]:
    """The flag's, or else the variable's."""
    variable = environ.get("LOOPX_REGISTRY")
    return [registry] if registry else [Path(variable).expanduser()] if variable else []


def registries(
    environ: Mapping[str, str], runtime_root: Path | None, registry: Path | None, roots: Iterable[Path]
) -> list[Path]:
    """Every registry that may speak of the goals under these roots."""
    beside_roots = [root / GLOBAL_REGISTRY for root in roots]
    if registry is not None or runtime_root is not None:
        return [registry] if registry else beside_roots
    return [*named_registries(environ, None), _PROJECT_REGISTRY, *beside_roots]


def _default_root() -> Path | None:
    """With both in use, LoopX chooses neither."""
    roots = _usual_roots({})
    in_use = [root for root in roots if os.access(root, os.R_OK) and any(root.glob("*"))]
    return None if len(in_use) > 1 else (in_use or roots)[0]


def _usual_roots(environ: Mapping[str, str]) -> list[Path]:
    return [Path(root).expanduser() for root in (environ.get("LOOPX_RUNTIME_ROOT"), *_DEFAULT_ROOTS) if root]


def _registered_roots(candidates: list[Path]) -> list[Path]:
    found: list[Path] = []
    for candidate in candidates:
        # A registry that nobody named on the command line is only a lead.
        with suppress(InputError):
            found += filter(None, [root_in(candidate)])
    return found


def ledgers_in(folder: Path) -> list[Path]:
    return [*(folder / BY_GOAL).glob(f"*{SUFFIX}"), *folder.glob(f"*{SUFFIX}")]


def goals_in(folders: Iterable[Path]) -> list[str]:
    """The goals that the first records of each ledger name, checked against the file's name."""
    goals: set[str] = set()
    for folder in folders:
        with suppress(OSError):
            for path in ledgers_in(folder):
                found = _GOAL_FIELD.findall(bytes_of(path, _PEEK_BYTES))
                named = {goal.decode(errors="replace") for goal in found}
                goals.update(g for g in named if is_public(g, is_id) and is_named_for(path.name, g))
    return sorted(goals)


def near_matches(goal: str, known: list[str]) -> list[str]:
    by_spelling = {name.lower(): name for name in known}
    close = [by_spelling[name] for name in get_close_matches(goal.lower(), by_spelling)]
    return list(dict.fromkeys(close + [name for name in known if goal.lower() in name.lower()]))[:3]


def check_goal_id(goal: str) -> None:
    if not is_id(goal):
        raise InputError(_(NOT_AN_ID).format(field=_("the goal id")))


def newer_twin(path: Path, goal: str) -> Path | None:
    """For a ledger in the older layout: the goal's ledger in the current one, if that exists too."""
    spellings = (path, link_target(path) or path)
    twins = (p.parent / BY_GOAL / current_name(goal) for p in spellings if p.name == older_name(goal))
    return next(filter(os.path.lexists, twins), None)


def ledger_ref(path: Path) -> str:
    """How LoopX refers to a ledger: by its path under the runtime root."""
    return "/".join((LEDGER_FOLDER, *([BY_GOAL] if path.parent.name == BY_GOAL else []), path.name))
