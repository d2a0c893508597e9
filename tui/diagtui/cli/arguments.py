"""Flags and commands, as one table. As in LoopX, a flag may stand before or after the command word."""

import argparse
from pathlib import Path
from typing import Any

from diagtui import __version__
from diagtui.cli.parser import CommandParser
from diagtui_core import formats
from diagtui_core.wording.language import LANGUAGES, N_, _, translator_credit

COMMANDS = {
    "list": N_("every goal and session found, as a table or one line"),
    "explain": N_("how an agent stands and why, and where it first went wrong"),
    "check": N_("a verdict for each: exit 0 when all pass, and 1 when not"),
    "watch": N_("no screen: one line for each change, until stopped"),
    "usage": N_("where time and tokens went, and how much of them into trouble"),
    "report": N_("over all agents: who needs you, what went wrong, and what it cost"),
    "compare": N_("two runs side by side, or a ledger against its session's log"),
    "status": N_("LoopX's projection: stage, counts and signals"),
    "receipt": N_("the format's integrity receipt"),
    "server": N_("a run server's readiness, attention list and metrics"),
    "doctor": N_("what was found on this machine, what is missing, and what to do"),
    "codes": N_("what each reason, signal and finding code means"),
    "completion": N_("print a completion script for a shell"),
}
_USAGES = {"compare": "A B ", "server": "URL ", "doctor": "", "codes": "[CODE] ", "completion": "SHELL "}
_SCREEN = "dashboard"
_JUDGING = (_SCREEN, "watch", "explain", "check", "usage", "compare", "list", "report")
_READING = (*_JUDGING, "status", "receipt")
_FINDING = (*_READING, "doctor")
_CONSENTING = (*_JUDGING, "doctor")
_ASKING = (*_READING, "server")
_CONFIGURED = (*_READING, "codes", "doctor", "server")
_MANY = (_SCREEN, "watch", "check", "list", "report")
_EXAMPLES = {
    "diagtui --agents --reveal": N_("every goal and recent session, live"),
    "diagtui --goal-id X --agents": N_("one goal, and its sessions' own logs"),
    "diagtui old-run.ndjson.gz --replay": N_("scrub through an archived ledger"),
    "ssh HOST tail -c +1 -F FILE | diagtui -": N_("follow another machine"),
    "diagtui watch --agents --fail-on error": N_("wait for the first error"),
    "diagtui list --agents --format line": N_("for a status bar"),
    "diagtui report --agents --since 7d": N_("the week: trouble, and what it cost"),
    "diagtui check --goal-id X --max-time 2h": N_("a gate for a script"),
    "diagtui explain FILE --format markdown": N_("for a bug report"),
    "diagtui status --goal-id X --format json": N_("LoopX's own answer"),
}


class Flag:
    """A flag or an operand, and the commands that take it. `value` names its value; a switch has None."""

    def __init__(self, name: str, value: str | None, commands: tuple[str, ...], text: str, **settings: Any):
        self.name, self.value, self.commands, self.text, self.settings = name, value, commands, text, settings
        if value is None:
            settings.setdefault("action", "store_true")
        elif value:
            settings["metavar"] = value
        if value in ("DIR", "FILE"):
            settings["type"] = user_path


