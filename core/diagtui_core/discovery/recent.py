"""The machine's recent sessions, of all hosts together and up to the limit."""

from collections.abc import Callable
from pathlib import Path

from diagtui_core import limits
from diagtui_core.discovery.access import LogAccess
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.discovery.recency import Recent
from diagtui_core.sources.folders import written_at
from diagtui_core.wording.language import _

# A session's host and id.
SessionKey = tuple[str, str]


class RecentSessions:
    def __init__(self, logs: LogAccess, oldest: Callable[[], int] | None) -> None:
        # Says that a limit left sessions out.
        self.remark = ""
        # Those that count only because their process runs.
        self.only_running: set[SessionKey] = set()
        self._logs, self._oldest = logs, oldest
        self._found: list[Recent] = []
        self._current: dict[SessionKey, Path] = {}

    def current_logs(self, indexes: list[SessionIndex], now: int) -> dict[SessionKey, Path]:
        """The latest first."""
        oldest = self._oldest() if self._oldest else 0
        found = [self._logs.recency(index).since(oldest, now) for index in indexes]
        if list(map(id, found)) == list(map(id, self._found)):
            return self._current
        self._found, self.only_running = found, set()
        keys: dict[Path, SessionKey] = {}
        for index, (written, running) in zip(indexes, found, strict=True):
            host, logs = index.format.name, index.logs(now)
            keys |= {
                index.current_log(logs[session]): (host, session) for session in sorted(written | running)
            }
            self.only_running.update((host, session) for session in running)
        shown, self.remark = most_recent(list(keys))
        self._current = {keys[log]: log for log in shown}
        if any(index.is_cut for index in indexes):
            self.remark = _("Only the first {most:,} folders were searched").format(most=limits.FOLDERS)
        return self._current


def most_recent(paths: list[Path]) -> tuple[list[Path], str]:
    """As many as the limit allows, the latest first, and a remark if some were left out."""
    ordered = sorted(paths, key=written_at, reverse=True)
    if len(paths) <= limits.FILES:
        return ordered, ""
    remark = _("Showing the {most:,} most recently written of {count:,} files")
    return ordered[: limits.FILES], remark.format(most=limits.FILES, count=len(paths))
