"""The allow-list: the fields of the stream's lines that are decoded at all."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

from diagtui_core.agent.parsing import Number
from diagtui_core.formats.claude.records import (
    ClaudeFields,
    ClaudeMessage,
    ClaudeUsage,
    ResultDetails,
    Time,
)


class ModelTotals(ClaudeFields):
    input_tokens: Number = 0
    cache_creation_input_tokens: Number = 0
    cache_read_input_tokens: Number = 0
    output_tokens: Number = 0
    context_window: Number | None = None


class ReplyId(Struct, gc=False):
    id: str = ""


class ReplyEvent(Struct, gc=False):
    """A piece of a reply, under `--include-partial-messages`."""

    type: str = ""
    message: ReplyId | None = None
    usage: ClaudeUsage | None = None


class OutputLine(Struct, gc=False, rename={"model_usage": "modelUsage"}):
    type: str
    subtype: str | None = None
    session_id: str | None = None
    timestamp: Time | None = None
    written_at: Time | None = None
    # init
    cwd: str | None = None
    model: str | None = None
    claude_code_version: str | None = None
    # Only compared, since it differs from one process to the next.
    messaging_socket_path: str | None = None
    # assistant and user. Other types have a text here.
    message: ClaudeMessage | str | None = None
    parent_tool_use_id: str | None = None
    agent_id: str | None = None
    tool_use_result: ResultDetails | list[Raw] | str | float | bool | None = None
    is_api_error_message: bool = False
    # Those, api_retry and result.
    error: str | dict[str, Raw] | None = None
    error_status: int | None = None
    api_error: str | None = None
    api_error_status: int | None = None
    # task_notification
    task_id: str | None = None
    tool_use_id: str | None = None
    status: str | None = None
    # stream_event
    event: ReplyEvent | str | None = None
    # result
    is_error: bool = False
    terminal_reason: str | None = None
    model_usage: dict[str, ModelTotals] | None = None
    total_cost_usd: Annotated[float, Meta(ge=0, lt=2**20)] | None = None
