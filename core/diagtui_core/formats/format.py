"""What a format is: a small record. A host's session log needs only a parser and a few facts."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from diagtui_core.evidence import Evidence, Options
from diagtui_core.snapshot import DEGRADED, INVALID, VALID, Integrity

if TYPE_CHECKING:  # `status` is timed in milliseconds, and needs nothing of the agent model.
    from diagtui_core.agent.family import ProcessStatus
    from diagtui_core.agent.parsing import Parser
    from diagtui_core.formats.stamps import Copies, Stamp
    from diagtui_core.sources.lines import LineBlock


class Subagent(NamedTuple):
    id: str
    log: Path
    # Something beside its log says that it has finished.
    finished: bool = False
    # The subagent that started it, which is listed before it.
    parent: str | None = None


class Store(NamedTuple):
    """For a host that keeps all its sessions in one database. Each log is a `StoredLog`."""

    # The names that such a database has in a home.
    pattern: str
    # From a database: the logs of its sessions, less subagents'. May raise `InputError`.
    logs_in: Callable[[Path], list[Path]]
    # From a database and a session's id.
    log_of: Callable[[Path, str], Path]


class Host(Struct, frozen=True, kw_only=True):
    """Where a host keeps its logs. Only `subagents`, `process`, `title` and `folder` may read a file."""

    # From the environment: the folders under which its logs lie.
    homes: Callable[[Mapping[str, str]], list[Path]]
    # From a log: the folders under which its subagents' logs, and its own further files, lie.
    near: Callable[[Path], list[Path]]
    # From a path alone: the id of the session whose log it is. Empty for a subagent's log that only
    # `subagents` finds, and None for any other file. Where the path lacks part of the id, a name that
    # stands for it; `goes_by` must then know the id.
    session_of: Callable[[Path], str | None]
    # How many folders deep under a home a log can lie.
    depth: int
    store: Store | None = None
    # From a home: a sentence, if its logs are in a layout that is too old to read.
    too_old: Callable[[Path], str] | None = None
    # Of the files that bear one id, those that count, the current one last. May raise `InputError`.
    files_that_count: Callable[[list[Path]], list[Path]] = sorted
    # Whether a name that is not a session's id, as in a goal's binding, stands for this log.
    goes_by: Callable[[Path, str], bool] | None = None
    # From a log and its session's id: the subagents, where the log does not name them as they start.
    subagents: Callable[[Path, str], Iterable[Subagent]] | None = None
    # From a log, its session's id and the time: what the machine shows of its writer.
    process: "Callable[[Path, str, int], ProcessStatus] | None" = None
    # From its folders, the logs in them by id, and the time: the sessions whose process is alive.
    running: Callable[[Sequence[Path], Mapping[str, list[Path]], int], Iterable[str]] | None = None
    # From a log and its session's id: its title, whole and unmasked, where that lies outside the log.
    title: Callable[[Path, str], str] | None = None
    # From a log: the folder in which its session works, where that lies outside the log.
    folder: Callable[[Path], str | None] | None = None
    # The command that takes a session up again in its folder, less the session's id, which comes last.
    resume: Sequence[str] = ()
    # Where only a session's first line says that it is a subagent's: the key under which it names its parent.
    parent_key: bytes = b""
    # From a log's lines: its numbered events, where some record keeps copies of them.
    stamps: "Callable[[Iterable[LineBlock]], Iterable[Stamp]] | None" = None


class Joins(NamedTuple):
    """The sessions that a record names keep logs of their own, with this host."""

    host: str
    # From a session's id to a text that begins with the record's name for it, where that is not the id.
    alias: Callable[[str], str] | None = None
    # From the record's lines, its goal and a session's id: the copies that it holds of that log's events.
    copies: "Callable[[Iterable[LineBlock], str | None, str], Copies] | None" = None


class Format(Struct, frozen=True, kw_only=True):
    name: str
    # Whether one of a file's first lines is surely of this format.
    recognises: Callable[[bytes], bool]
    # A session log has a parser. A format with a contract of its own has its own evidence.
    parser: "Callable[[], Parser] | None" = None
    evidence: Callable[[Options], Evidence] | None = None
    # Its entries of the code map.
    codes: Path | None = None
    statuses: Sequence[Integrity] = (VALID, DEGRADED, INVALID)
    host: Host | None = None
    # For what a headless run prints: the format of the log that its host also writes, under the same id.
    output_of: str | None = None
    joins: Joins | None = None
    # What the log is called where a line of it is named beside a ledger's.
    title: str = ""
    # What its record cannot show, each in a few words.
    blind_spots: Sequence[str] = ()
    # It is written as a chain of zstd frames, so an unfinished last one is only "not yet".
    chained: bool = False

    def open(self, options: Options) -> Evidence:
        if self.evidence:
            return self.evidence(options)
        from diagtui_core.agent.session_log import SessionLog

        assert self.parser is not None
        return SessionLog(options, self.name, self.parser(), self.blind_spots)


def imported_late(module: str, parser: str) -> "Callable[[], Parser]":
    """Makes a parser by name. Its decoders take long to build, so only a log that is read pays for them."""
    return lambda: getattr(import_module(module), parser)()


def profiles_of(home: str) -> list[Path]:
    """A host's usual home, and those that people keep beside it, such as `~/.claude-work`."""
    usual = folder_in({}, "", home)
    return [usual, *sorted(filter(os.path.isdir, usual.parent.glob(f"{usual.name}-*")))]


def folder_in(environ: Mapping[str, str], variable: str, default: str) -> Path:
    """A blank variable counts as unset."""
    return Path(os.path.expanduser(environ.get(variable, "").strip() or default))  # noqa: PTH111 - cannot raise
