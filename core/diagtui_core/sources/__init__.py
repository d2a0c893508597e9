"""Where bytes come from. A source only ever reads."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path

from diagtui_core.snapshot import Trouble
from diagtui_core.wording.language import _

CHUNK_BYTES = 256 * 1024


class Source(ABC):
    def __init__(self, name: str) -> None:
        # Fit to show: a path, or an address less its credentials.
        self.name = name
        # What it is called in a table, where neither its content nor the end of its name tells.
        self.title = ""
        self.path: Path | None = None
        # Set where the user asked for a goal, and not for a file.
        self.goal: str | None = None
        self.position = 0
        self.size: int | None = None
        # When the last byte was written, in microseconds, if the source can tell.
        self.modified: int | None = None
        self.trouble: Trouble | None = None
        # The bytes stop inside a compressed frame. Whether that is damage depends on the format.
        self.unfinished: Trouble | None = None
        # Something the user should know for as long as it holds.
        self.remark = ""
        # Called, from any thread, when bytes arrive that no file watcher would announce.
        self.wake: Callable[[], None] = lambda: None

    @abstractmethod
    def read(self) -> bytes:
        """The next bytes, or none for now. Never waits. Raises `StartOver` if earlier bytes changed."""

    @abstractmethod
    def read_line_at(self, offset: int) -> bytes: ...

    def rewind(self) -> None:
        self.position = 0

    @property
    def progress(self) -> float | None:
        return min(self.position / self.size, 1.0) if self.size else None

    @property
    def connected(self) -> bool:
        """A writer holds the other end, so the present end of the bytes is not their end."""
        return False

    @property
    def is_closed_pipe(self) -> bool:
        return False

    @property
    def has_backlog(self) -> bool:
        """Bytes that existed before we looked are still on their way."""
        return False

    def is_still(self) -> bool:
        """True only if `read` would surely return nothing. Far cheaper than calling it."""
        return False

    def wait(self) -> bool:
        """Blocks until `read` has more. False at the end."""
        return False

    def folders(self) -> list[Path]:
        """Folders in which a change may concern this source."""
        return []

    def whereabouts(self) -> list[str]:
        """While the source is missing: where it is looked for, and what is there instead."""
        return [_("Waiting: {name} does not exist").format(name=self.name)]

    def close(self) -> None:  # noqa: B027 - most sources hold nothing between reads
        """Lets go of whatever is open."""
