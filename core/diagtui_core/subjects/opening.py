"""What the user said about how to read and what may be opened, and the opening of a main file with it."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from diagtui_core.discovery.access import LogAccess
from diagtui_core.evidence import Options
from diagtui_core.formats.loopx.goals.bindings import Bindings
from diagtui_core.formats.loopx.goals.source import GoalSource
from diagtui_core.formats.loopx.naming import SUFFIX
from diagtui_core.reading import Reading
from diagtui_core.sources import Source
from diagtui_core.sources.file import FileSource
from diagtui_core.sources.frames import FrameChain
from diagtui_core.sources.opening import path_source
from diagtui_core.sources.stored import StoredLog


def is_plain_file(source: Source) -> bool:
    """Not a ledger, which brings goals to light and takes sessions as its own, and not read by a thread."""
    return (
        (type(source) in (FileSource, FrameChain) or isinstance(source.path, StoredLog))
        and source.path is not None
        and SUFFIX not in source.path.suffixes
    )


class FileOpener(Struct, frozen=True, kw_only=True):
    options: Options
    logs: LogAccess
    follow: bool
    # Where ledgers lie, and what LoopX says of its goals.
    ledger_folders: Callable[[], list[Path]]
    bindings: Callable[[], Bindings]
    # The one of those folders to which a registry sends LoopX.
    registered_folder: Callable[[], Path | None] = lambda: None
    input_format: str | None = None
    # The session that the environment pins a goal's observer to.
    observed: Callable[[str | None], str | None] = lambda _goal: None
    # Logs last written before this time are left unopened.
    oldest: Callable[[], int] | None = None
    # A goal with no session is offered those that have worked in its folder since this time.
    guess_since: Callable[[], int] | None = None

    def open(self, source: Source, input_format: str | None = None, goal: str | None = None) -> Reading:
        known = input_format or self.input_format or (self.logs.host_of(source.path) if source.path else None)
        return Reading(source, replace(self.options, goal_id=goal), known)

    def ledger(self, goal: str) -> Reading:
        source = GoalSource(
            goal,
            self.ledger_folders(),
            self.registered_folder(),
            follow=self.follow,
            goals_in_registries=lambda: self.bindings().goals(0),
        )
        return self.open(source, "loopx", goal)

    def file(self, path: Path, input_format: str | None = None, goal: str | None = None) -> Reading:
        return self.open(path_source(path, follow=self.follow), input_format, goal)
