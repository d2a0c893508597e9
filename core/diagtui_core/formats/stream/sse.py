"""Finds the frames in a body of server-sent events, however it was saved."""

import codecs
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from diagtui_core import limits
from diagtui_core.formats.stream.frames import Chunk, decode, is_known, missing_field
from diagtui_core.sources.causes import (
    NO_OBJECT,
    SPREAD_OUT,
    cause_of,
    is_foreign,
    why_unreadable,
    without_lone_surrogates,
)
from diagtui_core.sources.lines import OVERLONG, LineBlock, LineFramer
from diagtui_core.wording.language import _

# The standard lets any line be a field. One whose name is no plain word is more likely damage.
_FIELD = re.compile(rb"([\w.-]*)(?::([^\0]*))?")
_OPENS_AS_FRAME = re.compile(rb'\s*\{\s*"type"\s*:\s*"([\w-]+)"')
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
# As `curl -i` saves it. The headers after it read as fields.
_HTTP_STATUS = re.compile(rb"HTTP/[0-9.]+ [0-9]{3}\b")

# Takes a frame, the text it came from, and its line and offset.
Sink = Callable[[Chunk, bytes, int, int], None]


class BadLine(NamedTuple):
    line: int
    cause: str


class Damage(NamedTuple):
    lines: int
    # Only the first few places are kept.
    first: Sequence[BadLine]


def payload_of(line: bytes) -> bytes | None:
    """What follows `data:`, if this is such a line."""
    text = _bare(line)
    return text[5:].lstrip() if text.startswith(b"data:") else None


def field_of(line: bytes) -> tuple[bytes, bytes] | None:
    """The name and value of a legal line that is not data. Comments and blank lines have no name."""
    field = _FIELD.fullmatch(_bare(line))
    if field is None:
        return None
    name, value = field[1], (field[2] or b"").strip()
    # A frame whose `data:` is damaged must not vanish as an unknown field.
    return None if name and ((name == b"data" and value) or opens_as_frame(value)) else (name, value)


def names_event(name: bytes, value: bytes) -> bool:
    return name == b"event" and value not in (b"", b"message")


def opens_as_frame(payload: bytes) -> bool:
    opening = _OPENS_AS_FRAME.match(payload)
    return opening is not None and is_known(opening[1].decode())


class FrameReader:
    """Gives out each frame as soon as it is whole, so the blank line after it is optional."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._framer = LineFramer(cr_ends_line=True)
        self._multiline: _MultilineFrame | None = None
        # The event under way has a name, so its data need not be a frame.
        self._named = False
        # The name may follow the data. This is the damage to go back to if it does.
        self._before_event: tuple[int, int] | None = None
        self._bad_lines: list[BadLine] = []
        self._bad_count = 0

    @property
    def damage(self) -> Damage:
        return Damage(self._bad_count, self._bad_lines)

    def feed(self, data: bytes) -> None:
        for block in self._framer.feed(data):
            self._take(block)

    def reach_end(self) -> None:
        if block := self._framer.take_tail(self._completes_frame):
            self._take(block)

    def final_damage(self) -> Damage:
        """With whatever is wrong with the last bytes, should no more come."""
        tail, line = self._framer.partial, self._framer.next_line
        if self._multiline and tail is not OVERLONG:
            last = BadLine(self._multiline.line, _("half an event"))
        elif _bare(tail) and b"data: [DONE]".startswith(_bare(tail)):
            last = BadLine(line, _("half a line"))
        elif field_of(tail) or (self._named and not opens_as_frame(payload_of(tail) or b"")):
            return self.damage
        else:
            last = BadLine(line, _cause(tail))
        return Damage(self._bad_count + 1, [*self._bad_lines, last])

    def _take(self, block: LineBlock) -> None:
        offset = block.offset
        for number, line in enumerate(block.lines, block.first):
            self._take_line(line, number, offset)
            offset += len(line)

    def _take_line(self, line: bytes, number: int, offset: int) -> None:
        if (payload := payload_of(line)) is not None:
            self._take_data(payload, number, offset)
        elif not line.strip():
            self._abandon_multiline()
            self._named, self._before_event = False, None
        elif field := field_of(line):
            self._named |= names_event(*field)
            if self._named and self._before_event:
                self._bad_count, kept = self._before_event
                del self._bad_lines[kept:]
        elif not _HTTP_STATUS.match(line):
            self._abandon_multiline()
            self._refuse(number, _cause(line))

    def _take_data(self, payload: bytes, number: int, offset: int) -> None:
        frame = decode(payload)
        # A line that is a frame by itself is never part of another, so a broken one cannot swallow it.
        if frame and (not self._multiline or is_known(frame.type)):
            self._abandon_multiline()
            self._emit(frame, payload, number, offset)
        elif self._multiline or payload.startswith(b"{"):
            multiline = self._multiline = self._multiline or _MultilineFrame(number, offset)
            multiline.add(payload)
            if multiline.depth <= 0 and (frame := decode(text := bytes(multiline.text))):
                self._multiline = None
                self._emit(frame, text, multiline.line, multiline.offset)
            elif multiline.depth <= 0 or multiline.overlong:
                self._abandon_multiline()
        elif payload:
            self._refuse_data(number, _payload_cause(payload))

    def _completes_frame(self, line: bytes) -> bool:
        payload = payload_of(line)
        if payload is None:
            return False
        return bool(decode(payload) or (self._multiline and decode(bytes(self._multiline.text) + payload)))

    def _emit(self, frame: Chunk, payload: bytes, number: int, offset: int) -> None:
        if field := missing_field(frame):
            cause = _("an event of type {kind} without a usable {field}").format(kind=frame.type, field=field)
            self._refuse(number, cause)
        elif not self._named or is_known(frame.type):
            self._sink(frame, payload, number, offset)
        self._named, self._before_event = False, None

    def _abandon_multiline(self) -> None:
        if multiline := self._multiline:
            self._multiline = None
            refuse = self._refuse if opens_as_frame(bytes(multiline.text[:200])) else self._refuse_data
            refuse(multiline.line, multiline.cause(), multiline.lines)

    def _refuse_data(self, number: int, cause: str, lines: int = 1) -> None:
        if not self._named:
            before = self._before_event or (self._bad_count, len(self._bad_lines))
            self._refuse(number, cause, lines)
            self._before_event = before

    def _refuse(self, number: int, cause: str, lines: int = 1) -> None:
        self._bad_count += lines
        self._before_event = None
        if len(self._bad_lines) < limits.RETAINED_PROBLEMS:
            self._bad_lines.append(BadLine(number, cause))


class _MultilineFrame:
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
    if decode(line) or opens_as_frame(line.partition(b":")[2]):
        return _("an event without `data:` before it")
    cause = cause_of(line.removeprefix(codecs.BOM_UTF8))
    return _("not a line of an event stream") if is_foreign(cause) else cause.words()


def _payload_cause(payload: bytes) -> str:
    cause = cause_of(without_lone_surrogates(payload))
    if cause is NO_OBJECT and payload.startswith(b"{"):
        return _("a JSON object without a usable type")
    # Data may be spread over lines here, so what looks pretty-printed is a piece of a frame.
    return _("half an event") if cause is SPREAD_OUT else cause.words()
