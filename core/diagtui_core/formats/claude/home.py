"""Where Claude Code keeps its files: `<home>/projects/<project>/<id>.jsonl`, and `<home>/sessions/`."""

import re
from collections.abc import Mapping
from glob import glob
from pathlib import Path

from diagtui_core.formats.claude.process_files import process_status, process_title, running_sessions
from diagtui_core.formats.claude.subagents import SIBLING, subagents
from diagtui_core.formats.format import Host, folder_in, profiles_of
from diagtui_core.sources.folders import written_at

_LOG_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\.jsonl", re.IGNORECASE)
# Cowork gives each task a home of its own, under its account and organisation.
_DESKTOP_APP = ("Library/Application Support/Claude", ".config/Claude")
_COWORK_HOMES = [
    f"{app}/local-agent-mode-sessions/{'*/' * depth}.claude" for app in _DESKTOP_APP for depth in range(1, 5)
]


def _homes(environ: Mapping[str, str]) -> list[Path]:
    user = folder_in({}, "", "~")
    cowork = sorted(user / home for pattern in _COWORK_HOMES for home in glob(pattern, root_dir=user))  # noqa: PTH207 - Path.glob can raise
    homes = (folder_in(environ, "CLAUDE_CONFIG_DIR", "~/.claude"), *profiles_of("~/.claude"), *cowork)
    return [home / "projects" for home in dict.fromkeys(homes)]


def _session_of(path: Path) -> str | None:
    if _LOG_NAME.fullmatch(path.name):
        return path.stem
    return "" if SIBLING.fullmatch(path.name) else None


HOST = Host(
    homes=_homes,
    near=lambda _log: [],
    session_of=_session_of,
    depth=1,
    # A project that was moved may have left a copy behind.
    files_that_count=lambda logs: [max(logs, key=written_at)] if len(logs) > 1 else logs,
    subagents=subagents,
    process=process_status,
    running=running_sessions,
    title=process_title,
    resume=("claude", "--resume"),
)
