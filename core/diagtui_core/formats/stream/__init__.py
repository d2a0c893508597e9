"""AI SDK run streams: the UI message stream, as server-sent events."""

from diagtui_core.evidence import Evidence, Options
from diagtui_core.formats.stream.run_stream import RunStream


def open_evidence(options: Options) -> Evidence:
    return RunStream(options)
