"""Finds what there is to watch: files in a folder, ledgers under roots, and the machine's recent sessions."""

from collections.abc import Callable, Sequence
from pathlib import Path

from diagtui_core import formats
from diagtui_core.activity import Outlook
from diagtui_core.discovery.access import log_folders_in
from diagtui_core.discovery.index import SessionIndex
from diagtui_core.discovery.recent import RecentSessions, SessionKey, most_recent
from diagtui_core.errors import InputError
from diagtui_core.evidence import Options
from diagtui_core.formats.loopx.goals.source import superseded
from diagtui_core.formats.loopx.naming import BY_GOAL, LEDGER_FOLDER, SUFFIX, current_name, older_name
from diagtui_core.instants import Instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import View
from diagtui_core.sources.folders import Tree, written_at
from diagtui_core.sources.opening import UnreadablePlace
from diagtui_core.subjects.opening import FileOpener
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.language import _

_SUFFIXES = (SUFFIX, ".jsonl", ".sse", ".gz", ".xz", ".zst", ".zstd")
_UNFINISHED = (Outlook.NEEDS_YOU, Outlook.STUCK, Outlook.STOPPED)


class FileFinder:
    """The wanted files in some folders, and the second goal of any that two share."""

    def __init__(
        self, opener: FileOpener, places: list[Path], folders: list[Path], wanted: Callable[[Path], bool]
    ) -> None:
        self.remark = ""
        self._opener, self._places, self._wanted = opener, places, wanted
        self.tree = Tree(folders, 0)
        self._found: dict[tuple[Path, str | None], Subject] = {}

    def places(self) -> list[Path]:
        return self._places

    def folders(self) -> list[Path]:
        return list(self.tree.roots)

    def subjects(self, now: int) -> list[Subject]:
        if self.tree.refresh(now):
            paths, self.remark = most_recent(list(filter(self._wanted, map(Path, self.tree.files()))))
            kept = set(paths)
            self._found = {key: subject for key, subject in self._found.items() if key[0] in kept}
            self._found |= {(p, None): self._subject(p) for p in paths if (p, None) not in self._found}
        for (path, goal), subject in list(self._found.items()):
            for other in subject.main.evidence.other_goals() if goal is None and subject.loaded else ():
                if (path, other) not in self._found:
                    ledger = self._opener.file(path, subject.main.format, other)
                    self._found[path, other] = Subject(ledger, self._opener)
        return list(self._found.values())

    def _subject(self, path: Path) -> Subject:
        subject = Subject(self._opener.file(path), self._opener)
        # An empty ledger still stands for a goal.
        subject.shown_if = None if path.suffix == SUFFIX else lambda found: found.holds_work
        return subject


class SessionFinder:
    """A subject for each recent session, but for those that a goal has `taken`."""

    def __init__(self, opener: FileOpener, *, at_home: bool) -> None:
        self.found: dict[SessionKey, Subject] = {}
        self.recent = RecentSessions(opener.logs, opener.oldest)
        self._opener, self._at_home = opener, at_home
        self._logs: dict[SessionKey, Path] = {}

    def among(self, indexes: list[SessionIndex], taken: set[SessionKey], now: int) -> list[Subject]:
        before, current = self._logs, self.recent.current_logs(indexes, now)
        kept = {key: before[key] for key, s in self.found.items() if key not in current and self._lingers(s)}
        self._logs = current | kept
        self.found = {key: self._subject(key, before) for key in self._logs if key not in taken}
        return list(self.found.values())

    def _lingers(self, subject: Subject) -> bool:
        """Whether its own log is old, but a subagent wrote lately or its process was lately seen at work."""
        oldest, own = self._opener.oldest() if self._opener.oldest else 0, subject.main.source.path
        active_at = max((subject.last_written, *(session.at_work_at for session in subject.sessions)))
        return own is not None and 0 < written_at(own) < oldest <= active_at

    def _subject(self, key: SessionKey, before: dict[SessionKey, Path]) -> Subject:
        subject, log = self.found.get(key), self._logs[key]
        if subject and (before[key] == log or any(r.source.path == log for r in subject.readings)):
            return subject
        subject = Subject(self._opener.file(log, key[0] if self._at_home else None), self._opener)
        subject.found_as, subject.shown_if = key, self._is_of_interest
        return subject

    def _is_of_interest(self, subject: Subject) -> bool:
        """An old session whose process lives is shown unless it is idle, with nothing set to wake it."""
        if not (self._opener.oldest and subject.found_as in self.recent.only_running):
            return subject.holds_work
        if any(session.is_at_work or session.why_unread for session in subject.sessions):
            return True
        reads = subject.snapshot(View(Instant(self._opener.oldest()), live=True)).sessions_read
        return any(read.outlook in _UNFINISHED or read.activity.wakes_at for read in reads)


