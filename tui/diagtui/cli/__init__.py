"""The command line. Only `dashboard` loads Textual."""

import os
from contextlib import suppress
from importlib import import_module

from diagtui import config
from diagtui.cli.arguments import early_flags, parse
from diagtui.cli.output import say
from diagtui_core.errors import InputError
from diagtui_core.wording.language import LANGUAGES, language_of_locale, speak

# Each command's module offers `run(args)`, and is imported only when it is asked for.
_MODULES = {None: "dashboard", "status": "contract", "receipt": "contract", "list": "goals"}


def run(argv: list[str]) -> int:
    speak(_language_wanted(argv))
    args = parse(argv)
    # Output for programs stays English.
    if args.format == "json" or args.command in ("status", "receipt"):
        speak("en")
    if args.config_path:
        say(str(args.config or config.default_path()))
        return 0
    module = import_module(f"diagtui.cli.{_MODULES.get(args.command, args.command)}")
    code: int = module.run(args)
    return code


def _language_wanted(argv: list[str]) -> str:
    """The language, chosen before parsing since help and errors need it. Bad flags are reported later."""
    with suppress(InputError):
        flags = early_flags(argv)
        if flags.lang in LANGUAGES:
            return str(flags.lang)
        if not flags.no_config and (language := config.language_in(flags.config or config.default_path())):
            return language
    return language_of_locale(os.environ)
