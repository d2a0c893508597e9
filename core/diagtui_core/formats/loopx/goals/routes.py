"""The files outside its registries in which LoopX ties a session to a goal."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, field

from diagtui_core.formats.loopx.goals.registry import ShapeT, decode_as, path_in, read_bounded
from diagtui_core.sources.file import version_of

# By the first word of a surface's name. Any other may be a session of any host.
_HOSTS = {"codex": "codex", "deepseek": "dsh", "dsh": "dsh", "pi": "pi", "claude": "claude"}
_HOSTS |= dict.fromkeys(("opencode", "opencode2"), "opencode")
_OWN_HARNESS_LOGS = ".local/.dsh-sessions/sessions"
# The chat's adapters that are known to leave a host's log.
_CHAT_ADAPTERS = ("codex_app_server", "claude_code_cli", "attached_host_session")
_ARMED = re.compile(rb"<!--\s*loopx:armed\s+(\{.*?\})\s*-->")


class Binding(NamedTuple):
    session: str
    # None where LoopX does not say, or names a host whose logs diagtui does not read.
    host: str | None
    # A folder of the goal's own in which the log may lie.
    folder: Path | None = None


class _TurnSession(Struct):
    session_id: str
    host: str | None = None


class _ChatSession(Struct):
    goal_id: str
    adapter_kind: str
    upstream_thread_id: str
    status: str | None = None
    host_surface: str | None = None
    codex_home: str | None = None


class _BridgedSession(Struct):
    goal_id: str = field(name="goalId")
    session_id: str = field(name="sessionID")


class _ArmedGoal(Struct):
    goal_id: str


class SessionFiles:
    """The sessions of LoopX's chat, of its OpenCode bridges, and of the runs that it drives itself."""

    def __init__(self, roots: list[Path], environ: Mapping[str, str]) -> None:
        self._roots = roots
        state = environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
        self._opencode_folders = [
            environ.get(f"LOOPX_{name.upper()}_STATE_DIR") or f"{state}/loopx/{name}"
            for name in ("opencode", "opencode2")
        ]
        self._decoded: dict[Path, tuple[object, Any]] = {}
        self._by_goal: dict[str, list[Binding]] = {}

    def refresh(self) -> None:
        self._by_goal = defaultdict(list)
        for root in self._roots:
            for chat in self._each(f"{root}/chat/sessions", _ChatSession, inside="session.json"):
                if (
                    chat.upstream_thread_id
                    and chat.adapter_kind in _CHAT_ADAPTERS
                    and chat.status != "closed"
                ):
                    host = host_of(chat.host_surface or chat.adapter_kind.partition("_")[0])
                    home = path_in(chat.codex_home) if host == "codex" else None
                    binding = Binding(chat.upstream_thread_id, host, home and home / "sessions")
                    self._by_goal[chat.goal_id].append(binding)
        for folder in self._opencode_folders:
            for bridged in self._each(folder, _BridgedSession):
                if bridged.session_id:
                    self._by_goal[bridged.goal_id].append(Binding(bridged.session_id, "opencode"))

    def of(self, goal: str, project: Path | None) -> Iterator[Binding]:
        yield from self._by_goal.get(goal, ())
        for root in self._roots:
            for run in self._each(f"{root}/goals/{goal}/turn-sessions", _TurnSession):
                folder = project / _OWN_HARNESS_LOGS if project and run.host == "dsh" else None
                yield Binding(run.session_id, host_of(run.host or "codex"), folder)

    def _each(self, folder: str, shape: type[ShapeT], inside: str = "") -> Iterator[ShapeT]:
        """A folder's JSON files, or the file `inside` each of its folders. Each is read when it changes."""
        with suppress(OSError):
            # Asked of every goal, and seldom there: making a `Path` would take longer than looking.
            for path in [Path(folder, name, inside) for name in sorted(os.listdir(folder))]:  # noqa: PTH208
                if path.suffix == ".json":
                    version, (seen, found) = version_of(path), self._decoded.get(path, (None, None))
                    if version != seen:
                        found = decode_as(read_bounded(path), shape)
                        self._decoded[path] = (version, found)
                    if found:
                        yield found


def host_of(surface: str | None) -> str | None:
    return _HOSTS.get((surface or "").partition("-")[0])


def is_armed(goal: str, project: Path) -> bool:
    """Whether Claude Code's loop in this project works on the goal. Its file names no session."""
    marks = _ARMED.findall(read_bounded(project / ".claude/loop.md"))
    return any(decode_as(mark, _ArmedGoal) == _ArmedGoal(goal) for mark in marks)
