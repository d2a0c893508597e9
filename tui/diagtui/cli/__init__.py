"""The command line. Only `dashboard` loads Textual."""

import gc
from importlib import import_module

from diagtui.cli.arguments import parse
from diagtui.cli.language import is_for_programs, language_wanted
from diagtui.cli.output import say
from diagtui.config import default_path
from diagtui_core.wording.language import speak

# Each command's module offers `run(args)`, and is imported only when it is asked for.
_MODULES = {None: "dashboard", "status": "contract", "receipt": "contract", "list": "goals"}


def run(argv: list[str]) -> int:
    speak(language_wanted(argv))
    args = parse(argv)
    if is_for_programs(args):
        speak("en")
    if args.config_path:
        say(str(args.config or default_path()))
        return 0
    if args.command not in (None, "watch"):
        # It ends soon, and would not gain by a collection in the midst of its imports.
        gc.set_threshold(200_000)
    module = import_module(f"diagtui.cli.{_MODULES.get(args.command, args.command)}")
    code: int = module.run(args)
    return code
