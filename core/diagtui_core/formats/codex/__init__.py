"""Codex's session log, which it calls a rollout."""

from diagtui_core.formats.codex.home import HOST
from diagtui_core.formats.codex.recognition import recognises
from diagtui_core.formats.format import Format, imported_late
from diagtui_core.wording.language import N_

FORMAT = Format(
    name="codex",
    title="Codex",
    recognises=recognises,
    parser=imported_late(f"{__name__}.parser", "CodexParser"),
    host=HOST,
    blind_spots=(
        N_("A reply in progress, or a running command's output"),
        N_("Retries of a request to the model"),
        N_("Whether a call that asked for approval has been approved and is running"),
        N_("Whether a command that the agent keeps polling is slow or hung"),
        N_("Whether a person has dismissed a plan without replying"),
        N_("A goal that Codex itself has blocked or parked"),
        N_("In older versions, why a turn failed"),
    ),
)
