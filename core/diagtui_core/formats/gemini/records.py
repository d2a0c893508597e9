"""The allow-list: the fields of Gemini CLI's lines that are decoded at all."""

from typing import Any

from msgspec import Raw, Struct, field

from diagtui_core.agent.parsing import Number, decoder


class GeminiFields(Struct, rename="camel", gc=False):
    pass


class GeminiTokens(GeminiFields):
    # It includes `cached`.
    input: Number = 0
    cached: Number = 0
    output: Number = 0
    thoughts: Number = 0


class GeminiCall(GeminiFields):
    id: str
    name: str
    status: str = ""
    timestamp: str | None = None
    args: Any = None
    result: Any = None
    agent_id: str | None = None

    @property
    def response(self) -> str:
        """Its error, or else its output."""
        for part in self.result if isinstance(self.result, list) else ():
            match part:
                case {"functionResponse": {"id": str(id)}} if id != self.id:
                    continue
                case {"functionResponse": {"response": {"error": str(text)} | {"output": str(text)}}}:
                    return text
        return ""


class GeminiPart(GeminiFields):
    text: str = ""
    thought: bool = False
    function_response: Raw = Raw()


class HeaderChange(GeminiFields):
    session_id: str | None = None
    summary: str | None = None
    messages: Raw = Raw()


class GeminiLine(GeminiFields):
    # A message's.
    type: str | None = None
    id: str = ""
    timestamp: str | None = None
    content: list[GeminiPart | str] | str | None = None
    model: str | None = None
    tokens: GeminiTokens | None = None
    tool_calls: list[GeminiCall] | None = None
    # The header's. Only the old layout has `messages` here.
    session_id: str | None = None
    kind: str | None = None
    messages: Raw = Raw()
    change: HeaderChange | None = field(default=None, name="$set")
    patch: Raw = field(default=Raw(), name="$patch")
    rewind_to: Raw = field(default=Raw(), name="$rewindTo")

    @property
    def text(self) -> str:
        """Empty for a message that holds results."""
        if not isinstance(self.content, list):
            return (self.content or "").strip()
        parts = [GeminiPart(part) if isinstance(part, str) else part for part in self.content]
        if any(part.function_response for part in parts):
            return ""
        return "".join(part.text for part in parts if not part.thought).strip()

    @property
    def is_reply(self) -> bool:
        """Others of its type are made up by the host, or copied."""
        return self.type == "gemini" and bool(self.tokens or self.model or self.tool_calls)


decode_line = decoder(GeminiLine)
