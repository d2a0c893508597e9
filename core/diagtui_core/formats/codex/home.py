"""Where Codex keeps its logs: `<home>/sessions/Y/M/D/rollout-<time>-<id>.jsonl[.zst]`, or archived."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from diagtui_core.activity import Liveness
from diagtui_core.agent.family import ProcessStatus
from diagtui_core.agent.parsing import fields_of
from diagtui_core.formats.format import Host, folder_in, profiles_of
from diagtui_core.sources.file_lines import blocks_in
from diagtui_core.sources.folders import names_in, written_at
from diagtui_core.sources.processes import Locks

_CURRENT, _ARCHIVED, _LOCKS = "sessions", "archived_sessions", "thread-writer-locks"
# Taking turns back starts a further file, whose name has a second id. These ids sort by time.
_LOG_NAME = re.compile(r"rollout-[0-9-]{10}T[0-9-]{8}-([0-9a-f-]{36})(?:_[0-9a-f-]{36})?\.jsonl(?:\.zst)?")


def _homes(environ: Mapping[str, str]) -> list[Path]:
    """The ones that LoopX searches."""
    listed = filter(str.strip, environ.get("LOOPX_CODEX_HOMES", "").split(os.pathsep))
    homes = [folder_in({}, "", home.strip()) for home in listed] or [
        folder_in(environ, "CODEX_HOME", "~/.codex"),
        *profiles_of("~/.codex"),
    ]
    return [folder for home in dict.fromkeys(homes) for folder in _folders_in(home)]


def _folders_in(home: Path) -> list[Path]:
    return [home / _CURRENT, home / _ARCHIVED]


def _home_of(log: Path) -> Path | None:
    """None for a log that was copied out."""
    if log.parent.name == _ARCHIVED:
        return log.parent.parent
    return log.parents[4] if log.parts[-5:-4] == (_CURRENT,) else None


def _near(log: Path) -> list[Path]:
    home = _home_of(log)
    return _folders_in(home) if home else [log.parent]


def _session_of(path: Path) -> str | None:
    name = _LOG_NAME.fullmatch(path.name)
    return name[1] if name else None


def _each_file_once(logs: list[Path]) -> list[Path]:
    """A file is there twice while it is packed or unpacked, and where a home has been copied."""
    if len(logs) == 1:
        return logs
    by_part: dict[str, Path] = {}
    for log in sorted(logs, key=lambda log: (log.suffix != ".jsonl", -written_at(log))):
        by_part.setdefault(log.name.partition(".")[0].partition("_")[2], log)
    return [by_part[part] for part in sorted(by_part)]


def _process(log: Path, session: str, now: int) -> ProcessStatus:
    home = _home_of(log)
    return ProcessStatus(Locks(now).holder_of(home / _LOCKS / f"{session}.lock")) if home else ProcessStatus()


def _running(folders: Sequence[Path], _logs: object, now: int) -> Iterator[str]:
    locks, homes = Locks(now), {folder.parent for folder in folders}
    files = (home / _LOCKS / name for home in homes for name in names_in(home / _LOCKS))
    return (lock.stem for lock in files if locks.holder_of(lock) is Liveness.ALIVE)


def _title(log: Path, session: str) -> str:
    """The index gets a further line each time that a thread is named."""
    home, title = _home_of(log), ""
    for block in blocks_in(home / "session_index.jsonl") if home else ():
        for entry in (fields_of(line) for line in block.lines if session.encode() in line):
            if entry.get("id") == session and isinstance(name := entry.get("thread_name"), str):
                title = name
    return title


HOST = Host(
    homes=_homes,
    near=_near,
    session_of=_session_of,
    depth=3,
    files_that_count=_each_file_once,
    process=_process,
    running=_running,
    title=_title,
    resume=("codex", "resume"),
    parent_key=b"parent_thread_id",
)
