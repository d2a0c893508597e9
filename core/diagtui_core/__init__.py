"""Reads and reduces evidence. Knows no terminal, writes nothing and never reads the clock."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from diagtui_core.evidence import Options
    from diagtui_core.subjects.subject import Subject


def read(path: str | PathLike[str], options: "Options | None" = None) -> "Subject":
    """Reads a file of any format to its end; for a session log, its subagents' logs too."""
    from msgspec.structs import replace

    from diagtui_core.discovery.stores import log_named
    from diagtui_core.errors import InputError
    from diagtui_core.evidence import Options
    from diagtui_core.reading import Reading
    from diagtui_core.sources.opening import path_source
    from diagtui_core.sources.stored import StoredLog
    from diagtui_core.subjects.subject import Subject

    options = options or Options()
    if isinstance(log := log_named(Path(path), options.session_id), StoredLog):
        options = replace(options, session_id=None)
    subject = Subject(Reading(path_source(log, follow=False), options))
    subject.read_all()
    if (trouble := subject.main.trouble) and trouble.prevents_reading:
        raise InputError(trouble.message)
    return subject
