"""Sessions that worked in a goal's folder. Unrelated work shares folders, so they are only a guess."""

from collections.abc import Callable, Iterator
from pathlib import Path

from diagtui_core import limits
from diagtui_core.discovery.access import LogAccess
from diagtui_core.discovery.headers import LogHeader, read_header
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.sources.folders import written_at


class Candidates:
    def __init__(self, logs: LogAccess, oldest: Callable[[], int]) -> None:
        self._logs, self._oldest = logs, oldest
        # By log: when it was last written, and what its opening lines said then.
        self._opened: dict[Path, tuple[int, LogHeader]] = {}

    def within(self, project: Path, now: int) -> Iterator[tuple[SessionIndex, str]]:
        """The latest first. Only the openings of recent logs are read."""
        oldest = self._oldest()
        recent = [
            (written, shelf, id, paths[0])
            for shelf in self._logs.every_shelf()
            for id, paths in shelf.logs(now).items()
            if (written := max(map(written_at, paths))) >= oldest
        ]
        for written, shelf, id, log in sorted(recent, key=lambda found: -found[0])[: limits.FILES]:
            seen, header = self._opened.get(log, (None, LogHeader()))
            if header.folder is None and seen != written:
                header = read_header(shelf, log) or header
                self._opened[log] = (written, header)
            if header.folder and not header.parent and header.folder.is_relative_to(project):
                yield shelf, id
