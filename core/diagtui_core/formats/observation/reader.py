"""Cuts a run into lines, and gives each to the verifier and to the recorder."""

from hashlib import sha256

from diagtui_core.formats.observation.javascript import UNREADABLE, parse
from diagtui_core.formats.observation.receipt import FileEnd
from diagtui_core.formats.observation.recorder import Recorder
from diagtui_core.formats.observation.registry import Registry
from diagtui_core.formats.observation.rules import Refusal, refusal_of
from diagtui_core.formats.observation.verifier import Verifier
from diagtui_core.sources.causes import why_unreadable
from diagtui_core.sources.lines import LineBlock, LineFramer
from diagtui_core.wording.language import _


class RunReader:
    def __init__(self, registry: Registry | None, verifier: Verifier, recorder: Recorder) -> None:
        self._registry, self._verifier, self._recorder = registry, verifier, recorder
        self._framer = LineFramer(cr_ends_line=False)
        self._hash = sha256()
        self._half_line: str | None = None

    def feed(self, data: bytes) -> None:
        self._hash.update(data)
        self._half_line = None
        for block in self._framer.feed(data):
            self._take(block)

    def reach_end(self) -> None:
        if block := self._framer.take_tail(lambda tail: parse(tail) is not UNREADABLE):
            self._take(block)
        partial = self._framer.partial
        self._half_line = why_unreadable(partial) if partial else None

    def ending(self) -> FileEnd:
        framer = self._framer
        return FileEnd(framer.unterminated, framer.next_line, self._half_line, self._hash.hexdigest())

    def line_pending(self, fresh_from: int | None) -> bool:
        """Whether the last line is so new that its writer may still be at it."""
        return fresh_from is not None and self._framer.unterminated and self._framer.tail_offset >= fresh_from

    def _take(self, block: LineBlock) -> None:
        verifier, recorder = self._verifier, self._recorder
        for line, (text, offset) in enumerate(zip(block.lines, block.offsets(), strict=True), block.first):
            if text == b"\n":
                continue
            value = parse(text)
            if value is UNREADABLE:
                verifier.unreadable(line, text)
                continue
            record = value if type(value) is dict else {}
            data = record.get("data")
            if type(data) is not dict:
                data = {}
            closed, opened = verifier.take(record, data, line)
            if refusal := refusal_of(value, self._registry):
                verifier.refuse(line, _with_encoding(refusal, text))
                recorder.add_refused(record, refusal, line, offset, closed)
            else:
                recorder.add(record, text, line, offset, closed, opened)


def _with_encoding(refusal: Refusal, text: bytes) -> Refusal:
    """The verifier reads past bad bytes and trips over the field that held them; say what lies behind."""
    try:
        text.decode()
    except UnicodeDecodeError:
        return refusal._replace(cause=_("{cause}, with bytes that are not UTF-8").format(cause=refusal.cause))
    return refusal
