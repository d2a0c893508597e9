"""`diagtui` without a command: prepares the terminal, and runs the dashboard."""

import os
import sys
from argparse import Namespace
from difflib import get_close_matches
from typing import TYPE_CHECKING

from msgspec.structs import replace

from diagtui.cli.arguments import COMMANDS
from diagtui.cli.request import Request
from diagtui.config import config_message
from diagtui_core.errors import InputError
from diagtui_core.wording.language import _
from diagtui_core.wording.text import listing
from diagtui_themes import load_themes

# Textual reads the environment as it is imported, so the dashboard is imported once that is prepared.
if TYPE_CHECKING:
    from diagtui.ui.launch import Launch

# With these set, Textual would write logs and screenshots, or connect to its development console.
_TEXTUAL_WRITERS = ("TEXTUAL", "TEXTUAL_DEBUG", "TEXTUAL_LOG", "TEXTUAL_SCREENSHOT")


def run(args: Namespace) -> int:
    request = Request(args)
    if "-" in args.sources:
        if os.isatty(0):
            raise InputError(_("- reads a pipe, and nothing is piped in"))
        request.pipe = os.dup(0)
    _refuse_mistyped_command(args.sources)
    for name in _TEXTUAL_WRITERS:
        os.environ.pop(name, None)
    # Textual paints at most this often; its default adds up to 16 ms to an append's way to the screen.
    os.environ.setdefault("TEXTUAL_FPS", "240")
    launch = launch_for(request)
    _attach_terminal()
    from diagtui.ui.app import Dashboard

    return Dashboard(launch).run_to_exit_code()


def launch_for(request: Request) -> "Launch":
    """Everything that the dashboard starts with, from the flags and the config."""
    args, settings = request.args, request.config
    library = load_themes(request.config_path.parent / "themes" if request.config_path else None)
    theme = settings.theme
    if theme not in library.themes:
        message = _("theme {theme} is not one of {known}").format(
            theme=theme, known=listing(library.themes, None)
        )
        raise InputError(library.problems.get(theme) or message)
    from diagtui.ui.keymap import keys_in_force
    from diagtui.ui.launch import Launch

    try:
        keymap = keys_in_force(settings.keymap)
    except InputError as error:
        raise InputError(config_message(request.config_path, error)) from None
    scheduler, clock = request.scheduler_to_follow()
    # The demo shows logs of its own, so there is no consent to ask for, and no text to hide.
    request.logs.agents |= bool(args.demo)
    return Launch(
        scheduler,
        clock,
        request.logs,
        library,
        keymap,
        replace(settings, reveal=args.reveal is not False) if args.demo else settings,
        opening=scheduler.subjects[0] if request.is_single else None,
        machine_wide=not (args.sources or args.goal_id or args.demo),
        replay=args.replay,
        config_path=request.config_path,
        notes=tuple(request.notes),
    )


def _refuse_mistyped_command(sources: list[str]) -> None:
    """Refuses a near miss of a command's name. The dashboard would wait for such a file to appear."""
    if sources and sources[0].isalpha() and not os.path.lexists(sources[0]):
        for command in get_close_matches(sources[0], COMMANDS, n=1, cutoff=0.75):
            message = _("{word} is neither a file nor a command; did you mean {command}?")
            raise InputError(message.format(word=sources[0], command=command))


def _attach_terminal() -> None:
    """Puts the terminal on the standard descriptors: Textual reads keys from 0 and draws on 2."""
    no_terminal = InputError(
        _("the dashboard needs a terminal; `diagtui explain` and `diagtui list` print instead")
    )
    if not sys.stderr.isatty():
        raise no_terminal
    if not os.isatty(0):
        try:
            terminal = os.open("/dev/tty", os.O_RDONLY)
        except OSError:
            raise no_terminal from None
        os.dup2(terminal, 0)
        os.close(terminal)
    # Textual measures the terminal on descriptor 1, which the dashboard has no other use for.
    os.dup2(2, 1)
