"""Which language a command speaks."""

import os
from argparse import Namespace
from contextlib import suppress

from diagtui import config
from diagtui.cli.arguments import early_flags
from diagtui_core.errors import InputError
from diagtui_core.wording.language import LANGUAGES, language_of_locale


def language_wanted(argv: list[str]) -> str:
    """The language, chosen before parsing since help and errors need it. Bad flags are reported later."""
    with suppress(InputError):
        flags = early_flags(argv)
        if flags.lang in LANGUAGES:
            return str(flags.lang)
        if not flags.no_config and (language := config.language_in(flags.config or config.default_path())):
            return language
    return language_of_locale(os.environ)


def is_for_programs(args: Namespace) -> bool:
    """Whether the output is for programs, and so stays English."""
    return args.format == "json" or args.command in ("status", "receipt")
