"""AI SDK run streams: the UI message stream, as server-sent events."""

import re
from pathlib import Path

from diagtui_core.evidence import Evidence, Options
from diagtui_core.formats.format import Format
from diagtui_core.snapshot import COMPLETE, IN_PROGRESS, INCOMPLETE

_MARKER = re.compile(rb"(?:\xef\xbb\xbf)?(?:data: ?[\[{]|: ?(?:stream-open|keep-alive))")


def _open(options: Options) -> Evidence:
    from diagtui_core.formats.stream.run_stream import RunStream

    return RunStream(options)


FORMAT = Format(
    name="stream",
    recognises=lambda line: _MARKER.match(line) is not None,
    evidence=_open,
    codes=Path(__file__).with_name("codes.toml"),
    statuses=(COMPLETE, IN_PROGRESS, INCOMPLETE),
)
