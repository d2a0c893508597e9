"""What the goal screen says about its source: where it waits, what changed, what it cannot see."""

from diagtui.ui.frame import GoalFrame
from diagtui_core.instants import SECOND, clock_time
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Cell, Tone

_NOTICE_STAYS = 600 * SECOND
_LISTING_STAYS = 5 * SECOND


class Banner:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._whereabouts: tuple[int, list[str]] | None = None

    def messages(self, frame: GoalFrame, now: int) -> list[Cell]:
        reading = self._reading
        source, trouble, notice = reading.source, reading.trouble, reading.notice
        messages = []
        if notice and now - notice.time < _NOTICE_STAYS:
            messages.append(Cell(f"{clock_time(notice.time, frame.view.zone)}  {notice.message}.", Tone.INFO))
        if trouble and trouble.code == "source_missing":
            if self._whereabouts is None or now - self._whereabouts[0] >= _LISTING_STAYS:
                self._whereabouts = (now, source.whereabouts())
            waiting, *others = self._whereabouts[1]
            messages += [Cell(waiting, Tone.WARNING), *(Cell(text, Tone.MUTED) for text in others)]
        elif trouble:
            messages.append(Cell(trouble.message, trouble.tone))
        if source.remark:
            messages.append(Cell(source.remark, Tone.INFO))
        return messages
