"""The lines that stand for a session's rows, and the allow-list of the fields that are decoded at all.

A line is `{"opencode": <kind>, "data": <an event's data>}`. A row of a table is given the same shape.
"""

from contextlib import suppress
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field
from msgspec.json import encode

from diagtui_core.agent.parsing import Number, decoder
from diagtui_core.errors import DAMAGE

HEADER, MESSAGE, PART = "session", "message.updated.1", "message.part.updated.1"
# What a revert removes was done all the same.
BOOKKEEPING = ("session.created.1", "session.updated.1", "message.removed.1", "message.part.removed.1")
ENDED = ("completed", "error")


class SessionHeader(Struct, gc=False):
    id: str
    parent: str
    folder: str
    version: str
    created: Number
    headless: bool = False


class RowTimes(Struct, gc=False):
    created: Number = 0
    completed: Number = 0
    start: Number = 0
    end: Number = 0


class ErrorData(Struct, rename="camel", gc=False):
    status_code: int | None = None
    message: str = ""


class ReplyError(Struct, gc=False):
    name: str = ""
    data: ErrorData = field(default_factory=ErrorData)


class OpenCodeMessage(Struct, gc=False):
    role: str
    time: RowTimes
    id: str = ""
    model_id: str = field(default="", name="modelID")
    finish: str | None = None
    error: ReplyError | None = None
    # `true` for a compaction's reply. A prompt has its diffs here.
    summary: Raw = Raw()


class CacheTokens(Struct, gc=False):
    read: Number = 0
    write: Number = 0


class StepTokens(Struct, gc=False):
    input: Number = 0
    output: Number = 0
    reasoning: Number = 0
    cache: CacheTokens = field(default_factory=CacheTokens)


class CallMetadata(Struct, rename="camel", gc=False):
    """Any tool may put anything here."""

    exit: Any = None
    output: Any = None
    session_id: Any = None
    background: Any = None


class CallState(Struct, gc=False):
    status: str = ""
    input: Any = None
    output: str = ""
    error: str = ""
    metadata: CallMetadata | None = None
    time: RowTimes = field(default_factory=RowTimes)


class OpenCodePart(Struct, gc=False):
    type: str
    id: str = ""
    message_id: str = field(default="", name="messageID")
    text: str = ""
    # The host wrote it, or it is not for the model.
    synthetic: bool = False
    ignored: bool = False
    time: RowTimes | None = None
    tool: str = ""
    state: CallState = field(default_factory=CallState)
    auto: bool = False
    tokens: StepTokens | None = None
    cost: Annotated[float, Meta(ge=0, lt=1e9)] | None = None


class RowData(Struct, gc=False):
    info: OpenCodeMessage | None = None
    part: OpenCodePart | None = None
    time: Number = 0
    # A table keeps ids in columns. With `began`, the line stands only for the row's beginning.
    row: str = ""
    of: str = ""
    began: bool = False
    permission: str = ""


class RowRecord(Struct, gc=False):
    kind: str = field(name="opencode")
    data: Raw


decode_line, decode_data, decode_header = decoder(RowRecord), decoder(RowData), decoder(SessionHeader)
_decode_message, _decode_part = decoder(OpenCodeMessage), decoder(OpenCodePart)


def line_of(kind: str, data: bytes | None) -> bytes:
    one_line = (data or b"").replace(b"\n", b" ").replace(b"\r", b" ")
    return b'{"opencode":%b,"data":%b}\n' % (encode(kind), one_line)


def line_of_row(table: str, id: str, of: str, time: int, data: bytes | None, began: bool = False) -> bytes:
    kind, key = (MESSAGE, "info") if table == "message" else (PART, "part")
    return line_of(kind, encode({"row": id, "of": of, "time": time, "began": began, key: Raw(data or b"0")}))


def time_of(line: bytes) -> int:
    """In milliseconds; 0 if it has none."""
    with suppress(*DAMAGE):
        data = decode_data(decode_line(line).data)
        return data.time or (data.info.time.completed or data.info.time.created if data.info else 0)
    return 0


def is_reply(message: bytes | None) -> bool:
    with suppress(*DAMAGE):
        return _decode_message(message or b"").role == "assistant"
    return False


def completed_at(message: bytes | None) -> int:
    with suppress(*DAMAGE):
        return _decode_message(message or b"").time.completed
    return 0


def stages_of_part(data: bytes | None, created: int, updated: int) -> list[tuple[int, object]]:
    """The times at which a part's row had something to tell, each with a name that no other has."""
    try:
        part = _decode_part(data or b"")
    except DAMAGE:
        return [(created, "ended")]
    state = part.state
    if part.type != "tool":
        return [(created, "ended")] if not part.time else [(part.time.end, "ended")] * bool(part.time.end)
    if state.status == "pending":
        return []
    latest = (state.time.end or updated, "ended") if state.status in ENDED else (updated, hash(data))
    return [(min(state.time.start or created, latest[0]), "began"), latest]
