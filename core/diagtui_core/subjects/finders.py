"""Finds what there is to watch: files in a folder, ledgers under roots, and the machine's recent sessions."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from diagtui_core import formats, limits
from diagtui_core.agent.parsing import DAMAGE
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.errors import InputError
from diagtui_core.formats.loopx.naming import BY_GOAL, LEDGER_FOLDER, SUFFIX, current_name, older_name
from diagtui_core.instants import SECOND
from diagtui_core.sources.folders import Tree, written_at
from diagtui_core.sources.opening import path_source
from diagtui_core.subjects.opening import Opener
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.language import _

_SUFFIXES = (SUFFIX, ".jsonl", ".sse", ".gz", ".xz", ".zst", ".zstd")
# Asking when a log was written costs some microseconds, and should take well under 1% of the time.
_REST_PER_LOG = 2_000
# A session's host and id.
Key = tuple[str, str]


class Files:
    """The wanted files in some folders, and the second goal of any that two share."""

    def __init__(
        self, opener: Opener, places: list[Path], folders: list[Path], wanted: Callable[[Path], bool]
    ) -> None:
        self.remark = ""
        self._opener, self._places, self._wanted = opener, places, wanted
        self._tree = Tree(folders, 0)
        self._found: dict[tuple[Path, str | None], Subject] = {}

    def places(self) -> list[Path]:
        return self._places

    def folders(self) -> list[Path]:
        return list(self._tree.roots)

    def subjects(self, now: int) -> list[Subject]:
        if self._tree.refresh(now):
            paths, self.remark = _most_recent(list(filter(self._wanted, map(Path, self._tree.files()))))
            kept = set(paths)
            self._found = {key: subject for key, subject in self._found.items() if key[0] in kept}
            self._found |= {(p, None): self._opener.file(p) for p in paths if (p, None) not in self._found}
        for (path, goal), subject in list(self._found.items()):
            for other in subject.record.evidence.other_goals() if goal is None and subject.loaded else ():
                if (path, other) not in self._found:
                    self._found[path, other] = self._opener.file(path, subject.record.format, other)
        return list(self._found.values())


class Sessions:
    """The sessions on some shelves. A subagent is part of its parent, and a bound session of its goal."""

    def __init__(self, opener: Opener, *, at_home: bool) -> None:
        self.remark = ""
        self._opener, self._at_home = opener, at_home
        self._surveyed_at: int | None = None
        self._rest = 0
        self._listed: dict[SessionIndex, dict[str, list[Path]]] = {}
        # The current file of each recent session, and of those among them that are shown.
        self._recent: dict[Key, Path] = {}
        self._shown: dict[Key, Path] = {}
        self._found: dict[Key, Subject] = {}
        self._is_subagent: dict[Path, bool] = {}
        self._parents: dict[tuple[str, str | None], str | None] = {}
        self._headless: set[Key] = set()

    def among(self, shelves: list[SessionIndex], taken: set[Key], now: int) -> list[Subject]:
        self._look(shelves, now)
        if any(shelf.is_cut for shelf in shelves):
            self.remark = _("Only the first {most:,} folders were searched").format(most=limits.FOLDERS)
        self._found = {
            key: self._found.get(key) or self._open(key, path)
            for key, path in self._shown.items()
            if key not in taken
        }
        return self.known()

    def known(self) -> list[Subject]:
        return list(self._found.values())

    def _open(self, key: Key, path: Path) -> Subject:
        subject = self._opener.file(path, key[0] if self._at_home else None)
        subject.found_as = key
        return subject

    def _look(self, shelves: list[SessionIndex], now: int) -> None:
        """A new file is looked at at once. An old one, which may have been taken up again, now and then."""
        listed, self._listed = self._listed, {shelf: shelf.logs(now) for shelf in shelves}
        before, again, self._headless = self._recent, self._headless, set()
        if surveying := self._surveyed_at is None or abs(now - self._surveyed_at) >= self._rest:
            self._surveyed_at = now
            self._rest = max(sum(map(len, self._listed.values())) * _REST_PER_LOG, SECOND // 4)
        elif not again and all(listed.get(shelf) is logs for shelf, logs in self._listed.items()):
            return
        oldest = self._opener.oldest() if self._opener.oldest else 0
        self._recent = {}
        for shelf, logs in self._listed.items():
            host, known = shelf.format.name, listed.get(shelf, {})
            for id, paths in logs.items():
                key, path = (host, id), before.get((host, id))
                is_new = known.get(id) != paths or key in again
                if (is_new or surveying) and not self._is_recent(key, paths, oldest):
                    continue
                if is_new or (surveying and path is None):
                    path = _current(shelf, paths)
                    path = None if self._of_a_subagent(shelf, path, id, logs) else path
                if path:
                    self._recent[key] = path
        if self._recent != before:
            keys = {path: key for key, path in self._recent.items()}
            paths, self.remark = _most_recent(list(keys))
            self._shown = {keys[path]: path for path in paths}
            self._found = {
                key: subject
                for key, subject in self._found.items()
                if any(reading.source.path == self._shown.get(key) for reading in subject.readings)
            }

    def _is_recent(self, key: Key, paths: list[Path], oldest: int) -> bool:
        subject = self._found.get(key)
        # A subagent may work on while its parent's own file rests.
        if subject and ((subject.record.source.modified or 0) >= oldest or subject.written >= oldest):
            return True
        return max(map(written_at, paths)) >= oldest

    def _of_a_subagent(self, shelf: SessionIndex, path: Path, id: str, logs: dict[str, list[Path]]) -> bool:
        if not shelf.host.header_names_parent or not shelf.format.parser:
            return False
        if path not in self._is_subagent:
            parser, source = shelf.format.parser(), path_source(path, follow=False)
            header, ended, _rest = source.read().partition(b"\n")
            source.close()
            if not ended:
                # Its first line is on its way, and will tell.
                if is_coming := len(header) < limits.MIB // 8 and not source.trouble:
                    self._headless.add((shelf.format.name, id))
                return is_coming
            with suppress(InputError, *DAMAGE):
                parser.read(header, 1)
            # Of logs that name each other in a ring, one must stand for the rest.
            host, above = shelf.format.name, parser.parent
            while above != id and (host, above) in self._parents:
                above = self._parents[host, above]
            self._is_subagent[path] = parser.parent in logs and above != id
            if self._is_subagent[path]:
                self._parents.setdefault((host, id), parser.parent)
        return self._is_subagent[path]


class Folder:
    """A folder that the user named: archived files, a runtime root, or a host's folder of sessions."""

    def __init__(self, opener: Opener, folder: Path) -> None:
        ledgers = [folder, folder / BY_GOAL, folder / LEDGER_FOLDER, folder / LEDGER_FOLDER / BY_GOAL]
        self._files = Files(opener, [folder], ledgers, self._is_loose)
        self.complete = False
        self._sessions = Sessions(opener, at_home=False)
        logs = opener.logs
        self._shelves = [
            logs.shelves.of(known, _with_homes_below(folder.absolute(), logs.homes(known.name)))
            for known in formats.every()
            if known.host
        ]
        self.places, self.folders = self._files.places, self._files.folders

    @property
    def remark(self) -> str:
        return self._files.remark or self._sessions.remark

    def subjects(self, now: int) -> list[Subject]:
        self.complete = True
        return self._files.subjects(now) + self._sessions.among(self._shelves, set(), now)

    def _is_loose(self, path: Path) -> bool:
        """Not a log under the name that its host gave it, which comes with its session."""
        return path.suffix in _SUFFIXES and all(
            shelf.host.session_of(path.absolute()) is None for shelf in self._shelves
        )


