"""The allowlist. A field that no type here names is skipped by the decoder and never becomes a value."""

import re
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from diagtui_core.errors import InputError
from diagtui_core.formats.loopx.rules import is_public, is_token
from diagtui_core.snapshot import Tone
from diagtui_core.timeline.history import NO_NUMBER, Label, Mark
from diagtui_core.wording.redaction import WITHHELD

_VERSIONS = (3, 4)
Number = Annotated[int, Meta(ge=0, lt=2**48)]


class Header(Struct):
    type: str
    version: Number
    id: str


class _Line(Struct):
    type: str
    seq: Number
    time: Number
    data: msgspec.Raw = msgspec.Raw(b"{}")


class _Placed(Struct, rename="camel"):
    turn: Number = NO_NUMBER
    step: Number = NO_NUMBER


class _Call(_Placed, kw_only=True):
    call_id: str
    name: str
    arguments: msgspec.Raw = msgspec.Raw()


class _Source(Struct, rename="camel"):
    call_id: str


class _Part(Struct, rename="camel"):
    is_error: bool = False


class _Message(_Part, kw_only=True):
    source: _Source
    content: list[_Part] = []


class _Error(Struct):
    code: str | int = ""


class _Result(_Placed, kw_only=True):
    message: _Message
    error: _Error | None = None


class _Reason(Struct):
    kind: str


class _TurnEnd(_Placed, kw_only=True):
    reason: _Reason


class _Usage(Struct, rename="camel"):
    input_tokens: Number = 0
    output_tokens: Number = 0
    total_tokens: Number = 0


class _Reply(_Placed):
    usage: _Usage | None = None


class _Approval(_Placed, kw_only=True):
    id: str
    tool_name: str = ""


class _Child(_Placed, kw_only=True):
    child_id: str


class _Job(_Placed):
    detail: str | None = None


_DATA: dict[str, type[_Placed]] = {
    "turn/start": _Placed,
    "turn/end": _TurnEnd,
    "step/start": _Placed,
    "step/end": _Placed,
    "tool/call": _Call,
    "tool/result": _Result,
    "assistant/message": _Reply,
    "llm/retry": _Placed,
    "approval/asked": _Approval,
    "approval/decided": _Approval,
    "subagent/catalog": _Child,
    "job/settled": _Job,
}
_MARKS = {"turn/start": Mark.TURN, "llm/retry": Mark.WARNING, "approval/asked": Mark.WARNING}
_ROUTINE = ("assistant/message", "job/settled")
_EXIT_CODE = re.compile(r"exit code: -?[1-9][0-9]{0,3}")
# JavaScript writes half a surrogate pair when it cuts a string short, and msgspec refuses that.
_SURROGATE_ESCAPE = re.compile(rb"\\u[dD](?=[89a-fA-F])")


class Entry(NamedTuple):
    seq: int
    time: int
    label: Label
    turn: int
    step: int
    # The hash of a call's or an approval's id.
    key: int = 0
    # The digest of a call's arguments, or a reply's tokens.
    value: int = 0
    child: str = ""


def read_header(line: bytes, session: str) -> None:
    try:
        header = msgspec.json.decode(line, type=Header)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise InputError("the log is damaged: its first line is not a session header") from None
    if header.type != "session" or header.id != session:
        raise InputError("the log's header names another session")
    check_version(header.version)


def check_version(version: int) -> None:
    if version not in _VERSIONS:
        raise InputError(f"the log has format version {version}; diagtui reads versions 3 and 4")


def read_entry(line: bytes, number: int) -> Entry:
    try:
        event = msgspec.json.decode(_SURROGATE_ESCAPE.sub(rb"\\u1", line), type=_Line)
        data = msgspec.json.decode(event.data, type=_DATA[event.type]) if event.type in _DATA else _Placed()
    except (msgspec.DecodeError, ValueError, RecursionError):
        # The decoder's own message may quote the conversation.
        raise InputError(f"the log is damaged, or of another format, at its line {number:,}") from None
    entry = Entry(event.seq, event.time * 1000, _label(event.type, data), data.turn, data.step)
    match data:
        case _Call():
            return entry._replace(key=hash(data.call_id), value=hash(bytes(data.arguments)))
        case _Result():
            return entry._replace(key=hash(data.message.source.call_id))
        case _Approval():
            return entry._replace(key=hash(data.id))
        case _Reply(usage=_Usage() as usage):
            return entry._replace(value=usage.total_tokens or usage.input_tokens + usage.output_tokens)
        case _Child():
            return entry._replace(child=data.child_id)
    return entry


def _label(kind: str, data: _Placed) -> Label:
    match data:
        case _Call():
            return Label(kind, _token(data.name), tone=Tone.ACCENT)
        case _Result() if data.message.is_error or any(part.is_error for part in data.message.content[:1]):
            code = _token(str(data.error.code)) if data.error else ""
            return Label(kind, note=f"error {code}".strip(), tone=Tone.WARNING, mark=Mark.WARNING)
        case _Result():
            return Label(kind, note="ok")
        case _TurnEnd():
            tone = {"completed": Tone.OK, "error": Tone.ERROR}.get(data.reason.kind, Tone.WARNING)
            return Label(kind, note=_token(data.reason.kind), tone=tone)
        case _Job(detail=str(detail)) if _EXIT_CODE.fullmatch(detail):
            return Label(kind, note=detail, tone=Tone.WARNING, mark=Mark.WARNING)
    mark = _MARKS.get(kind, Mark.NONE)
    routine = kind not in _DATA or kind in _ROUTINE
    tone = Tone.WARNING if mark is Mark.WARNING else Tone.MUTED if routine else Tone.PLAIN
    name = _token(data.tool_name) if isinstance(data, _Approval) else ""
    return Label(_token(kind), name, tone=tone, mark=mark, routine=routine)


def _token(text: str) -> str:
    """A model chooses tool names, so even an allowed field is shown only if it looks like a name."""
    return text if not text or is_public(text, is_token) else WITHHELD
