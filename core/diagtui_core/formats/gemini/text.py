"""The texts of Gemini CLI's lines that may be shown on request."""

from diagtui_core.agent.acts import Role
from diagtui_core.agent.commands import purpose_of
from diagtui_core.agent.parsing import TextKind, telling_argument
from diagtui_core.formats.gemini import calls
from diagtui_core.formats.gemini.records import GeminiCall, decode_line


def text_of(line: bytes, kind: TextKind, key: int) -> str:
    record = decode_line(line)
    if kind is TextKind.TITLE:
        return (record.change and record.change.summary) or ""
    if kind is TextKind.ERROR:
        return record.text if record.type == "error" else ""
    if kind is TextKind.ANSWER:
        return record.text if record.is_reply else ""
    call = next((call for call in record.tool_calls or () if hash(call.id) == key), None)
    if call is None:
        return ""
    return _of_call(call) if kind is TextKind.CALL else _of_result(call)


def _of_call(call: GeminiCall) -> str:
    match call.name, call.args:
        case calls.QUESTION, {"questions": [{"question": str(question)}, *_]}:
            return question
    return telling_argument(call.args)


def _of_result(call: GeminiCall) -> str:
    printed = calls.unwrapped(call.response)[0]
    if call.status != "success":
        # What follows an error may quote a file, or the call's arguments.
        return "" if call.name.startswith("mcp_") else printed.partition("\n")[0]
    is_command = call.name == calls.SHELL and purpose_of(telling_argument(call.args)).role is not Role.READ
    return printed if is_command or call.name == calls.JOB_OUTPUT else ""
