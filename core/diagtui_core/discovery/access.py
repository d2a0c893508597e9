"""Which hosts' session logs the user has allowed diagtui to open, and where those lie."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from diagtui_core import formats
from diagtui_core.discovery.index import SessionIndex


class LogAccess:
    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        agents: bool = False,
        for_records: Collection[str] = (),
        never: Collection[str] = (),
        homes: Mapping[str, list[Path]] | None = None,
    ) -> None:
        # Every host's logs may be read, a goal's bound sessions among them. One key can turn this on.
        self.agents = agents
        # Hosts whose logs may be read for the sessions that a record names, whatever `agents` says.
        self.for_records = for_records
        self._environ, self._never, self._homes = environ, never, dict(homes or {})
        self._indexes: dict[tuple[str, tuple[Path, ...]], SessionIndex] = {}

    def homes(self, host: str) -> list[Path]:
        if host not in self._homes:
            where = formats.named(host).host
            self._homes[host] = [folder.absolute() for folder in where.homes(self._environ)] if where else []
        return self._homes[host]

    def allowed(self, host: str) -> bool:
        return (self.agents or host in self.for_records) and host not in self._never

    def index(self, host: str, folders: Sequence[Path] | None = None) -> SessionIndex:
        """The index of these folders, or of the host's homes. All who ask share it."""
        key = (host, tuple(self.homes(host) if folders is None else folders))
        if key not in self._indexes:
            self._indexes[key] = SessionIndex(formats.named(host), key[1])
        return self._indexes[key]

    def every_index(self) -> list[SessionIndex]:
        return [
            self.index(known.name) for known in formats.every() if known.host and self.allowed(known.name)
        ]

    def is_at_home(self, host: str, log: Path) -> bool:
        """Whether a log lies in its host's home. Anywhere else, it is a copy."""
        # `Path.resolve` raises on a loop of links.
        real = Path(os.path.realpath(log))
        return any(real.is_relative_to(os.path.realpath(home)) for home in self.homes(host))
