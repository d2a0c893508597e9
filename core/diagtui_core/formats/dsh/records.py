"""The allow-list: the fields of the harness's events that are decoded at all."""

from typing import Any

from msgspec import Raw, Struct

from diagtui_core.agent.parsing import Number, decoder
from diagtui_core.wording.redaction import plain_name


class HarnessFields(Struct, rename="camel", gc=False):
    pass


class Rewrite(HarnessFields):
    op: str = ""


class HarnessEnvelope(HarnessFields):
    seq: Number | None = None
    time: Number = 0
    surface_op: Rewrite | str | None = None


class HarnessLine(HarnessEnvelope, kw_only=True):
    """Of any type."""

    type: str
    data: Raw = Raw(b"{}")


class HarnessHeader(HarnessFields):
    version: Number
    id: str
    cwd: str | None = None
    created_at: Number = 0
    is_seeded: bool = False
    origin: str | None = None
    parent_session: str | None = None


class FolderChange(HarnessFields):
    cwd: str | None = None


class Title(HarnessFields):
    title: str = ""


class Placed(HarnessFields):
    turn: Number | None = None
    step: Number | None = None


class HarnessError(HarnessFields):
    code: str | int = ""
    status: int | None = None
    message: Raw = Raw()

    @property
    def kind(self) -> str:
        return " ".join(plain_name(str(part)) for part in (self.code, self.status) if part)


class AbortCause(HarnessFields):
    kind: str = ""


class Reason(HarnessFields):
    kind: str
    reason: AbortCause | str | None = None
    error: HarnessError | None = None


class HarnessTurnEnd(HarnessFields):
    reason: Reason


class Origin(HarnessFields):
    kind: str = ""
    call_id: str = ""
    sender_session_id: str | None = None


class UserMessage(HarnessFields):
    source: Origin | None = None


class HarnessUsage(HarnessFields):
    input_tokens: Number = 0
    output_tokens: Number = 0
    cache_read_tokens: Number = 0
    cache_write_tokens: Number = 0
    total_tokens: Number = 0


class ReplyPart(HarnessFields):
    type: str = ""
    text: Raw = Raw()


class ReplySource(HarnessFields):
    model: str = ""


class ReplyMessage(HarnessFields):
    content: list[ReplyPart] = []
    source: ReplySource | None = None

    @property
    def text(self) -> str:
        return "\n".join(decode_text(part.text) for part in self.content if part.type == "text").strip()


class Reply(HarnessFields):
    message: ReplyMessage | None = None
    usage: HarnessUsage | None = None


class CompactionSummary(HarnessFields):
    usage: HarnessUsage | None = None


class HarnessCall(HarnessFields):
    """Format 4 writes a script's own calls with `subCallId`, and their arguments as an object."""

    name: str
    call_id: str = ""
    sub_call_id: str = ""
    arguments: Any = None


class ResultPart(HarnessFields):
    """Format 3 wraps a result's parts in one more part, which also bears the error flag."""

    text: Raw = Raw()
    content: Raw = Raw()
    is_error: bool = False


class ResultMessage(HarnessFields):
    source: Origin
    content: list[ResultPart] = []
    is_error: bool = False


class ToolResult(HarnessFields):
    message: ResultMessage
    error: HarnessError | None = None


class InnerResult(HarnessFields):
    sub_call_id: str
    content: list[ResultPart] = []
    is_error: bool = False
    error: HarnessError | None = None


class Job(HarnessFields):
    job_id: str
    tool_call: Origin | None = None
    detail: str | None = None


class Retry(HarnessFields):
    failure: HarnessError | None = None


class Approval(HarnessFields):
    id: str
    call_id: str | None = None
    tool_name: str = ""
    outcome: str = ""


class Child(HarnessFields):
    child_id: str


class Seed(HarnessFields):
    inherited: bool = False


class Context(HarnessFields):
    model: str = ""
    context_window: Number | None = None


class Todo(HarnessFields):
    status: str = ""


class Todos(HarnessFields):
    todos: list[Todo] = []


class HarnessGoal(HarnessFields):
    phase: str = ""


class GoalChange(HarnessFields):
    goal: HarnessGoal | None = None


decode_line = decoder(HarnessLine)
_decode_string = decoder(str)


def decode_text(text: Raw) -> str:
    return _decode_string(text) if text else ""
