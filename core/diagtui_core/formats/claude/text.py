"""The texts of Claude Code's log and of its headless output, which may be shown on request."""

import re
from typing import Any

from diagtui_core.agent.parsing import TextKind, call_key, decoder, is_key_of, telling_argument
from diagtui_core.formats.claude.records import ClaudeMessage

Fields = dict[str, Any]
# Beside the arguments that most hosts' tools have. None holds a prompt or a file's contents.
_TELLING = ("notebook_path", "skill", "subagent_type", "task_id", "bash_id", "shell_id", "taskId", "cron")
_WRAPPING = re.compile(
    r"\AExit code -?[0-9]+|</?(?:tool_use_error|persisted-output|stdout|stderr)>"
    r"|<(status|exit_code|timestamp)>[^<]{0,40}</\1>|<system-reminder>.*?(?:</system-reminder>|\Z)",
    re.DOTALL,
)
# What an error quotes: the string that an edit looked for, or the words with which a person refused.
_QUOTED = re.compile(r"(?:\nString: |To tell you how to proceed, the user said:).*", re.DOTALL)
_decode, _decode_text = decoder(Fields), decoder(str)


def text_of(line: bytes, kind: TextKind, key: int) -> str:
    record = _decode(line)
    if kind is TextKind.TITLE:
        return _string(record.get("customTitle") or record.get("aiTitle"))
    if record.get("type") == "progress":
        record = _object(_object(record.get("data")).get("message"))
    if record.get("type") == "result":
        errors = record.get("errors")
        said = "\n".join(map(_string, errors)) if isinstance(errors, list) else ""
        return (
            said or _string(record.get("result")) if kind is TextKind.ERROR and record.get("is_error") else ""
        )
    content = _object(record.get("message")).get("content")
    if kind is TextKind.CALL:
        return call_text(_block(content, "id", key))
    if kind is TextKind.OUTPUT:
        details = record.get("toolUseResult") or record.get("tool_use_result")
        return result_text(_block(content, "tool_use_id", key), details, key)
    is_error = bool(record.get("isApiErrorMessage") or record.get("is_api_error_message"))
    return (
        words_in(content)
        if record.get("type") == "assistant" and is_error == (kind is TextKind.ERROR)
        else ""
    )


def call_text(block: Fields) -> str:
    named = _object(block.get("input"))
    if isinstance(questions := named.get("questions"), list):
        return "\n".join(_string(_object(question).get("question")) for question in questions)
    if plan := _string(named.get("plan")).strip():
        return plan.partition("\n")[0]
    return telling_argument(named) or next(filter(None, (_string(named.get(name)) for name in _TELLING)), "")


def result_text(block: Fields, details: object, key: int) -> str:
    """An error, or what a command printed. Other results may be a file's contents or a subagent's reply."""
    said = _WRAPPING.sub("", words_in(block.get("content"))).strip()
    if block.get("is_error"):
        return _QUOTED.sub("", said).strip()
    if key == call_key(_string(block.get("tool_use_id")), prints=True):
        return said
    task = _object(_object(details).get("task"))
    return _string(task.get("output")) if block and task.get("task_type") == "local_bash" else ""


def words_in(content: object) -> str:
    """A message's or a result's text, without its thinking, calls and images."""
    if not isinstance(content, list):
        return _string(content)
    return "\n".join(
        _string(block.get("text")) for block in map(_object, content) if block.get("type") == "text"
    )


def text_in(message: ClaudeMessage) -> str:
    if isinstance(message.content, str):
        return message.content
    return "".join(
        _decode_text(block.text) for block in message.content if block.type == "text" and block.text
    )


def opening_of(message: ClaudeMessage) -> str:
    """Enough of its text to tell what kind of message it is."""
    if isinstance(message.content, str):
        return message.content[:1_000].lstrip()
    said = next((block.text for block in message.content if block.type == "text"), b"")
    return str(memoryview(said)[1:1_000], "utf-8", "replace").removesuffix('"')


def _block(content: object, id_field: str, key: int) -> Fields:
    blocks = map(_object, content if isinstance(content, list) else ())
    return next((block for block in blocks if is_key_of(_string(block.get(id_field)), key)), {})


def _object(value: object) -> Fields:
    return value if isinstance(value, dict) else {}


def _string(value: object) -> str:
    return value if isinstance(value, str) else ""
