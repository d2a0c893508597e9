"""Finds the frames in a body of server-sent events, however it was saved."""

import codecs
import re
from collections.abc import Callable
from typing import NamedTuple

from diagtui_core import limits
from diagtui_core.formats.stream.frames import Frame, decode, is_known, missing_field
from diagtui_core.sources.causes import why_unreadable, without_lone_surrogates
from diagtui_core.sources.lines import OVERLONG, Block, LineFramer

_OTHER_FIELDS = (b":", b"event:", b"id:", b"retry:")
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
_HTTP_HEAD = re.compile(rb"HTTP/[0-9.]+ [0-9]{3}\b")

# Takes a frame, the text it came from, and its line and offset.
Sink = Callable[[Frame, bytes, int, int], None]


class Fault(NamedTuple):
    line: int
    cause: str


def payload_of(line: bytes) -> bytes | None:
    """What follows `data:`, if this is such a line."""
    text = _bare(line)
    return text[5:].lstrip() if text.startswith(b"data:") else None


def is_filler(line: bytes) -> bool:
    """Whether this is a legal line that carries nothing: blank, a comment, or another field."""
    text = _bare(line)
    return not text or text.startswith(_OTHER_FIELDS)


class FrameReader:
    """A frame is given out as soon as it is whole, so the blank line after it is optional."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._framer = LineFramer(cr_ends_line=True)
        self._spread: _Spread | None = None
        self._in_http_head = False
        self.faults: list[Fault] = []
        self.fault_count = 0

    def feed(self, data: bytes) -> None:
        for block in self._framer.feed(data):
            self._take(block)

    def reach_end(self) -> None:
        if block := self._framer.take_tail(self._completes_frame):
            self._take(block)

    def unfinished(self) -> Fault | None:
        """What is wrong with the last bytes, should no more come."""
        tail = self._framer.partial
        if self._spread and tail is not OVERLONG:
            return Fault(self._spread.line, "half a frame")
        if is_filler(tail) or self._in_http_head:
            return None
        cut_in_prefix = b"data: [DONE]".startswith(_bare(tail))
        return Fault(self._framer.next_line, "half a line" if cut_in_prefix else _cause(tail))

    def _take(self, block: Block) -> None:
        offset = block.offset
        for number, line in enumerate(block.lines, block.first):
            if self._spread or self._in_http_head:
                self._take_unusual(line, number, offset)
            elif line.startswith(b"data:") and (frame := decode(line[5:])):
                self._give(frame, line[5:], number, offset)
            elif line != b"\n":
                self._take_unusual(line, number, offset)
            offset += len(line)

    def _take_unusual(self, line: bytes, number: int, offset: int) -> None:
        payload = payload_of(line)
        if payload is not None:
            self._in_http_head = False
            self._take_data(payload, number, offset)
        elif not line.strip():
            self._in_http_head = False
            self._abandon_spread()
        elif number == 1 and _HTTP_HEAD.match(line):
            # As `curl -i` saves it.
            self._in_http_head = True
        elif not (self._in_http_head or is_filler(line)):
            self._abandon_spread()
            self._refuse(number, lambda: _cause(line))

    def _take_data(self, payload: bytes, number: int, offset: int) -> None:
        frame = decode(payload)
        # A line that is a frame by itself is never part of another, so a broken one cannot swallow it.
        if frame and (not self._spread or is_known(frame.type)):
            self._abandon_spread()
            self._give(frame, payload, number, offset)
        elif self._spread or payload.startswith(b"{"):
            spread = self._spread = self._spread or _Spread(number, offset)
            spread.add(payload)
            if spread.depth <= 0 and (frame := decode(text := bytes(spread.text))):
                self._spread = None
                self._give(frame, text, spread.line, spread.offset)
            elif spread.depth <= 0 or spread.overlong:
                self._abandon_spread()
        elif payload:
            self._refuse(number, lambda: _payload_cause(payload))

    def _completes_frame(self, line: bytes) -> bool:
        payload = payload_of(line)
        if payload is None:
            return False
        return bool(decode(payload) or (self._spread and decode(bytes(self._spread.text) + payload)))

    def _give(self, frame: Frame, payload: bytes, number: int, offset: int) -> None:
        if field := missing_field(frame):
            self._refuse(number, lambda: f"a {frame.type} frame without a usable {field}")
        else:
            self._sink(frame, payload, number, offset)

    def _abandon_spread(self) -> None:
        if spread := self._spread:
            self._spread = None
            self._refuse(spread.line, spread.cause, spread.lines)

    def _refuse(self, number: int, cause: Callable[[], str], lines: int = 1) -> None:
        self.fault_count += lines
        if len(self.faults) < limits.RETAINED_PROBLEMS:
            self.faults.append(Fault(number, cause()))


class _Spread:
    """A frame written over several `data:` lines. Counting brackets spares decoding it at every line."""

    def __init__(self, line: int, offset: int) -> None:
        self.line, self.offset = line, offset
        self.text = bytearray()
        self.lines = self.depth = 0

    @property
    def overlong(self) -> bool:
        return len(self.text) > limits.LINE_BYTES

    def add(self, payload: bytes) -> None:
        outside_strings = _STRING.sub(b"", payload)
        self.depth += outside_strings.count(b"{") - outside_strings.count(b"}")
        self.text += payload + b"\n"
        self.lines += 1

    def cause(self) -> str:
        return why_unreadable(OVERLONG) if self.overlong else _payload_cause(bytes(self.text).rstrip())


def _bare(line: bytes) -> bytes:
    return line.removeprefix(codecs.BOM_UTF8).strip()


def _cause(line: bytes) -> str:
    if (payload := payload_of(line)) is not None:
        return _payload_cause(payload)
    if decode(line):
        return "a frame without `data:` before it"
    cause = why_unreadable(line.removeprefix(codecs.BOM_UTF8))
    return "not a line of an event stream" if cause.startswith(("not JSON", "not a JSON")) else cause


def _payload_cause(payload: bytes) -> str:
    cause = why_unreadable(without_lone_surrogates(payload))
    if cause == "not a JSON object" and payload.startswith(b"{"):
        return "a JSON object without a usable type"
    # Data may be spread over lines here, so what looks pretty-printed is a piece of a frame.
    return "half a frame" if "pretty-printed" in cause else cause
