"""The texts of a Codex log that may be shown on request, each from one line that was read back."""

import re
from collections.abc import Container
from contextlib import suppress
from typing import Any

from msgspec import Raw

from diagtui_core.agent.acts import Role
from diagtui_core.agent.commands import without_document
from diagtui_core.agent.parsing import TextKind, call_key, decoder, telling_argument
from diagtui_core.agent.scripts import commands_in, unescaped
from diagtui_core.errors import DAMAGE
from diagtui_core.formats.codex import outputs, tools
from diagtui_core.formats.codex.records import CodexFields
from diagtui_core.formats.codex.scripts import read_script

# Further arguments that tell what a call is about. A `message` or a `prompt` is a subagent's task.
_TELLING = ("title", "task_name", "reason", "status", "session_id", "cell_id")
# A script that uses only these holds no file's contents and no prompt.
_HARMLESS = tools.POLLS | {tools.TYPING}
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_UNPATCHED_FILE = re.compile(r"(?:lines in|file to \w+|Failed to read) (.+?):(?: |$)")
_READER_ERROR = re.compile(r"^(?:\S*sh|cat|cd|head|tail|nl|ls|tree|find|rg|grep|wc|sed):.*", re.MULTILINE)


class _Texts(CodexFields):
    """The fields of any payload or item that hold such a text."""

    type: str = ""
    item: "_Texts | None" = None
    status: str | None = None
    thread_name: str | None = None
    last_agent_message: str | None = None
    role: str = ""
    content: Any = None
    error: Any = None
    # Of a call.
    call_id: str | None = None
    name: str = ""
    arguments: Any = None
    input: str = ""
    command: Any = None
    changes: dict[str, CodexFields] = {}
    questions: Any = None
    text: str = ""
    # Of its result.
    output: Raw = Raw()
    aggregated_output: str | None = None
    exit_code: int | None = None
    stderr: str | None = None
    result: Any = None


class _TextLine(CodexFields):
    payload: _Texts


class _TextEvent(CodexFields):
    item: _Texts


_decode_line, _decode_event, _decode_object = decoder(_TextLine), decoder(_TextEvent), decoder(dict[str, Any])


def text_of(line: bytes, kind: TextKind, key: int, failed_calls: Container[str | None]) -> str:
    payload = _decode_line(line).payload
    fields = payload.item or payload
    match kind:
        case TextKind.TITLE:
            return fields.thread_name or ""
        case TextKind.CALL:
            return _call(fields)
        case TextKind.OUTPUT if fields.output:
            prints = key == call_key(fields.call_id or "", prints=True)
            return _output(fields.output, shown=prints or fields.call_id in failed_calls)
        case TextKind.OUTPUT:
            return _output_of_item(fields)
        case TextKind.ERROR:
            return _field(fields.error, "message")
    return fields.last_agent_message or (_joined(fields.content) if fields.role == "assistant" else "")


def text_of_item(line: bytes, kind: TextKind, command: str) -> str:
    """The call or the output in a line of `codex exec --json`. `command` is the item's, without its shell."""
    item = _decode_event(line).item
    item.command = command
    return _call(item) if kind is TextKind.CALL else _output_of_item(item)


def shown_command(command: str) -> str:
    """Less the patch or the file's contents that it may hold."""
    if "*** Begin Patch" in command:
        return _patched_files(command)
    return without_document(command)


def shown_output(command: str, output: str, *, failed: bool) -> str:
    if tools.purpose_of_command(command).role is not Role.READ:
        return output
    return _errors_of_read(output) if failed else ""


def _call(fields: _Texts) -> str:
    if fields.output:
        # A script's patch that did not apply is known only from the script's error.
        file = _UNPATCHED_FILE.search(_output(fields.output, shown=False))
        return file[1] if file else ""
    if fields.type == "Plan":
        return fields.text.strip().partition("\n")[0].lstrip("# ")
    if fields.changes:
        return ", ".join(fields.changes)
    if fields.name == tools.SCRIPT and fields.input:
        return _script(fields.input)
    named = _object(fields.arguments)
    if fields.name == tools.PATCH:
        return _patched_files(fields.input or _field(named, "input"))
    if command := tools.command_text(fields.command) or tools.command_in(named):
        return shown_command(command)
    if isinstance(questions := fields.questions or named.get("questions"), list):
        return "\n".join(_field(asked, "question") or _field(asked, "title") for asked in questions)
    name = next((name for name in _TELLING if isinstance(named.get(name), str | int)), "")
    telling = f"{name} {named[name]}" if name.endswith("_id") else str(named.get(name, ""))
    return telling_argument(named) or telling


def _script(source: str) -> str:
    script = read_script(source)
    if commands := commands_in(script.code):
        return "\n".join(map(shown_command, commands))
    if script.uses <= _HARMLESS and "tools" not in script.code.replace("tools.", ""):
        return script.code.partition("\n")[0]
    return _patched_files(unescaped(script.code)) or ", ".join(sorted(script.uses))


def _patched_files(patch: str) -> str:
    return ", ".join(dict.fromkeys(_PATCHED_FILE.findall(patch)))


def _output(output: Raw, *, shown: bool) -> str:
    """Of an output that is not `shown`, only the errors."""
    header, body = outputs.header_and_body(parts := outputs.parts_of(output))
    text = outputs.decoded(body)
    if header.startswith(b"Script failed"):
        return _without_patch(text.partition("Script error:\n")[2])
    if header.startswith(b"Script"):
        # A script may print anything, such as a file that it read. Its commands' items have their output.
        results = [_object(outputs.decoded(part)) for part in parts]
        printed = [_field(result, "output") for result in results if shown or result.get("exit_code")]
        return "".join(printed) or (text if shown and not any(results) else "")
    if not header and outputs.TOOL_ERROR.match(body):
        return _without_patch(text)
    if not header and "metadata" in (wrapped := _object(text)):
        header, text = body[-80:], _field(wrapped, "output")
    if shown:
        return text
    return _errors_of_read(text) if outputs.exit_code_in(header) else ""


def _output_of_item(item: _Texts) -> str:
    if item.aggregated_output is not None:
        command = tools.command_text(item.command)
        return shown_output(command, item.aggregated_output, failed=bool(item.exit_code))
    if item.status != "failed":
        return ""
    result = item.result.get("content") if isinstance(item.result, dict) else None
    return (item.stderr or "").partition("\n")[0] or _field(item.error, "message") or _joined(result)


def _errors_of_read(output: str) -> str:
    """A read of several files prints those that it finds, too."""
    return "\n".join(_READER_ERROR.findall(output))


def _without_patch(error: str) -> str:
    """The error of a patch goes on to quote it."""
    return error.partition("\n")[0] if tools.PATCH in error else error


def _object(value: object) -> dict[str, Any]:
    if isinstance(value, str):
        with suppress(*DAMAGE):
            return _decode_object(value.encode())
    return value if isinstance(value, dict) else {}


def _field(fields: object, name: str) -> str:
    return value if isinstance(fields, dict) and isinstance(value := fields.get(name), str) else ""


def _joined(content: object) -> str:
    return "".join(_field(part, "text") for part in content) if isinstance(content, list) else ""
