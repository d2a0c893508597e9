"""Claude Code's session log, from version 1.0 on."""

from diagtui_core.agent.parsing import fields_of
from diagtui_core.formats.claude.home import HOST
from diagtui_core.formats.format import Format, imported_late
from diagtui_core.wording.language import N_

# A log may open with any number of lines that name no session. Each kind has a field of its own.
_OPENING_MARKS = {"summary": "leafUuid", "file-history-snapshot": "messageId"}


def _recognises(line: bytes) -> bool:
    fields = fields_of(line)
    kind = fields.get("type")
    return isinstance(kind, str) and isinstance(fields.get(_OPENING_MARKS.get(kind, "sessionId")), str)


FORMAT = Format(
    name="claude",
    title="Claude Code",
    recognises=_recognises,
    parser=imported_late(f"{__name__}.parser", "ClaudeParser"),
    host=HOST,
    blind_spots=(
        N_("A reply in progress, or a running tool's output"),
        N_("Whether a wait for approval is certain, unless the process file lies beside the log"),
        N_("Why a request is retried, and the size of the context window"),
        N_("Whether a background job is progressing, or died with its process"),
        N_("Tokens spent on compaction and titles"),
        N_("In older versions: the full output count, and which history was copied from another session"),
    ),
)
