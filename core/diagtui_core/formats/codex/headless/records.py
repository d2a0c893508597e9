"""The allow-list: the fields of the stream's lines that are decoded at all."""

from msgspec import Raw

from diagtui_core.formats.codex.records import CodexFields, CodexUsage, ExitCode


class EventType(CodexFields):
    type: str


class ChangedFile(CodexFields):
    path: str = ""
    kind: str = ""


class TodoEntry(CodexFields):
    completed: bool = False


class ExecItem(CodexFields):
    type: str
    id: str = ""
    status: str | None = None
    # agent_message
    text: str = ""
    # command_execution
    command: str = ""
    aggregated_output: Raw = Raw()
    exit_code: ExitCode | None = None
    # file_change
    changes: list[ChangedFile] = []
    # mcp_tool_call, collab_tool_call and web_search
    server: str = ""
    tool: str = ""
    arguments: Raw = Raw()
    result: Raw = Raw()
    error: Raw = Raw()
    query: Raw = Raw()
    receiver_thread_ids: list[str] = []
    # todo_list
    items: list[TodoEntry] = []


class ExecError(CodexFields):
    message: str = ""


class ExecEvent(EventType):
    thread_id: str | None = None
    item: ExecItem | None = None
    usage: CodexUsage | None = None
    message: str = ""
    error: ExecError | None = None
