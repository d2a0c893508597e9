"""What an agent is doing, in the words that the screens and the plain commands share."""

from diagtui_core.activity import Activity, Outlook
from diagtui_core.snapshot import Snapshot, Tone
from diagtui_core.wording.language import N_, _
from diagtui_core.wording.text import age, elapsed, plural

# Each has a sign of its own, for a terminal without colour.
_OUTLOOKS = {
    Outlook.STUCK: ("▲", N_("stuck"), Tone.ERROR),
    Outlook.NEEDS_YOU: ("◆", N_("needs you"), Tone.WARNING),
    Outlook.STOPPED: ("■", N_("stopped"), Tone.ERROR),
    Outlook.WORKING: ("●", N_("working"), Tone.OK),
    Outlook.CANNOT_TELL: ("?", N_("cannot tell"), Tone.INFO),
    Outlook.IDLE: ("○", N_("idle"), Tone.MUTED),
}


def outlook_word(outlook: Outlook) -> str:
    return _(_OUTLOOKS[outlook][1])


def counts_told(snapshot: Snapshot, separator: str) -> str:
    return separator.join(f"{label} {count_told(value)}" for label, value in snapshot.counts)


def count_told(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


def doing(activity: Activity, as_of: int) -> str:
    where = " ".join(f"{word} {n}" for word, n in (("turn", activity.turn), ("step", activity.step)) if n)
    lasted = f"for {elapsed(as_of - activity.since)}" if activity.since else ""
    return ", ".join(filter(None, (activity.tool, lasted, where)))


def activity_facts(activity: Activity, snapshot: Snapshot, as_of: int) -> list[tuple[str, str]]:
    lag = snapshot.lag
    behind = lag and f"behind by {plural(lag.events, 'event')} ({elapsed(lag.micros)})"
    facts = {
        "log": activity.last_event and age(as_of - activity.last_event),
        "ledger": lag and not snapshot.lacks_record and (behind if lag.events else "up to date"),
        "writer": activity.writer.value,
        "tokens": activity.tokens is not None and f"{activity.tokens:,}",
        "subagents": len(activity.subagents),
    }
    return [(label, str(value)) for label, value in facts.items() if value]
