"""All that the dashboard is started with."""

from pathlib import Path

from msgspec import Struct

from diagtui.clock import Clock
from diagtui.config import Config
from diagtui.ui.keymap import Keymap
from diagtui_core.discovery.access import LogAccess
from diagtui_core.monitor.scheduler import ReadScheduler
from diagtui_core.subjects.subject import Subject
from diagtui_themes import ThemeLibrary


class Launch(Struct, frozen=True):
    scheduler: ReadScheduler
    clock: Clock
    logs: LogAccess
    library: ThemeLibrary
    keymap: Keymap
    # The saved settings, with the flags laid over them.
    config: Config
    # The one goal or session to show. Without it there is a table of all.
    opening: Subject | None = None
    # The table is of the whole machine, and not of what was named.
    machine_wide: bool = False
    replay: bool = False
    # None when settings may not be saved.
    config_path: Path | None = None
    # Shown as toasts at the start.
    notes: tuple[str, ...] = ()
