"""Flags and commands, as one table. As in LoopX, a flag may stand before or after the command word."""

import argparse
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from diagtui import __version__
from diagtui_core import formats
from diagtui_core.errors import InputError

COMMANDS = {
    "status": "LoopX's projection: stage, counts and signals",
    "receipt": "the format's integrity receipt",
    "explain": "visibility and findings, beside the contract's answer",
    "check": "exit 0 when all is well, and 1 when not",
    "usage": "where time and tokens went, and how much of them into trouble",
    "compare": "two runs side by side, or a ledger against its session's log",
    "list": "every goal found, as a table, or one line for a status bar",
    "watch": "no screen: one line for each change, until stopped",
    "server": "a run server's readiness, attention list and metrics",
    "doctor": "what was found on this machine, what is missing, and what to do",
    "codes": "what each reason, signal and finding code means",
    "completion": "print a completion script for a shell",
}
SHELLS = ("bash", "zsh", "fish", "tcsh")
_SCREEN = "dashboard"
_JUDGING = (_SCREEN, "watch", "explain", "check", "usage", "compare", "list")
_READING = (*_JUDGING, "status", "receipt")
_EXAMPLES = """\
examples:
  diagtui                                    every goal, live
  diagtui --goal-id X --harness              one goal, and inside its running turn
  diagtui old-run.ndjson.gz --replay         scrub through an archived ledger
  ssh HOST tail -c +1 -F FILE | diagtui -    watch another machine
  diagtui status --goal-id X --format json   LoopX's own answer
  diagtui explain FILE --format markdown     for a bug report
  diagtui check --goal-id X --fail-on tool_loop

exit codes: 0 done, 1 check failed, 2 usage or read error, 70 internal error
`diagtui COMMAND --help` lists a command's flags."""


class Flag(NamedTuple):
    name: str
    commands: tuple[str, ...]
    help: str
    settings: dict[str, Any]


def _flag(name: str, value: str | None, commands: tuple[str, ...], text: str, **settings: Any) -> Flag:
    if value in ("DIR", "FILE"):
        settings["type"] = user_path
    if "choices" not in settings:
        settings = {"metavar": value, **settings} if value else {"action": "store_true", **settings}
    return Flag(name, commands, text, settings)


def user_path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:
        return Path(text)


FLAGS = (
    _flag(
        "--goal-id",
        "ID",
        (*_READING, "doctor"),
        "a LoopX goal; repeat it to see several",
        action="append",
        default=[],
    ),
    _flag("--runtime-root", "DIR", (*_READING, "doctor"), "look under this LoopX root only"),
    _flag("--registry", "FILE", (*_READING, "doctor"), "a LoopX registry that names a root"),
    _flag("--session-id", "ID", _READING, "the session to show; for an observation run, a Pi id or its hash"),
    _flag(
        "--input-format",
        "",
        _READING,
        "do not recognise the format, but take this",
        choices=[name for name in formats.names() if name != "server"],
    ),
    _flag(
        "--as-of", "TIME", (*_JUDGING, "status"), "fix the clock at an ISO time with a zone; filters nothing"
    ),
    _flag(
        "--until", "TIME", ("status", "explain", "check", "usage"), "count only the events up to this time"
    ),
    _flag("--with-receipt", None, ("status",), "add the integrity receipt"),
    _flag(
        "--fail-on", "WHAT", ("check", "watch"), "an integrity status, a severity or a code", action="append"
    ),
    _flag(
        "--format",
        "",
        tuple(command for command in COMMANDS if command not in ("list", "watch", "completion")),
        "how to print",
        choices=["text", "json", "markdown"],
    ),
    _flag("--format", "", ("list",), "how to print", choices=["text", "json", "markdown", "line"]),
    _flag("--format", "", ("watch",), "how to print", choices=["text", "json"]),
    _flag("--replay", None, (_SCREEN,), "start in replay"),
    _flag("--demo", None, (_SCREEN, "watch"), "play built-in sessions, from memory"),
    _flag(
        "--agents",
        None,
        (*_JUDGING, "doctor"),
        "also read the agents' own session logs (metadata only)",
        action=argparse.BooleanOptionalAction,
    ),
    _flag(
        "--since", "AGE", _JUDGING, "with --agents, sessions written this recently: 90m, 24h (default), 7d"
    ),
    _flag(
        "--max-tokens", "N", _JUDGING, "a budget of input and output tokens, without cache reads", type=int
    ),
    _flag("--max-time", "AGE", _JUDGING, "a budget of time, such as 2h"),
    _flag("--harness", None, (*_JUDGING, "doctor"), "also follow the harness's own log (metadata only)"),
    _flag(
        "--harness-home", "DIR", (*_JUDGING, "doctor"), "the same, with another home than $DSH_HOME or ~/.dsh"
    ),
    _flag(
        "--no-harness", None, (*_JUDGING, "doctor"), "leave the harness's log alone, whatever the config says"
    ),
    _flag("--stage-registry", "FILE", _READING, "observation runs: the extension's stage registry, as JSON"),
    _flag("--expect", "FILE", _READING, "observation runs: records that must be present"),
    _flag("--evidence-sha256", "HASH", _READING, "observation runs: the hash that the file must have"),
    _flag(
        "--server",
        "URL",
        (_SCREEN, "watch", "check", "list"),
        "also a run server's health; repeat it for several",
        action="append",
        default=[],
    ),
    _flag(
        "--header",
        "'NAME: VALUE'",
        (*_READING, "server"),
        "URLs: send this header",
        action="append",
        default=[],
    ),
    _flag(
        "--header-env",
        "NAME=VARIABLE",
        (*_READING, "server"),
        "URLs: take a header's value from the environment",
        action="append",
        default=[],
    ),
    _flag("--theme", "NAME", (_SCREEN,), "dark, light, high-contrast, colorblind, or one of your own"),
    _flag("--bell", None, (_SCREEN,), "ring for each new problem", action=argparse.BooleanOptionalAction),
    _flag("--ascii", None, _READING, "draw with ASCII only", action=argparse.BooleanOptionalAction),
    _flag("--timezone", "ZONE", (*_READING, "server"), "local, UTC, +05:30 or a name such as Europe/Oslo"),
    _flag("--config", "FILE", (*_READING, "codes", "doctor", "server"), "use this config file"),
    _flag("--no-config", None, (*_READING, "codes", "doctor", "server"), "read no config file"),
    _flag("--config-path", None, (_SCREEN,), "print the config file's path"),
)


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break with tomorrow's new flag.
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def parse(argv: list[str]) -> argparse.Namespace:
    command, rest = _split_command(_with_offsets_joined(argv))
    parser = command_parser(command)
    absent = {flag.name[2:].replace("-", "_"): flag.settings.get("default") for flag in FLAGS}
    args, unknown = parser.parse_known_intermixed_args(rest)
    if unknown:
        # Only the flag is named: what follows a mistyped --header is a credential.
        named = unknown[0].partition("=")[0] if unknown[0].startswith("-") else "one argument too many"
        parser.error(f"not understood: {named}")
    return argparse.Namespace(**{**absent, **vars(args), "command": command})