class _UnreadablePlaces:
    """A subject for each folder, database or registry that could not be searched."""

    def __init__(self) -> None:
        self._found: dict[str, Subject] = {}

    def among(
        self, files: FileFinder, indexes: list[SessionIndex], registries: Sequence[Path] = ()
    ) -> list[Subject]:
        places = {
            str(Path(path).absolute()): (
                _("a folder") if isinstance(error, OSError) else _("a database"),
                error,
            )
            for errors in (files.tree.unreadable, *(index.unreadable for index in indexes))
            for path, error in errors.items()
        }
        for path in registries:
            message = _("LoopX's registry {file} cannot be read, so goals may be missing").format(file=path)
            places[str(path.absolute())] = (_("a registry"), InputError(message))
        self._found = {
            path: self._found.get(path) or Subject(Reading(UnreadablePlace(path, *place), Options()))
            for path, place in places.items()
            if not any(str(above) in places for above in Path(path).parents)
        }
        return list(self._found.values())


class FolderFinder:
    """A folder that the user named: archived files, a runtime root, or a host's folder of sessions."""

    def __init__(self, opener: FileOpener, folder: Path) -> None:
        ledgers = [folder, folder / BY_GOAL, folder / LEDGER_FOLDER, folder / LEDGER_FOLDER / BY_GOAL]
        self._files = FileFinder(opener, [folder], ledgers, self._is_loose)
        self.complete = False
        self._sessions = SessionFinder(opener, at_home=False)
        self._unreadable = _UnreadablePlaces()
        logs, folder = opener.logs, folder.absolute()
        self._indexes = [
            logs.index(known.name, [folder, *log_folders_in(folder, logs.homes(known.name))])
            for known in formats.every()
            if known.host
        ]
        self.places, self.folders = self._files.places, self._files.folders

    @property
    def remark(self) -> str:
        return self._files.remark or self._sessions.recent.remark

    def subjects(self, now: int) -> list[Subject]:
        self.complete = True
        found = self._files.subjects(now) + self._sessions.among(self._indexes, set(), now)
        return found + self._unreadable.among(self._files, self._indexes)

    def _is_loose(self, path: Path) -> bool:
        """Whether a file is a subject by itself. A log under its host's name comes with its session."""
        return path.suffix in _SUFFIXES and all(
            index.host.session_of(path.absolute()) is None for index in self._indexes
        )


class MachineFinder:
    """Every ledger under LoopX's roots, and its other goals; with consent, also every recent session."""

    def __init__(self, opener: FileOpener) -> None:
        folders = opener.ledger_folders()
        self._opener = opener
        self._ledgers = FileFinder(
            opener,
            folders,
            [f / name for f in folders for name in ("", BY_GOAL)],
            lambda path: path.suffix == SUFFIX,
        )
        self._sessions = SessionFinder(opener, at_home=True)
        self._unreadable = _UnreadablePlaces()
        self._goals: dict[str, Subject] = {}
        self._complete_with_consent: bool | None = None

    @property
    def complete(self) -> bool:
        return self._complete_with_consent is self._opener.logs.agents

    @property
    def remark(self) -> str:
        return self._ledgers.remark or self._sessions.recent.remark

    def places(self) -> list[Path]:
        return self._ledgers.places() + self._homes()

    def folders(self) -> list[Path]:
        return self._ledgers.folders() + self._homes()

    def subjects(self, now: int) -> list[Subject]:
        found, logs = self._goals_and_sessions(now), self._opener.logs
        indexes = logs.every_index() if logs.agents else []
        return found + self._unreadable.among(self._ledgers, indexes, self._opener.bindings().unreadable)

    def _goals_and_sessions(self, now: int) -> list[Subject]:
        opener, goals = self._opener, self._from_one_root(self._ledgers.subjects(now))
        files = {path.name for subject in goals if (path := subject.main.source.path)}
        self._goals = {
            goal: self._goals.get(goal) or Subject(opener.ledger(goal), opener)
            for goal in opener.bindings().goals(now)
            if current_name(goal) not in files and older_name(goal) not in files
        }
        goals += filter(_is_current, self._goals.values())
        if not opener.logs.agents:
            self._complete_with_consent = False
            return goals
        if not all(subject.knows_its_sessions for subject in goals):
            # Until then, nobody knows which sessions are a goal's.
            return goals + list(self._sessions.found.values())
        self._complete_with_consent = True
        taken = {(session.format.name, session.id) for subject in goals for session in subject.sessions}
        return goals + self._sessions.among(opener.logs.every_index(), taken, now)

    def _from_one_root(self, ledgers: list[Subject]) -> list[Subject]:
        """Of a goal's ledgers under several roots, the one that --goal-id reads."""
        paths = (path for subject in ledgers if (path := subject.main.source.path))
        stale = superseded(paths, self._opener.registered_folder())
        return [subject for subject in ledgers if subject.main.source.path not in stale]

    def _homes(self) -> list[Path]:
        logs = self._opener.logs
        return [folder for index in logs.every_index() for folder in index.folders] if logs.agents else []


def _is_current(goal: Subject) -> bool:
    """A goal whose sessions are all old is left out, unless LoopX still keeps a state for it."""
    related = goal.related
    return bool(goal.sessions or related.not_found or related.goal_state or not related.too_old)
