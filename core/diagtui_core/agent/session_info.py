"""What a log says of its own session: its id, where it works, and where its title stands."""

from pathlib import PurePosixPath

from msgspec import Struct


class SessionInfo(Struct):
    """A parser fills this in as it reads. All but `version` is as written, so screen it before showing it."""

    id: str | None = None
    # For a subagent's log: the session that started it.
    parent: str | None = None
    # What its parent's log calls it, where that is not its id.
    alias: str | None = None
    # Of the host.
    version: str | None = None
    # The folder in which the session works. Only its last part is ever shown.
    folder: str | None = None
    branch: str | None = None
    # Its permission mode shows no prompt, and so neither do its subagents.
    never_asks: bool = False
    # The title is text, so only its line is kept.
    title_line: int | None = None

    @property
    def project(self) -> str | None:
        """The folder's own name. Hosts write whole paths, on Windows too; anything else may be any text."""
        path = (self.folder or "").replace("\\", "/")
        return (PurePosixPath(path).name or None) if "/" in path else None
