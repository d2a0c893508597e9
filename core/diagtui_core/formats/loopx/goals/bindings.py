"""The goals that LoopX's registries list, and the sessions that it has bound to each."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from diagtui_core.formats.loopx.contract.rules import is_id, is_public
from diagtui_core.formats.loopx.goals.locate import GLOBAL_REGISTRY
from diagtui_core.formats.loopx.goals.registry import (
    ForegroundBinding,
    GoalCoordination,
    GoalEntry,
    GoalPlace,
    GoalRegistry,
    ThreadBinding,
    each_as,
    path_in,
    place_of,
    read_registry,
)
from diagtui_core.formats.loopx.goals.routes import Binding, SessionFiles, host_of
from diagtui_core.instants import SECOND, Instant, parse_instant
from diagtui_core.sources.file import FileVersion, version_of


class Bindings:
    """Reads a registry afresh whenever it has changed."""

    def __init__(self, registries: Iterable[Path], roots: Iterable[Path], environ: Mapping[str, str]) -> None:
        self.registries, self._roots = list(registries), list(roots)
        self._looked_at: int | None = None
        self._versions: list[FileVersion] = []
        self._last_readable: dict[Path, GoalRegistry] = {}
        self._goals: dict[str, list[Binding]] = {}
        self._repos: dict[str, Path] = {}
        self._places: dict[str, tuple[tuple[bool, Instant], GoalPlace]] = {}
        self._files = SessionFiles(self._roots, environ)

    def goals(self, now: int) -> list[str]:
        self._refresh(now)
        return list(self._goals)

    def of(self, goal: str, now: int) -> list[Binding]:
        self._refresh(now)
        bindings = (*self._goals.get(goal, ()), *self._files.of(goal, self._repos.get(goal)))
        return list({binding.session: binding for binding in bindings}.values())

    def project_of(self, goal: str) -> Path | None:
        return self._repos.get(goal)

    def place_of(self, goal: str) -> GoalPlace:
        return self._places[goal][1] if goal in self._places else GoalPlace(goal, tuple(self._roots))

    @property
    def unreadable(self) -> list[Path]:
        """Registries that exist, and whose bindings are not known."""
        present = zip(self.registries, self._versions, strict=False)
        return [path for path, version in present if version and path not in self._last_readable]

    def _refresh(self, now: int) -> None:
        if self._looked_at is not None and abs(now - self._looked_at) < SECOND // 2:
            return
        self._looked_at, versions = now, list(map(version_of, self.registries))
        self._files.refresh()
        if versions != self._versions:
            self._versions, self._goals, self._repos, self._places = versions, {}, {}, {}
            for path, version in zip(self.registries, versions, strict=True):
                # One that is caught half written must not unbind every session.
                if not version:
                    self._last_readable.pop(path, None)
                elif registry := read_registry(path):
                    self._last_readable[path] = registry
                self._take(path, self._last_readable.get(path, GoalRegistry()))

    def _take(self, file: Path, registry: GoalRegistry) -> None:
        for goal in each_as(registry.goals, GoalEntry):
            if is_public(goal.id, is_id):
                threads = each_as(
                    (goal.coordination or GoalCoordination()).thread_agent_bindings, ThreadBinding
                )
                bound = self._goals.setdefault(goal.id, [])
                bound += [Binding(thread.thread_id, host_of(thread.host_surface)) for thread in threads]
                # A project's registry is the original. Of the roots' copies, the latest counts.
                rank = (file.name != GLOBAL_REGISTRY, parse_instant(str(goal.synced_at)) or Instant(0))
                if goal.id not in self._places or rank > self._places[goal.id][0]:
                    self._places[goal.id] = (rank, place_of(goal, file, registry, self._roots))
                if repo := path_in(goal.repo):
                    self._repos.setdefault(goal.id, repo)
        for foreground in each_as(registry.session_bindings, ForegroundBinding):
            if foreground.foreground_goal_id in self._goals:
                self._goals[foreground.foreground_goal_id].insert(0, Binding(foreground.session_id, None))
