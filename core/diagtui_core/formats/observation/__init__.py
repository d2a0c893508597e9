"""Observation runs, as the pi-openviking extension of the Pi agent writes them."""

import re
from pathlib import Path

from diagtui_core.evidence import Evidence, Options
from diagtui_core.formats.format import Format, Joins
from diagtui_core.formats.observation.session_ids import session_hash
from diagtui_core.snapshot import COMPLETE, IN_PROGRESS, INCOMPLETE

_MARKER = re.compile(rb'"schemaVersion"\s*:')


def _open(options: Options) -> Evidence:
    from diagtui_core.formats.observation.run import ObservationRun

    return ObservationRun(options)


FORMAT = Format(
    name="observation",
    recognises=lambda line: _MARKER.search(line) is not None,
    evidence=_open,
    codes=Path(__file__).with_name("codes.toml"),
    joins=Joins("pi", session_hash),
    statuses=(COMPLETE, IN_PROGRESS, INCOMPLETE),
)
