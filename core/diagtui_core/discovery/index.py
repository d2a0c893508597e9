"""The session logs under a host's folders, by id. Listing opens no log, but for a database of them."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from diagtui_core import limits
from diagtui_core.discovery.subagents import SubagentFinder
from diagtui_core.errors import InputError
from diagtui_core.formats.format import Format, Host, Store
from diagtui_core.instants import SECOND
from diagtui_core.sources.folders import Tree
from diagtui_core.wording.text import labelled

# Looking costs about five microseconds a folder, and should take well under 1% of the time.
_PAUSE_PER_FOLDER = 1_000
_PAUSE_PER_STORED = 500
_LEAST_PAUSE = SECOND // 4
_PAUSE_FOR_HOMES = 10 * SECOND


class SessionIndex:
    def __init__(
        self, format: Format, folders: Sequence[Path], find_homes: Callable[[], Sequence[Path]] | None = None
    ) -> None:
        """`find_homes` gives the folders anew: a profile may appear at any time."""
        assert format.host is not None
        self.format, self.folders = format, folders
        self.host: Host = format.host
        # Subagents' logs that lie among the sessions', and the folders beside those, which may hold more.
        self.subagent_logs: list[Path] = []
        self.side_folders: set[str] = set()
        # Listing a database means opening it. Without consent it stands as one log, under its own name.
        self.opens_stores = True
        self._stored: list[Path] = []
        self._unreadable_stores: dict[str, InputError] = {}
        self._find_homes = find_homes
        self._homes_found_at: int | None = None
        self.subagents = SubagentFinder(format)
        self._tree = Tree(folders, self.host.depth)
        self._listed_at: int | None = None
        self._logs: dict[str, list[Path]] = {}
        self._other_names: dict[str, str | None] = {}

    @property
    def is_cut(self) -> bool:
        return self._tree.size >= limits.FOLDERS

    @property
    def unreadable(self) -> Mapping[str, OSError | InputError]:
        return {**self._tree.unreadable, **self._unreadable_stores}

    def logs(self, now: int, *, at_once: bool = False) -> dict[str, list[Path]]:
        pause = max(self._tree.size * _PAUSE_PER_FOLDER, len(self._stored) * _PAUSE_PER_STORED, _LEAST_PAUSE)
        if at_once or self._listed_at is None or abs(now - self._listed_at) >= pause:
            self._listed_at = now
            if self._homes_found_at is None:
                self._homes_found_at = now
            elif self._find_homes and abs(now - self._homes_found_at) >= _PAUSE_FOR_HOMES:
                self._homes_found_at = now
                self.folders = self._tree.roots = self._find_homes()
            changed = self._tree.refresh(now)
            if self.host.store:
                self._list_stores(self.host.store)
            elif changed:
                self._rebuild()
        return self._logs

    def current_log(self, paths: list[Path]) -> Path:
        with suppress(InputError):
            return self.host.files_that_count(paths)[-1]
        return paths[-1]

    def subagents_of(self, session: str, began: int, now: int) -> Sequence[str]:
        """The sessions whose headers name this one as their parent."""
        return self.subagents.children_of(session, began, self.logs(now)) if self.host.parent_key else ()

    def session_called(self, name: str, now: int, alias: Callable[[str], str] | None = None) -> str | None:
        """The id of the session that a record or a binding means by this name."""
        logs = self.logs(now)
        if name not in logs and name not in self._other_names:
            goes_by = self.host.goes_by
            matching = (
                session
                for session, paths in logs.items()
                if (alias(session).startswith(name) if alias else goes_by and goes_by(paths[0], name))
            )
            self._other_names[name] = next(matching, None) if alias or goes_by else None
        return name if name in logs else self._other_names[name]

    def orphaned_folders(self) -> list[Path]:
        """The side folders that are named after a session whose own log is not there."""
        projects = [str(root) for root in self.folders] if self.host.subagents else []
        projects += [folder for root in projects for folder in self._tree.folders_in(root)]
        sides = (Path(side) for project in projects for side in self._tree.folders_in(project))
        return [
            side
            for side in sides
            if (session := self.host.session_of(Path(f"{side}.jsonl"))) and session not in self._logs
        ]

    def _list_stores(self, store: Store) -> None:
        """A database may be named in place of a folder."""
        found = (file for file in map(Path, self._tree.files()) if file.match(store.pattern))
        stored, self._unreadable_stores = [], {}
        for file in dict.fromkeys((*found, *filter(os.path.isfile, self.folders))):
            try:
                stored += store.logs_in(file) if self.opens_stores else [file]
            except InputError as error:
                self._unreadable_stores[str(file)] = InputError(labelled(str(file), error))
        if stored != self._stored:
            self._stored, self._logs, self._other_names = stored, {log.name: [log] for log in stored}, {}

    def _rebuild(self) -> None:
        logs, self.subagent_logs = defaultdict(list), []
        for path in map(Path, self._tree.files()):
            if session := self.host.session_of(path):
                logs[session].append(path)
            elif session == "":
                self.subagent_logs.append(path)
        if self.host.subagents:
            holding = {os.path.dirname(path) for paths in logs.values() for path in paths}  # noqa: PTH120 - faster
            self.side_folders = {side for folder in holding for side in self._tree.folders_in(folder)}
        self._logs, self._other_names = dict(logs), {}
