"""The Pi sessions of a run, which its records name only by a hash."""

from bisect import bisect_left

from msgspec import Struct

from diagtui_core.evidence import SessionChoice
from diagtui_core.formats.observation.redaction import SHORT_HASH
from diagtui_core.formats.observation.run_history import RunHistory
from diagtui_core.formats.observation.session_ids import session_hash
from diagtui_core.wording.language import _

# The owner of the records that belong to the process and to no session.
PROCESS = 0


class PiSession(Struct):
    hash: str
    owner: int
    first_position: int
    first_line: int
    last_time: int = 0


class PiSessions:
    """In `history.sessions` each goes by the start of its hash, or by all of it if that is taken."""

    def __init__(self, history: RunHistory) -> None:
        self._history = history
        history.add_owner("")
        self._in_order: list[PiSession] = []
        self._by_name: dict[str, PiSession] = {}

    def owner(self, full_hash: str | None, line: int, time: int) -> int:
        if full_hash is None:
            return PROCESS
        session = self._by_name.get(full_hash)
        if session is None:
            history, short = self._history, full_hash[:SHORT_HASH]
            name = full_hash if short in self._by_name else short
            session = PiSession(full_hash, history.add_owner(name), len(history), line)
            self._by_name[name] = self._by_name[full_hash] = session
            self._in_order.append(session)
        session.last_time = time
        return session.owner

    def find(self, picked: str) -> PiSession | None:
        """By its Pi id, its hash, or the name that it is shown under."""
        return self._by_name.get(session_hash(picked)) or self._by_name.get(picked.lower())

    def count_in(self, count: int) -> int:
        return bisect_left(self._in_order, count, key=lambda session: session.first_position)

    def choices(self, count: int) -> list[SessionChoice]:
        history = self._history
        begun = self._in_order[: self.count_in(count)]
        return [
            SessionChoice(
                history.sessions[session.owner],
                min(session.last_time, history.times[count - 1]) if count else None,
                _("from line {line:,}").format(line=session.first_line),
            )
            for session in sorted(begun, key=lambda session: (-session.last_time, -session.owner))
        ]
