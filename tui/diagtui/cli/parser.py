"""argparse, made to speak our language and to fail with one line."""

import argparse
import re
from typing import Any, NoReturn

from diagtui.cli.output import say_verbatim, width_of
from diagtui_core.errors import InputError
from diagtui_core.wording.language import N_, _, ngettext

# Python ships no translation of argparse, so those of its messages that can show are in our catalogue.
vars(argparse).update(_=_, ngettext=ngettext)
ARGPARSE_MESSAGES = (
    N_("usage: "),
    N_("positional arguments"),
    N_("options"),
    N_("show this help message and exit"),
    N_("argument %(argument_name)s: %(message)s"),
    N_("expected one argument"),
    N_("ignored explicit argument %r"),
    N_("invalid %(type)s value: %(value)r"),
    N_("invalid choice: %(value)r (choose from %(choices)s)"),
    N_("the following arguments are required: %s"),
)


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def _split_lines(self, text: str, width: int) -> list[str]:
        """textwrap counts characters, and breaks only at spaces."""
        if text.isascii():
            return super()._split_lines(text, width)
        from diagtui_core.wording.chinese import words_of

        lines = [""]
        for word in words_of(text):
            if lines[-1] and not word.isspace() and width_of(lines[-1] + word) > width:
                lines.append("")
            lines[-1] += word
        return [line.rstrip() for line in lines]


class CommandParser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break with tomorrow's new flag.
        super().__init__(allow_abbrev=False, formatter_class=_Formatter, **settings)

    def print_help(self, file: Any = None) -> None:
        # The colon after a heading is argparse's own, and no message.
        say_verbatim(re.sub(r"(?m)(?<=[^ -~]):$", "：", self.format_help().removesuffix("\n")), file)

    def error(self, message: str) -> NoReturn:
        raise InputError(_("{error} (see {command} --help)").format(error=message, command=self.prog))
