"""The allow-list: the fields of Pi's entries that are decoded at all."""

from typing import Any

from msgspec import Raw, Struct

from diagtui_core.agent.parsing import Number


class PiFields(Struct, rename="camel", gc=False):
    pass


class PiUsage(PiFields):
    input: Number = 0
    output: Number = 0
    cache_read: Number = 0
    cache_write: Number = 0


class PiBlock(PiFields):
    type: str = ""
    id: str = ""
    name: str = ""
    arguments: Any = None


class PiMessage(PiFields):
    role: str
    content: Raw = Raw(b"[]")
    model: str | None = None
    usage: PiUsage | None = None
    stop_reason: str | None = None
    error_message: Raw = Raw()
    tool_call_id: str = ""
    is_error: bool | None = None
    duration_ms: float | None = None


class Entry(PiFields):
    type: str
    id: str | None = None
    timestamp: str | None = None
    message: PiMessage | None = None
    usage: PiUsage | None = None
    model_id: str | None = None
    target_id: str | None = None
    # The header's. Where a fork came from is a path, so it is only asked whether there is one.
    version: Number = 1
    cwd: str | None = None
    parent_session: Raw = Raw(b"null")
    branched_from: Raw = Raw(b"null")
