"""The texts of OpenCode's rows that may be shown on request."""

from diagtui_core.agent.acts import Role
from diagtui_core.agent.commands import purpose_of
from diagtui_core.agent.parsing import TextKind, telling_argument
from diagtui_core.formats.opencode import calls
from diagtui_core.formats.opencode.records import OpenCodePart, decode_data, decode_line


def text_of(line: bytes, kind: TextKind) -> str:
    data = decode_data(decode_line(line).data)
    if kind is TextKind.ERROR:
        return data.info.error.data.message if data.info and data.info.error else ""
    match kind, data.part:
        case TextKind.ANSWER, OpenCodePart(type="text") as part:
            return part.text
        case TextKind.CALL, OpenCodePart(type="tool") as part:
            return _of_call(part)
        case TextKind.OUTPUT, OpenCodePart(type="tool") as part:
            return _of_result(part)
    return ""


def _of_call(part: OpenCodePart) -> str:
    match part.tool, part.state.input:
        case "question", {"questions": [{"question": str(question)}, *_]}:
            return question
        case "task", {"description": str(description)}:
            return description
        case _, {"filePath": str(path)}:
            return path
    return telling_argument(part.state.input)


def _of_result(part: OpenCodePart) -> str:
    state = part.state
    if state.error:
        # A refusal may hold the person's words, and what follows an error may quote a file.
        return "" if calls.is_refused(state) else state.error.partition("\n")[0]
    is_command = part.tool == calls.SHELL and purpose_of(telling_argument(state.input)).role is not Role.READ
    return calls.unwrapped(state.output)[0] if is_command else ""
