"""OpenCode's database of sessions. A source gives one session's rows as lines, and a parser reads those."""

from diagtui_core.agent.parsing import fields_of
from diagtui_core.formats.format import Format, imported_late
from diagtui_core.formats.opencode.home import HOST
from diagtui_core.wording.language import N_

FORMAT = Format(
    name="opencode",
    title="OpenCode",
    recognises=lambda line: fields_of(line).keys() == {"opencode", "data"},
    parser=imported_late(f"{__name__}.parser", "OpenCodeParser"),
    host=HOST,
    blind_spots=(
        N_("Whether its process is alive, while any OpenCode has the database open"),
        N_("A reply in progress, and the tokens of a step that is open, cancelled or killed"),
        N_("Retries, and for certain a wait for approval, unless log/opencode.log lies beside the database"),
        N_("That a call was approved, until it ends, for tools other than bash and task"),
        N_("Whether a person or a program cancelled a turn or refused a call"),
        N_("The size of the context window"),
        N_("In a session without events: turns that were reverted"),
    ),
)
