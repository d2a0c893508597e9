"""Which of one host's sessions are recent: those that were written lately, or whose process runs."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from diagtui_core.discovery.index import SessionIndex
from diagtui_core.instants import SECOND
from diagtui_core.sources.folders import latest_log_under, written_at

# In microseconds. Asking when a log was written takes a few, and should stay well under 1% of the time.
_PAUSE_PER_LOG, _PAUSE_PER_FOLDER = 2_000, 30_000
# Each search looks again into this many of the folders that hold subagents' logs, in turn.
_FOLDERS_PER_SEARCH = 100


class Recent(NamedTuple):
    """Ids of sessions. A subagent is part of its parent, and counts as that."""

    written: set[str]
    # Old, but with a live process. Only its log tells whether that matters.
    only_running: set[str]


class Recency:
    def __init__(self, index: SessionIndex) -> None:
        self._index = index
        self._recent = Recent(set(), set())
        self._listing: dict[str, list[Path]] | None = None
        self._searched_at = 0
        self._oldest = 0
        # Logs whose first line is unfinished, with when each was written.
        self._unfinished: dict[Path, int] = {}
        # When a log under each side folder was last written. The one looked into longest ago comes first.
        self._written_under: dict[str, int] = {}

    def since(self, oldest: int, now: int) -> Recent:
        """A new file is seen at once, and an old one that was resumed after a pause."""
        logs = self._index.logs(now)
        folders = min(len(self._index.side_folders), _FOLDERS_PER_SEARCH)
        work = (len(logs) + len(self._index.subagent_logs)) * _PAUSE_PER_LOG + folders * _PAUSE_PER_FOLDER
        pause = max(work, SECOND // 4)
        if (
            logs is not self._listing
            or max(abs(now - self._searched_at), abs(oldest - self._oldest)) >= pause
            or any(written_at(log) != written for log, written in self._unfinished.items())
        ):
            self._listing, self._searched_at, self._oldest, self._unfinished = logs, now, oldest, {}
            self._recent = self._search(logs, oldest, now)
        return self._recent

    def _search(self, logs: dict[str, list[Path]], oldest: int, now: int) -> Recent:
        index, host = self._index, self._index.host
        fresh = {id for id, paths in logs.items() if max(map(written_at, paths)) >= oldest}
        running: set[str] = set()
        if len(fresh) < len(logs):
            fresh |= self._with_fresh_subagents(oldest, now)
            running = set(host.running(index.folders, logs, now)) if host.running else running
        tops: dict[str, str] = {}
        written = {self._top_of(id, logs, tops) for id in sorted(fresh & logs.keys())} - {""}
        alive = {self._top_of(id, logs, tops) for id in sorted(running & logs.keys())} - {""}
        return Recent(written, alive - written)

    def _with_fresh_subagents(self, oldest: int, now: int) -> set[str]:
        """A subagent may work on while its parent's own file rests."""
        index, folders = self._index, self._index.side_folders
        under = dict(islice(self._written_under.items(), _FOLDERS_PER_SEARCH, None))
        under |= {folder: latest_log_under(folder) for folder in folders - under.keys()}
        self._written_under = under
        names = [self._parent_of(log) for log in index.subagent_logs if written_at(log) >= oldest]
        for folder in (folder for folder, written in under.items() if written >= oldest):
            names.append(index.host.session_of(Path(f"{folder}.jsonl")) or Path(folder).name)
        return {id for name in names if name and (id := index.session_called(name, now))}

    def _top_of(self, id: str, logs: dict[str, list[Path]], tops: dict[str, str]) -> str:
        """The session above all others that this one belongs to; "" until its header has been written.

        `tops` keeps the answers, so that a long chain is climbed once.
        """
        host, climbed = self._index.host, {id}
        while host.parent_key and id not in tops:
            log = self._index.current_log(logs[id])
            parent = self._parent_of(log) or ""
            if log in self._unfinished and len(climbed) == 1:
                return ""
            # One that lies where its parent's subagents are not looked for must stand for itself.
            near = host.near(self._index.current_log(logs[parent])) if parent in logs else ()
            if not any(map(log.is_relative_to, near)):
                break
            id = parent
            # Of logs that name each other in a ring, the first that was met stands for the rest.
            if id in climbed:
                break
            climbed.add(id)
        top = tops.get(id, id)
        tops.update(dict.fromkeys(climbed, top))
        return top

    def _parent_of(self, log: Path) -> str | None:
        written, parent = written_at(log), self._index.subagents.parent_of(log)
        if parent is None:
            self._unfinished[log] = written
        return parent
