"""The floor for a cold read: decodes one field of every line of a ledger, checks nothing, and counts."""

import sys
from pathlib import Path

import msgspec


class Record(msgspec.Struct, gc=False):
    event_kind: str | None = None


decode = msgspec.json.Decoder(Record).decode
with Path(sys.argv[1]).open("rb", buffering=1 << 20) as file:
    print(sum(decode(line).event_kind is not None for line in file))
