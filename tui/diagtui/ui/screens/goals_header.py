"""The counts in the table screen's top line."""

from collections import Counter

from diagtui.goal_table import GoalRow, count_hidden_gates
from diagtui_core.activity import Outlook
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.wording.language import _, ngettext

_ALARMS = (Outlook.NEEDS_YOU, Outlook.STUCK, Outlook.STOPPED)


def counts_of(rows: list[GoalRow]) -> list[Cell]:
    """The most important first, since the last are dropped when narrow."""
    if loading := sum(row.condition == "loading" for row in rows):
        return [Cell(_("{count:,} loading").format(count=loading))]
    outlooks = Counter(row.outlook for row in rows)
    waiting = outlooks[Outlook.NEEDS_YOU] + count_hidden_gates(rows)
    flawed = sum(row.severity > 0 and row.outlook not in _ALARMS and not row.done for row in rows)
    counted = [
        (ngettext("{count:,} needs you", "{count:,} need you", waiting), waiting, Tone.WARNING),
        (_("{count:,} stuck"), outlooks[Outlook.STUCK], Tone.ERROR),
        (_("{count:,} stopped"), outlooks[Outlook.STOPPED], Tone.ERROR),
        (_("{count:,} done"), sum(row.done for row in rows), Tone.ACCENT),
        (_("{count:,} to look at"), flawed, Tone.WARNING),
        (_("{count:,} working"), outlooks[Outlook.WORKING], Tone.OK),
    ]
    cells = [Cell(message.format(count=count), tone) for message, count, tone in counted if count]
    return cells or [Cell(_("{count:,} watched").format(count=len(rows)))]
