"""Gemini CLI's session log, from version 0.61 on."""

import re

from diagtui_core.agent.parsing import fields_of
from diagtui_core.formats.format import Format, imported_late
from diagtui_core.formats.gemini.home import HOST
from diagtui_core.wording.language import N_

# A line of the one indented document that older versions wrote.
OLD_LAYOUT = re.compile(rb'\s*"projectHash": "[0-9a-f]{64}",')


def _recognises(line: bytes) -> bool:
    fields = fields_of(line)
    is_reply = fields.get("type") == "gemini" and fields.keys() >= {"id", "timestamp", "content"}
    return is_reply or fields.keys() >= {"sessionId", "projectHash"} or OLD_LAYOUT.match(line) is not None


FORMAT = Format(
    name="gemini",
    title="Gemini CLI",
    recognises=_recognises,
    parser=imported_late(f"{__name__}.parser", "GeminiParser"),
    host=HOST,
    blind_spots=(
        N_("Whether its process is alive: a killed one looks like a hung call"),
        N_("A reply in progress, or a running tool's output"),
        N_("A wait for approval, which looks like a running call"),
        N_("Retries, and an error under -p: both look like a silent model"),
        N_("The size of the context window"),
        N_("Background jobs, and tokens spent on compaction"),
        N_("In version 0.61: a call that follows words in one reply, until it ends"),
    ),
)
