"""Where the harness keeps its logs: `<home>/sessions/<project>/<escaped id>/session.v<N>.jsonl[.zstd]`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from diagtui_core.activity import Liveness
from diagtui_core.agent.family import ProcessStatus
from diagtui_core.errors import InputError
from diagtui_core.formats.format import Host, folder_in
from diagtui_core.sources.lines import LineBlock
from diagtui_core.sources.processes import Locks
from diagtui_core.wording.language import _

if TYPE_CHECKING:
    from diagtui_core.formats.stamps import Stamp

_LOG_NAME = re.compile(r"session(?:\.v([0-9]{1,6}))?\.jsonl(?:\.zstd)?")
_LOCK = "session.lock"
_ESCAPED_UNIT = re.compile(r"~([0-9A-F]{4})")


def _homes(environ: Mapping[str, str]) -> list[Path]:
    return [folder_in(environ, "DSH_HOME", "~/.dsh") / "sessions"]


def _session_of(path: Path) -> str | None:
    if not _LOG_NAME.fullmatch(path.name):
        return None
    units = _ESCAPED_UNIT.sub(lambda unit: chr(int(unit[1], 16)), path.parent.name)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _newest_generation(logs: list[Path]) -> list[Path]:
    """Resuming an old log writes all of it again, in a newer format, beside it."""
    if len(logs) > 1 and len({os.path.realpath(log.parent) for log in logs}) > 1:
        raise InputError(_("the session is in more than one project, and diagtui does not guess"))
    return [max(logs, key=_generation)]


def _generation(log: Path) -> int:
    name = _LOG_NAME.fullmatch(log.name)
    return int(name[1] or 0) if name else 0


def _running(_folders: object, logs: Mapping[str, list[Path]], now: int) -> Iterator[str]:
    locks = Locks(now)
    folders = ((id, str(paths[0]).rpartition(os.sep)[0]) for id, paths in logs.items())
    return (id for id, folder in folders if locks.holder_of(f"{folder}/{_LOCK}") is Liveness.ALIVE)


def _stamps(blocks: Iterable[LineBlock]) -> "Iterator[Stamp]":
    from diagtui_core.formats.dsh.stamps import stamps_in

    return stamps_in(blocks)


HOST = Host(
    homes=_homes,
    near=lambda log: [log.parent.parent],
    session_of=_session_of,
    depth=2,
    files_that_count=_newest_generation,
    process=lambda log, _session, now: ProcessStatus(Locks(now).holder_of(log.with_name(_LOCK))),
    running=_running,
    resume=("dsh", "tui", "--resume"),
    parent_key=b"parentSession",
    stamps=_stamps,
)
