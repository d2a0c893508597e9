"""Finds subagents by the parent that their headers name. The parent's own log may never name them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from diagtui_core.discovery.headers import read_parent
from diagtui_core.formats.format import Format
from diagtui_core.instants import SECOND
from diagtui_core.sources.folders import written_at

# The times of files and those in them come from different clocks, where a folder is shared or copied.
_CLOCK_SLACK = 600 * SECOND


class SubagentFinder:
    """Reads each header once for all who ask. A log that is older than the parent is not opened."""

    def __init__(self, format: Format) -> None:
        self._format = format
        self._parents: dict[Path, str | None] = {}
        self._listing: dict[str, list[Path]] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._seen: set[str] = set()
        # The sessions whose headers are yet to be read, with when each was written, the latest last.
        self._unread: list[tuple[int, str]] = []

    def parent_of(self, log: Path) -> str | None:
        """Empty if it has none, and None while its header is still being written."""
        if self._parents.get(log) is None:
            self._parents[log] = read_parent(self._format, log)
        return self._parents[log]

    def children_of(self, parent: str, began: int, logs: dict[str, list[Path]]) -> Sequence[str]:
        """`began` is no later than the parent's beginning, and `logs` is the index's listing."""
        if logs is not self._listing:
            new, self._listing = logs.keys() - self._seen, logs
            self._unread = sorted([*self._unread, *((max(map(written_at, logs[id])), id) for id in new)])
            self._seen |= new
        unfinished = []
        while self._unread and self._unread[-1][0] >= began - _CLOCK_SLACK:
            written, id = self._unread.pop()
            if id not in logs:
                self._seen.remove(id)
            elif (named := self.parent_of(logs[id][0])) is None:
                unfinished.append((written, id))
            elif named:
                self._children[named].append(id)
        self._unread += reversed(unfinished)
        return sorted(self._children.get(parent, ()))
