"""Sessions that worked in a goal's folder. Unrelated work shares folders, so they are only a guess."""

from collections.abc import Callable, Iterator
from pathlib import Path

from diagtui_core.agent.session_info import SessionInfo
from diagtui_core.discovery.access import LogAccess
from diagtui_core.discovery.headers import read_header
from diagtui_core.discovery.recent import RecentSessions, SessionKey
from diagtui_core.sources.folders import written_at


class SessionGuesser:
    def __init__(self, logs: LogAccess, oldest: Callable[[], int]) -> None:
        self._logs, self._recent = logs, RecentSessions(oldest, lambda _key: 0)
        # By log: when it was last written, and what its opening lines said then.
        self._opened: dict[Path, tuple[int | None, SessionInfo]] = {}

    def within(self, project: Path, now: int) -> Iterator[SessionKey]:
        """The recent sessions that worked in a folder, the latest first. Only opening lines are read."""
        for (host, id), log in self._recent.current_logs(self._logs.every_index(), now).items():
            seen, info = self._opened.get(log, (None, SessionInfo()))
            if info.folder is None and seen != (written := written_at(log)):
                info = read_header(self._logs.index(host), log) or info
                self._opened[log] = (written, info)
            if info.folder and not info.parent and Path(info.folder).is_relative_to(project):
                yield host, id
