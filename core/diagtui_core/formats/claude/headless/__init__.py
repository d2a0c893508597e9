"""What `claude -p --output-format stream-json` prints."""

from diagtui_core.agent.parsing import fields_of
from diagtui_core.formats.format import Format, imported_late
from diagtui_core.wording.language import N_


def _recognises(line: bytes) -> bool:
    fields = fields_of(line)
    is_init = (fields.get("type"), fields.get("subtype")) == ("system", "init")
    return is_init and isinstance(fields.get("session_id"), str)


FORMAT = Format(
    name="claude-headless",
    title="claude -p",
    recognises=_recognises,
    parser=imported_late(f"{__name__}.parser", "ClaudeStreamParser"),
    output_of="claude",
    blind_spots=(
        N_("A reply in progress, or a running tool's output"),
        N_("In a file: the exit code, and whether a silent process hangs or was killed"),
        N_("Which tool, turn or subagent took the output tokens, which come as a total at the end"),
        N_("A subagent's last request, unless it ran in the background"),
        N_("What this run alone cost: the totals of a resumed session include its earlier runs"),
    ),
)
