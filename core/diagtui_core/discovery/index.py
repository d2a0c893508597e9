"""The session logs under a host's folders, by id. Listing them opens no log."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from diagtui_core import limits
from diagtui_core.discovery.subagents import SubagentFinder
from diagtui_core.formats.format import Format, Host
from diagtui_core.instants import SECOND
from diagtui_core.sources.folders import Tree

# Looking costs about five microseconds a folder, and should take well under 1% of the time.
_PAUSE_PER_FOLDER = 1_000
_LEAST_PAUSE = SECOND // 4


class SessionIndex:
    def __init__(self, format: Format, folders: Sequence[Path]) -> None:
        assert format.host is not None
        self.format, self.folders = format, folders
        self.host: Host = format.host
        self._subagents = SubagentFinder(format)
        self._tree = Tree(folders, self.host.depth)
        self._listed_at: int | None = None
        self._logs: dict[str, list[Path]] = {}
        self._other_names: dict[str, str | None] = {}

    @property
    def is_cut(self) -> bool:
        return self._tree.size >= limits.FOLDERS

    def logs(self, now: int) -> dict[str, list[Path]]:
        pause = max(self._tree.size * _PAUSE_PER_FOLDER, _LEAST_PAUSE)
        if self._listed_at is None or abs(now - self._listed_at) >= pause:
            self._listed_at = now
            if self._tree.refresh(now):
                self._rebuild()
        return self._logs

    def subagents_of(self, session: str, began: int, now: int) -> Sequence[str]:
        """The sessions whose headers name this one as their parent."""
        return (
            self._subagents.children_of(session, began, self.logs(now))
            if self.host.header_names_parent
            else ()
        )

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

    def _rebuild(self) -> None:
        logs = defaultdict(list)
        for path in map(Path, self._tree.files()):
            if session := self.host.session_of(path):
                logs[session].append(path)
        self._logs, self._other_names = dict(logs), {}
