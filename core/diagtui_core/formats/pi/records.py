"""The allow-list: the fields of Pi's entries that are decoded at all."""

from typing import Any

from msgspec import Raw, Struct, field

from diagtui_core.agent.parsing import Number, decoder


class PiFields(Struct, rename="camel", gc=False):
    pass


class PiCost(PiFields):
    total: float | None = None


class PiUsage(PiFields):
    input: Number = 0
    output: Number = 0
    cache_read: Number = 0
    cache_write: Number = 0
    cache_write_for_hour: Number = field(default=0, name="cacheWrite1h")
    # An extension may give the total alone.
    cost: PiCost | float | None = None


class PiBlock(PiFields):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: Any = None


class NestedCall(PiFields):
    id: str = ""
    name: str = ""
    # Left out where they are large.
    arguments: Any = None
    status: str = ""
    error: str = ""
    duration_ms: float | None = None


class NestedCalls(PiFields):
    calls: list[NestedCall] = []


class PiMessage(PiFields):
    role: str
    content: Raw = Raw(b"null")
    model: str | None = None
    usage: PiUsage | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str = ""
    tool_name: str = ""
    is_error: bool | None = None
    duration_ms: float | None = None
    nested_calls: NestedCalls | None = None
    # Of an extension's message in formats 1 and 2.
    custom_type: str = ""
    display: bool | None = None


class Entry(PiFields):
    type: str
    id: str | None = None
    timestamp: str | None = None
    message: PiMessage | None = None
    usage: PiUsage | None = None
    model: str | None = None
    model_id: str | None = None
    target_id: str | None = None
    # A title.
    name: Raw = Raw(b"null")
    # Of an extension's message.
    custom_type: str = ""
    display: bool | None = None
    # The header's. Where a fork came from is a path, so it is only asked whether there is one.
    version: Number = 1
    cwd: str | None = None
    parent_session: Raw = Raw(b"null")
    branched_from: Raw = Raw(b"null")


decode_entry = decoder(Entry)
_decode_content = decoder(list[PiBlock] | str | None)  # type: ignore[arg-type]


def blocks_of(message: PiMessage) -> list[PiBlock]:
    content = _decode_content(message.content)
    return [PiBlock("text", content)] if isinstance(content, str) else content or []


def text_in(blocks: list[PiBlock]) -> str:
    return "\n".join(block.text for block in blocks if block.type == "text").strip()
