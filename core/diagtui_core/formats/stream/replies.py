"""Joins the replies to successive requests into one stream. Nothing that was passed on is ever taken back.

A server may replay from the first frame, go on from the last event id, repeat some of the latest frames, or
send only later ones. Repeats are skipped, and where nothing shows that two replies meet, a gap is marked.
"""

import re
from array import array
from collections import Counter
from collections.abc import Iterable

from diagtui_core.formats.stream.events import NUMBER, EventSplitter, SentEvent
from diagtui_core.formats.stream.frames import DONE, GAP, TRUNCATED
from diagtui_core.formats.stream.notices import ServerNotice, notice_in

_GAP_EVENT = b'data: {"type":"%b"}\n\n' % GAP.encode()
_FITS_A_HEADER = re.compile(rb"[ -~\x80-\xff]{1,1024}")
# Many frames are alike, so without an id it takes this many equal ones to show a repeat.
_FRAMES_TO_PROVE_A_REPEAT = 8
# A server may make the ids and times in these anew for each request.
_MADE_ANEW = ("start", "message-metadata")


class Relayed:
    """The frames that earlier replies have passed on, as digests."""

    def __init__(self) -> None:
        self.count = 0
        # Of each frame that the server would replay, and of its event's id.
        self.digests, self.ids = array("q"), array("q")
        # Frames that were passed on, and that a replay did not have in the same place.
        self.displaced: Counter[int] = Counter()
        # For `Last-Event-ID`, with the number of frames up to there.
        self.last_id, self.resume_at = b"", 0
        # Each id so far was the number after the one before.
        self.counts_up = True
        self.retry_seconds = 0.0


class StreamReply:
    def __init__(self, relayed: Relayed) -> None:
        self._relayed = relayed
        self._splitter = EventSplitter()
        self._news = bytearray()
        # Among the frames relayed, once this reply has had one; and where an id or a `start` put its first.
        self._position: int | None = None
        self._anchor: int | None = None
        # Frames that look like repeats, until it is sure that they are.
        self._held: list[SentEvent] = []
        self._sure = self._has_gap = self._had_id = False
        self._pause_text = b""
        self.pause: ServerNotice | None = None
        self.truncated = self.done = self.finished = False

    @property
    def caught_up(self) -> bool:
        if self._position is None:
            return bool(self._relayed.last_id or not self._relayed.digests)
        return self._position >= len(self._relayed.digests)

    def feed(self, data: bytes) -> bytes:
        return self._news_of(self._splitter.feed(data))

    def end(self) -> bytes:
        return self._news_of(self._splitter.end())

    def _news_of(self, events: Iterable[SentEvent]) -> bytes:
        for event in events:
            if event.id is not None:
                self._check_number(event.id)
            if event.is_filler:
                self._news += event.text if self.caught_up and not self.pause else b""
            elif self._is_of_the_run(event):
                self._join(event)
            if event.id is not None and self.caught_up:
                self._relayed.last_id = event.id if _FITS_A_HEADER.fullmatch(event.id) else b""
                self._relayed.resume_at = len(self._relayed.digests)
        if self._splitter.retry is not None:
            self._relayed.retry_seconds = self._splitter.retry / 1000
        news, self._news = bytes(self._news), bytearray()
        return news

    def _check_number(self, id: bytes) -> None:
        relayed = self._relayed
        if NUMBER.fullmatch(id) and NUMBER.fullmatch(relayed.last_id):
            step = int(id) - int(relayed.last_id)
            if self._had_id and self.caught_up:
                relayed.counts_up &= step in (0, 1)
            elif not self._had_id and relayed.counts_up and step > 1:
                self._mark_gap()
        self._had_id = True

    def _is_of_the_run(self, event: SentEvent) -> bool:
        """The frames with which a server ends a reply early are about the request, and are held back."""
        self.done = event.frame is not None and event.frame.type == DONE
        notice = notice_in(event.frame, bytes(event.data)) if event.frame and not self.finished else None
        if self.truncated or (notice and notice.state == TRUNCATED):
            self.truncated, self.pause = True, None
            # What was seen before the ledger was cut is worth more than the shorter replay.
            self._news += event.text if self.caught_up else b""
            return False
        if notice and (notice.state == "recovering" or not self.pause):
            self.pause, self._pause_text = notice, bytes(event.text)
        if notice or (self.pause and self.done):
            return False
        if self.pause and self.caught_up:
            # The reply goes on, so that notice is part of the run's history.
            self._news += self._pause_text
        self.pause = None
        return True

    def _join(self, event: SentEvent) -> None:
        if self._position is None:
            self._anchor = self._anchor_of(event)
            self._position = self._anchor or 0
        if not self.caught_up and self._relayed.digests[self._position] != _digest(event):
            self._realign(event)
        if self.caught_up:
            self._pass(event)
            return
        if not self._sure:
            anchored = self._position == self._anchor and not self._held
            self._held.append(event)
            self._sure = anchored or _names_a_call(event) or len(self._held) == _FRAMES_TO_PROVE_A_REPEAT
        self._position += 1
        if self.caught_up and not self._sure and self._position > len(self._held):
            self._mark_gap()

    def _anchor_of(self, event: SentEvent) -> int | None:
        relayed = self._relayed
        if event.id and hash(event.id) in relayed.ids:
            return relayed.ids.index(hash(event.id))
        if event.frame and event.frame.type == "start" and _digest(event) in relayed.digests[:1]:
            return 0
        # A server that gave every frame an id, and now gives none, is not resuming.
        return relayed.resume_at if relayed.last_id and (event.id or 0 in relayed.ids) else None

    def _realign(self, event: SentEvent) -> None:
        """The reply differs from what was relayed here. It may repeat other frames, or none."""
        relayed, held = self._relayed, self._held
        if self._sure:
            relayed.displaced.update(relayed.digests[self._position :])
            del relayed.digests[self._position :], relayed.ids[self._position :]
        else:
            wanted = array("q", map(_digest, [*held, event]))
            if (found := relayed.digests.tobytes().find(wanted.tobytes())) >= 0:
                self._position = found // wanted.itemsize + len(held)
                return
        self._mark_gap()
        self._position = len(relayed.digests)
        for unsure in () if self._sure else held:
            self._pass(unsure)

    def _pass(self, event: SentEvent) -> None:
        relayed, digest = self._relayed, _digest(event)
        if relayed.displaced[digest] and _names_a_call(event):
            relayed.displaced[digest] -= 1
        else:
            self._news += event.text
            relayed.count += 1
        relayed.digests.append(digest)
        relayed.ids.append(hash(event.id) if event.id else 0)
        self._position = len(relayed.digests)
        if event.frame and event.frame.type in ("finish", "abort", "start", "start-step"):
            self.finished = event.frame.type in ("finish", "abort")

    def _mark_gap(self) -> None:
        if not self._has_gap:
            self._has_gap = True
            self._news += _GAP_EVENT


def _digest(event: SentEvent) -> int:
    kind = event.frame.type if event.frame else ""
    return hash(kind if kind in _MADE_ANEW else bytes(event.data))


def _names_a_call(event: SentEvent) -> bool:
    return event.frame is not None and event.frame.toolCallId is not None
