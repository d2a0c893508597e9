"""A session log's bytes as acts: lines are cut, given to the host's parser, and counted."""

import codecs
import re
from array import array

import msgspec

from diagtui_core import limits
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act
from diagtui_core.agent.parsing import Parser
from diagtui_core.errors import DAMAGE
from diagtui_core.sources.causes import NO_OBJECT, cause_of
from diagtui_core.sources.lines import LineBlock, LineFramer
from diagtui_core.wording.language import _

_decode_any = msgspec.json.Decoder(msgspec.Raw).decode
# A hole that a crash left in the file is damage too.
_OPENS_RECORD = re.compile(rb'\s*(?:\{\s*"|\0)')


class LogDecoder:
    def __init__(self, parser: Parser) -> None:
        self.parser = parser
        self.framer = LineFramer(cr_ends_line=True, longest=limits.LOG_LINE_BYTES)
        self.records = self.unreadable = 0
        # Where each line begins.
        self.offsets = array("q")

    def feed(self, data: bytes) -> list[Act]:
        new: list[Act] = []
        for block in self.framer.feed(data):
            self._take(block, new)
        return new

    def reach_end(self) -> list[Act]:
        new: list[Act] = []
        if block := self.framer.take_tail(_is_whole):
            self._take(block, new)
        return new

    def _take(self, block: LineBlock, new: list[Act]) -> None:
        parser, skipped = self.parser, 0
        read, unknown = parser.read, parser.unknown
        self.offsets.fromlist(block.offsets())
        if block.first == 1:
            block.lines[0] = block.lines[0].removeprefix(codecs.BOM_UTF8)
        for number, line in enumerate(block.lines, block.first):
            if line.isspace() or not line:
                skipped += 1
                continue
            try:
                if found := read(line, number):
                    new += found
                elif parser.unknown != unknown:
                    unknown = parser.unknown
                    new.append(acts.UnknownRecord(0, number))
            except DAMAGE:
                if parser.headless and not _OPENS_RECORD.match(line):
                    skipped += 1
                else:
                    self._note_damage(new, line, number)
        self.records += len(block.lines) - skipped

    def _note_damage(self, new: list[Act], line: bytes, number: int) -> None:
        self.unreadable += 1
        if self.unreadable <= limits.RETAINED_PROBLEMS:
            new.append(acts.DamageFound(0, number, "line_unreadable", _why_damaged(line)))
        elif new and isinstance(last := new[-1], acts.DamageFound) and last.code == "line_unreadable":
            last.count += 1
        else:
            new.append(acts.DamageFound(0, number, "line_unreadable"))


def _why_damaged(line: bytes) -> str:
    """The decoder's own message may quote the conversation."""
    cause = cause_of(line, limits.LOG_LINE_BYTES)
    if cause is NO_OBJECT and line.lstrip().startswith(b"{"):
        return _("a field is missing, or of another type than this host writes")
    return cause.words()


def _is_whole(line: bytes) -> bool:
    try:
        return line.rstrip().endswith(b"}") and _decode_any(line) is not None
    except DAMAGE:
        return False
