"""Sessions that worked in a goal's folder. Unrelated work shares folders, so they are only a guess."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path, PurePath

from diagtui_core import limits
from diagtui_core.agent.parsing import DAMAGE, fields_of
from diagtui_core.discovery.access import LogAccess
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.errors import InputError
from diagtui_core.sources.folders import written_at
from diagtui_core.sources.opening import path_source

_OPENING_LINES = 20


class Candidates:
    def __init__(self, logs: LogAccess, oldest: Callable[[], int]) -> None:
        self._logs, self._oldest = logs, oldest
        # By log: when it was last written, and the folder that it names.
        self._opened: dict[Path, tuple[int, PurePath | None]] = {}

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
            seen, folder = self._opened.get(log, (None, None))
            if folder is None and seen != written:
                self._opened[log] = (written, folder := _folder_of(shelf, log))
            if folder and folder.is_relative_to(project):
                yield shelf, id


def _folder_of(shelf: SessionIndex, log: Path) -> PurePath | None:
    """None for a subagent, which is part of its parent."""
    assert shelf.format.parser is not None
    parser = shelf.format.parser()
    with closing(path_source(log, follow=False)) as source:
        lines = source.read().split(b"\n", _OPENING_LINES)[:_OPENING_LINES]
    for number, line in enumerate(lines, 1):
        with suppress(InputError, *DAMAGE):
            parser.read(line, number)
            if isinstance(folder := shelf.host.folder_named(fields_of(line)), str):
                return None if parser.parent else PurePath(folder)
    return None
