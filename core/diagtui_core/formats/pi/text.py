"""The texts of Pi's entries that may be shown on request."""

import json
import re

from diagtui_core.agent.acts import Role
from diagtui_core.agent.commands import purpose_of
from diagtui_core.agent.parsing import TextKind, call_key, is_key_of, telling_argument
from diagtui_core.agent.scripts import commands_in_script
from diagtui_core.formats.pi import records
from diagtui_core.formats.pi.calls import SCRIPT, SHELLS

_EXIT_CODE = re.compile(r"Command exited with code -?\d+\Z")
_SCRIPT_OPENING = re.compile(r"\AScript \w+\nWall time .*\nOutput:")


def text_of(line: bytes, kind: TextKind, key: int) -> str:
    entry = records.decode_entry(line)
    if kind is TextKind.TITLE:
        name = json.loads(bytes(entry.name)) if entry.type == "session_info" else None
        return name if isinstance(name, str) else ""
    message = entry.message
    if message and message.role == "toolResult":
        return _of_result(message, kind, key)
    if not message or message.role != "assistant":
        return ""
    blocks = records.blocks_of(message)
    if kind is TextKind.CALL:
        return next((_of_call(b) for b in blocks if b.type == "toolCall" and is_key_of(b.id, key)), "")
    if kind is TextKind.ERROR:
        return message.error_message or ""
    return records.text_in(blocks) if kind is TextKind.ANSWER else ""


def _of_call(call: records.PiBlock | records.NestedCall) -> str:
    if call.name == SCRIPT and isinstance(call.arguments, dict):
        return commands_in_script(call.arguments.get("code"))
    return telling_argument(call.arguments)


def _of_result(message: records.PiMessage, kind: TextKind, key: int) -> str:
    nested = message.nested_calls.calls if message.nested_calls else []
    inner = next((call for call in nested if is_key_of(call.id, key)), None)
    if kind is TextKind.CALL:
        return _of_call(inner) if inner else ""
    if kind is not TextKind.OUTPUT or not (inner or is_key_of(message.tool_call_id, key)):
        return ""
    text = records.text_in(records.blocks_of(message))
    if inner and inner.error:
        return _shown(inner.id, inner.name, inner.error, key)
    if nested or _SCRIPT_OPENING.match(text):
        # A script may print any file that it has read.
        if nested and not any(map(_may_return_a_file, nested)) and not (inner and inner.name not in SHELLS):
            return _SCRIPT_OPENING.sub("", text).strip()
        return "" if inner else text.partition("Script error:")[2].strip()
    if message.is_error or key == call_key(message.tool_call_id, prints=True):
        return _shown(message.tool_call_id, message.tool_name, text, key)
    return ""


def _may_return_a_file(call: records.NestedCall) -> bool:
    if call.name in SHELLS:
        return purpose_of(telling_argument(call.arguments)).role is Role.READ
    return call.name not in ("edit", "write")


def _shown(call: str, tool: str, text: str, key: int) -> str:
    """A command's output. Of any other failure, one line: the rest may be a file, or the call's arguments."""
    text = _EXIT_CODE.sub("", text).strip().removeprefix("(no output)")
    if key == call_key(call, prints=True):
        return text
    return text.rpartition("\n")[2] if tool in SHELLS else text.partition("\n")[0]