def _with_offsets_joined(argv: list[str]) -> list[str]:
    """argparse would take the -08:00 after --timezone for a flag."""
    words: list[str] = []
    for word in argv:
        is_offset = words[-1:] == ["--timezone"] and word.startswith("-") and word[1:2].isdigit()
        words.append(f"{words.pop()}={word}" if is_offset else word)
    return words


def _split_command(argv: list[str]) -> tuple[str | None, list[str]]:
    with_value = {flag.name for flag in FLAGS if "metavar" in flag.settings or "choices" in flag.settings}
    words = iter(enumerate(argv))
    for index, word in words:
        if word in with_value:
            next(words, None)
        elif word in COMMANDS:
            return word, argv[:index] + argv[index + 1 :]
        elif word in ("-", "--") or not word.startswith("-"):
            break
    return None, argv


def command_parser(command: str | None) -> Parser:
    if command:
        parser = Parser(prog=f"diagtui {command}", description=COMMANDS[command])
    else:
        listed = "\n".join(f"  {name:<12}{text}" for name, text in COMMANDS.items())
        parser = Parser(
            prog="diagtui",
            usage="diagtui [COMMAND] [SOURCE ...] [flags]",
            description=f"A read-only dashboard for AI agents' diagnostic ledgers.\n\ncommands:\n{listed}",
            epilog=_EXAMPLES,
        )
    add_positionals(parser, command)
    add_flags(parser, command)
    return parser


def add_positionals(parser: argparse.ArgumentParser, command: str | None) -> None:
    if command == "codes":
        parser.add_argument("code", nargs="?", metavar="CODE", help="show this code alone")
    elif command == "compare":
        parser.add_argument(
            "sources", nargs="*", metavar="SOURCE", help="A and B; a --goal-id follows a file"
        )
    elif command == "completion":
        parser.add_argument("shell", choices=SHELLS)
    elif command == "server":
        parser.add_argument("url", metavar="URL", help="the server's address, such as https://runs.example")
    elif command != "doctor":
        parser.add_argument(
            "sources", nargs="*", metavar="SOURCE", help="a file, a folder, - for a pipe, or a URL"
        )


def add_flags(parser: argparse.ArgumentParser, command: str | None) -> None:
    for flag in FLAGS:
        if (command or _SCREEN) in flag.commands:
            parser.add_argument(flag.name, help=flag.help, **flag.settings)
    if command is None:
        parser.add_argument("--version", action="version", version=f"diagtui {__version__}")
