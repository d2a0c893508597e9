"""Splits one HTTP reply into whole server-sent events. An event that was cut off is dropped."""

import re
from collections.abc import Iterator

from diagtui_core import limits
from diagtui_core.formats.stream.frames import Chunk, decode, is_known
from diagtui_core.formats.stream.sse import field_of, names_event, opens_as_frame, payload_of
from diagtui_core.sources.lines import OVERLONG, LineBlock, LineFramer

NUMBER = re.compile(rb"[0-9]{1,18}")


class SentEvent:
    def __init__(self) -> None:
        self.text = bytearray()
        # What follows `data:`, with any line that is not legal at all.
        self.data = bytearray()
        self.frame: Chunk | None = None
        self.id: bytes | None = None
        self.named = False

    @property
    def is_filler(self) -> bool:
        """Comments and pings differ from one reply to the next."""
        of_the_sdk = is_known(self.frame.type) if self.frame else opens_as_frame(bytes(self.data))
        return not self.data or (self.named and not of_the_sdk)


class EventSplitter:
    def __init__(self) -> None:
        self._framer = LineFramer(cr_ends_line=True)
        self._event = SentEvent()
        # In milliseconds. Unlike an id, it holds although its event never ends.
        self.retry: int | None = None

    def feed(self, data: bytes) -> Iterator[SentEvent]:
        for block in self._framer.feed(data):
            yield from self._take(block)

    def end(self) -> Iterator[SentEvent]:
        """Only a whole frame counts without the blank line after it."""
        if block := self._framer.take_tail(lambda line: decode(payload_of(line) or b"") is not None):
            yield from self._take(block)
        if (event := self._close()).frame:
            event.text += b"\n"
            yield event

    def _take(self, block: LineBlock) -> Iterator[SentEvent]:
        for line in block.lines:
            # The framer dropped an overlong line's bytes; any as long will be refused for the same cause.
            text = b"?" * limits.LINE_BYTES if line is OVERLONG else line.rstrip(b"\r\n")
            payload, event = payload_of(text), self._event
            field = field_of(text) if payload is None else None
            frame = decode(payload) if payload else None
            # Some servers leave the blank lines out.
            follows = payload or (field and field[0] == b"id" and event.id is not None)
            if (event.frame and follows) or (event.data and frame and is_known(frame.type)):
                yield self._close()
                event = self._event
            event.text += text + b"\n"
            if field is None:
                event.frame = event.frame if event.data else frame
                event.data += (text if payload is None else payload) + b"\n"
            elif field[0] == b"id":
                event.id = field[1]
            elif field[0] == b"retry" and NUMBER.fullmatch(field[1]):
                self.retry = int(field[1])
            event.named |= field is not None and names_event(*field)
            if not text.strip() or len(event.text) > limits.LINE_BYTES:
                yield self._close()

    def _close(self) -> SentEvent:
        event, self._event = self._event, SentEvent()
        if event.data and not event.frame:
            event.frame = decode(bytes(event.data))
        return event
