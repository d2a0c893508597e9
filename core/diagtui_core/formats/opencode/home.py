"""Where OpenCode keeps its sessions: all in `<home>/opencode.db`.

Credentials lie in the same home, so nothing is opened but a database and `log/opencode.log`.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from diagtui_core.activity import Liveness
from diagtui_core.agent.family import ProcessStatus
from diagtui_core.errors import InputError
from diagtui_core.formats.format import Host, Store, Subagent, folder_in
from diagtui_core.formats.opencode.database import SESSION_ID, database_at
from diagtui_core.sources import Source
from diagtui_core.sources.processes import has_record_lock
from diagtui_core.sources.stored import StoredLog
from diagtui_core.wording.language import _


class OpenCodeLog(StoredLog):
    def source(self) -> Source:
        from diagtui_core.formats.opencode.source import SessionSource

        return SessionSource(self)

    def written_at(self) -> int:
        return database_at(self.parent).written.get(self.name, 0)


def _homes(environ: Mapping[str, str]) -> list[Path]:
    home = folder_in(environ, "XDG_DATA_HOME", "~/.local/share") / "opencode"
    moved = environ.get("OPENCODE_DB", "").strip()
    return [home, home / moved] if moved and moved != ":memory:" else [home]


def _logs_in(file: Path) -> list[Path]:
    return database_at(file).logs(OpenCodeLog)


def _too_old(home: Path) -> str:
    if os.path.lexists(home / "storage/session") and not any(home.glob("opencode*.db")):
        return _("OpenCode's sessions here are files from before it kept a database, and too old to read.")
    return ""


def _subagents(log: Path, session: str) -> Iterator[Subagent]:
    children, parents = database_at(log.parent).children, [session]
    for parent in parents:
        for child in children.get(parent, ()):
            if child != session:
                parents.append(child)
                yield Subagent(child, OpenCodeLog(log.parent, child), parent=parent)


def _process(log: Path, _session: str, _now: int) -> ProcessStatus:
    """Whoever has the database open holds a lock, which says nothing of any one session."""
    is_open = has_record_lock(Path(f"{os.path.realpath(log.parent)}-shm"))
    return ProcessStatus(Liveness.NOT_VISIBLE if is_open is False else Liveness.UNKNOWN)


def _title(log: Path, session: str) -> str:
    with suppress(InputError):
        return database_at(log.parent).title_of(session)
    return ""


HOST = Host(
    homes=_homes,
    near=lambda log: [log.parent],
    session_of=lambda path: path.name if SESSION_ID.fullmatch(path.name) else None,
    depth=0,
    store=Store("opencode*.db", _logs_in, OpenCodeLog),
    files_that_count=lambda logs: logs[-1:],
    subagents=_subagents,
    process=_process,
    title=_title,
    too_old=_too_old,
    resume=("opencode", "--session"),
)
