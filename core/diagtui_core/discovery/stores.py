"""A database that the user named, which stands for the sessions in it."""

from pathlib import Path

from diagtui_core import formats
from diagtui_core.errors import InputError
from diagtui_core.formats.format import Store
from diagtui_core.sources.sqlite import is_database
from diagtui_core.wording.language import _
from diagtui_core.wording.text import labelled


def log_named(path: Path, session: str | None) -> Path:
    """The log that a path means: itself, or a session's if it is `DATABASE` or `DATABASE/SESSION`."""
    if not is_database(path):
        if not is_database(path.parent):
            return path
        path, session = path.parent, path.name
    store, logs = logs_stored_in(path)
    # Tables show only the end of a long id.
    matching = [log for log in logs if log.name.endswith((session or "").lstrip("…"))]
    if len(matching) == 1:
        return matching[0]
    if session and not matching and "/" not in session:
        return store.log_of(path.absolute(), session)
    message = _("{path} holds {count:,} sessions; pick one with --session-id. `diagtui list` shows them")
    raise InputError(message.format(path=path, count=len(logs)))


def logs_stored_in(database: Path) -> tuple[Store, list[Path]]:
    """Raises `InputError` if it cannot be read as any host's."""
    cause = ""
    for store in (known.host.store for known in formats.every() if known.host and known.host.store):
        try:
            return store, store.logs_in(database)
        except InputError as error:
            cause = str(error)
    raise InputError(labelled(str(database), cause))
