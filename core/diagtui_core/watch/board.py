"""Many sources at once: finds them, reads them in turn, and ranks them by their need of attention."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from diagtui_core import limits
from diagtui_core.evidence import Options
from diagtui_core.formats.loopx.locate import ledgers_in
from diagtui_core.formats.loopx.naming import BY_GOAL, LEDGER_FOLDER
from diagtui_core.reading import Reading
from diagtui_core.sources.file import FileSource
from diagtui_core.sources.opening import path_source

_SUFFIXES = (".ndjson", ".jsonl", ".sse", ".gz", ".zst")
Finder = Callable[[], list[Path]]


def under_roots(folders: list[Path]) -> Finder:
    return lambda: [path for folder in folders for path in _listed(ledgers_in, folder)]


def in_folder(folder: Path) -> Finder:
    """Takes a folder of archived files, a runtime root or a ledger folder alike."""

    def files(place: Path) -> list[Path]:
        return [
            path for path in place.iterdir() if path.suffix in _SUFFIXES and not path.name.startswith(".")
        ]

    return lambda: [path for place in places_in(folder) for path in _listed(files, place)]


def places_in(folder: Path) -> list[Path]:
    return [folder, folder / BY_GOAL, folder / LEDGER_FOLDER, folder / LEDGER_FOLDER / BY_GOAL]


def _listed(list_folder: Callable[[Path], list[Path]], folder: Path) -> list[Path]:
    with suppress(OSError):
        return list_folder(folder)
    return []


class Board:
    def __init__(
        self,
        named: list[Reading],
        finders: list[Finder],
        places: list[Path],
        options: Options,
        input_format: str | None = None,
    ) -> None:
        # Where the finders look, for the watcher and for the user.
        self.places = places
        self.remark = ""
        self._named = named
        self._finders = finders
        self._options = options
        self._input_format = input_format
        # By path, and by goal too for the second goal of a shared file.
        self._found: dict[tuple[Path, str | None], Reading] = {}
        self._queue: deque[Reading] = deque()
        for reading in named:
            reading.keep_history = False

    @property
    def readings(self) -> list[Reading]:
        return [*self._named, *self._found.values()]

    def folders(self) -> list[Path]:
        """Every folder in which a change may matter."""
        own = [folder for place in self.places for folder in places_in(place)]
        named = [folder for reading in self._named for folder in reading.source.folders()]
        return own + named + [f for reading in self.readings for f in reading.evidence.companion_folders()]

    def look(self) -> None:
        """Looks for new and vanished files, and lines every source up to be read, the most recent first."""
        paths = {path for finder in self._finders for path in finder()}
        paths -= {reading.source.path for reading in self._named}
        self.remark = ""
        if len(paths) > limits.FILES:
            self.remark = f"Showing the {limits.FILES:,} most recently written of {len(paths):,} files"
            paths = set(sorted(paths, key=_written, reverse=True)[: limits.FILES])
        for key in [key for key in self._found if key[0] not in paths]:
            self._found.pop(key).source.close()
        for path in sorted(paths - {path for path, _ in self._found}, key=_written, reverse=True):
            self._found[path, None] = self._unopened(
                Reading(path_source(path, follow=True), self._options, self._input_format)
            )
        waiting = set(self._queue)
        self._queue.extend(reading for reading in self.readings if reading not in waiting)

    def step(self, now: int) -> bool:
        """Gives one source a turn. A large file goes to the back of the line, and holds up no other."""
        if not self._queue:
            return False
        reading = self._queue.popleft()
        if reading.step(now):
            self._queue.insert(len(self._queue) if (reading.progress or 0) < 1 else 0, reading)
        elif (path := reading.source.path) and self._found.get((path, None)) is reading:
            for goal in reading.evidence.other_goals():
                if (path, goal) not in self._found:
                    twin = Reading(FileSource(path), replace(self._options, goal_id=goal), "loopx")
                    self._found[path, goal] = self._unopened(twin)
                    self._queue.append(twin)
        return bool(self._queue)

    def read_all(self) -> None:
        for reading in self._named:
            reading.read_all()
        self.look()
        while self.step(0):
            pass

    def _unopened(self, reading: Reading) -> Reading:
        reading.keep_history = False
        return reading


def _written(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0
