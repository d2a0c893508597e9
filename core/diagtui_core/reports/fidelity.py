"""How faithfully a ledger copied a session's log. Both files are read once more, so watching pays nothing."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from operator import attrgetter

from diagtui_core import formats
from diagtui_core.formats.stamps import Copies, CopyEffect, Stamp
from diagtui_core.instants import SECOND
from diagtui_core.reading import Reading
from diagtui_core.snapshot import View
from diagtui_core.sources.file_lines import blocks_in
from diagtui_core.subjects.members import log_in

# A flush this near the present may have come after the ledger was read.
_JUST_NOW = 10 * SECOND
_LARGEST_BUFFER = 65_536
# A resumed log may use a number again, so the time and the type must agree too.
_match_key = attrgetter("seq", "time", "type")


class Fidelity:
    def __init__(self, copies: Copies, events: Iterable[Stamp], now: int | None) -> None:
        self.matched = 0
        # The log's events that the ledger lacks: lost, still in the observer's buffer, or never due to it.
        self.lost: list[Stamp] = []
        self.unflushed: list[Stamp] = []
        self.never_due: list[Stamp] = []
        self._copies, self._now = copies, now
        # The first of equal copies comes last, to be matched first.
        self._unmatched: dict[object, list[Stamp]] = defaultdict(list)
        for copy in reversed(copies.stamps):
            self._unmatched[_match_key(copy)].append(copy)
        self._check(events)
        # The ledger's events that the log lacks.
        self.surplus = sorted(chain.from_iterable(self._unmatched.values()), key=attrgetter("line"))

    def _check(self, events: Iterable[Stamp]) -> None:
        """An absent event waits until what follows shows whether its copy should have been written."""
        waiting: list[Stamp] = []
        buffer = self._copies.buffer or _LARGEST_BUFFER
        for event in events:
            if equal := self._unmatched.get(_match_key(event)):
                equal.pop()
                self.matched += 1
                self.lost.extend(waiting)
            elif event.nature is CopyEffect.RESTART:
                # Whatever still waited died with the process before.
                self.never_due.extend([*self._left_at_closing(waiting, event.time), event])
            elif event.nature is CopyEffect.UNSEEN:
                self.never_due.append(event)
                continue
            else:
                waiting.append(event)
                if event.nature is not CopyEffect.FLUSH and len(waiting) < buffer:
                    continue
                fresh = self._now is not None and abs(self._now - event.time) < _JUST_NOW
                (self.unflushed if fresh else self.lost).extend(waiting)
            waiting = []
        self.unflushed.extend(self._left_at_closing(waiting, None))
        self.never_due.sort()

    def _left_at_closing(self, waiting: list[Stamp], until: int | None) -> list[Stamp]:
        """What waited when its process closed the session is lost. Returns the rest."""
        closed = max((time for time in self._copies.closings if until is None or time < until), default=-1)
        self.lost.extend([event for event in waiting if event.time <= closed])
        return [event for event in waiting if event.time > closed]


def shared_session(ledger: Reading, log: Reading, view: View) -> str | None:
    """The session that `log` is the log of, if `ledger` is of a format that copies it, and names it."""
    joins, read = formats.named(ledger.format).joins, log_in(log)
    if not (joins and joins.copies and joins.host == log.format and read):
        return None
    named = {choice.session for choice in ledger.evidence.sessions(view)}
    return read.parser.info.id if read.parser.info.id in named else None


def fidelity_of(ledger: Reading, log: Reading, session: str, now: int | None) -> Fidelity | None:
    """Checks the ledger against the log. None if either is a pipe, which cannot be read again."""
    joins, host = formats.named(ledger.format).joins, formats.named(log.format).host
    if not (joins and joins.copies and host and host.stamps and ledger.source.path and log.source.path):
        return None
    # The ledger first: the log is written sooner, so it then holds all that the ledger does.
    copies = joins.copies(blocks_in(ledger.source.path), ledger.evidence.goal, session)
    return Fidelity(copies, host.stamps(blocks_in(log.source.path)), now)
