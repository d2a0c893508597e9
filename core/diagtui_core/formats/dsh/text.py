"""The texts of the harness's events that may be shown on request."""

import re

from diagtui_core.agent.parsing import TextKind, call_key, decoder, is_key_of, telling_argument
from diagtui_core.agent.scripts import commands_in_script
from diagtui_core.formats.dsh import records
from diagtui_core.formats.dsh.calls import PLAN, QUESTION, SCRIPT, arguments_of

_EXIT_CODE = re.compile(r"\[exit code: -?\d+\]\Z")


def text_of(line: bytes, kind: TextKind, key: int) -> str:
    event = records.decode_line(line)
    match kind, event.type:
        case TextKind.TITLE, "session/title":
            return decoder(records.Title)(event.data).title
        case TextKind.CALL, "tool/call" | "tool/ptc-dispatch-start":
            call = decoder(records.HarnessCall)(event.data)
            return _of_call(call) if is_key_of(call.sub_call_id or call.call_id, key) else ""
        case TextKind.OUTPUT, "tool/result":
            message = decoder(records.ToolResult)(event.data).message
            return _of_result(message.source.call_id, message, key)
        case TextKind.OUTPUT, "tool/ptc-dispatch":
            inner = decoder(records.InnerResult)(event.data)
            return _of_result(inner.sub_call_id, inner, key)
        case TextKind.ERROR, "turn/end":
            error = decoder(records.HarnessTurnEnd)(event.data).reason.error
            return records.decode_text(error.message) if error else ""
        case TextKind.ANSWER, "assistant/message":
            reply = decoder(records.Reply)(event.data).message
            return reply.text if reply else ""
    return ""


def _of_call(call: records.HarnessCall) -> str:
    arguments = arguments_of(call)
    if call.name == SCRIPT and isinstance(arguments, dict):
        return commands_in_script(arguments.get("code"))
    match arguments:
        case {"questions": [{"question": str(question)}, *_]} if call.name == QUESTION:
            return question
        case {"plan": str(plan)} if call.name == PLAN:
            return plan.strip().partition("\n")[0]
        case {"path": str(path)} if call.name == "str_replace_editor":
            return path
    return telling_argument(arguments)


def _of_result(call: str, result: records.ResultMessage | records.InnerResult, key: int) -> str:
    is_error = result.is_error or any(part.is_error for part in result.content[:1])
    prints = key == call_key(call, prints=True)
    if not (prints or (is_error and key == call_key(call))):
        return ""
    parts = result.content
    if parts and parts[0].content:
        parts = decoder(list[records.ResultPart])(parts[0].content)
    text = "\n".join(records.decode_text(part.text) for part in parts).strip()
    if not prints:
        # What follows an error may be what a script had read, or a subagent's reply.
        return text.partition("\n")[0]
    return _EXIT_CODE.sub("", text).strip().removeprefix("(no output)")
