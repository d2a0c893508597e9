"""The one file, pipe or address that the user named. `status` needs no more, and must start fast."""

from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from diagtui.cli.output import note
from diagtui.cli.settings import Settings
from diagtui_core.discovery.stores import log_named
from diagtui_core.errors import InputError
from diagtui_core.formats.loopx.goals import locate
from diagtui_core.reading import Reading
from diagtui_core.snapshot import View
from diagtui_core.sources import Source
from diagtui_core.sources.file import trouble_with
from diagtui_core.sources.opening import is_url, path_source
from diagtui_core.sources.sqlite import is_database
from diagtui_core.sources.stored import StoredLog
from diagtui_core.sources.streamed import pipe_source
from diagtui_core.subjects.opening import FileOpener
from diagtui_core.wording.language import _
from diagtui_core.wording.text import alternatives, listing


class FileRequest(Settings):
    @cached_property
    def is_single(self) -> bool:
        if servers := set(self.args.server):
            return len(servers) == 1 and self._servers_alone
        return self._has_one_target

    @property
    def _servers_alone(self) -> bool:
        args = self.args
        return bool(args.server) and not (
            args.sources
            or args.goal_id
            or args.session_id
            or args.agents
            or args.runtime_root
            or args.registry
        )

    def read_file(self) -> Reading:
        """Reads the one file, and no log beside it."""
        main = self._single_file()
        main.read_all()
        self._report_trouble(main)
        return main

    def view_of_file(self, main: Reading) -> View:
        """The view for a command that answers once. An unfinished line gets no period of grace."""
        evidence = main.evidence
        if self.until and not evidence.history.timed:
            raise InputError(_("--until needs times, and this source has none"))
        return View(
            self.clock.as_of(),
            evidence.count_until(self.until) if self.until else None,
            self.clock.zone,
            growing=main.source.connected,
            trouble=main.trouble,
            until=self.until.micros if self.until else None,
            wall=self.clock.now(),
            live=self.clock.fixed is None,
        )

    def _single_file(self) -> Reading:
        args = self.args
        # A database stands for many sessions, but may hold only one.
        if not (self.is_single or (len(args.sources) == 1 and is_database(Path(args.sources[0])))):
            raise InputError(
                _(
                    "{command} needs one --goal-id or one file, or --agents with --session-id;"
                    " `diagtui list` shows what there is"
                ).format(command=args.command)
            )
        return self._open_server(args.server[0]) if args.server else self._open_target()

    def _open_target(self) -> Reading:
        args = self.args
        if args.sources:
            return self._open_named(args.sources[0], args.goal_id[0] if args.goal_id else None)
        return self.opener.ledger(args.goal_id[0]) if args.goal_id else self._open_session(args.session_id)

    def _open_named(self, word: str, goal: str | None = None) -> Reading:
        known_format = "stream" if is_url(word) else "loopx" if goal else None
        source = self._source(word)
        opener = self._session_opener if isinstance(source.path, StoredLog) else self.opener
        return opener.open(source, self.args.input_format or known_format, goal)

    def _open_server(self, url: str) -> Reading:
        from diagtui.cli.headers import headers_for
        from diagtui_core.formats.server.polling import Polling

        return self.opener.open(
            Polling(url, headers_for(url, self.args), self.clock.now, follow=self._watching), "server"
        )

    def _report_trouble(
        self, main: Reading, has_sessions: bool = False, without_consent: bool = False
    ) -> None:
        """Raises if the file cannot be read. A goal without a ledger only gets a note, as in LoopX."""
        source, trouble = main.source, main.trouble
        if trouble and trouble.code == "source_missing" and source.goal:
            if not has_sessions:
                note(self._no_ledger(source.goal, without_consent))
        elif trouble and trouble.prevents_reading:
            raise InputError(trouble.message)
        if source.remark:
            note(source.remark)

    def _no_ledger(self, goal: str, without_consent: bool) -> str:
        missing = _("no ledger of goal {goal} in {places}").format(
            goal=goal, places=listing(map(str, self.folders), None)
        )
        if without_consent:
            return _("{said}; it has sessions bound to it, whose logs --agents reads").format(said=missing)
        known = [*locate.goals_in(self.folders), *self.opener.bindings().goals(0)]
        similar = [] if goal in known else locate.near_matches(goal, known)
        return (
            _("{said}; did you mean {likely}?").format(said=missing, likely=alternatives(similar))
            if similar
            else missing
        )

    @property
    def _session_opener(self) -> FileOpener:
        """For a log that --session-id has picked, within which it picks nothing more."""
        return replace(self.opener, options=replace(self.opener.options, session_id=None))

    def _open_session(self, id: str) -> Reading:
        indexes = self.logs.every_index()
        # Tables show only the end of a long id.
        ending = {known for index in indexes for known in index.logs(0) if known.endswith(id.lstrip("…"))}
        if id not in ending and len(ending) > 1:
            raise InputError(_("the ids of several sessions end in {end}; give more of it").format(end=id))
        id = ending.pop() if len(ending) == 1 else id
        for index in indexes:
            if found := index.session_called(id, 0):
                path = index.host.files_that_count(index.logs(0)[found])[-1]
                return self._session_opener.file(path)
        for folder, error in (place for index in indexes for place in index.unreadable.items()):
            note(trouble_with(Path(folder), error).message)
        raise InputError(
            _("no log of session {session} was found; `diagtui list --agents` shows the recent ones").format(
                session=id
            )
        )

    def _source(self, word: str) -> Source:
        if word == "-":
            return pipe_source(self.pipe, follow=self._watching)
        if is_url(word):
            from diagtui.cli.headers import headers_for
            from diagtui_core.formats.stream.http import url_source

            return url_source(word, headers_for(word, self.args), self.clock.now, follow=self._watching)
        return path_source(log_named(Path(word), self.args.session_id), follow=self._watching)
