"""What lies where. Ledgers and registries are read; session logs are only counted by name."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from diagtui_core.discovery.access import LogAccess
from diagtui_core.errors import InputError
from diagtui_core.evidence import Options
from diagtui_core.formats.loopx.goals import locate
from diagtui_core.formats.loopx.goals.bindings import Bindings
from diagtui_core.formats.loopx.goals.registry import root_in
from diagtui_core.formats.loopx.goals.routes import Binding
from diagtui_core.formats.loopx.goals.state import GoalStateReader
from diagtui_core.formats.loopx.naming import current_name, older_name
from diagtui_core.instants import Instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import View
from diagtui_core.sources.file import FileSource, trouble_with
from diagtui_core.subjects.related import locate_binding
from diagtui_core.wording.redaction import plain_name


class Root(Struct, frozen=True):
    folder: Path
    exists: bool
    readable: bool
    ledgers: int
    diagtui_reads: bool
    loopx_reads: bool
    observer_writes: bool


class Registry(Struct, frozen=True):
    file: Path
    root: Path | None
    goals: int
    problem: str | None


class Home(Struct, frozen=True):
    folder: Path
    exists: bool
    # Says that its logs are in a layout that cannot be read.
    too_old: str = ""


class HostLogs(Struct, frozen=True):
    host: str
    homes: list[Home]
    logs: int
    # Why each folder that could not be searched was not.
    unreadable: list[str]


class LedgerFile(Struct, frozen=True):
    file: Path
    folder: Path
    goal_id: str | None
    events: int
    # The codes of its open findings.
    findings: list[str]
    problem: str | None


class BoundSession(Struct, frozen=True):
    session_id: str
    host: str | None
    # None if it may be in a database that was not opened.
    log_found: bool | None


class GoalFiles(Struct, frozen=True):
    # None gathers the ledgers that name no goal.
    goal_id: str | None
    registered: bool
    ledgers: list[LedgerFile]
    sessions: list[BoundSession]
    # Why its gates and todos cannot be read.
    state_problem: str | None


def roots_of(
    searched: Sequence[Path], usual: Sequence[Path], loopx_folder: Path | None, observer_folder: Path
) -> list[Root]:
    def among(folder: Path, others: Sequence[Path | None]) -> bool:
        return os.path.realpath(folder) in {os.path.realpath(other) for other in others if other}

    return [
        Root(
            folder.absolute(),
            exists=os.path.lexists(folder),
            readable=os.access(folder, os.R_OK | os.X_OK),
            ledgers=len(_files_in(folder)),
            diagtui_reads=among(folder, searched),
            loopx_reads=among(folder, [loopx_folder]),
            observer_writes=among(folder, [observer_folder]),
        )
        for folder in (*searched, *(folder for folder in usual if not among(folder, searched)))
    ]


def registries_of(candidates: Sequence[Path], named: Sequence[Path]) -> Iterator[Registry]:
    """One that nobody `named` need not exist."""
    for file in {os.path.realpath(file): file for file in candidates}.values():
        if file in named or os.path.lexists(file):
            try:
                root, problem = root_in(file), None
            except InputError as error:
                root, problem = None, str(error)
            yield Registry(file.absolute(), root, len(Bindings([file], (), {}).goals(0)), problem)


def hosts_of(logs: LogAccess) -> list[HostLogs]:
    return [
        HostLogs(
            index.format.name,
            [
                Home(
                    folder, os.path.lexists(folder), index.host.too_old(folder) if index.host.too_old else ""
                )
                for folder in index.folders
            ],
            len(index.logs(0)),
            [trouble_with(Path(folder), error).message for folder, error in index.unreadable.items()],
        )
        for index in logs.every_index()
    ]


def goals_of(
    wanted: Sequence[str], roots: Sequence[Root], bindings: Bindings, logs: LogAccess
) -> list[GoalFiles]:
    """Those `wanted`, or else all that a registry or a ledger names."""
    registered = bindings.goals(0)
    ledgers: dict[str | None, list[LedgerFile]] = {goal: [] for goal in wanted or registered}
    by_name = {name(goal): goal for goal in wanted or registered for name in (current_name, older_name)}
    for root in roots:
        for file in _files_in(root.folder):
            if file.name in by_name or not wanted:
                ledger = _ledger(file, root.folder, by_name)
                ledgers.setdefault(ledger.goal_id, []).append(ledger)
    return [
        GoalFiles(
            goal,
            goal in registered,
            found,
            [_bound(b, logs) for b in (bindings.of(goal, 0) if goal else ())],
            _state_problem(goal, bindings),
        )
        for goal, found in ledgers.items()
    ]


def _state_problem(goal: str | None, bindings: Bindings) -> str | None:
    state = GoalStateReader(bindings.place_of(goal)).state() if goal else None
    return (state.store_problem or None) if state else None


def _files_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(locate.ledgers_in(folder))
    return []


def _ledger(file: Path, folder: Path, by_name: Mapping[str, str]) -> LedgerFile:
    reading = Reading(FileSource(file, follow=False), Options(goal_id=by_name.get(file.name)), "loopx")
    reading.keep_history = False
    reading.read_all()
    evidence, trouble = reading.evidence, reading.trouble
    findings = {f.code for f in evidence.snapshot(View(Instant(0))).findings if f.is_open_problem}
    problem = trouble.message if trouble else evidence.first_damage()
    return LedgerFile(file, folder, evidence.goal, evidence.history.total, sorted(findings), problem)


def _bound(binding: Binding, logs: LogAccess) -> BoundSession:
    found = locate_binding(binding, logs, 0) is not None
    unopened = any(
        index.host.store and not index.opens_stores and index.logs(0)
        for index in logs.every_index()
        if binding.host in (None, index.format.name)
    )
    return BoundSession(plain_name(binding.session), binding.host, None if unopened and not found else found)
