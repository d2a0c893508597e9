"""A session log's Integrity page: what could be read of it, and what such a log cannot show."""

from typing import Any

from diagtui_core.agent.rules import damage
from diagtui_core.agent.rules.rule import finding_of
from diagtui_core.agent.state import AgentState
from diagtui_core.snapshot import Integrity, Tone
from diagtui_core.tables import FACT_COLUMNS, Table, fact, heading
from diagtui_core.wording.language import _


def integrity_table(integrity: Integrity, receipt: dict[str, Any], state: AgentState) -> Table:
    rows = [heading(_("Verdict")), fact(_("status"), integrity.word, integrity.tone, code=integrity.word)]
    for code in damage.CODES:
        if episode := state.episodes.open.get(code):
            finding = finding_of(episode, damage.RULE.describes[code](state, episode))
            rows.append(fact(code, finding.message, Tone.WARNING, line=finding.line, code=code))
    rows += [
        heading(_("Log")),
        fact(_("host"), f"{receipt['host']} {receipt['host_version'] or ''}"),
        fact(_("session"), receipt["session_id"] or _("unknown")),
        fact(_("lines"), receipt["records"]),
        fact(_("skipped as unknown"), receipt["unknown_records"]),
    ]
    if receipt["cannot_show"]:
        rows.append(heading(_("What this host's log cannot show")))
        rows += [fact("", blind_spot) for blind_spot in receipt["cannot_show"]]
    return Table.of(FACT_COLUMNS, rows, _("for the whole log"))
