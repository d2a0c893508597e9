"""The allow-list: the fields of Codex's records that are decoded at all. Texts stay `Raw`, for digests."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from diagtui_core.agent.parsing import Number

Seconds = Annotated[int, Meta(ge=0, lt=2**36)]

ExitCode = Annotated[int, Meta(gt=-(2**32), lt=2**32)]


class CodexFields(Struct, gc=False):
    pass


class ItemType(CodexFields):
    type: str = ""


class PayloadType(ItemType):
    item: ItemType | str | None = None


class CodexEnvelope(CodexFields):
    timestamp: str | None = None
    ordinal: Number | None = None


class CodexLine(CodexEnvelope, kw_only=True):
    """Of any kind."""

    type: str
    payload: PayloadType


class Git(CodexFields):
    branch: str | None = None


class SessionMeta(CodexFields):
    id: str
    cwd: str | None = None
    git: Git | None = None
    cli_version: str | None = None
    parent_thread_id: str | None = None
    source: Any = None
    thread_source: str | CodexFields | None = None
    forked_from_id: str | None = None
    history_base: CodexFields | None = None
    history_mode: str | None = None
    subagent_history_start_ordinal: Number | None = None

    @property
    def parent(self) -> str | None:
        match self.source:
            # Older versions name it only here.
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                return self.parent_thread_id or parent
        return self.parent_thread_id

    @property
    def is_reviewer(self) -> bool:
        """The thread of a model that gives approvals in a person's place."""
        is_guardian: bool = self.source == {"subagent": {"other": "guardian"}}
        return is_guardian or self.thread_source == "guardian_review"


class HeaderLine(CodexFields):
    payload: SessionMeta


class Attribution(CodexFields):
    turn_trigger: str | None = None


class TaskStarted(CodexFields):
    turn_id: str | None = None
    turn_attribution: Attribution | None = None


class Status(CodexFields):
    http_status_code: Number | None = None


class TurnError(CodexFields):
    message: str = ""
    codex_error_info: str | dict[str, Status | str | None] | None = None


class TaskComplete(CodexFields):
    last_agent_message: str | None = None
    error: TurnError | None = None


class TurnAborted(CodexFields):
    reason: str | None = None


class TurnContext(CodexFields):
    cwd: str | None = None
    model: str | None = None
    approval_policy: str | CodexFields | None = None
    approvals_reviewer: str | None = None


class CodexMessage(CodexFields):
    role: str = ""
    phase: str | None = None
    content: Raw = Raw()


class CodexUsage(CodexFields):
    input_tokens: Number = 0
    cached_input_tokens: Number = 0
    cache_write_input_tokens: Number | None = None
    output_tokens: Number = 0
    total_tokens: Number | None = None


class UsageRecord(CodexFields):
    response_id: str | None = None
    model: str | None = None
    usage: CodexUsage | None = None


class Guardian(CodexFields):
    model: str | None = None


class RawResponse(CodexFields):
    response_id: str | None = None
    guardian: Guardian | None = None
    token_usage: CodexUsage | None = None


class TokenCounts(CodexFields):
    total_token_usage: CodexUsage | None = None
    last_token_usage: CodexUsage | None = None
    model_context_window: Number | None = None


class RateLimitWindow(CodexFields):
    used_percent: float | None = None
    window_minutes: Number | None = None
    resets_at: Seconds | str | None = None


class RateLimitWindows(CodexFields):
    primary: RateLimitWindow | None = None
    secondary: RateLimitWindow | None = None


class TokenCount(CodexFields):
    info: TokenCounts | None = None
    rate_limits: RateLimitWindows | None = None


class FunctionCall(CodexFields):
    name: str
    call_id: str
    namespace: str | None = None
    arguments: Any = None
    input: str = ""


class Output(CodexFields):
    call_id: str | None = None
    output: Raw = Raw()


class OutputPart(CodexFields):
    text: Raw = Raw()
    image_url: Raw = Raw()


class Duration(CodexFields):
    secs: Seconds = 0
    nanos: Number = 0


class EndedCall(CodexFields):
    id: str = ""
    status: str | None = None
    duration: Duration | None = None


class CommandItem(EndedCall):
    command: list[str] | str = ""
    cwd: Raw = Raw()
    source: str | None = None
    exit_code: ExitCode | None = None
    aggregated_output: Raw = Raw()


class CommandEnd(CommandItem):
    """What older versions write in place of the item."""

    call_id: str = ""


class Edit(EndedCall):
    changes: Raw = Raw()
    stderr: Raw = Raw()


class McpCall(EndedCall):
    server: Raw = Raw()
    tool: str = ""
    arguments: Raw = Raw()
    result: Raw = Raw()
    error: Raw = Raw()


class McpResult(CodexFields, rename="camel"):
    is_error: bool | None = None


class McpOutcome(CodexFields, rename="pascal"):
    ok: McpResult | None = None


class McpEnd(CodexFields):
    """What older versions write in place of the item."""

    call_id: str = ""
    result: McpOutcome | None = None


class AgentMessage(CodexFields):
    id: str = ""
    questions: list[CodexFields] | None = None


class SubagentActivity(CodexFields):
    kind: str = ""
    agent_thread_id: str | None = None


class SubagentCall(CodexFields):
    tool: str = ""
    receiver_thread_ids: list[str] = []


class CodexGoal(CodexFields):
    status: str = ""


class News(CodexFields):
    """Of an event, or of the result of a tool that keeps the goal or starts a subagent."""

    goal: CodexGoal | None = None
    agent_id: str | None = None
