"""One frame's JSON, decoded only as far as diagtui needs it."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from diagtui_core.sources.causes import without_lone_surrogates

DONE = "[DONE]"
TRUNCATED = "chat_sse_truncated"
# No producer sends this: it marks where the replies to two requests did not join.
GAP = "diagtui-gap"
SERVER_TYPES = ("interruption", "run_recovering", TRUNCATED)

# The SDK's types, each with the fields that must be strings for the frame to be understood.
_NEEDED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("start", "finish", "abort", "error", "start-step", "finish-step", "reset-step"), ()),
    **dict.fromkeys(("text-start", "text-end", "reasoning-start", "reasoning-end"), ()),
    **dict.fromkeys(("source-url", "source-document", "file", "reasoning-file"), ()),
    **dict.fromkeys(("message-metadata", "custom", "steering-message"), ()),
    "text-delta": ("delta",),
    "reasoning-delta": ("delta",),
    "tool-input-start": ("toolCallId", "toolName"),
    "tool-input-delta": ("toolCallId", "inputTextDelta"),
    "tool-input-available": ("toolCallId", "toolName"),
    "tool-input-error": ("toolCallId", "toolName"),
    "tool-output-available": ("toolCallId",),
    "tool-output-error": ("toolCallId",),
    "tool-output-denied": ("toolCallId",),
    "tool-approval-request": ("toolCallId", "approvalId"),
    "tool-approval-response": ("approvalId",),
}


class Chunk(Struct, gc=False):
    """The SDK's word for a frame. Fields bear their names on the wire.

    They are untyped because an unknown type may use them freely.
    """

    type: str
    id: Any = None
    delta: Any = None
    inputTextDelta: Any = None
    toolCallId: Any = None
    toolName: Any = None
    approvalId: Any = None
    approved: Any = None
    isAutomatic: Any = None
    preliminary: Any = None
    finishReason: Any = None
    transient: Any = None
    # Content is never made into values. These are empty where the frame lacks them.
    input: Raw = Raw()
    output: Raw = Raw()
    errorText: Raw = Raw()
    data: Raw = Raw()
    providerMetadata: Raw = Raw()


DONE_FRAME = Chunk(DONE)
_decode = msgspec.json.Decoder(Chunk).decode


def decode(payload: bytes) -> Chunk | None:
    """The frame, or None if the text after `data:` is not one JSON object with a type."""
    try:
        if not payload.isascii():
            # msgspec does not check the strings that it skips.
            payload.decode()
        frame = _decode(payload)
    except (ValueError, RecursionError):
        if payload.strip() == b"[DONE]":
            return DONE_FRAME
        mended = without_lone_surrogates(payload)
        return None if mended == payload else decode(mended)
    return None if frame.type == DONE else frame


def is_known(kind: str) -> bool:
    return kind in _NEEDED or kind == DONE or kind in SERVER_TYPES or kind.startswith("data-")


def missing_field(frame: Chunk) -> str | None:
    return next((name for name in _NEEDED.get(frame.type, ()) if type(getattr(frame, name)) is not str), None)


def canonical(value: Raw) -> bytes:
    """The same bytes for the same value, whatever its spacing and the order of its keys."""
    try:
        return msgspec.json.encode(msgspec.json.decode(value), order="sorted")
    except (ValueError, RecursionError):
        return bytes(value)
