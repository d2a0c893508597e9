"""What the goal screen says about its source: where it waits, what changed, what it cannot see."""

from diagtui.frame import Frame
from diagtui_core.instants import SECOND, clock_time
from diagtui_core.loopx.locate import GoalSource, goals_in, near_matches
from diagtui_core.reading import Reading
from diagtui_core.snapshot import Cell, Tone
from diagtui_core.text import listing

_NOTICE_STAYS = 600 * SECOND
_LISTING_STAYS = 5 * SECOND


class Banner:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._others: tuple[int, str] | None = None

    def messages(self, frame: Frame, now: int) -> list[Cell]:
        reading = self._reading
        source, trouble, notice = reading.source, reading.trouble, reading.notice
        messages = []
        if notice and now - notice.time < _NOTICE_STAYS:
            messages.append(Cell(f"{clock_time(notice.time, frame.view.zone)}  {notice.message}.", Tone.INFO))
        if trouble and trouble.code == "source_missing" and isinstance(source, GoalSource):
            places = ", ".join(map(str, source.searched))
            messages.append(Cell(f"Waiting for a ledger of {source.goal} in {places}", Tone.WARNING))
            messages.append(Cell(self._other_goals(source, now), Tone.MUTED))
        elif trouble:
            waiting = "Waiting: " if trouble.code == "source_missing" else ""
            message = waiting + trouble.message
            messages.append(Cell(message[:1].upper() + message[1:], trouble.tone))
        if source.remark:
            messages.append(Cell(source.remark, Tone.INFO))
        return messages

    def _other_goals(self, source: GoalSource, now: int) -> str:
        if self._others is None or now - self._others[0] >= _LISTING_STAYS:
            goals = goals_in(source.searched)
            similar = near_matches(source.goal, goals)
            text = f"Goals that do exist: {listing(goals, 8)}." if goals else "No other goal exists there."
            self._others = (now, (f"Did you mean {' or '.join(similar)}? " if similar else "") + text)
        return self._others[1]
