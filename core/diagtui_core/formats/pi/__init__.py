"""Pi's session log, formats 1 to 3."""

from diagtui_core.agent.parsing import fields_of
from diagtui_core.formats.format import Format, imported_late
from diagtui_core.formats.pi.home import HOST
from diagtui_core.wording.language import N_


def _recognises(line: bytes) -> bool:
    fields = fields_of(line)
    is_header = fields.get("type") == "session" and fields.keys() >= {"id", "timestamp"}
    return is_header or fields.keys() >= {"type", "id", "parentId", "timestamp"}


FORMAT = Format(
    name="pi",
    recognises=_recognises,
    parser=imported_late(f"{__name__}.parser", "PiParser"),
    host=HOST,
    blind_spots=(
        N_("Whether its process is alive: a killed one looks like a hung call"),
        N_("A reply in progress, or a running tool's output"),
        N_("The size of the context window"),
        N_("Approvals, questions, subagents and background jobs that an extension adds"),
    ),
)
