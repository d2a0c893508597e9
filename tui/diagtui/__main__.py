"""The entry point: turns every way of ending into one line and an exit code."""

import atexit
import gc
import os
import signal
import sys

USAGE_OR_READ_ERROR = 2
INTERNAL_ERROR = 70


def main(argv: list[str] | None = None) -> int:
    if sys.platform == "win32":
        print("diagtui: native Windows is not supported; run diagtui inside WSL", file=sys.stderr)
        return USAGE_OR_READ_ERROR
    _replace_closed_streams()
    # Read-only covers Python's own cache too.
    sys.dont_write_bytecode = True
    # Imports and decoding make many objects and few cycles, so frequent collections only cost time.
    # The older generations follow sooner in return, or closed screens would pile up.
    gc.set_threshold(20_000, 1, 1)
    # Taking every class and function apart on the way out would only cost time.
    atexit.register(gc.freeze)
    from diagtui.cli import run
    from diagtui.cli.output import flush, note
    from diagtui_core.errors import InputError
    from diagtui_core.wording.language import _

    try:
        try:
            return run(sys.argv[1:] if argv is None else argv)
        finally:
            # Also after --help, which leaves by SystemExit.
            flush()
    except InputError as error:
        note(str(error))
        return USAGE_OR_READ_ERROR
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if isinstance(error, FileNotFoundError) and _has_lost_its_folder():
            note(_("the working folder no longer exists; run diagtui from another"))
            return USAGE_OR_READ_ERROR
        note(_format_internal_error(error))
        return INTERNAL_ERROR


def _replace_closed_streams() -> None:
    """Opens /dev/null for each closed standard stream, so that no other file gets its descriptor."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            nowhere = open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123, SIM115
            setattr(sys, name, nowhere)
            setattr(sys, f"__{name}__", nowhere)


def _has_lost_its_folder() -> bool:
    """No relative path can then be made absolute, wherever that is tried."""
    try:
        os.getcwd()  # noqa: PTH109
    except FileNotFoundError:
        return True
    return False


def _format_internal_error(error: Exception) -> str:
    """The error's type and place only: its message and variables could hold a file's content."""
    import traceback

    from diagtui_core.wording.language import _

    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " < ".join(
        f"{frame.filename.rpartition(os.sep)[2]}:{frame.lineno}" for frame in reversed(frames)
    )
    return _("internal error: {kind} at {places}").format(kind=type(error).__name__, places=places)


if __name__ == "__main__":
    sys.exit(main())
