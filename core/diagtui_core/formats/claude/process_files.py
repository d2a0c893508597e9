"""What `<home>/sessions/<pid>.json` says of a session's process. The socket that it names is never used."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from diagtui_core import limits
from diagtui_core.agent.family import ProcessStatus
from diagtui_core.agent.parsing import decoder
from diagtui_core.formats.claude.listing import Rounds, Signature, names_in, signature, whole
from diagtui_core.formats.claude.records import ProcessFile
from diagtui_core.sources.processes import process_state

_AWAITS_APPROVAL = {"permission prompt": True, "input needed": False}
_decode_process = decoder(ProcessFile)


def process_status(log: Path, session: str) -> ProcessStatus:
    registry = _registry_beside(log)
    processes = registry.of(session) if registry else []
    if not processes:
        return ProcessStatus()
    # A process that was killed leaves its file beside that of the one which resumes.
    process = max(processes, key=lambda found: found.updated_at or found.started_at)
    return ProcessStatus(
        process_state(process.pid, str(process.proc_start or ""), process.pid_domain),
        awaits_approval=_AWAITS_APPROVAL.get(process.waiting_for or "")
        if process.status == "waiting"
        else None,
        at_rest=process.status in ("idle", "shell"),
        said_at=(process.status_updated_at or process.updated_at) * 1000,
    )


class _ProcessFiles:
    def __init__(self, home: Path) -> None:
        self._folder = home / "sessions"
        self._rounds = Rounds(self._folder)
        self._paths: dict[str, Path] = {}
        self._files: dict[str, list[Path]] = {}

    def of(self, session: str) -> list[ProcessFile]:
        if self._rounds.due(session):
            names = [name for name in names_in(self._folder) if name.endswith(".json")][: limits.FILES]
            self._paths = {name: self._paths.get(name) or self._folder / name for name in names}
            self._files = defaultdict(list)
            for path in self._paths.values():
                if process := _process_in(path):
                    self._files[process.session_id].append(path)
        processes = map(_process_in, self._files.get(session, ()))
        return [process for process in processes if process and process.session_id == session]


def _process_in(path: Path) -> ProcessFile | None:
    return _read(path, signature(path))


@lru_cache(maxsize=limits.FILES)
def _read(path: Path, _version: Signature) -> ProcessFile | None:
    return whole(path, _decode_process)


_registry = lru_cache(maxsize=limits.FILES)(_ProcessFiles)


@lru_cache(maxsize=limits.FILES)
def _registry_beside(log: Path) -> _ProcessFiles | None:
    projects = log.parent.parent
    return _registry(projects.parent) if projects.name == "projects" else None
