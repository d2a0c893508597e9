"""Reads the fields that Mastra, LangChain, MCP and pydantic-ai add to the SDK's frames."""

import msgspec
from msgspec import Raw

from diagtui_core.formats.stream.frames import Chunk

_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode


def call_awaiting_a_person(frame: Chunk) -> str:
    """The call's id, for Mastra's two ways to wait."""
    waits = frame.type in ("data-tool-call-approval", "data-tool-call-suspended")
    call_id = _at(frame.data, "toolCallId") if waits else b""
    return msgspec.json.decode(call_id, type=str) if call_id.startswith(b'"') else ""


def is_failure(frame: Chunk) -> bool:
    """An MCP tool fails with an ordinary result, and so does LangChain's tool message."""
    output = frame.output
    return _at(output, "isError") == b"true" or (
        _at(output, "lc") != b"" and _at(output, "kwargs", "status") == b'"error"'
    )


def is_structured_answer(frame: Chunk) -> bool:
    """pydantic-ai's model answers by calling an output tool."""
    named = frame.toolName == "final_result" or frame.toolName.startswith("final_result_")
    return named or _at(frame.providerMetadata, "pydantic_ai", "tool_kind") == b'"output"'


def _at(value: Raw, *path: str) -> bytes:
    """The JSON text at the path, or none."""
    text = bytes(value)
    for name in path:
        if not text.startswith(b"{") or name.encode() not in text:
            return b""
        text = bytes(_decode_fields(text).get(name, b""))
    return text
