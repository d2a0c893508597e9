"""Joins the replies to successive requests, each of which starts at the first frame, into one stream."""

from array import array
from collections.abc import Iterator

from diagtui_core import limits
from diagtui_core.errors import StartOver
from diagtui_core.formats.stream.frames import DONE, TRUNCATED, Frame, decode
from diagtui_core.formats.stream.server import ServerNotice, notice_in
from diagtui_core.formats.stream.sse import is_filler, payload_of
from diagtui_core.sources.held import HeldBytes
from diagtui_core.sources.lines import OVERLONG, Block, LineFramer


class Passed:
    """What earlier replies have passed on."""

    def __init__(self) -> None:
        # Fillers, and the frames with which the server ends a reply early, differ from one reply to the
        # next and have no hash here.
        self.hashes = array("q")
        self.trailing_fillers = 0


class Replay:
    """One reply. It passes on whole lines only, so that a cut leaves nothing for the next reply to mend."""

    def __init__(self, passed: Passed) -> None:
        self._passed = passed
        self._position = self._trailing_fillers = 0
        self._framer = LineFramer(cr_ends_line=True)
        # Needed after all if the reply turns out to differ further on.
        self._skipped = HeldBytes()
        self._news = bytearray()
        self._pause_line = b""
        self.pause: ServerNotice | None = None
        self.truncated = False
        self.done = False

    @property
    def caught_up(self) -> bool:
        return self._position >= len(self._passed.hashes)

    def feed(self, data: bytes) -> Iterator[bytes | StartOver]:
        for block in self._framer.feed(data):
            yield from self._take(block)

    def end(self) -> Iterator[bytes | StartOver]:
        if block := self._framer.take_tail(lambda line: _frame_on(line) is not None):
            yield from self._take(block)

    def _take(self, block: Block) -> Iterator[bytes | StartOver]:
        for line in block.lines:
            # The framer dropped an overlong line's bytes; any as long will be refused for the same cause.
            text = b"x" * limits.LINE_BYTES if line is OVERLONG else line.rstrip(b"\r\n")
            if is_filler(text):
                self._take_filler(text)
            elif self._is_of_the_run(text):
                yield from self._compare(text)
        if self._news:
            yield bytes(self._news)
            self._news.clear()

    def _take_filler(self, line: bytes) -> None:
        """Passing one twice would shift the numbers of all later lines."""
        if self.pause:
            return
        self._trailing_fillers += 1
        if not self.caught_up:
            self._pass(line)
        elif self._trailing_fillers > self._passed.trailing_fillers:
            self._passed.trailing_fillers += 1
            self._pass(line)

    def _is_of_the_run(self, line: bytes) -> bool:
        frame = _frame_on(line)
        self.done = frame is not None and frame.type == DONE
        notice = notice_in(frame, line) if frame else None
        if self.truncated or (notice and notice.state == TRUNCATED):
            self.truncated, self.pause = True, None
            # What was seen before the ledger was cut is worth more than the shorter replay.
            return self.caught_up
        if notice and (notice.state == "recovering" or not self.pause):
            self.pause, self._pause_line = notice, line
        if notice or (self.pause and self.done):
            return False
        if self.pause:
            # The reply goes on, so that notice is part of the run's history.
            self._pass(self._pause_line + b"\n")
            self.pause = None
        return True

    def _compare(self, line: bytes) -> Iterator[bytes | StartOver]:
        if not self.caught_up and self._passed.hashes[self._position] != hash(line):
            del self._passed.hashes[self._position :]
            yield StartOver("The server's replay differed from what it had sent, and was read again")
            offset = 0
            while chunk := self._skipped.chunk_at(offset):
                offset += len(chunk)
                yield chunk
        self._pass(line)
        if self.caught_up:
            self._passed.hashes.append(hash(line))
            self._passed.trailing_fillers = 0
        self._position += 1
        self._trailing_fillers = 0

    def _pass(self, line: bytes) -> None:
        if self.caught_up:
            self._news += line + b"\n"
        else:
            self._skipped.append(line + b"\n")


def _frame_on(line: bytes) -> Frame | None:
    payload = payload_of(line)
    return decode(payload) if payload else None
