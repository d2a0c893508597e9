"""The sessions that LoopX has bound to its goals."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from diagtui_core.formats.loopx.contract.rules import is_id, is_public
from diagtui_core.formats.loopx.goals.registry import (
    ForegroundBinding,
    GoalActivation,
    GoalCoordination,
    GoalEntry,
    GoalRegistry,
    ThreadBinding,
    decode_as,
    each_as,
    read_bounded,
    read_registry,
)
from diagtui_core.instants import SECOND
from diagtui_core.sources.file import signature_of

# By the first word of a surface's name. Any other may be a session of any host.
_HOSTS = {"codex": "codex", "deepseek": "dsh", "dsh": "dsh", "pi": "pi", "claude": "claude"}
_OWN_HARNESS_LOGS = ".local/.dsh-sessions/sessions"


class Binding(NamedTuple):
    session: str
    # None where LoopX does not say, or names a host whose logs diagtui does not read.
    host: str | None
    # A folder of the project's own in which the log may lie.
    folder: Path | None = None


class _TurnSession(Struct):
    session_id: str
    host: str | None = None


class Bindings:
    """Reads a registry afresh whenever it has changed."""

    def __init__(self, registries: Iterable[Path], roots: Iterable[Path]) -> None:
        self.registries, self._roots = list(registries), list(roots)
        self._looked_at: int | None = None
        self._signatures: list[object] = []
        self._last_readable: dict[Path, GoalRegistry] = {}
        self._goals: dict[str, list[Binding]] = {}
        self._repos: dict[str, Path] = {}
        self._stopped: dict[str, bool] = {}
        self._driven: dict[Path, tuple[object, _TurnSession | None]] = {}

    def goals(self, now: int) -> list[str]:
        self._refresh(now)
        return list(self._goals)

    def of(self, goal: str, now: int) -> list[Binding]:
        self._refresh(now)
        own_home = self._repos[goal] / _OWN_HARNESS_LOGS if goal in self._repos else None
        driven = [
            Binding(run.session_id, _host_of(run.host or "codex"), own_home if run.host == "dsh" else None)
            for run in self._turn_sessions(goal)
        ]
        return list({binding.session: binding for binding in (*self._goals.get(goal, ()), *driven)}.values())

    def project_of(self, goal: str) -> Path | None:
        return self._repos.get(goal)

    def is_stopped(self, goal: str) -> bool:
        return self._stopped.get(goal, False)

    @property
    def unreadable(self) -> list[Path]:
        """Registries that exist, and whose bindings are not known."""
        present = zip(self.registries, self._signatures, strict=False)
        return [path for path, signature in present if signature and path not in self._last_readable]

    def _refresh(self, now: int) -> None:
        if self._looked_at is not None and abs(now - self._looked_at) < SECOND // 2:
            return
        self._looked_at, signatures = now, list(map(_signature, self.registries))
        if signatures != self._signatures:
            self._signatures, self._goals, self._repos, self._stopped = signatures, {}, {}, {}
            for path, signature in zip(self.registries, signatures, strict=True):
                # One that is caught half written must not unbind every session.
                if signature is None:
                    self._last_readable.pop(path, None)
                elif registry := read_registry(path):
                    self._last_readable[path] = registry
                self._take(self._last_readable.get(path, GoalRegistry()))

    def _take(self, registry: GoalRegistry) -> None:
        for goal in each_as(registry.goals, GoalEntry):
            if is_public(goal.id, is_id):
                threads = each_as(
                    (goal.coordination or GoalCoordination()).thread_agent_bindings, ThreadBinding
                )
                bound = self._goals.setdefault(goal.id, [])
                bound += [Binding(thread.thread_id, _host_of(thread.host_surface)) for thread in threads]
                activation = decode_as(goal.activation, GoalActivation) or GoalActivation()
                self._stopped.setdefault(goal.id, (activation.state or goal.activation_state) == "stopped")
                if goal.repo and "\0" not in goal.repo:
                    self._repos.setdefault(goal.id, Path(goal.repo))
        for foreground in each_as(registry.session_bindings, ForegroundBinding):
            if foreground.foreground_goal_id in self._goals:
                self._goals[foreground.foreground_goal_id].insert(0, Binding(foreground.session_id, None))

    def _turn_sessions(self, goal: str) -> Iterator[_TurnSession]:
        """Of the runs that LoopX drives itself."""
        for root in self._roots:
            with suppress(OSError):
                # Asked of every goal, and seldom there: making a `Path` would take longer than looking.
                folder = f"{root}/goals/{goal}/turn-sessions"
                for path in [Path(folder, name) for name in sorted(os.listdir(folder))]:  # noqa: PTH208
                    if path.suffix == ".json":
                        signature, (seen, run) = _signature(path), self._driven.get(path, (None, None))
                        if signature != seen:
                            run = decode_as(read_bounded(path), _TurnSession)
                            self._driven[path] = (signature, run)
                        if run:
                            yield run


def _host_of(surface: str | None) -> str | None:
    return _HOSTS.get((surface or "").partition("-")[0])


def _signature(path: Path) -> object:
    with suppress(OSError):
        return signature_of(path.stat())
    return None
