"""The history that a fork or a subagent copies from its parent, under fresh times, before its own work."""

import re

from diagtui_core.formats.codex import records
from diagtui_core.instants import SECOND

# A UUID of version 7, or its beginning.
_SORTS_BY_TIME = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?:-7|$)")
# A copy is written in one burst.
_LONGEST_GAP = 2 * SECOND


class CopiedHistory:
    """Tells a copy's records from the thread's own: by ordinal, else by turn id, else by time."""

    def __init__(self, header: records.SessionMeta) -> None:
        self._thread, self._own_from = header.id, header.subagent_history_start_ordinal
        # Some versions copy without the parent's header. A fork with a base only points to its history.
        self._copying = bool(header.forked_from_id) and header.history_base is None
        self._has_turn_ids = False
        self._last_time = 0
        # The thread's own work has begun, so nothing further is a copy.
        self.is_over = False

    def note_header(self, header: records.SessionMeta) -> None:
        self._copying |= header.id != self._thread

    def holds(self, fields: object, ordinal: int | None, time: int) -> bool:
        """Takes each record in turn, until `is_over`."""
        gap, self._last_time = time - (self._last_time or time), time
        starts_turn = isinstance(fields, records.TaskStarted)
        turn = fields.turn_id or "" if isinstance(fields, records.TaskStarted) else ""
        if self._own_from is not None and ordinal is not None:
            self._copying = ordinal < self._own_from
        elif _SORTS_BY_TIME.match(turn) and _SORTS_BY_TIME.match(self._thread):
            self._copying, self._has_turn_ids = turn < self._thread, True
        elif gap > _LONGEST_GAP and not self._has_turn_ids:
            self._copying = False
        self.is_over = starts_turn and not self._copying
        return self._copying
