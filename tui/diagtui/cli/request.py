"""What the user asked for, once flags, the config and the environment are put together. Flags win."""

import os
from argparse import Namespace
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from diagtui import config
from diagtui.cli.arguments import user_path
from diagtui.cli.output import note
from diagtui.clock import Clock
from diagtui_core import limits
from diagtui_core.errors import InputError
from diagtui_core.evidence import LogOpener, Options
from diagtui_core.formats.loopx.locate import (
    GoalSource,
    check_goal_id,
    goals_in,
    ledger_folders,
    near_matches,
)
from diagtui_core.instants import Instant, parse_instant
from diagtui_core.reading import Reading
from diagtui_core.snapshot import View
from diagtui_core.sources import Source
from diagtui_core.sources.opening import is_url, path_source
from diagtui_core.watch import board

_OBSERVER = "LOOPX_DSH_SHADOW_OBSERVER"


class Request:
    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.config_path = None if args.no_config else args.config or config.default_path()
        self.config = config.load(self.config_path) if self.config_path else config.Config()
        if args.config and self.config_path and not os.path.lexists(args.config):
            note(f"config {args.config} does not exist, so the defaults hold")
        self.until = _instant("--until", args.until)
        zone = config.zone_named(args.timezone or self.config.timezone)
        self.clock = Clock(_instant("--as-of", args.as_of) or self.until, zone)
        self.ascii = self.config.ascii if args.ascii is None else args.ascii
        self._watching = args.command is None
        # The descriptor that `-` stands for.
        self.pipe = 0
        for goal in args.goal_id:
            check_goal_id(goal)

    @cached_property
    def folders(self) -> list[Path]:
        extra = [self._beside_config(root) for root in self.config.roots]
        return ledger_folders(os.environ, self.args.runtime_root, self.args.registry, extra)

    @cached_property
    def is_single(self) -> bool:
        """With one source, --goal-id says whose ledger that is."""
        sources, goals = self.args.sources, self.args.goal_id
        if sources:
            return len(sources) == 1 and len(goals) <= 1 and not _is_folder(sources[0])
        return len(goals) == 1

    def single(self) -> Reading:
        if not self.is_single:
            raise InputError(
                f"{self.args.command} needs one --goal-id or one file; `diagtui list` shows the goals"
            )
        goal = self.args.goal_id[0] if self.args.goal_id else None
        return self._reading(self.args.sources[0] if self.args.sources else None, goal)

    def board(self) -> board.Board:
        if self.is_single:
            return board.Board([self.single()], [], [], self._options(None))
        if self.args.session_id:
            raise InputError("--session-id needs one --goal-id or one file, which need not exist yet")
        words = list(dict.fromkeys(self.args.sources))
        if len(words) > limits.FILES:
            raise InputError(f"more than the limit of {limits.FILES:,} sources")
        folders = [Path(word) for word in words if _is_folder(word)]
        named = [self._reading(word, None) for word in words if not _is_folder(word)]
        named += [self._reading(None, goal) for goal in dict.fromkeys(self.args.goal_id)]
        if words or named:
            finders = [board.in_folder(folder) for folder in folders]
        else:
            folders, finders = self.folders, [board.under_roots(self.folders)]
        return board.Board(named, finders, folders, self._options(None), self.args.input_format)

    def read_single(self) -> Reading:
        """Reads to the end. A goal without a ledger is an answer, as in LoopX; a missing file is not."""
        reading = self.single()
        reading.read_all()
        source, trouble = reading.source, reading.trouble
        if trouble and trouble.code == "source_missing" and isinstance(source, GoalSource):
            similar = near_matches(source.goal, goals_in(source.searched))
            hint = f"; did you mean {' or '.join(similar)}?" if similar else ""
            note(f"no ledger of goal {source.goal} in {', '.join(map(str, source.searched))}{hint}")
        elif trouble and trouble.prevents_reading:
            raise InputError(trouble.message)
        if source.remark:
            note(source.remark)
        return reading

    def view_of(self, reading: Reading) -> View:
        """A plain command gives no grace: it reports what stands in the file."""
        evidence = reading.evidence
        if self.until and not evidence.history.timed:
            raise InputError("--until needs times, and the frames of a run stream have none")
        return View(
            self.clock.as_of(),
            evidence.count_until(self.until) if self.until else None,
            self.clock.zone,
            growing=reading.source.connected,
            trouble=reading.trouble,
            until=self.until.micros if self.until else None,
        )

    def _reading(self, word: str | None, goal: str | None) -> Reading:
        options = self._options(goal)
        if word is None:
            assert goal is not None
            return Reading(GoalSource(goal, self.folders, follow=self._watching), options, "loopx")
        known_format = "stream" if is_url(word) else "loopx" if goal else None
        return Reading(self._source(word), options, self.args.input_format or known_format)

    def _source(self, word: str) -> Source:
        if word == "-":
            from diagtui_core.sources.streamed import pipe_source

            return pipe_source(self.pipe, follow=self._watching)
        if is_url(word):
            from diagtui_core.formats.stream.http import url_source

            return url_source(word, self._headers(), follow=self._watching)
        return path_source(Path(word), follow=self._watching)

    def _headers(self) -> dict[str, str]:
        pairs = [
            header.partition(":")
            for header in (os.environ.get("DIAGTUI_HEADER"), *self.args.header)
            if header
        ]
        if not all(colon for _, colon, _ in pairs):
            raise InputError("a header must look like 'Name: value'")
        headers = {name.strip(): value.strip() for name, _, value in pairs}
        for name, _, variable in (pair.partition("=") for pair in self.args.header_env):
            if not os.environ.get(variable):
                raise InputError("--header-env needs NAME=VARIABLE, and that variable must be set")
            headers[name.strip()] = os.environ[variable].strip()
        return headers

    def _options(self, goal: str | None) -> Options:
        args = self.args
        options = Options(
            goal_id=goal,
            thresholds=self.config.thresholds,
            contract_only=args.command in ("status", "receipt"),
            open_log=self._log_opener(),
            stage_registry=args.stage_registry,
            expectations=args.expect,
            evidence_sha256=args.evidence_sha256,
            session_id=args.session_id,
        )
        # The environment's session belongs to the environment's goal, and to no other row of a table.
        pinned_goal = os.environ.get(f"{_OBSERVER}_GOAL_ID")
        if (goal and goal == pinned_goal) or (self.is_single and not (goal and pinned_goal)):
            return replace(options, observed_session=os.environ.get(f"{_OBSERVER}_SESSION_ID") or None)
        return options

    def _log_opener(self) -> LogOpener | None:
        args, settings = self.args, self.config
        configured = settings.harness_home is not None if settings.harness is None else settings.harness
        if args.no_harness or args.command in ("status", "receipt"):
            return None
        if not (args.harness or args.harness_home or configured):
            return None
        from diagtui_core.formats.dsh.stored import StoredLog

        home = args.harness_home or (settings.harness_home and self._beside_config(settings.harness_home))
        return partial(StoredLog, home or user_path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh"))

    def _beside_config(self, path: str) -> Path:
        return (self.config_path.parent if self.config_path else Path()) / user_path(path)


def _instant(flag: str, text: str | None) -> Instant | None:
    instant = None if text is None else parse_instant(text)
    if text is not None and instant is None:
        raise InputError(f"{flag} must be an ISO 8601 time with a zone, such as 2026-09-01T14:32:00Z")
    return instant


def _is_folder(word: str) -> bool:
    return word != "-" and not is_url(word) and os.path.isdir(word)  # noqa: PTH112 - Path.is_dir can raise
