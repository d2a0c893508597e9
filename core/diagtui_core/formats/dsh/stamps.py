"""The harness's events by number, time and type, for checking a ledger against them."""

import codecs
from collections.abc import Iterable, Iterator

from diagtui_core.agent.parsing import decoder
from diagtui_core.errors import DAMAGE
from diagtui_core.formats.dsh import records
from diagtui_core.formats.dsh.calls import REPAIRS
from diagtui_core.formats.stamps import CopyEffect, Stamp
from diagtui_core.sources.lines import LineBlock
from diagtui_core.wording.redaction import plain_name

_decode_header = decoder(records.HarnessHeader)
_decode_result, _decode_end = decoder(records.ToolResult), decoder(records.HarnessTurnEnd)


def stamps_in(blocks: Iterable[LineBlock]) -> Iterator[Stamp]:
    held: Stamp | None = None
    for stamp in _as_written(blocks):
        if held:
            # A step's end is known for a repair only by the repaired turn's end that follows it.
            repair = (held.type, stamp.type, stamp.nature) == ("step/end", "turn/end", CopyEffect.UNSEEN)
            yield held._replace(nature=CopyEffect.UNSEEN) if repair else held
        held = stamp
    if held:
        yield held


def _as_written(blocks: Iterable[LineBlock]) -> Iterator[Stamp]:
    forked_at = 0
    for block in blocks:
        for number, line in enumerate(block.lines, block.first):
            try:
                event = records.decode_line(line := line.removeprefix(codecs.BOM_UTF8))
                if event.seq is None:
                    header = _decode_header(line)
                    forked_at = header.created_at * header.is_seeded
                else:
                    nature = CopyEffect.UNSEEN if event.time < forked_at else _nature_of(event)
                    yield Stamp(event.seq, event.time * 1000, plain_name(event.type), number, nature)
            except DAMAGE:
                continue


def _nature_of(event: records.HarnessLine) -> CopyEffect:
    match event.type:
        case "session/end-seed":
            return CopyEffect.RESTART
        case "turn/end":
            return (
                CopyEffect.UNSEEN
                if _decode_end(event.data).reason.kind == "interrupted"
                else CopyEffect.FLUSH
            )
        case "tool/result" if (error := _decode_result(event.data).error) and error.code in REPAIRS:
            return CopyEffect.UNSEEN
    return CopyEffect.PLAIN
