"""Finds the sessions that were written lately. A subagent is part of its parent, and is left out."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from diagtui_core import limits
from diagtui_core.discovery.headers import read_header
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.errors import InputError
from diagtui_core.instants import SECOND
from diagtui_core.sources.folders import written_at
from diagtui_core.wording.language import _

# In microseconds. Asking when a log was written takes a few, and should stay well under 1% of the time.
_PAUSE_PER_LOG = 2_000
# A session's host and id.
SessionKey = tuple[str, str]


class RecentSessions:
    def __init__(self, oldest: Callable[[], int] | None, last_write: Callable[[SessionKey], int]) -> None:
        """`last_write` says when any file of a session was written, a subagent's too; 0 if unknown."""
        # Says that a limit left sessions out.
        self.remark = ""
        self._oldest, self._last_write = oldest, last_write
        self._searched_at = self._pause = 0
        self._listings: list[dict[str, list[Path]]] | None = None
        self._current: dict[SessionKey, Path] = {}
        self._is_subagent: dict[Path, bool] = {}
        self._parents: dict[SessionKey, str | None] = {}
        # Logs whose first line is unfinished, with when each was written.
        self._unfinished: dict[Path, int] = {}

    def current_logs(self, indexes: list[SessionIndex], now: int) -> dict[SessionKey, Path]:
        """The latest first. A new file is seen at once, and an old one that was resumed after a pause."""
        listings = [index.logs(now) for index in indexes]
        if (
            listings != self._listings
            or abs(now - self._searched_at) >= self._pause
            or any(written_at(log) != written for log, written in self._unfinished.items())
        ):
            self._listings, self._searched_at = listings, now
            self._pause = max(sum(map(len, listings)) * _PAUSE_PER_LOG, SECOND // 4)
            self._search(indexes, now)
        return self._current

    def _search(self, indexes: list[SessionIndex], now: int) -> None:
        oldest, keys = self._oldest() if self._oldest else 0, {}
        self._unfinished = {}
        for index in indexes:
            logs = index.logs(now)
            for id, paths in logs.items():
                key = (index.format.name, id)
                # A subagent may work on while its parent's own file rests.
                if max(map(written_at, paths)) >= oldest or self._last_write(key) >= oldest:
                    log = _current_log(index, paths)
                    if not (index.host.header_names_parent and self._may_be_subagent(index, log, id, logs)):
                        keys[log] = key
        shown, self.remark = most_recent(list(keys))
        self._current = {keys[log]: log for log in shown}
        if any(index.is_cut for index in indexes):
            self.remark = _("Only the first {most:,} folders were searched").format(most=limits.FOLDERS)

    def _may_be_subagent(self, index: SessionIndex, log: Path, id: str, logs: dict[str, list[Path]]) -> bool:
        if log not in self._is_subagent:
            written, header = written_at(log), read_header(index.format, log)
            if header is None:
                self._unfinished[log] = written
                return True
            # Of logs that name each other in a ring, one must stand for the rest.
            host, above = index.format.name, header.parent
            while above and above != id and (host, above) in self._parents:
                above = self._parents[host, above]
            self._is_subagent[log] = header.parent in logs and above != id
            if self._is_subagent[log]:
                self._parents.setdefault((host, id), header.parent)
        return self._is_subagent[log]


def most_recent(paths: list[Path]) -> tuple[list[Path], str]:
    """As many as the limit allows, the latest first, and a remark if some were left out."""
    ordered = sorted(paths, key=written_at, reverse=True)
    if len(paths) <= limits.FILES:
        return ordered, ""
    remark = _("Showing the {most:,} most recently written of {count:,} files")
    return ordered[: limits.FILES], remark.format(most=limits.FILES, count=len(paths))


def _current_log(index: SessionIndex, paths: list[Path]) -> Path:
    with suppress(InputError):
        return index.host.files_that_count(paths)[-1]
    return paths[-1]
