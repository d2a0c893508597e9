"""What `codex exec --json` prints."""

from diagtui_core.agent.parsing import fields_of
from diagtui_core.formats.format import Format, imported_late
from diagtui_core.wording.language import N_


def _recognises(line: bytes) -> bool:
    fields = fields_of(line)
    return fields.get("type") == "thread.started" and isinstance(fields.get("thread_id"), str)


FORMAT = Format(
    name="codex-headless",
    title="codex exec",
    recognises=_recognises,
    parser=imported_late(f"{__name__}.parser", "CodexStreamParser"),
    output_of="codex",
    blind_spots=(
        N_("A reply in progress, or a running command's output"),
        N_("In a file: the exit code, and whether a silent process hangs or was killed"),
        N_("Any time, so a stall shows only while diagtui watches"),
        N_("The folder, the model, the number of requests, and so the cost"),
        N_("Tokens before a turn completes, and a subagent's calls and tokens"),
        N_("A patch that does not apply, a script that throws, and whether two edits are the same"),
        N_("What this run alone cost: the totals of a resumed session include its earlier runs"),
    ),
)
