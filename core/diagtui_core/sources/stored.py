"""A session's log that is no file of its own, but is stored with others in a database."""

from abc import ABC, abstractmethod
from pathlib import PosixPath

from diagtui_core.sources import Source


class StoredLog(PosixPath, ABC):
    """Its path is `<database>/<session id>`, so whatever knows logs by their paths knows it too."""

    @abstractmethod
    def source(self) -> Source:
        """The session's rows, as lines."""

    @abstractmethod
    def written_at(self) -> int:
        """In microseconds; 0 if it cannot be told."""
