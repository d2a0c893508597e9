"""Translates Gemini CLI's tool calls and their results."""

import re

from diagtui_core.activity import Share
from diagtui_core.agent import acts
from diagtui_core.agent.acts import Act, CallEnded, CallRequested, Outcome, Role
from diagtui_core.agent.commands import check_passed, purpose_of
from diagtui_core.agent.parsing import call_digest, result_digest
from diagtui_core.formats.gemini.records import GeminiCall
from diagtui_core.instants import SECOND
from diagtui_core.wording.redaction import plain_name

SHELL, JOB_OUTPUT, QUESTION, PLAN = (
    "run_shell_command",
    "read_background_output",
    "ask_user",
    "exit_plan_mode",
)
ENDED = ("success", "error", "cancelled")
_ROLES = {
    **dict.fromkeys(("read_file", "read_many_files", "list_directory", "glob", "grep_search"), Role.READ),
    **dict.fromkeys(("replace", "write_file"), Role.EDIT),
    **dict.fromkeys(("list_background_processes", JOB_OUTPUT), Role.WAIT),
    "invoke_agent": Role.DELEGATE,
}
_COSMETIC = {SHELL: ("description",), "replace": ("instruction",)}
# A silent command is ended after 300 s. Other tools may hang, so their silence tells of no approval.
_FILE_TOOL_TIME, _COMMAND_TIME = 30 * SECOND, 300 * SECOND
_WRAPPING = re.compile(r"\A(?:<untrusted_context>\s*)?(?:Output: (?:\(empty\))?)?")
_TRAILER = re.compile(
    r"(?:\nExit Code: (?P<exit_code>-?\d{1,4}))?(?:\nSignal: (?P<signal>\w+))?(?:\nBackground PIDs: .*)?"
    r"(?:\nProcess Group PGID: \S+)?(?:\n</untrusted_context>)?\Z"
)
_TRAILER_LENGTH = 300


def request(call: GeminiCall, time: int, line: int, *, gated: bool) -> list[Act]:
    tool, arguments = plain_name(call.name), call.args if isinstance(call.args, dict) else {}
    digest = call_digest(call.name, call.args, _COSMETIC.get(tool, ()))
    began = CallRequested(time, line, hash(call.id), tool, _ROLES.get(tool, Role.OTHER), digest)
    if tool in (QUESTION, PLAN):
        return [began, acts.PersonAsked(time, line, began.key, tool == PLAN, tool)]
    if tool == SHELL:
        began.role, began.target, began.runner = purpose_of(arguments.get("command"))
    elif tool == "write_file" and isinstance(path := arguments.get("file_path"), str):
        began.target = hash(path)
    if gated and began.role is not Role.DELEGATE:
        is_quick = _ROLES.get(tool) in (Role.READ, Role.EDIT)
        began.gated = True
        began.returns_within = _FILE_TOOL_TIME if is_quick else _COMMAND_TIME if tool == SHELL else 0
    return [began]


def may_be_gated(batch: list[GeminiCall]) -> bool:
    """A batch ends together, so its reads wait for the approval of any other call in it."""
    return any(_ROLES.get(call.name) is not Role.READ for call in batch)


def result(call: GeminiCall, role: Role, time: int, line: int) -> list[Act]:
    ended = CallEnded(time, line, hash(call.id), Outcome.FAILED if call.status == "error" else Outcome.OK)
    if call.name == SHELL and call.status == "success":
        _note_command_end(ended, call.response, role)
    else:
        ended.digest = result_digest(call.response.encode(), role)
    found: list[Act] = [ended]
    if call.status == "cancelled":
        ended.outcome = Outcome.DROPPED
    if call.status == "cancelled" or (call.status == "success" and call.name in (QUESTION, PLAN)):
        found.append(acts.Prompted(time, line))
    if role is Role.DELEGATE:
        found.append(acts.ChildEnded(time, line, call.agent_id or acts.ANY_CHILD))
    match call.name, call.status, call.args:
        case "write_todos", "success", {"todos": list(todos)}:
            done = sum(isinstance(todo, dict) and todo.get("status") == "completed" for todo in todos)
            found.append(acts.MetricsUpdated(time, line, plan=Share(done, len(todos))))
        case "complete_task", "success", _:
            found.append(acts.TurnEnded(time, line))
    return found


def unwrapped(response: str) -> tuple[str, re.Match[str]]:
    """What a command printed, and the host's lines that follow it."""
    trailer = _TRAILER.search(response, max(len(response) - _TRAILER_LENGTH, 0))
    assert trailer is not None
    return _WRAPPING.sub("", response[: trailer.start()]).strip(), trailer


def _note_command_end(ended: CallEnded, response: str, role: Role) -> None:
    """Its status is `success` however it ended."""
    printed, trailer = unwrapped(response)
    ended.exit_code, output = int(trailer["exit_code"] or 0) or None, printed.encode()
    ended.digest = 0 if ended.exit_code == 1 and not printed else result_digest(output, role)
    if printed.startswith("Command was automatically cancelled"):
        ended.outcome, ended.code, ended.unasked = Outcome.FAILED, "timeout", True
    elif printed.startswith("Command was cancelled by user"):
        ended.outcome = Outcome.DROPPED
    elif not printed.startswith("Command moved to background"):
        if failed := bool(ended.exit_code or trailer["signal"]):
            ended.outcome, ended.code = Outcome.FAILED, "signal" if trailer["signal"] else ""
        ended.passed = check_passed(role, output, failed=failed, exit_code=ended.exit_code)
