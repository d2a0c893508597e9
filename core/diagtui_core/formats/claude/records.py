"""The allow-list: the fields of Claude Code's lines that are decoded at all.

One shape serves every type of line, so that a line is scanned once. Long texts stay `Raw`.
"""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct, field

from diagtui_core.agent.parsing import Number

Time = Annotated[datetime, Meta(tz=True)]
# The model of a reply that the host wrote itself.
SYNTHETIC = "<synthetic>"
_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


def micros_of(time: Time | None) -> int:
    return 0 if time is None else (time - _EPOCH) // _MICROSECOND


class ClaudeFields(Struct, rename="camel", gc=False):
    pass


class ContentBlock(Struct, gc=False):
    type: str = ""
    text: Raw = Raw()
    # Of a call.
    id: str = ""
    name: str = ""
    input: Any = None
    # Of a result.
    tool_use_id: str = ""
    content: Raw = Raw()
    is_error: bool | None = None


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: Number | None = None


class ClaudeUsage(Struct, gc=False):
    input_tokens: Number | None = None
    cache_creation_input_tokens: Number | None = None
    cache_read_input_tokens: Number | None = None
    output_tokens: Number | None = None
    cache_creation: CacheWrites | None = None
    # The requests that the server made for this reply. Each says of what type it was, and to which model.
    iterations: "list[ClaudeUsage] | None" = None
    type: str | None = None
    model: str | None = None


class ClaudeMessage(Struct, gc=False):
    content: list[ContentBlock] | str
    id: str = ""
    model: str = ""
    stop_reason: str | None = None
    usage: ClaudeUsage | None = None


class ResultDetails(ClaudeFields):
    """Each tool has its own, and an MCP server may put anything under these names."""

    status: Any = None
    agent_id: Any = None
    background_task_id: Any = None
    task_id: Any = None
    task: Any = None
    timeout_ms: Any = None
    scheduled_for: Any = None
    # Of a cron job.
    id: Any = None
    next_fire_at: Any = None
    recurring: Any = None
    durable: Any = None


class ApiFailure(ClaudeFields):
    status: int | None = None


class Compaction(ClaudeFields):
    trigger: str = ""
    post_tokens: Number | None = None


class Permission(ClaudeFields):
    decision: str | None = None
    source: str | None = None


class Quota(ClaudeFields):
    # In seconds.
    resets_at: Annotated[float, Meta(ge=0, lt=2**36)] | None = None


class Attachment(ClaudeFields):
    type: str = ""
    # Of a queued command.
    command_mode: str | None = None
    is_meta: bool | None = None
    prompt: Raw = Raw()


class ProgressReport(ClaudeFields):
    type: str = ""
    hook_event: str | None = None
    # Of a command.
    elapsed_time_seconds: Annotated[float, Meta(ge=0, lt=2**32)] | None = None
    total_lines: Number | None = None
    # Of a subagent: a line as its own log has it.
    agent_id: str | None = None
    message: Raw = Raw()


class LineType(ClaudeFields):
    type: str
    subtype: Any = None


class ResultFields(ClaudeFields):
    """What the host says beside a call's result."""

    details: ResultDetails | list[Raw] | str | float | bool | None = field(default=None, name="toolUseResult")
    tool_denial_kind: str | None = None
    tool_denial_before_run: bool | None = None
    tool_call_ended: str | None = None
    permission_decision: Permission | str | None = None


class ClaudeLine(ResultFields, kw_only=True):
    type: str
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool = False
    version: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    timestamp: Time | None = None
    forked_from: Raw = Raw()
    message: ClaudeMessage | None = None
    # user
    is_meta: bool = False
    is_compact_summary: bool = False
    turn_origin: str | None = None
    turn_companion: bool = False
    permission_mode: str | None = None
    tool_ends_turn: bool = False
    # assistant
    request_ref: str | None = None
    is_api_error_message: bool = False
    api_error: str | None = None
    api_error_status: int | None = None
    error: ApiFailure | str | None = None
    quota_limits: Quota | None = None
    # api-request: the request that it builds on, how many messages it keeps of that, and those that it adds.
    base: str | None = None
    keep: int | None = None
    tail: list[Raw] | None = None
    # call-started
    tool_use_id: str | None = None
    # system and queue-operation
    subtype: str | None = None
    compact_metadata: Compaction | None = None
    operation: str | None = None
    content: Raw = Raw()
    # attachment
    attachment: Attachment | None = None
    # progress
    data: ProgressReport | None = None
    progress_of: str | None = field(default=None, name="parentToolUseID")
    # cost-state, in milliseconds
    start_time: Number | None = None
    total_duration: Number | None = None


class TitleLine(ClaudeFields):
    custom_title: str = ""
    ai_title: str = ""


class LogOpening(ClaudeFields):
    """What is read of a file to learn whose it is, or when it began."""

    session_id: str | None = None
    timestamp: Time | None = None


class AgentMeta(ClaudeFields):
    finished: bool = False
    parent_agent_id: str | None = None
    spawn_depth: int = 1


class ProcessFile(ClaudeFields):
    pid: int
    session_id: str
    proc_start: str | int | None = None
    pid_domain: str = ""
    status: str = ""
    waiting_for: str | None = None
    name: str | None = None
    name_source: str | None = None
    tmux: str | None = None
    status_updated_at: Number = 0
    updated_at: Number = 0
    started_at: Number = 0
