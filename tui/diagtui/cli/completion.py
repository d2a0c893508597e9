"""`diagtui completion SHELL`."""

from argparse import Namespace

import shtab

from diagtui.cli.arguments import COMMANDS, add_flags, add_operands
from diagtui.cli.output import say_verbatim
from diagtui.cli.parser import CommandParser
from diagtui_core.wording.language import _


def run(args: Namespace) -> int:
    root = CommandParser(prog="diagtui")
    add_flags(root, None)
    commands = root.add_subparsers()
    parsers = {name: commands.add_parser(name, help=_(text)) for name, text in COMMANDS.items()}
    for name, parser in parsers.items():
        add_operands(parser, name)
        add_flags(parser, name)
    kinds = {"FILE": shtab.FILE, "SOURCE": shtab.FILE, "DIR": shtab.DIRECTORY}
    for parser in (root, *parsers.values()):
        for action in parser._actions:
            if action.metavar in kinds:
                vars(action)["complete"] = kinds[action.metavar]
    say_verbatim(shtab.complete(root, args.shell))
    return 0