def user_path(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:
        return Path(text)


_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_ON_OFF: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
_MAY_BE_BLANK: dict[str, Any] = {"type": lambda text: text or None}
_STYLES = ["text", "json", "markdown"]
_STYLED = tuple(command for command in COMMANDS if command not in ("list", "report", "watch", "completion"))
_SOURCED = tuple(command for command in _READING if command != "compare")

_OPERANDS = (
    Flag("sources", "SOURCE", _SOURCED, N_("a file, a folder, - for a pipe, or a URL"), nargs="*"),
    Flag("sources", "SOURCE", ("compare",), N_("the two runs; or name either with --goal-id"), nargs="*"),
    Flag("url", "URL", ("server",), N_("the server's address, such as https://runs.example")),
    Flag("code", "CODE", ("codes",), N_("show this code alone"), nargs="?"),
    Flag("shell", "", ("completion",), "", choices=("bash", "zsh", "fish", "tcsh")),
)
_SUBJECTS = (
    Flag("--goal-id", "ID", _FINDING, N_("a LoopX goal; repeat it to see several"), **_REPEATED),
    Flag(
        "--session-id", "ID", _READING, N_("the session to show; for an observation run, a Pi id or its hash")
    ),
    Flag("--agents", None, _CONSENTING, N_("also read the agents' own session logs"), **_ON_OFF),
    Flag("--since", "AGE", _JUDGING, N_("only sessions written this recently: 90m, 24h (default), 7d")),
    Flag("--harness", None, _CONSENTING, N_("also follow DeepSeek Harness's log"), default=None),
    Flag("--harness-home", "DIR", _CONSENTING, N_("the same, with another home than $DSH_HOME or ~/.dsh")),
    Flag("--no-harness", None, _CONSENTING, N_("leave the harness's log alone, whatever the config says")),
    Flag(
        "--project",
        "NAME",
        ("list", "watch", "check", "report"),
        N_("only sessions that work in a folder of this name; repeat it for several"),
        **_REPEATED,
    ),
    Flag("--server", "URL", _MANY, N_("also a run server's health; repeat it for several"), **_REPEATED),
    Flag("--runtime-root", "DIR", _FINDING, N_("look under this LoopX root only")),
    Flag("--registry", "FILE", _FINDING, N_("a LoopX registry that names a root")),
    Flag("--input-format", "", _READING, N_("take this format, and do not guess"), choices=()),
    Flag("--demo", None, (_SCREEN, "watch"), N_("play built-in sessions, from memory")),
)
_JUDGEMENT = (
    Flag(
        "--fail-on", "WHAT", ("check", "watch"), N_("exit 1 on this integrity, severity or code"), **_REPEATED
    ),
    Flag("--max-tokens", "N", _JUDGING, N_("a budget of input and output, without cache reads"), type=int),
    Flag("--max-cost", "USD", _JUDGING, N_("a budget in US dollars, at list prices"), type=float),
    Flag("--max-time", "AGE", _JUDGING, N_("a budget of time, such as 2h")),
    Flag(
        "--as-of",
        "TIME",
        (*_JUDGING, "status"),
        N_("judge as if it were this ISO time; later events still count"),
    ),
    Flag(
        "--until",
        "TIME",
        ("status", "explain", "check", "usage", "report"),
        N_("count only events up to this time"),
    ),
)
_OBSERVATION = (
    Flag("--stage-registry", "FILE", _READING, N_("the extension's stage registry, as JSON")),
    Flag("--expect", "FILE", _READING, N_("records that must be present")),
    Flag("--evidence-sha256", "HASH", _READING, N_("the hash that the file must have")),
)
_URLS = (
    Flag("--header", "'NAME: VALUE'", _ASKING, N_("send this header"), **_REPEATED),
    Flag("--header-env", "NAME=VARIABLE", _ASKING, N_("take its value from the environment"), **_REPEATED),
)
_OUTPUT = (
    Flag("--format", "", _STYLED, N_("how to print"), choices=_STYLES),
    Flag("--format", "", ("list",), N_("how to print; line is for a status bar"), choices=[*_STYLES, "line"]),
    Flag("--format", "", ("report",), N_("how to print"), choices=[*_STYLES, "csv"]),
    Flag("--format", "", ("watch",), N_("how to print each line"), choices=["text", "json"]),
    Flag("--with-receipt", None, ("status",), N_("add the integrity receipt")),
    Flag(
        "--reveal",
        None,
        (_SCREEN, "explain", "check", "list", "watch", "report"),
        N_("also show titles, commands, the end of outputs and the last answer"),
        **_ON_OFF,
    ),
    Flag("--replay", None, (_SCREEN,), N_("start in replay")),
    Flag(
        "--theme",
        "NAME",
        (_SCREEN,),
        N_("dark, light, high-contrast, colorblind, or one of your own"),
        **_MAY_BE_BLANK,
    ),
    Flag("--bell", None, (_SCREEN,), N_("ring for each new problem and finished turn"), **_ON_OFF),
    Flag(
        "--notify", None, (_SCREEN,), N_("tell the desktop of each new problem and finished turn"), **_ON_OFF
    ),
    Flag("--ascii", None, _READING, N_("draw with ASCII only"), **_ON_OFF),
    Flag(
        "--lang",
        "",
        (_SCREEN, *COMMANDS),
        N_("the language; by default the config's, or the locale's"),
        choices=LANGUAGES,
    ),
    Flag(
        "--timezone", "ZONE", _ASKING, N_("local, UTC, +05:30 or a name such as Europe/Oslo"), **_MAY_BE_BLANK
    ),
)
_SETTINGS = (
    Flag("--config", "FILE", _CONFIGURED, N_("use this config file")),
    Flag("--no-config", None, _CONFIGURED, N_("read no config file")),
    Flag("--config-path", None, (_SCREEN,), N_("print the config file's path")),
)
_GROUPS = {
    N_("what to read"): _SUBJECTS,
    N_("how to judge"): _JUDGEMENT,
    N_("how to show"): _OUTPUT,
    N_("observation runs"): _OBSERVATION,
    N_("URLs"): _URLS,
    N_("config"): _SETTINGS,
}
FLAGS = [flag for group in _GROUPS.values() for flag in group]


def early_flags(argv: list[str]) -> argparse.Namespace:
    """Parses only the flags that settle the language, and ignores the others."""
    parser = CommandParser(add_help=False)
    parser.add_argument("--lang")
    parser.add_argument("--config", type=user_path)
    parser.add_argument("--no-config", action="store_true")
    return parser.parse_known_args(argv)[0]


def parse(argv: list[str]) -> argparse.Namespace:
    command, rest = _split_command(_with_offsets_joined(argv))
    parser = command_parser(command)
    absent = {flag.name[2:].replace("-", "_"): flag.settings.get("default") for flag in FLAGS}
    args, unknown = parser.parse_known_intermixed_args(rest)
    if unknown:
        # Only the flag is named: what follows a mistyped --header is a credential.
        named = unknown[0].partition("=")[0] if unknown[0].startswith("-") else _("one argument too many")
        parser.error(_("not understood: {what}").format(what=named))
    return argparse.Namespace(**{**absent, **vars(args), "command": command})


def _with_offsets_joined(argv: list[str]) -> list[str]:
    """argparse would take the -08:00 after --timezone for a flag."""
    words: list[str] = []
    for word in argv:
        is_offset = words[-1:] == ["--timezone"] and word.startswith("-") and word[1:2].isdigit()
        words.append(f"{words.pop()}={word}" if is_offset else word)
    return words


def _split_command(argv: list[str]) -> tuple[str | None, list[str]]:
    with_value = {flag.name for flag in FLAGS if flag.value is not None}
    words = iter(enumerate(argv))
    for index, word in words:
        if word in with_value:
            next(words, None)
        elif word in COMMANDS:
            return word, argv[:index] + argv[index + 1 :]
        elif word in ("-", "--") or not word.startswith("-"):
            break
    return None, argv


def command_parser(command: str | None) -> CommandParser:
    flags = _("flags")
    if command:
        parser = CommandParser(prog=f"diagtui {command}", description=_(COMMANDS[command]))
        operands = _USAGES.get(command, "[SOURCE ...] ")
        parser.usage = f"%(prog)s {operands}[{flags}]"
    else:
        usage = f"diagtui [COMMAND] [SOURCE ...] [{flags}]"
        parser = CommandParser(prog="diagtui", usage=usage, description=_opening(), epilog=_closing())
    add_operands(parser, command)
    add_flags(parser, command)
    return parser


def _opening() -> str:
    listed = (f"  {name:<12}{_(text)}" for name, text in COMMANDS.items())
    return "\n".join(
        (_("A read-only dashboard for AI agents' ledgers and logs."), "", _("commands:"), *listed)
    )


def _closing() -> str:
    lines = (
        _("examples:"),
        *(f"  {line:<43}{_(text)}" for line, text in _EXAMPLES.items()),
        "",
        _("exit codes: 0 done, 1 a check failed, 2 usage or read error, 70 internal error"),
        _("`diagtui COMMAND --help` lists a command's flags."),
        translator_credit(),
    )
    return "\n".join(lines).rstrip()


def add_operands(parser: argparse.ArgumentParser, command: str | None) -> None:
    for operand in _OPERANDS:
        if (command or _SCREEN) in operand.commands:
            parser.add_argument(operand.name, help=operand.text and _(operand.text), **operand.settings)


def add_flags(parser: argparse.ArgumentParser, command: str | None) -> None:
    for title, flags in _GROUPS.items():
        group = parser.add_argument_group(_(title))
        for flag in flags:
            if (command or _SCREEN) in flag.commands:
                action = group.add_argument(flag.name, help=_(flag.text), **flag.settings)
                if flag.name == "--input-format":
                    # Asked only now, since a program may have added a format of its own.
                    action.choices = [name for name in formats.names() if name != "server"]
    if command is None:
        parser.add_argument(
            "--version",
            action="version",
            version=f"diagtui {__version__}",
            help=_("show program's version number and exit"),
        )
