"""Which language a command speaks."""

import os
from argparse import Namespace
from contextlib import suppress

from diagtui import config
from diagtui.cli.arguments import early_flags
from diagtui_core.errors import InputError
from diagtui_core.wording.language import LANGUAGES, language_of_locale


def language_wanted(argv: list[str]) -> str:
    """It is chosen first, since help and errors need it. What is wrong with a flag is told later."""
    with suppress(InputError):
        flags = early_flags(argv)
        if flags.lang in LANGUAGES:
            return str(flags.lang)
        if not flags.no_config and (language := config.language_in(flags.config or config.default_path())):
            return language
    return language_of_locale(os.environ)


def is_for_programs(args: Namespace) -> bool:
    """Then even its messages are English."""
    return args.format == "json" or args.command in ("status", "receipt")
