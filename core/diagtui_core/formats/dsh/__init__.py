"""The DeepSeek Harness's session log, formats 3 and 4."""

from diagtui_core.agent.parsing import fields_of
from diagtui_core.formats.dsh.home import HOST
from diagtui_core.formats.format import Format, imported_late
from diagtui_core.wording.language import N_


def _recognises(line: bytes) -> bool:
    fields = fields_of(line)
    # Pi's header has the same type, and a `timestamp`.
    is_header = fields.get("type") == "session" and "version" in fields and "timestamp" not in fields
    return is_header or fields.keys() >= {"type", "seq", "time", "data"}


FORMAT = Format(
    name="dsh",
    title="harness",
    recognises=_recognises,
    parser=imported_late(f"{__name__}.parser", "DshParser"),
    host=HOST,
    chained=True,
    blind_spots=(
        N_("A reply in progress, or a running tool's output"),
        N_("Whether a background job is progressing, or died with its process"),
    ),
)
