"""Which hosts' session logs the user has allowed diagtui to open, and where those lie."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from diagtui_core import formats
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.discovery.recency import Recency


class LogAccess:
    def __init__(
        self,
        environ: Mapping[str, str],
        *,
        agents: bool = False,
        for_records: Collection[str] = (),
        never: Collection[str] = (),
        homes: Mapping[str, list[Path]] | None = None,
        further_homes: Mapping[str, Sequence[Path]] | None = None,
    ) -> None:
        """`homes` take the place of a host's own folders of logs, and `further_homes` add to them."""
        # Every host's logs may be read, a goal's bound sessions among them. One key can turn this on.
        self.agents = agents
        # Hosts whose logs may be read for the sessions that a record names, whatever `agents` says.
        self.for_records = for_records
        self._environ, self._never = environ, never
        self._given, self._further = homes or {}, further_homes or {}
        self._homes: dict[str, list[Path]] = {}
        self._indexes: dict[tuple[str, tuple[Path, ...] | None], SessionIndex] = {}
        self._recencies: dict[SessionIndex, Recency] = {}

    def homes(self, host: str) -> list[Path]:
        return self._homes[host] if host in self._homes else self._find_homes(host)

    def allowed(self, host: str) -> bool:
        return (self.agents or host in self.for_records) and host not in self._never

    def index(self, host: str, folders: Sequence[Path] | None = None) -> SessionIndex:
        """The index of these folders, or of the host's homes. All who ask share it."""
        key = (host, None if folders is None or folders == self.homes(host) else tuple(folders))
        if key not in self._indexes:
            self._indexes[key] = (
                SessionIndex(formats.named(host), self.homes(host), lambda: self._find_homes(host))
                if key[1] is None
                else SessionIndex(formats.named(host), key[1])
            )
        return self._indexes[key]

    def recency(self, index: SessionIndex) -> Recency:
        if index not in self._recencies:
            self._recencies[index] = Recency(index)
        return self._recencies[index]

    def every_index(self) -> list[SessionIndex]:
        return [
            self.index(known.name) for known in formats.every() if known.host and self.allowed(known.name)
        ]

    def paths_at_home(self, host: str, log: Path) -> list[Path]:
        """A log's path in each home that holds it, however it was spelled. One that is in none is a copy."""
        # `Path.resolve` raises on a loop of links. A link may lead into a home, or lie in one and lead out.
        real, plain = Path(os.path.realpath(log)), Path(os.path.abspath(log))  # noqa: PTH100
        found = []
        for home in self.homes(host):
            if real.is_relative_to(real_home := os.path.realpath(home)):
                found.append(home / real.relative_to(real_home))
            elif plain.is_relative_to(home) and Path(os.path.realpath(plain)) == real:
                found.append(plain)
        return found

    def host_of(self, log: Path) -> str | None:
        """The host in whose home the file lies under the name of a log. Nothing is opened."""
        real = Path(os.path.realpath(log))
        for known in formats.every() if ".jsonl" in real.name else ():
            if known.host and known.host.session_of(real) is not None and self.paths_at_home(known.name, log):
                return known.name
        return None

    def _find_homes(self, host: str) -> list[Path]:
        where = formats.named(host).host
        usual = self._given.get(host) or (where.homes(self._environ) if where else [])
        further = []
        for home in self._further.get(host, ()):
            below = log_folders_in(home, usual)
            further += list(filter(os.path.isdir, below)) or [home, *below]
        self._homes[host] = list(dict.fromkeys(folder.absolute() for folder in (*usual, *further)))
        return self._homes[host]


def log_folders_in(folder: Path, homes: list[Path]) -> list[Path]:
    """People name `~/.codex` as readily as `~/.codex/sessions`. To name `~` is no consent to read either."""
    tails = (home.parts[-length:] for home in homes for length in (1, 2))
    below = (folder.joinpath(*tail) for tail in tails if not tail[0].startswith((".", os.sep)))
    return list(dict.fromkeys(below))
