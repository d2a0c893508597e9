"""Pi's session log, formats 1 to 3."""

from diagtui_core.agent.parsing import fields_of
from diagtui_core.formats.format import Format, imported_late
from diagtui_core.formats.pi.home import HOST
from diagtui_core.wording.language import N_


def _recognises(line: bytes) -> bool:
    fields = fields_of(line)
    if not fields.keys() >= {"type", "id", "timestamp"}:
        return False
    if fields["type"] == "session":
        return "cwd" in fields or "version" in fields
    # Other programs' lines have the same outer fields.
    message = fields.get("message")
    is_message = fields["type"] == "message" and "parentId" in fields and isinstance(message, dict)
    return is_message and any(mark in fields["message"] for mark in ("stopReason", "toolCallId"))


FORMAT = Format(
    name="pi",
    recognises=_recognises,
    parser=imported_late(f"{__name__}.parser", "PiParser"),
    host=HOST,
    blind_spots=(
        N_("Whether its process is alive: a killed one looks like a hung call"),
        N_("A reply in progress, or a running tool's output"),
        N_("The size of the context window"),
        N_("A script's own calls, until it ends"),
        N_("Whether a person or a program aborted a turn"),
        N_("Approvals, questions and background jobs that an extension adds, and subagents that keep no log"),
    ),
)
