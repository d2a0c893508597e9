"""What the goal screen says about its source: where it waits, what changed, what it cannot see."""

from diagtui.ui.frame import GoalFrame
from diagtui.ui.keymap import Keymap
from diagtui_core.instants import SECOND, clock_time
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.wording.language import _, ngettext

_NOTICE_LIFETIME = 600 * SECOND


def offer_of_logs(without_consent: int, keymap: Keymap) -> Cell:
    message = ngettext(
        "{count:,} session log is unread. Press {key} to read it; no conversation is shown.",
        "{count:,} session logs are unread. Press {key} to read them; no conversation is shown.",
        without_consent,
    )
    if not keymap.has_key("agents"):
        message = _("Session logs are unread. --agents reads them.")
    return Cell(message.format(count=without_consent, key=keymap.label("agents")), Tone.ACCENT)


def source_messages(frame: GoalFrame, keymap: Keymap, now: int) -> list[Cell]:
    reading, related = frame.subject.main, frame.subject.related
    source, trouble, notice = reading.source, reading.trouble, reading.notice
    messages = [offer_of_logs(related.without_consent, keymap)] if related.without_consent else []
    if notice and now - notice.time < _NOTICE_LIFETIME:
        messages.append(Cell(f"{clock_time(notice.time, frame.view.zone)}  {notice.message}.", Tone.INFO))
    if trouble and trouble.code != "source_missing":
        messages.append(Cell(trouble.message, trouble.tone))
    elif trouble and not (
        frame.subject.sessions or related.not_found or related.without_consent or related.goal_state
    ):
        waiting, *others = source.whereabouts()
        messages += [Cell(waiting, Tone.WARNING), *(Cell(text, Tone.MUTED) for text in others)]
    if source.remark:
        messages.append(Cell(source.remark, Tone.INFO))
    return messages