class Machine:
    """Every ledger under LoopX's roots; with consent, also its other goals and every recent session."""

    def __init__(self, opener: Opener) -> None:
        folders = opener.ledger_folders()
        self._opener = opener
        self._ledgers = Files(
            opener,
            folders,
            [f / name for f in folders for name in ("", BY_GOAL)],
            lambda path: path.suffix == SUFFIX,
        )
        self._sessions = Sessions(opener, at_home=True)
        self._goals: dict[str, Subject] = {}
        self._complete_with_consent: bool | None = None

    @property
    def complete(self) -> bool:
        return self._complete_with_consent is self._opener.logs.agents

    @property
    def remark(self) -> str:
        return self._ledgers.remark or self._sessions.remark

    def places(self) -> list[Path]:
        return self._ledgers.places() + self._homes()

    def folders(self) -> list[Path]:
        return self._ledgers.folders() + self._homes()

    def subjects(self, now: int) -> list[Subject]:
        opener, goals = self._opener, self._ledgers.subjects(now)
        if not opener.logs.agents:
            self._complete_with_consent = False
            return goals
        files = {path.name for subject in goals if (path := subject.record.source.path)}
        self._goals = {
            goal: self._goals.get(goal) or opener.goal(goal)
            for goal in opener.bindings().goals(now)
            if current_name(goal) not in files and older_name(goal) not in files
        }
        goals += [s for s in self._goals.values() if s.sessions or s.joined.not_found or not s.joined.too_old]
        if not all(subject.has_looked for subject in goals):
            # Until then, nobody knows which sessions are a goal's.
            return goals + self._sessions.known()
        self._complete_with_consent = True
        taken = {(session.format.name, session.id) for subject in goals for session in subject.sessions}
        return goals + self._sessions.among(opener.logs.every_shelf(), taken, now)

    def _homes(self) -> list[Path]:
        logs = self._opener.logs
        return [folder for shelf in logs.every_shelf() for folder in shelf.folders] if logs.agents else []


def _with_homes_below(folder: Path, homes: list[Path]) -> list[Path]:
    """People name `~/.codex` as readily as `~/.codex/sessions`. To name `~` is no consent to read either."""
    tails = (home.parts[-length:] for home in homes for length in (1, 2))
    below = (folder.joinpath(*tail) for tail in tails if not tail[0].startswith((".", os.sep)))
    return list(dict.fromkeys((folder, *below)))


def _most_recent(paths: list[Path]) -> tuple[list[Path], str]:
    remark = _("Showing the {most:,} most recently written of {count:,} files")
    ordered = sorted(paths, key=written_at, reverse=True)
    return ordered[: limits.FILES], remark.format(most=limits.FILES, count=len(paths)) * (
        len(paths) > limits.FILES
    )


def _current(shelf: SessionIndex, paths: list[Path]) -> Path:
    with suppress(InputError):
        return shelf.host.files_that_count(paths)[-1]
    return paths[-1]
