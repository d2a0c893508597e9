"""Lists a tree of folders repeatedly. A folder that has not changed costs one `stat`."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from diagtui_core import limits
from diagtui_core.instants import SECOND
from diagtui_core.sources.stored import StoredLog

# A folder's time is coarse, so one that changed this recently may change again without showing it.
_SETTLING = 2 * SECOND


class _Listing(NamedTuple):
    # None while it cannot be trusted.
    signature: tuple[int, ...] | None
    files: list[str]
    folders: list[str]
    error: OSError | None = None


_NOTHING = _Listing(None, [], [])


class Tree:
    def __init__(self, roots: Sequence[Path], depth: int) -> None:
        self.roots, self._depth = roots, depth
        # The folders that exist and cannot be listed.
        self.unreadable: dict[str, OSError] = {}
        self._listings: dict[str, _Listing] = {}

    @property
    def size(self) -> int:
        return len(self._listings)

    def files(self) -> list[str]:
        return [file for listing in self._listings.values() for file in listing.files]

    def folders_in(self, folder: str) -> list[str]:
        return self._listings.get(folder, _NOTHING).folders

    def refresh(self, now: int) -> bool:
        """Says whether the files have changed. Hidden ones are left out."""
        before, self._listings, self.unreadable = self._listings, {}, {}
        level, changed = list(map(str, self.roots)), False
        for _ in range(self._depth + 1):
            below: list[str] = []
            for folder in level[: max(limits.FOLDERS - self.size, 0)]:
                known = before.get(folder, _NOTHING)
                listing = self._listings[folder] = _listed(folder, known, now)
                changed = changed or (listing is not known and listing[1:3] != known[1:3])
                if listing.error:
                    self.unreadable[folder] = listing.error
                below += listing.folders
            level = below
        return changed or before.keys() != self._listings.keys()


def _listed(folder: str, known: _Listing, now: int) -> _Listing:
    try:
        # By way of its dot, which fails if the folder can be listed but its files cannot be reached.
        status = os.stat(f"{folder}/.")  # noqa: PTH116 - a Path for each of thousands costs more than the call
        signature = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
        if signature == known.signature:
            return known
        with os.scandir(folder) as found:
            entries = [(entry.path, _is_folder(entry)) for entry in found if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        return _NOTHING
    except OSError as error:
        return _Listing(None, [], [], error)
    settled = abs(now - status.st_mtime_ns // 1000) >= _SETTLING
    files = sorted(path for path, is_folder in entries if not is_folder)
    return _Listing(signature if settled else None, files, [path for path, is_folder in entries if is_folder])


def _is_folder(entry: os.DirEntry[str]) -> bool:
    """A link that cannot be followed must not hide its neighbours."""
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112 - Path.is_dir can raise


def names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 - a Path for each of thousands costs more than the call
    except OSError:
        return []


def link_target(path: Path) -> Path | None:
    """None if it is no link itself, which is far quicker to tell than a real path is to find."""
    return Path(os.path.realpath(path)) if os.path.islink(path) else None  # noqa: PTH114 - Path's can raise


def latest_log_under(folder: str) -> int:
    """When a log at any depth in it was last written; 0 if there is none."""
    latest, folders = 0, [folder]
    while folders:
        with suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif entry.name.endswith(".jsonl"):
                    latest = max(latest, entry.stat(follow_symlinks=False).st_mtime_ns // 1000)
    return latest


def written_at(path: Path) -> int:
    """In microseconds; 0 if it cannot be told."""
    if isinstance(path, StoredLog):
        return path.written_at()
    try:
        return path.stat().st_mtime_ns // 1000
    except OSError:
        return 0
