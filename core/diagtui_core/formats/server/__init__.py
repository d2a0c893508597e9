"""A run server's own health: its readiness, attention list and metrics."""

from pathlib import Path

from diagtui_core.evidence import Evidence, Options
from diagtui_core.formats.format import Format
from diagtui_core.formats.server.poll import PARTIAL
from diagtui_core.snapshot import COMPLETE, INCOMPLETE


def _open(options: Options) -> Evidence:
    from diagtui_core.formats.server.health import Health

    return Health(options)


FORMAT = Format(
    name="server",
    # It is asked for, and is never a file.
    recognises=lambda _line: False,
    evidence=_open,
    codes=Path(__file__).with_name("codes.toml"),
    statuses=(COMPLETE, PARTIAL, INCOMPLETE),
)
