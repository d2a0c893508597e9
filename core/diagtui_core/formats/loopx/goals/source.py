"""A goal's ledger as a `Source`, wherever among the searched folders it lies."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from diagtui_core.errors import InputError, StartOver
from diagtui_core.formats.loopx.contract.rules import is_id
from diagtui_core.formats.loopx.goals.locate import goals_in, near_matches
from diagtui_core.formats.loopx.naming import (
    BY_GOAL,
    current_name,
    is_hashed_name,
    older_name,
)
from diagtui_core.snapshot import Trouble
from diagtui_core.sources.file import FileSource
from diagtui_core.wording.language import _
from diagtui_core.wording.text import alternatives, listing, sentences


class GoalSource(FileSource):
    """Follows a goal's ledger: the one in the `registered` folder, else the most recently written."""

    goal: str

    def __init__(
        self,
        goal: str,
        folders: list[Path],
        registered: Path | None = None,
        *,
        follow: bool = True,
        goals_in_registries: Callable[[], list[str]] = list,
    ) -> None:
        self.searched, self._goals_in_registries = folders, goals_in_registries
        real = registered and os.path.realpath(registered)
        self.registered = next((f for f in folders if real and os.path.realpath(f) == real), None)
        self._places = [
            (folder / BY_GOAL / current_name(goal), folder / older_name(goal)) for folder in folders
        ]
        super().__init__(self._places[0][0], follow=follow)
        self.goal = goal

    def read(self) -> bytes:
        if self.position >= (self.size or 0):
            try:
                self._relocate()
            except InputError as error:
                self.trouble = Trouble("source_unreadable", str(error))
                if self.position:
                    raise StartOver from None
                self.size = None
                return b""
        return super().read()

    def is_still(self) -> bool:
        elsewhere = self.trouble and any(os.path.lexists(path) for pair in self._places for path in pair)
        return not elsewhere and super().is_still()

    def folders(self) -> list[Path]:
        return [*super().folders(), *(path.parent for pair in self._places for path in pair)]

    def whereabouts(self) -> list[str]:
        goals = sorted({*goals_in(self.searched), *self._goals_in_registries()} - {self.goal})
        similar = near_matches(self.goal, goals)
        others = (
            _("Goals that do exist: {goals}.").format(goals=listing(goals, 8))
            if goals
            else _("No other goal exists there.")
        )
        return [
            _("Waiting for a ledger of {goal} in {places}").format(
                goal=self.goal, places=listing(map(str, self.searched), None)
            ),
            sentences((_("Did you mean {goal}?").format(goal=alternatives(similar)), others))
            if similar
            else others,
        ]

    def _relocate(self) -> None:
        written: dict[Path, int] = {}
        for pair in self._places:
            here = {path: time for path in pair if (time := _written_at(path)) is not None}
            if len(here) > 1 and min(here.values()) >= 0:
                raise InputError(
                    _("goal {goal} is stored in both layouts: {one} and {other}").format(
                        goal=self.goal, one=pair[0], other=pair[1]
                    )
                )
            written |= here
        chosen = max(written, key=lambda path: (self._is_registered(path), written[path]), default=self.path)
        self.remark = self._why(chosen, [path for path, time in written.items() if time >= 0])
        if chosen != self.path:
            self.path, self.name = chosen, str(chosen)
            if self.position:
                raise StartOver(_("Now reading {file}").format(file=chosen))
            self.rewind()

    def _is_registered(self, path: Path) -> bool:
        return self.registered is not None and self.registered in (path.parent, path.parent.parent)

    def _why(self, chosen: Path, existing: list[Path]) -> str:
        others = [str(path) for path in existing if path != chosen]
        if chosen not in existing:
            return ""
        if self._is_registered(chosen):
            message = _("Reading {file}, as LoopX does by its registry; the goal is also in {others}")
        elif others:
            message = _("Reading {file}, the most recently written; the goal is also in {others}")
        elif self.registered:
            message = _("Reading {file}; LoopX's registry names {folder}, where the goal has no ledger")
            return message.format(file=chosen, folder=self.registered)
        else:
            return ""
        return message.format(file=chosen, others=listing(others, None)) if others else ""


def superseded(ledgers: Iterable[Path], registered: Path | None) -> set[Path]:
    """The ledgers whose goal `GoalSource` would read under another root."""
    by_goal: dict[str, list[Path]] = {}
    for path in ledgers:
        name = path.name if is_hashed_name(path.name) or not is_id(path.stem) else current_name(path.stem)
        by_goal.setdefault(name, []).append(path)
    stale: set[Path] = set()
    for paths in (paths for paths in by_goal.values() if len(paths) > 1):
        real = registered and os.path.realpath(registered)
        folders = {p: os.path.realpath(p.parents[p.parent.name == BY_GOAL]) for p in paths}
        chosen = max((folders[path] == real, _written_at(path) or 0, folders[path]) for path in paths)[2]
        stale.update(path for path in paths if folders[path] != chosen)
    return stale


def _written_at(path: Path) -> int | None:
    """None if there is no such file; below zero if we may not look."""
    try:
        return max(path.stat().st_mtime_ns, 0)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return -1
