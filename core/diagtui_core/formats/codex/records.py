"""The allow-list: the fields of Codex's records that are decoded at all. Texts stay `Raw`, for digests."""

from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from diagtui_core.agent.parsing import Number

Seconds = Annotated[int, Meta(ge=0, lt=2**36)]


class Fields(Struct, gc=False):
    pass


class ItemKind(Fields):
    type: str = ""


class Kind(ItemKind):
    item: ItemKind | str | None = None


class Envelope(Fields):
    timestamp: str | None = None
    ordinal: Number | None = None


class Line(Envelope, kw_only=True):
    """Of any kind."""

    type: str
    payload: Kind


class Git(Fields):
    branch: str | None = None


class Header(Fields):
    id: str
    cwd: str | None = None
    git: Git | None = None
    cli_version: str | None = None
    parent_thread_id: str | None = None
    source: Any = None
    forked_from_id: str | None = None
    history_base: Fields | None = None
    history_mode: str | None = None
    subagent_history_start_ordinal: Number | None = None


class Opening(Fields):
    payload: Header


class Attribution(Fields):
    turn_trigger: str | None = None


class TurnStart(Fields):
    turn_id: str | None = None
    turn_attribution: Attribution | None = None


class Status(Fields):
    http_status_code: Number | None = None


class Failure(Fields):
    message: str = ""
    codex_error_info: str | dict[str, Status | str | None] | None = None


class TurnEnd(Fields):
    last_agent_message: Raw = Raw()
    error: Failure | None = None


class Settings(Fields):
    cwd: str | None = None
    model: str | None = None
    approval_policy: str | Fields | None = None


class Message(Fields):
    role: str = ""
    phase: str | None = None


class Usage(Fields):
    input_tokens: Number = 0
    cached_input_tokens: Number = 0
    output_tokens: Number = 0
    total_tokens: Number | None = None


class UsageRecord(Fields):
    response_id: str | None = None
    usage: Usage | None = None


class Counts(Fields):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None
    model_context_window: Number | None = None


class Window(Fields):
    used_percent: float | None = None
    window_minutes: Number | None = None
    resets_at: Seconds | str | None = None


class Windows(Fields):
    primary: Window | None = None
    secondary: Window | None = None


class TokenCount(Fields):
    info: Counts | None = None
    rate_limits: Windows | None = None


class Call(Fields):
    name: str
    call_id: str
    namespace: str | None = None
    arguments: Any = None
    input: str = ""


class Output(Fields):
    call_id: str | None = None
    output: Raw = Raw()


class Part(Fields):
    text: Raw = Raw()
    image_url: Raw = Raw()


class Duration(Fields):
    secs: Seconds = 0
    nanos: Number = 0


class EndedCall(Fields):
    id: str = ""
    status: str | None = None
    duration: Duration | None = None


class Command(EndedCall):
    command: list[str] | str = ""
    cwd: Raw = Raw()
    source: str | None = None
    exit_code: Annotated[int, Meta(gt=-(2**32), lt=2**32)] | None = None
    aggregated_output: Raw = Raw()


class Edit(EndedCall):
    changes: Raw = Raw()
    stderr: Raw = Raw()


class McpCall(EndedCall):
    server: Raw = Raw()
    tool: str = ""
    arguments: Raw = Raw()
    result: Raw = Raw()
    error: Raw = Raw()


class McpResult(Fields, rename="camel"):
    is_error: bool | None = None


class McpOutcome(Fields, rename="pascal"):
    ok: McpResult | None = None


class McpEnd(Fields):
    """What older versions write in place of the item."""

    call_id: str = ""
    result: McpOutcome | None = None


class AgentMessage(Fields):
    id: str = ""
    questions: list[Fields] | None = None


class SubagentActivity(Fields):
    kind: str = ""
    agent_thread_id: str | None = None


class SubagentCall(Fields):
    tool: str = ""
    receiver_thread_ids: list[str] = []


class Goal(Fields):
    status: str = ""


class News(Fields):
    """Of an event, or of the result of a tool that keeps the goal or starts a subagent."""

    goal: Goal | None = None
    agent_id: str | None = None
