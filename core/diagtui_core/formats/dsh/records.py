"""The allow-list: the fields of the harness's events that are decoded at all."""

from typing import Any

from msgspec import Raw, Struct

from diagtui_core.agent.parsing import Number


class Fields(Struct, rename="camel", gc=False):
    pass


class Rewrite(Fields):
    op: str = ""


class Envelope(Fields):
    seq: Number | None = None
    time: Number = 0
    surface_op: Rewrite | str | None = None


class Line(Envelope, kw_only=True):
    """Of any type."""

    type: str
    data: Raw = Raw(b"{}")


class Header(Fields):
    version: Number
    id: str
    cwd: str | None = None
    created_at: Number = 0
    is_seeded: bool = False
    origin: str | None = None
    parent_session: str | None = None


class FolderChange(Fields):
    cwd: str | None = None


class Placed(Fields):
    turn: Number | None = None
    step: Number | None = None


class Failure(Fields):
    code: str | int = ""
    status: int | None = None


class Reason(Fields):
    kind: str
    error: Failure | None = None


class TurnEnd(Fields):
    reason: Reason


class Origin(Fields):
    kind: str = ""
    call_id: str = ""
    sender_session_id: str | None = None


class UserMessage(Fields):
    source: Origin | None = None


class TokenUsage(Fields):
    input_tokens: Number = 0
    output_tokens: Number = 0
    cache_read_tokens: Number = 0
    cache_write_tokens: Number = 0
    total_tokens: Number = 0


class Reply(Fields):
    usage: TokenUsage | None = None


class ToolCall(Fields):
    """Format 4 writes a script's own calls with `subCallId`, and their arguments as an object."""

    name: str
    call_id: str = ""
    sub_call_id: str = ""
    arguments: Any = None


class Part(Fields):
    """Format 3 wraps a result's parts in one more part, which also bears the error flag."""

    text: Raw = Raw()
    content: Raw = Raw()
    is_error: bool = False


class ResultMessage(Fields):
    source: Origin
    content: list[Part] = []
    is_error: bool = False


class ToolResult(Fields):
    message: ResultMessage
    error: Failure | None = None


class InnerResult(Fields):
    sub_call_id: str
    content: list[Part] = []
    is_error: bool = False
    error: Failure | None = None


class Job(Fields):
    job_id: str
    tool_call: Origin | None = None
    detail: str | None = None


class Retry(Fields):
    failure: Failure | None = None


class Approval(Fields):
    id: str
    call_id: str | None = None
    tool_name: str = ""
    outcome: str = ""


class Child(Fields):
    child_id: str


class Seed(Fields):
    inherited: bool = False


class Context(Fields):
    model: str = ""
    context_window: Number | None = None


class Todo(Fields):
    status: str = ""


class Todos(Fields):
    todos: list[Todo] = []


class Goal(Fields):
    phase: str = ""


class GoalChange(Fields):
    goal: Goal | None = None
