"""The subjects that the user asked for: which they are, and reading them for a command."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from diagtui.cli.main_file import FileRequest
from diagtui.cli.output import note
from diagtui.cli.settings import is_folder
from diagtui.clock import Clock
from diagtui_core import limits
from diagtui_core.discovery.stores import logs_stored_in
from diagtui_core.errors import InputError
from diagtui_core.monitor.scheduler import ReadScheduler
from diagtui_core.snapshot import View
from diagtui_core.sources.file import open_regular
from diagtui_core.sources.folders import written_at
from diagtui_core.sources.opening import is_url
from diagtui_core.subjects import finders
from diagtui_core.subjects.opening import FileOpener
from diagtui_core.subjects.subject import Subject
from diagtui_core.wording.language import _


class Request(FileRequest):
    def named(self, word: str) -> Subject:
        return Subject(self._open_named(word), self.opener)

    def server(self, url: str) -> Subject:
        return Subject(self._open_server(url), self.opener)

    def goal(self, goal: str) -> Subject:
        return Subject(self.opener.ledger(goal), self.opener)

    def scheduler(self) -> ReadScheduler:
        args, opener, since = self.args, self.opener, self._since
        servers = list(map(self.server, dict.fromkeys(args.server)))
        if self._servers_alone:
            return ReadScheduler(servers)
        if self._has_one_target:
            return ReadScheduler([Subject(self._open_target(), opener), *servers])
        if args.session_id:
            raise InputError(
                _("--session-id needs one --goal-id or one file, which need not exist yet, or --agents")
            )
        words = list(
            {word if is_url(word) else os.path.realpath(word): word for word in args.sources}.values()
        )
        if len(words) > limits.FILES:
            raise InputError(_("more than the limit of {limit:,} sources").format(limit=limits.FILES))
        named = [self.named(word) for word in words if not self._stands_for_many(word)]
        named += map(self.goal, dict.fromkeys(args.goal_id))
        recent = replace(
            opener, oldest=lambda: self.clock.as_of().micros - since if self.logs.agents or words else 0
        )
        if words or named:
            # A folder that was named is read whole, unless --since says otherwise.
            in_folders = recent if args.since else opener
            places = [
                finders.FolderFinder(
                    in_folders if args.since or is_folder(word) else self._of_latest(Path(word)), Path(word)
                )
                for word in filter(self._stands_for_many, words)
            ]
            return ReadScheduler(named + servers, places)
        return ReadScheduler(servers, [finders.MachineFinder(recent)])

    def _of_latest(self, database: Path) -> FileOpener:
        """A database holds every session that there ever was. Only those near its latest are read."""
        times = list(map(written_at, logs_stored_in(database)[1]))
        oldest = min(max(times, default=0), self.clock.as_of().micros) - self._since
        if left_out := sum(time < oldest for time in times):
            message = _("{path}: older sessions left out: {count:,}; --since takes more in")
            note(message.format(path=database, count=left_out))
        return replace(self.opener, oldest=lambda: oldest)

    def scheduler_to_follow(self) -> tuple[ReadScheduler, Clock]:
        """The subjects to follow live, and their clock, which is the demo's own under --demo."""
        if self.args.demo:
            if self.args.sources or self.args.goal_id:
                raise InputError(_("--demo plays its own sessions, and takes no source or goal"))
            from diagtui.demo.player import open_demo

            return open_demo(self.clock, self.config.thresholds)
        scheduler = self.scheduler()
        if self.is_single and (path := scheduler.subjects[0].main.source.path):
            # A missing or forbidden file may yet come right, and is waited for. A device will not.
            with suppress(OSError):
                open_regular(path).close()
        return scheduler, self.clock

    def read_single(self, *, keep_history: bool = False) -> Subject:
        subject = Subject(self._single_file(), self.opener)
        subject.keep_history(keep_history or self.until is not None)
        return self.read(subject)

    def read(self, subject: Subject) -> Subject:
        subject.read_all()
        related = subject.related
        self._report_trouble(
            subject.main, bool(related.bound or related.not_found), bool(related.without_consent)
        )
        return subject

    def view_of(self, subject: Subject) -> View:
        view = self.view_of_file(subject.main)
        if view.cursor is None or not subject.sessions:
            return view
        # A cut that leaves nothing out is no replay, so what lies beside the logs counts too.
        if all(
            r.evidence.count_in(subject.view_of(r, view)) == len(r.evidence.history) for r in subject.readings
        ):
            return replace(view, cursor=None, live=self.args.as_of is None)
        return view
