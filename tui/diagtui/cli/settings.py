"""Flags, the config and the environment, put together. Flags win."""

import os
from argparse import Namespace
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from diagtui import config
from diagtui.cli.arguments import user_path
from diagtui.cli.output import note
from diagtui.clock import Clock
from diagtui.config.values import duration_named, zone_named
from diagtui_core.discovery.access import LogAccess
from diagtui_core.errors import InputError
from diagtui_core.evidence import Budget, Options
from diagtui_core.formats.loopx.goals import locate
from diagtui_core.formats.loopx.goals.bindings import Bindings
from diagtui_core.instants import Instant, parse_instant
from diagtui_core.prices import DOLLAR, PriceList
from diagtui_core.sources.opening import is_url
from diagtui_core.sources.sqlite import is_database
from diagtui_core.subjects.opening import FileOpener
from diagtui_core.wording.language import _

_OBSERVER = "LOOPX_DSH_SHADOW_OBSERVER"
_SHOWING_MONEY = (None, "usage", "compare", "report")


class Settings:
    def __init__(self, args: Namespace) -> None:
        self.args = args
        self.config_path = None if args.no_config else args.config or config.default_path()
        # What the user should know of their config. The dashboard covers stderr, and tells them again.
        self.notes: list[str] = []
        saved = config.load(self.config_path, self.notes.append) if self.config_path else config.Config()
        self.config = _with_flags(saved, args)
        if args.config and self.config_path and not os.path.lexists(args.config):
            self.notes.append(
                _("config {path} does not exist, so the defaults hold").format(path=args.config)
            )
        for message in self.notes:
            note(message)
        self.until = _instant("--until", args.until)
        self.clock = Clock(_instant("--as-of", args.as_of) or self.until, zone_named(self.config.timezone))
        self._watching = args.command in (None, "watch")
        # The descriptor that `-` stands for.
        self.pipe = 0
        for goal in args.goal_id:
            locate.check_goal_id(goal)

    @cached_property
    def folders(self) -> list[Path]:
        extra = [self._beside_config(root) for root in self.config.roots]
        return locate.ledger_folders(os.environ, self.args.runtime_root, self.args.registry, extra)

    @cached_property
    def _has_one_target(self) -> bool:
        """With one source, --goal-id says whose ledger that is."""
        sources, goals = self.args.sources, self.args.goal_id
        if sources:
            return len(sources) == 1 and len(goals) <= 1 and not self._stands_for_many(sources[0])
        return len(goals) == 1 or bool(not goals and self.args.session_id and self.logs.agents)

    def _stands_for_many(self, word: str) -> bool:
        return is_folder(word) or (not self.args.session_id and is_database(Path(word)))

    @cached_property
    def logs(self) -> LogAccess:
        """The user's consent. Without any, no session log is opened but one that is named as a source."""
        settings, home = self.config, self.config.harness_home
        follows_harness = home is not None if settings.harness is None else settings.harness
        return LogAccess(
            os.environ,
            agents=settings.agents,
            for_records=["dsh"] if follows_harness else [],
            never=["dsh"] if self.args.no_harness else [],
            homes={"dsh": [self._beside_config(home).absolute() / "sessions"]} if home else {},
            further_homes={
                host: list(map(self._beside_config, homes)) for host, homes in settings.homes.items()
            },
        )

    @cached_property
    def opener(self) -> FileOpener:
        args, settings = self.args, self.config
        if args.max_tokens is not None and args.max_tokens <= 0:
            raise InputError(_("--max-tokens must be above 0"))
        if settings.max_cost is not None and not 0 < settings.max_cost <= 1e9:
            raise InputError(_("--max-cost must be a number of US dollars above 0"))
        max_cost = None if settings.max_cost is None else round(settings.max_cost * DOLLAR)
        # The dashboard is drawn before prices are loaded, unless a budget depends on them.
        prices = PriceList(settings.prices, deferred=args.command is None and max_cost is None)
        max_time = None if settings.max_time is None else duration_named(settings.max_time)
        options = Options(
            thresholds=settings.thresholds,
            budget=Budget(settings.max_tokens, max_time, max_cost),
            prices=prices if args.command in _SHOWING_MONEY or max_cost is not None else None,
            contract_only=args.command in ("status", "receipt"),
            stage_registry=args.stage_registry,
            expectations=args.expect,
            evidence_sha256=args.evidence_sha256,
            session_id=args.session_id,
        )
        return FileOpener(
            options=options,
            logs=self.logs,
            follow=self._watching,
            ledger_folders=lambda: self.folders,
            registered_folder=cache(
                lambda: locate.registered_folder(os.environ, args.runtime_root, args.registry)
            ),
            bindings=cache(self._bindings),
            input_format=args.input_format,
            observed=self._observed_session,
            # In the machine's table, such sessions have rows of their own.
            guess_since=(lambda: self.clock.as_of().micros - self._since) if args.goal_id else None,
        )

    @cached_property
    def _since(self) -> int:
        return duration_named(self.config.since)

    def _bindings(self) -> Bindings:
        roots = [folder.parent for folder in self.folders]
        registries = locate.registries(os.environ, self.args.runtime_root, self.args.registry, roots)
        return Bindings(registries, roots, os.environ)

    def _observed_session(self, goal: str | None) -> str | None:
        """The environment's session belongs to the environment's goal, and to no other row of a table."""
        pinned = os.environ.get(f"{_OBSERVER}_GOAL_ID")
        is_meant = goal == pinned if goal and pinned else self._has_one_target
        return os.environ.get(f"{_OBSERVER}_SESSION_ID") or None if is_meant else None

    def _beside_config(self, path: str) -> Path:
        return (self.config_path.parent if self.config_path else Path()) / user_path(path)


def _with_flags(saved: config.Config, args: Namespace) -> config.Config:
    """A flag that was given takes the place of the setting of its name."""
    given = {name: value for name in saved.__struct_fields__ if (value := vars(args).get(name)) is not None}
    if args.harness_home:
        given |= {"harness": True, "harness_home": str(args.harness_home.absolute())}
    # The config says which escape sequence, and the flag only whether.
    if args.notify and saved.notify:
        del given["notify"]
    return replace(saved, **given)


def _instant(flag: str, text: str | None) -> Instant | None:
    instant = None if text is None else parse_instant(text)
    if text is not None and instant is None:
        raise InputError(
            _("{flag} must be an ISO 8601 time with a zone, such as 2026-09-01T14:32:00Z").format(flag=flag)
        )
    return instant


def is_folder(word: str) -> bool:
    return word != "-" and not is_url(word) and os.path.isdir(word)  # noqa: PTH112 - Path.is_dir can raise
