"""What is known of the process that writes a session's log, from one asking to the next."""

from collections.abc import Iterable

from msgspec.structs import replace

from diagtui_core.activity import Liveness
from diagtui_core.agent.family import ProcessStatus


class WriterProcess:
    def __init__(self) -> None:
        self.status = ProcessStatus()
        # The log lies in its host's home, or its writer has been seen. So it is no copy.
        self.original = False
        self._size_when_asked = 0

    def update(self, answers: Iterable[ProcessStatus], size: int, *, in_turn: bool) -> bool:
        """Takes the best of the homes' answers, and says whether it is news. `size` is that of the logs."""
        unknown, before = ProcessStatus(), self.status
        status = max(
            answers, key=lambda said: (said.writer is Liveness.ALIVE, said != unknown), default=unknown
        )
        # The host's next start clears away the signs of a dead writer, which brings no turn back to life.
        is_gone = before.writer is Liveness.NOT_VISIBLE and size == self._size_when_asked
        speaks_for_itself = status.writer is Liveness.ALIVE and status.said_at
        if is_gone and in_turn and not speaks_for_itself:
            return False
        self._size_when_asked = size
        self.original |= status.writer is Liveness.ALIVE
        self.status = replace(status, original=self.original)
        return self.status != before
