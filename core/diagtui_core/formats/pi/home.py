"""Where Pi keeps its logs: `<agent folder>/sessions/<project>/<start time>_<session id>.jsonl`."""

import re
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from diagtui_core import limits
from diagtui_core.agent.parsing import decoder
from diagtui_core.errors import DAMAGE
from diagtui_core.formats.format import Host, Subagent, folder_in
from diagtui_core.sources.file import bytes_of
from diagtui_core.sources.folders import written_at

_LOG_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)\.jsonl")
_SUBAGENT_LOG = "*/run-*/session.jsonl"
_LABEL_LENGTH = 48


class _Settings(Struct, rename="camel"):
    session_dir: str = ""


def _homes(environ: Mapping[str, str]) -> list[Path]:
    agent, setting = folder_in(environ, "PI_CODING_AGENT_DIR", "~/.pi/agent"), ""
    with suppress(*DAMAGE):
        setting = decoder(_Settings)(bytes_of(agent / "settings.json", limits.MIB)).session_dir.replace(
            "\0", ""
        )
    moved = folder_in(environ, "PI_CODING_AGENT_SESSION_DIR", setting or str(agent / "sessions"))
    return list(dict.fromkeys((moved, agent / "sessions")))


def _session_of(path: Path) -> str | None:
    name = _LOG_NAME.fullmatch(path.name)
    return name[1] if name else "" if path.match(_SUBAGENT_LOG) else None


def _subagents(log: Path, _session: str) -> list[Subagent]:
    """An extension logs them in a folder named after their parent's log, and theirs likewise."""
    found: list[Subagent] = []
    parents: deque[tuple[Path, str | None]] = deque([(log, None)])
    while parents and len(found) <= limits.SUBAGENTS:
        above, parent = parents.popleft()
        for path in sorted(above.with_suffix("").glob(_SUBAGENT_LOG)):
            id = f"{path.parent.parent.name}-{path.parent.name.removeprefix('run-')}"
            found.append(Subagent(id, path, parent=parent))
            parents.append((path, id))
    return found


def _goes_by(log: Path, name: str) -> bool:
    """LoopX binds a label and a hash of the path. The label holds the start time, and outlasts a move."""
    labels = (re.sub(r"[^A-Za-z0-9_-]", "_", spelling)[:_LABEL_LENGTH] for spelling in (log.name, log.stem))
    return name.rpartition("-")[0] in labels


HOST = Host(
    homes=_homes,
    near=lambda _log: [],
    session_of=_session_of,
    depth=1,
    # The same name in two projects is a copy.
    files_that_count=lambda logs: [max(logs, key=written_at)],
    goes_by=_goes_by,
    subagents=_subagents,
    resume=("pi", "--session"),
)
