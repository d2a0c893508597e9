"""What `<home>/sessions/<pid>.json` says of a session's process. The socket that it names is never used."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from diagtui_core import limits
from diagtui_core.activity import Liveness
from diagtui_core.agent.family import ProcessStatus
from diagtui_core.agent.parsing import decoder
from diagtui_core.formats.claude.listing import whole
from diagtui_core.formats.claude.records import ProcessFile
from diagtui_core.sources.file import FileVersion, version_of
from diagtui_core.sources.folders import names_in
from diagtui_core.sources.processes import process_state

# Any other wait is for an approval: of a call, of network access, or of a teammate's request.
_AWAITS_APPROVAL = {"input needed": False, "dialog open": None, None: None}
_decode_process = decoder(ProcessFile)


def process_status(log: Path, session: str, _now: int = 0) -> ProcessStatus:
    process = max(_processes_of(log, session), key=_claim_to_turn, default=None)
    if process is None:
        return ProcessStatus()
    waits = process.status == "waiting"
    return ProcessStatus(
        _liveness(process),
        awaits_approval=_AWAITS_APPROVAL.get(process.waiting_for, True) if waits else None,
        at_rest=process.status in ("idle", "shell"),
        busy=process.status == "busy",
        said_at=(process.status_updated_at or process.updated_at) * 1000,
        pane=process.tmux or None,
    )


def running_sessions(folders: Sequence[Path], _logs: object, _now: int) -> Iterator[str]:
    processes = (process for projects in folders for process in _processes_beside(projects))
    return (p.session_id for p in processes if _liveness(p) is Liveness.ALIVE)


def process_title(log: Path, session: str) -> str:
    """A derived name is only the folder's, with two random characters."""
    named = (p for p in _processes_of(log, session) if p.name and p.name_source != "derived")
    process = max(named, key=_claim_to_turn, default=None)
    return (process and process.name) or ""


def _claim_to_turn(process: ProcessFile) -> tuple[bool, bool, int]:
    """Ranks a session's processes. A second terminal may sit idle, and a kill leaves its file busy."""
    liveness, in_turn = _liveness(process), process.status in ("busy", "waiting")
    return (
        in_turn and liveness is Liveness.ALIVE,
        in_turn or liveness is not Liveness.NOT_VISIBLE,
        process.status_updated_at or process.updated_at or process.started_at,
    )


def _liveness(process: ProcessFile) -> Liveness:
    return process_state(process.pid, str(process.proc_start or ""), process.pid_domain)


def _processes_of(log: Path, session: str) -> list[ProcessFile]:
    return [process for process in _processes_beside(log.parent.parent) if process.session_id == session]


def _processes_beside(projects: Path) -> list[ProcessFile]:
    if projects.name != "projects":
        return []
    folder = projects.parent / "sessions"
    paths = [folder / name for name in names_in(folder) if name.endswith(".json")][: limits.FILES]
    return [process for path in paths if (process := _read(path, version_of(path)))]


@lru_cache(maxsize=limits.FILES)
def _read(path: Path, _version: FileVersion) -> ProcessFile | None:
    return whole(path, _decode_process)
