"""Where Gemini CLI keeps its logs: `<home>/tmp/<project>/chats/session-<start>-<start of id>.jsonl`.

Credentials lie in the same home, so nothing is opened but the chats and a project's `.project_root`.
"""

import re
from collections.abc import Mapping
from pathlib import Path

from diagtui_core.formats.format import Host, Subagent, folder_in
from diagtui_core.sources.file import bytes_of
from diagtui_core.sources.folders import written_at

_LOG_NAME = re.compile(r"session-(\d{4}-\d\d-\d\dT\d\d-\d\d-[\w-]+)\.jsonl?")
_NAMED_OF_ID = 8
_LONGEST_PATH = 4096


def _homes(environ: Mapping[str, str]) -> list[Path]:
    return [folder_in(environ, "GEMINI_CLI_HOME", "~") / ".gemini/tmp"]


def _session_of(path: Path) -> str | None:
    """A log's name holds only the start of its id, so its start time helps to tell it from others."""
    name = _LOG_NAME.fullmatch(path.name)
    return name[1] if name else "" if path.match("chats/*/*.jsonl") else None


def _subagents(log: Path, session: str) -> list[Subagent]:
    """The id is the log's own word, and must not lead out of the chats."""
    logs = (log.parent / session).glob("*.jsonl") if re.fullmatch(r"[\w-]+", session) else ()
    return [Subagent(path.stem, path) for path in sorted(logs)]


def _folder(log: Path) -> str | None:
    root = bytes_of(log.parent.parent / ".project_root", _LONGEST_PATH) if log.parent.name == "chats" else b""
    return root.decode(errors="replace").strip() or None


HOST = Host(
    homes=_homes,
    near=lambda _log: [],
    session_of=_session_of,
    depth=2,
    # A resume copies a log of the old layout, and leaves it.
    files_that_count=lambda logs: [max(logs, key=lambda log: (log.suffix == ".jsonl", written_at(log)))],
    goes_by=lambda log, id: len(id) >= _NAMED_OF_ID and log.stem.endswith(f"-{id[:_NAMED_OF_ID]}"),
    subagents=_subagents,
    folder=_folder,
    resume=("gemini", "--resume"),
)
